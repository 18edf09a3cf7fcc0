"""Jobs whose variants a Python file writes."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest
import yaml
from harness import ROOT, command, ksweep, read_rows, read_table
from sweeps import OUT, TIMING, array, compile_only, on_each_device, output, run

# Each call leaves a line in the file that CALLS names.
GENERATOR = """
import os
import random
from kernel_text import doubling

if os.environ.get("LACKS_PACKAGES"):
    import no_such_package


def generate(workload, constants, k, seed):
    with open(os.environ["CALLS"], "a") as calls:
        print(workload, k, os.getpid(), file=calls)
    made = {"source": doubling(constants["n"], seed), "kernel": "k", "block": 32,
            "problem_size": "n", "seed": seed, "drawn": random.random(), "names": list(constants)}
%s
    return made
"""

KERNEL_TEXT = '''
def doubling(n, mark):
    return f"""__global__ void k(float *c, const float *a) {{
    int i = blockIdx.x * blockDim.x + threadIdx.x; // {mark}
    if (i < {n}) c[i] = 2 * a[i];
}}"""
'''


@pytest.fixture(autouse=True)
def own_python(monkeypatch, tmp_path):
    monkeypatch.setenv("KSWEEP_PYTHON", sys.executable)
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))


def write(*changes, variants=3, **keys):
    Path("make.py").write_text(GENERATOR % "".join(f"    {line}\n" for line in changes))
    Path("kernel_text.py").write_text(KERNEL_TEXT)
    job = {
        "generator": {"file": "make.py", "variants": variants},
        "constants": {"n": 40},
        "arguments": [output("c", size="n", expect="2 * i"), array("a", size="n", fill="i")],
        "timing": TIMING,
        **keys,
    }
    Path("job.yaml").write_text(yaml.safe_dump(job))


def calls():
    path = Path("calls")
    return [tuple(line.split()) for line in path.read_text().splitlines()] if path.exists() else []


def made(sweep):
    return {(row["workload"], row["id"]): (row["source"], row["meta"]) for row in sweep.rows}


TWO_WORKLOADS = [{"name": "small"}, {"name": "large", "n": 70}]
NO_PACKAGES = {"LACKS_PACKAGES": "1"}


@on_each_device
def test_each_workload_gets_its_variants_from_one_python(device):
    write(variants=2, workloads=TWO_WORKLOADS, timing={"samples": 3})
    sweep = run("--compilers", 1, "--no-cache", device=device)
    sweep.assert_all_verified(4)
    assert sorted(made(sweep)) == [(0, 0), (0, 1), (1, 0), (1, 1)]
    for row in sweep.rows:
        meta = json.loads(row["meta"])
        assert f"i < {(40, 70)[row['workload']]}" in row["source"]
        assert (set(meta), meta["names"]) == ({"seed", "drawn", "names"}, ["n"])
        assert json.loads(row["generated"])["source"] in row["source"]
    assert len({json.loads(row["meta"])["seed"] for row in sweep.rows}) == 4
    assert read_table(OUT, "finals")
    assert len(calls()) == 4  # the finals made none again
    assert len({pid for *_, pid in calls()}) == 1


def test_the_manuals_example():
    page = (ROOT / "docs/generators.md").read_text()
    for name, text in re.findall(r"`(\S+)`:\n\n```\w+\n(.*?)```", page, re.S):
        Path(name).write_text(text)
    run("--budget", 2, job="scale.yaml").assert_all_verified(2)


def test_seeds_budgets_and_shards_choose_the_same_variants_anywhere():
    write(variants=1000)

    def sample(name, *flags, **how):
        return made(compile_only("--no-cache", *flags, output=f"{name}.h5", **how))

    whole = sample("whole", "--budget", 6, ranks=2)
    assert len(whole) == 6
    assert sample("less", "--budget", 3).items() < whole.items()
    shards = [sample(f"shard{i}", "--budget", 6, "--shard", f"{i}/2") for i in range(2)]
    assert ({**shards[0], **shards[1]}, len(shards[0])) == (whole, 3)
    assert sample("other", "--budget", 3, "--seed", 1).keys().isdisjoint(whole)
    write(generator={"file": "make.py", "seed": 1})
    reseeded = sample("reseeded", "--budget", 3)
    assert all(reseeded[key] != whole[key] for key in reseeded)


def test_every_rank_generates():
    write("import time; time.sleep(0.3)", variants=12)
    assert compile_only("--compilers", 2, ranks=2).compiled == 12
    assert (len(calls()), len({pid for *_, pid in calls()})) == (12, 4)


def test_a_stopped_sweep_makes_no_variant_twice():
    write("if k == 5 and 'STALL' in os.environ: import time; time.sleep(600)", variants=8)
    flags = ("--strategy", "exhaustive", "--compilers", 1)
    args = command("compile", "job.yaml", "-o", OUT, "--arch", "sm_90", *flags)
    with subprocess.Popen(args, env={**os.environ, "STALL": "1"}) as first:
        while len(calls()) < 6 and first.poll() is None:
            time.sleep(0.02)
        first.send_signal(signal.SIGTERM)
    assert len(compile_only(*flags).rows) == 8
    assert Counter(int(k) for _, k, _ in calls()) == {**dict.fromkeys(range(8), 1), 5: 2}


FAULTS = {
    "raise ValueError('no schedule')": ("compile_error", "failed: ValueError: no schedule\n  File"),
    "raise SystemExit(3)": ("compile_error", "SystemExit: 3"),
    "os.abort()": ("compile_error", "its Python was ended by signal 6"),
    "print('why'); return None": ("compile_error", "not NoneType\nIt printed:\nwhy"),
    "made['cost'] = float('nan')": ("compile_error", "under 'cost': Out of range float"),
    "made['trace'] = object()": ("compile_error", "JSON cannot hold a"),
    "del made['source']": ("compile_error", "needs its text"),
    "made['ksweep'] = {'params': {'t': [1]}}": ("compile_error", "remove `params`"),
    "made['ksweep'] = {'arguments': ['c', 'b']}": ("compile_error", "'b'"),
    "made['source'] += '}'": ("compile_error", "error"),
    "made['block'] = 4096": ("invalid_launch", "4096"),
    "pass": ("compiled", ""),
}


def test_a_generator_that_fails_costs_one_row():
    write(*(f"if k == {k}: {fault}" for k, fault in enumerate(FAULTS)), variants=len(FAULTS))
    rows = compile_only("--strategy", "exhaustive", "--compilers", 1).by("id")
    for k, (status, words) in enumerate(FAULTS.values()):
        assert (rows[k]["status"], words in (rows[k]["log"] or "")) == (status, True), rows[k]


def test_one_that_hangs_meets_the_deadline_and_can_be_retried():
    stall = "while k == 0 and 'STALL' in os.environ: pass"
    write(stall, variants=2, timing={**TIMING, "compile_timeout": 5})
    rows = compile_only(env={"STALL": "1"}).by("id")
    assert (rows[0]["status"], rows[1]["status"]) == ("compile_timeout", "compiled")
    assert rows[0]["log"] == "the generator took over 5 s (timing.compile_timeout)"
    assert compile_only().statuses("id")[0] == "compile_timeout"
    assert compile_only("--retry", "failed").statuses("id") == {0: "compiled", 1: "compiled"}
    assert len(calls()) == 3


@on_each_device
def test_the_file_alone_is_measured_without_the_generators_packages(device):
    write("if k == 1: raise ValueError('none')", timing={"samples": 3})
    before = compile_only("--no-cache", arch="sm_80")
    after = run("--no-cache", device=device, env=NO_PACKAGES)
    row = [(row["id"], row["run"]) for row in after.rows].index((2, 1))
    after.rows = [row for row in after.rows if row["run"] == 1]  # the others are for sm_80
    assert after.statuses("id") == {0: "ok", 1: "compile_error", 2: "ok"}
    assert "ValueError: none" in after.by("id")[1]["log"]
    assert made(after) == made(before)
    Path("make.py").unlink()
    ksweep("launch", OUT, "--row", row, "--device", device)


def test_the_cache_spares_the_generator_too():
    write()
    compile_only(output="compiled.h5")
    assert set(compile_only(arch="sm_80", env=NO_PACKAGES).statuses("id").values()) == {"compiled"}


def test_a_resumed_finalist_is_the_kernel_of_its_row():
    write("if 'WRONG' in os.environ and k < 2: made['source'] = 'gone'", timing={"samples": 3})
    flags = ("--no-cache", "--strategy", "exhaustive")
    run(*flags, "--budget", 2)
    run(*flags, env={"WRONG": "1"}).assert_all_verified(3)
    assert len(calls()) == 3


def test_what_is_missing_gets_no_row_and_the_rest_is_measured():
    write(variants=9)
    compile_only("--budget", 2)
    sweep = run(env=NO_PACKAGES, status=1)
    sweep.assert_all_verified(2)
    assert "7 variants were not generated beforehand" in sweep.stderr
    assert "No module named 'no_such_package'" in sweep.stderr
    run().assert_all_verified(9)


@pytest.mark.parametrize(
    ("text", "words"),
    [("def generate(:", "SyntaxError"), ("x = 1", "no function generate"), ("1 / 0", "line 1")],
)
def test_one_that_cannot_be_loaded_stops_the_job(text, words):
    write(variants=1000000)
    Path("make.py").write_text(text)
    for args in (("compile", "--arch", "sm_90", "-o", OUT), ("check",)):
        said = ksweep(*args, "job.yaml", status=1).stderr
        assert "cannot load make.py" in said
        assert words in said
    assert not Path(OUT).exists() or read_rows(OUT) == []


def test_several_kernels_and_numpys_numbers():
    write(
        "import numpy as np",
        "made['source'] += ' __global__ void copy(float *to, const float *from) '",
        "made['source'] += '{ to[threadIdx.x] = from[threadIdx.x]; }'",
        "held = {'name': 'held', 'type': 'float', 'size': np.int64(40), 'access': 'scratch'}",
        "made['ksweep'] = {'arguments': [held], 'launches': [",
        "    {'kernel': 'k', 'arguments': ['held', 'a']},",
        "    {'kernel': 'copy', 'block': np.array([40]), 'grid': 1, 'arguments': ['c', 'held']}]}",
        variants=1,
    )
    assert "k + copy compiles" in ksweep("check", "job.yaml").stdout
    run().assert_all_verified(1)
    assert len(read_table(OUT, "launches")) == 2


def test_the_generators_own_words_are_not_taken_for_cuda():
    write("uint, wgmma, FLT_MAX = range(3)", "len([uint, wgmma, FLT_MAX])", variants=1)
    (row,) = compile_only().rows
    assert ("#include" in row["source"], row["options"]) == (False, "-arch=sm_90")


def test_a_changed_generator_refuses_to_resume_and_is_not_served_from_the_cache():
    write(variants=1)
    compile_only()
    Path("kernel_text.py").write_text(KERNEL_TEXT.replace("2 * a[i]", "a[i] + a[i]"))
    assert "kernel_text.py" in compile_only(status=2).stderr
    assert "a[i] + a[i]" in compile_only("--overwrite").rows[0]["source"]


def test_what_depends_on_a_file_beside_it_is_not_cached():
    write("made['note'] = open(os.path.dirname(__file__) + '/note.txt').read()", variants=1)
    for note in ("old", "new"):
        Path("note.txt").write_text(note)
        assert json.loads(compile_only("--overwrite").rows[0]["meta"])["note"] == note


def test_two_jobs_with_their_own_generators_share_a_launch():
    write()
    Path("other.py").write_text(GENERATOR % "    made['from'] = 'other'")
    Path("other.yaml").write_text(Path("job.yaml").read_text().replace("make.py", "other.py"))
    ksweep("compile", "job.yaml", "other.yaml", "--arch", "sm_90", "--compilers", 1, "-o", "all")
    for name, origin in (("job", None), ("other", "other")):
        metas = [json.loads(row["meta"]) for row in read_rows(f"all/{name}.h5")]
        assert [meta.get("from") for meta in metas] == [origin] * 3


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"generator": "absent.py"}, "absent.py"),
        ({"generator": "make.cu"}, "must be a Python file"),
        ({"generator": {"variants": 3}}, "must be a Python file"),
        ({"generator": {"file": "make.py", "variant": 3}}, "variants"),
        ({"generator": {"file": "make.py", "variants": 0}}, "from 1 to 1048576"),
        ({"params": {"tile": [1]}}, "remove `params`"),
        ({"candidates": "set.jsonl"}, "remove `candidates`"),
    ],
)
def test_mistakes_in_the_job_are_refused(keys, words):
    write(**keys)
    assert words in compile_only(status=2).stderr
