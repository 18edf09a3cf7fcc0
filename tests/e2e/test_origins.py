"""Resumes and merges with another architecture or compiler, on `host`."""

from pathlib import Path

import pytest
from harness import ksweep, needs_nvcc, read_rows, read_table, write_job
from scripted_store import device, row, store
from scripted_store import job as scripted_job

PLAIN = "__global__ void k(float *y) { y[0] = 1; }\n"
NEEDS_90 = "#if __CUDA_ARCH__ < 900 && defined __CUDACC_RTC__\n#error too old\n#endif\n" + PLAIN
HOPPER = '__global__ void k(float *y) { asm volatile("wgmma.fence.sync.aligned;"); }\n'


@pytest.fixture(autouse=True)
def _shared_compiles(tmp_path_factory, monkeypatch, own_folder):
    monkeypatch.setenv("KSWEEP_CACHE", str(tmp_path_factory.getbasetemp() / "shared-cache"))


def job(values, code=PLAIN, **keys):
    y = {"name": "y", "type": "float", "size": 1, "access": "out", "expect": 1}
    usual = {"kernel": "k", "grid": [1], "block": [1], "arguments": [y]}
    timing = {"samples": 1, "finalists": 0}
    write_job(code, **usual, params={"tile": values}, timing=timing, **keys)


def run(*flags, status=0):
    return ksweep("run", "job.yaml", "--device", "host", "-o", "a.h5", *flags, status=status)


def compile_for(arch, status=0):
    return ksweep("compile", "job.yaml", "--arch", arch, "-o", "a.h5", status=status)


def outcomes(path="a.h5"):
    return sorted((r["tile"], r["status"], r["options"], r["run"]) for r in read_rows(path))


def refusal(*flags):
    before = Path("a.h5").read_bytes()
    said = run(*flags, status=2).stderr
    assert [path.read_bytes() for path in Path().glob("a.h5*")] == [before]
    assert "cannot resume a.h5" in said
    assert "--overwrite" in said
    return said


@pytest.mark.parametrize(
    ("first", "second"), [("sm_80", "sm_90"), ("sm_90", "sm_90a"), ("sm_90a", "sm_90")]
)
def test_times_of_another_architecture_are_refused(first, second):
    job([1])
    run("--arch", first)
    job([2], arch=second)  # the old time could still win, though it has left the space
    assert f"for {first}, and this run compiles for {second}. Give --arch {first}," in refusal()
    run("--arch", first)
    assert outcomes() == [(1, "ok", f"-arch={first}", 0), (2, "ok", f"-arch={first}", 1)]


@needs_nvcc
def test_times_of_another_compiler_are_refused():
    job([1])
    run()
    job([1, 2], compiler="nvcc")
    assert "the compiler has changed" in refusal()
    run("--overwrite")
    assert {r["compiler"].split()[0] for r in read_rows("a.h5")} == {"nvcc"}
    assert read_table("a.h5", "runs")[0]["nvcc_version"]
    for choice in ("auto", "nvrtc"):
        job([1, 2, 3], compiler=choice)
        assert "compiled by nvcc" in refusal()


@pytest.mark.parametrize("texts", [{"compiler": "nvrtc 11.0.1"}, {}], ids=["named", "its run's"])
def test_another_version_refuses_its_times_and_tries_its_failures_again(texts):
    job([1, 2])
    run()
    old = {"run": 1, "arch": 90, **texts}
    store("a.h5", [{"run": {"nvrtc_version": "11.0.1"}}, row(2, time_ms=1, **old)])
    assert "compiled by nvrtc 11.0.1" in refusal()
    store("a.h5", [row(2, status="runtime_error", **old)])
    assert "1 failure from another compiler or architecture (by nvrtc 11.0.1" in run().stderr
    assert outcomes() == [(1, "ok", "-arch=sm_90", 0), (2, "ok", "-arch=sm_90", 2)]


