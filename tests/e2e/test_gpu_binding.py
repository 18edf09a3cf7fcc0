"""Which rank gets which GPU, and what the ranks do with them, on the test-only driver."""

import os
import re
import shutil
from collections import Counter

import pytest
from fake_gpus import SCRIPTED, FakeGpus, needs_nvml, scripted_job, uuid
from harness import KSWEEP, ksweep, read_rows, read_table
from launches import OUTPUT, Launch, each_once

SHARING = "can see only GPUs that other ranks time on"


def launch(gpus, views, *args):
    """Starts a rank for each view, a value of CUDA_VISIBLE_DEVICES. Local ids all say 0."""
    words = ["mpirun", "--oversubscribe"]
    for view in views:
        words += ["-n", "1", "env", f"CUDA_VISIBLE_DEVICES={view}", "SLURM_LOCALID=0"]
        words += [str(KSWEEP), *args, ":"]
    with Launch(words=words[:-1], env=gpus.env) as run:
        return run.finish(0)


def table_of(said):
    """The columns of the table that `doctor` prints: rank, host, cores, compilers, GPU."""
    return re.findall(r"^(\d+) +(\S+) +(\d+) +(\d+)  (.*)$", said, re.MULTILINE)


@pytest.mark.parametrize(
    ("views", "expected"),
    [
        (["0", "1"], [0, 1]),
        (["0,1", "0,1"], [0, 1]),
        (["1", "0"], [1, 0]),
        (["1,0", "1,0"], [1, 0]),
        ([uuid(1), f"{uuid(1)},{uuid(0)}"], [1, 0]),
        (["0,1", "0"], [1, 0]),
        (["0", "0"], [0, None]),
        (["0,1", "0,1", "0,1"], [0, 1, None]),
    ],
)
def test_ranks_get_distinct_gpus_or_a_reason(views, expected):
    gpus = FakeGpus("HH")
    said = launch(gpus, views, "doctor")
    bound = [row[4].split()[-1] if "GPU-" in row[4] else None for row in table_of(said)]
    assert bound == [None if gpu is None else uuid(gpu) for gpu in expected]
    assert (SHARING in said) == (None in expected)


def test_two_ranks_on_one_gpu_leave_the_timing_to_one():
    scripted_job({"k": "range(20)"})
    gpus = FakeGpus("HH")
    assert SHARING in launch(gpus, ["0", "0"], "run", "job.yaml")
    assert {(row["status"], row["rank"]) for row in each_once(range(20))} == {("ok", 0)}
    assert len(gpus.events("context")) == 1


def test_gpus_without_a_rank_are_pointed_out():
    assert "2 visible GPUs are left unused" in ksweep("doctor", env=FakeGpus("HHH").env).stderr


def test_ranks_without_a_gpu_compile_for_the_others():
    scripted_job({"k": "range(24)"}, code=SCRIPTED.replace("+ 1", "+ k"))
    said = launch(FakeGpus("H"), ["", "0", ""], "run", "job.yaml", "--compilers", "1")
    assert "2 of 3 ranks see no GPU" in said
    assert "CUDA_ERROR_NO_DEVICE" in said
    assert {(row["status"], row["rank"]) for row in each_once(range(24))} == {("ok", 1)}
    programs = [rank["programs"] for rank in read_table(OUTPUT, "ranks")]
    assert sum(programs) == 24
    assert programs[0] > 0
    assert programs[2] > 0


def test_device_cuda_never_falls_back_to_the_cpu():
    scripted_job({"k": [1]})
    env = {**FakeGpus("H").env, "CUDA_VISIBLE_DEVICES": ""}
    done = ksweep("run", "job.yaml", "--device", "cuda", ranks=2, env=env, status=1)
    assert done.stderr.count("no rank has a GPU") == 1
    assert not os.path.exists(OUTPUT)


def test_each_model_measures_every_variant_and_has_its_own_winner():
    scripted_job({"k": "range(1, 31)"}, time_ms="0.01 * k")
    ksweep("run", "job.yaml", ranks=3, env=FakeGpus("HAH").env)
    names = [device["name"] for device in read_table(OUTPUT, "devices")]
    rows = read_rows(OUTPUT)
    facts = {"Fake H100": (90, 1), "Fake A100": (80, 2)}
    counts = Counter((names[row["device"]], row["k"]) for row in rows)
    assert counts == {(name, k): 1 for name in facts for k in range(1, 31)}
    for row in rows:
        arch, slowness = facts[names[row["device"]]]
        assert f".target sm_{arch}" in row["ptx"]
        assert row["time_ms"] == pytest.approx(0.01 * row["k"] * slowness)
    winners = [rows[final["row"]] for final in read_table(OUTPUT, "finals") if final["winner"]]
    assert sorted((names[w["device"]], w["k"]) for w in winners) == [(n, 1) for n in sorted(facts)]


def test_a_resume_on_another_model_adds_its_rows():
    scripted_job({"k": "range(5)"})
    for models, rows in [("H", 5), ("A", 10), ("H", 10)]:
        ksweep("run", "job.yaml", env=FakeGpus(models).env)
        assert len(read_rows(OUTPUT)) == rows


@needs_nvml
@pytest.mark.parametrize("view", ["2,0", uuid(2)])
def test_cuda_and_nvml_mean_the_same_gpu(view):
    scripted_job({"k": [1]})
    ksweep("run", "job.yaml", env={**FakeGpus("HHH").env, "CUDA_VISIBLE_DEVICES": view})
    assert [device["uuid"] for device in read_table(OUTPUT, "devices")] == [uuid(2)]
    assert read_rows(OUTPUT)[0]["temperature_c"] == 42


CORES = sorted(os.sched_getaffinity(0))


@pytest.mark.skipif(len(CORES) < 2 or not shutil.which("taskset"), reason="needs 2 cores, taskset")
@pytest.mark.parametrize(
    ("words", "cores"),
    [
        ("mpirun -n 1", len(CORES)),
        ("mpirun -n 1 --bind-to hwthread", 1),
        (f"taskset -c {CORES[-1]} mpirun -n 1", 1),
        (f"taskset -c {CORES[-1]}", 1),
        (f"mpirun -n 1 --bind-to none taskset -c {CORES[-1]}", 1),
        (f"mpirun -n 1 taskset -c {CORES[-1]}", 1),
    ],
)
def test_one_rank_takes_all_cores_unless_told_otherwise(words, cores):
    with Launch(words=[*words.split(), str(KSWEEP), "doctor"]) as run:
        [row] = table_of(run.finish(0))
    assert int(row[2]) == cores
    assert 1 <= int(row[3]) <= cores
