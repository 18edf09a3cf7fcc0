"""Rows that were compiled for several architectures, in one file."""

import json
from pathlib import Path

import made_up
import pytest
from harness import ksweep, read_rows, write_job
from scripted_store import device, job, row, store

package = made_up.import_package()
summary = made_up.import_package("ksweep.report.summary")

CODE = """
#if NEW && __CUDA_ARCH__ < 900 && defined __CUDACC_RTC__
#error too old
#endif
__global__ void k(float *y) { y[0] = 1; }
"""
KEYS = {
    "kernel": "k",
    "grid": [1],
    "block": [1],
    "arguments": [{"name": "y", "type": "float", "size": 1, "access": "out", "expect": 1}],
    "timing": {"samples": 1, "finalists": 0},
}


def compile_for(arch, status=0):
    return ksweep("compile", "job.yaml", "--arch", arch, "-o", "a.h5", status=status).stdout


def run_for(arch):
    return ksweep("run", "job.yaml", "--device", "host", "--arch", arch, "-o", "a.h5")


def outcomes():
    return sorted((r["options"][6:], r["NEW"], r["status"]) for r in read_rows("a.h5"))


def exported(form, *flags, **how):
    return ksweep("export", "a.h5", "--format", form, "-o", "out", *flags, **how)


def test_each_compile_keeps_the_others_and_a_run_replaces_only_its_own():
    write_job(CODE, params={"NEW": [0, 1]}, **KEYS)
    for arch in ("sm_80", "sm_90", "sm_90a"):
        said = compile_for(arch)
    assert "  for sm_80: 1 compiled, 1 compile_error\n  for sm_90: 2 compiled\n" in said
    old = [("sm_80", 0, "compiled"), ("sm_80", 1, "compile_error")]
    own = [("sm_90a", 0, "compiled"), ("sm_90a", 1, "compiled")]
    assert outcomes() == [*old, ("sm_90", 0, "compiled"), ("sm_90", 1, "compiled"), *own]
    before = Path("a.h5").read_bytes()
    for arch in ("sm_80", "sm_90", "sm_90a"):
        assert "This run: 0 rows" in compile_for(arch)
    assert Path("a.h5").read_bytes() == before

    assert "tried again" not in run_for("sm_90").stderr
    assert outcomes() == [*old, ("sm_90", 0, "ok"), ("sm_90", 1, "ok"), *own]
    assert "2 of 2 ok" in ksweep("show", "a.h5").stdout
    listed = ksweep("show", "a.h5", "--where", "status == 'compiled'").stdout
    assert ("compiled for" in listed, listed.count("sm_90a")) == (True, 2)
    (best,) = json.loads(ksweep("best", "a.h5", "--format", "json").stdout)["best"]
    assert best["options"] == ["-arch=sm_90"]

    exported("jsonl", "--unique", "variant")
    assert len(Path("out").read_text().splitlines()) == 6
    assert "another architecture" in exported("t4").stderr
    assert len(json.loads(Path("out").read_text())["results"]) == 2
    ksweep("replay", "a.h5", "--strategy", "exhaustive", "-o", "again.h5")
    assert [r["status"] for r in read_rows("again.h5")] == ["ok", "ok"]

    with package.open("a.h5") as results:
        assert len(results.best()) == 1
        views = summary.summarize([results])["views"]
    assert [(v["arch"], v["rows"], v["ok"], len(v["failures"])) for v in views] == [
        ("", 2, 2, 0),
        ("sm_80", 2, 0, 1),
        ("sm_90a", 2, 0, 0),
    ]


def test_another_architectures_success_does_not_hide_that_nothing_compiles():
    write_job(CODE, params={"NEW": [1]}, **KEYS)
    compile_for("sm_90")
    compile_for("sm_80", status=1)
    compile_for("sm_75", status=1)
    assert "there are sm_80 and sm_75" in exported("kernel-tuner", status=2).stderr
    exported("kernel-tuner", "--where", "arch == 80")


def test_scores_leave_out_the_errors_of_another_architecture():
    lines = [{"id": f"c{new}", "source": f"#define NEW {new}\n{CODE}"} for new in (0, 1)]
    Path("set.jsonl").write_text("\n".join(map(json.dumps, lines)))
    Path("job.yaml").write_text(json.dumps({"candidates": "set.jsonl", **KEYS}))
    compile_for("sm_80")
    ksweep(
        "run",
        "job.yaml",
        "--device",
        "host",
        "--arch",
        "sm_90",
        "-o",
        "a.h5",
        "--budget",
        1,
        "--strategy",
        "exhaustive",
    )
    assert "Left out 2 rows: only compiled" in ksweep("score", "a.h5").stdout
    with package.open("a.h5") as results:
        (scores,) = summary.summarize([results])["files"][0]["scores"]
    assert (scores["overall"]["attempts"], scores["left_out"]) == (1, 2)


@pytest.mark.parametrize("first_end", ["complete", "killed"])
def test_which_rows_a_new_one_replaces(first_end):
    job()

    def compiled(tile, arch):
        return row(tile, status="compiled", device=-1, arch=arch)

    store(
        "a.h5",
        [device(), *(compiled(t, a) for t in (1, 2) for a in (80, 90)), compiled(3, -1)],
        end=first_end,
    )
    store("a.h5", [row(1, arch=80), row(1, arch=75), compiled(2, 90), compiled(3, 80)])
    assert [(r["tile"], r["device"], r["arch"]) for r in read_rows("a.h5")] == [
        (1, -1, 90),
        (2, -1, 80),
        (1, 0, 75),
        (2, -1, 90),
        (3, -1, 80),
    ]