def test_other_models_keep_their_own_architecture_and_compiler():
    job([1])
    old = {"run": {"nvrtc_version": "11.0.1"}}
    store("a.h5", [device(), old, row(1, time_ms=1, arch=80, run=0)])
    run()
    assert [(r["status"], r["arch"]) for r in read_rows("a.h5")] == [("ok", 80), ("ok", 90)]


@pytest.mark.parametrize("first", ["run", "compile"])
def test_compile_errors_of_another_architecture_are_tried_again(first):
    job([1], NEEDS_90)
    run("--arch", "sm_80", status=1) if first == "run" else compile_for("sm_80", status=1)
    assert "tried again" not in run("--arch", "sm_80", status=1).stderr
    assert outcomes() == [(1, "compile_error", "-arch=sm_80", 0)]
    assert ("tried again" in run("--arch", "sm_90").stderr) == (first == "run")
    kept = [(1, "compile_error", "-arch=sm_80", 0)] if first == "compile" else []
    assert outcomes() == [*kept, (1, "ok", "-arch=sm_90", 1)]


def test_an_earlier_files_errors_for_sm_90_do_not_stand_for_sm_90a():
    job([1], HOPPER)
    compile_for("sm_90")
    version = read_table("a.h5", "runs")[0]["nvrtc_version"]
    old = {"run": {"nvrtc_version": version, "command": "ksweep compile job.yaml --arch sm_90"}}
    store("a.h5", [old, row(1, status="compile_error", device=-1, arch=90, run=1)])
    compile_for("sm_90a")
    assert outcomes() == [(1, "compile_error", None, 1), (1, "compiled", "-arch=sm_90a", 2)]


@pytest.mark.parametrize("order", [("sm_90", "sm_90a"), ("sm_90a", "sm_90")])
def test_the_architecture_that_a_source_needs_is_no_change(order):
    job([1], PLAIN + "#ifdef NEVER\n" + HOPPER + "#endif\n")
    run("--arch", order[0])
    run("--arch", order[1])
    assert outcomes() == [(1, "ok", "-arch=sm_90a", 0)]


def built(compiler="nvrtc 13.0.88", arch="sm_90", asked=None, chosen=""):
    """A run, and the columns of its rows."""
    columns = {"run": 0, "arch": int(arch[3:5]), "compiler": compiler, "options": f"-arch={arch}"}
    return {"run": {"arch": asked or arch, "compiler": chosen}}, columns


def write(path, how, tile, model="GPU A", **columns):
    store(path, [device(model), how[0], row(tile, **how[1], **columns)], mode="overwrite")


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (built(arch="sm_80"), "for sm_80"),
        (built(arch="sm_90a"), "for sm_90a"),
        (built("nvrtc 12.9.1"), "by nvrtc 12.9.1"),
        (built("nvcc 13.0.88", chosen="nvcc"), "by nvcc 13.0.88"),
        (built("nvcc 13.0.88"), None),
        (built(arch="sm_90a", asked="sm_90"), None),
    ],
)
def test_a_merge_ranks_together_only_what_was_built_alike(other, words):
    scripted_job()
    write("a.h5", built(), 1, time_ms=1)
    write("b.h5", other, 2, time_ms=2)
    said = ksweep("merge", "a.h5", "b.h5", "-o", "c.h5", status=2 if words else 0).stderr
    if words:
        assert words in said
        assert not list(Path().glob("c.h5*"))
        ksweep("merge", "b.h5", "-o", "a.h5", status=2)
        write("b.h5", other, 2, "GPU B", time_ms=2)
        ksweep("merge", "a.h5", "b.h5", "-o", "c.h5")
    assert len(read_rows("c.h5")) == 2


@pytest.mark.parametrize("order", [["a.h5", "b.h5"], ["b.h5", "a.h5"]])
def test_a_later_failure_of_another_build_does_not_replace_a_time(order):
    scripted_job()
    write("a.h5", built(), 1, time_ms=1, timestamp_s=1)
    write("b.h5", built(arch="sm_80"), 1, status="compile_error", timestamp_s=2)
    ksweep("merge", *order, "-o", "c.h5")
    assert [r["status"] for r in read_rows("c.h5")] == ["ok"]
