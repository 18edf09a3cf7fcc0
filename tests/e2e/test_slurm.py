"""The scripts in slurm/, unchanged, on a real Slurm whose GPUs are the test-only driver's."""

import os
import re
import signal
from pathlib import Path

import h5py
import pytest
from fake_gpus import SCRIPTED, FakeGpus, scripted_job, uuid
from harness import KSWEEP, ROOT, read_rows, read_table
from launches import OUTPUT, each_once, read_proc, send, shown_rows, wait_for
from private_slurm import PrivateSlurm, why_not

SCRIPTS = ROOT / "slurm"


@pytest.fixture(scope="module")
def cluster():
    if reason := why_not():
        pytest.skip(reason)
    started = PrivateSlurm()
    try:
        started.await_nodes()
        yield started
    finally:
        started.stop()


@pytest.fixture
def slurm(cluster):
    yield cluster
    cluster.run("scancel", "--user=root")
    cluster.drain()


@pytest.fixture
def env():
    made = {**FakeGpus("HHHH").env, "KSWEEP": str(KSWEEP)}
    del made["CUDA_VISIBLE_DEVICES"]
    return made


def sweep_of(count, **keys):
    scripted_job({"k": f"range({count})"}, **keys)


def check_finished(count, path=OUTPUT):
    with h5py.File(path) as file:
        assert file.attrs["complete"]
    rows = each_once(range(count), path)
    assert {row["status"] for row in rows} == {"ok"}
    return rows


def gpus_used(path=OUTPUT):
    return sorted(device["uuid"] for device in read_table(path, "devices"))


def start_long_sweep(slurm, env, script):
    """It cannot end by itself. Returns the job, once it has rows."""
    sweep_of(100_000, time_ms="5")
    job = slurm.submit(SCRIPTS / script, "job.yaml", env=env)
    wait_for(lambda: len(shown_rows()) >= 10, "rows", period_s=0.5)
    return job


def shorten_sweep():
    """Leaves 20 variants to do, and returns the count."""
    count = max(row["params"]["k"] for row in shown_rows()) + 21
    sweep_of(count, time_ms="5")
    return count


@pytest.mark.parametrize(
    ("launcher", "options", "expected"),
    [
        ("srun", "--gpus-per-task=1", [0, 1]),
        ("srun", "--gres=gpu:2", [0, 1]),
        ("srun", "--gres=gpu:2 --gpu-bind=map_gpu:1,0", [1, 0]),
        ("mpirun", "--gpus-per-task=1", None),
        ("mpirun", "--gres=gpu:2", [0, 1]),
    ],
)
def test_each_launch_binds_distinct_gpus_or_says_why_not(slurm, env, launcher, options, expected):
    size = ["--nodes=2", "--ntasks-per-node=2", *options.split()]
    if launcher == "srun":
        said = slurm.run("srun", "--mpi=pmix", *size, KSWEEP, "doctor", env=env)
    else:
        slurm.submit(*size, "--wrap", f"mpirun --bind-to none '{KSWEEP}' doctor", env=env)
        said = slurm.drain()
    bound = re.findall(r"GPU-[-\w]+$", said, re.MULTILINE)
    if expected:
        assert bound == [uuid(gpu, node) for node in ["n1", "n2"] for gpu in expected], said
    else:
        assert 2 <= len(set(bound)) == len(bound) < 4, said
        assert "ask for --gres=gpu:N and not --gpus-per-task" in said


def test_srun_without_pmix_is_refused_with_the_cure(slurm, env):
    sweep_of(4)
    words = ["srun", "--mpi=none", "-n2", "--gpus-per-task=1", KSWEEP, "run", "job.yaml"]
    assert "use srun --mpi=pmix" in slurm.run(*words, env=env, status=2)
    assert not Path(OUTPUT).exists()


def test_one_task_in_a_larger_allocation_is_one_rank_with_its_memory(slurm, env):
    sweep_of(4)
    launchers = [
        "",
        "srun -n1 -N1 --mpi=none",
        "srun -n1 -N1 --mpi=pmi2",
        "srun -n1 -N1 --mpi=pmix",
    ]
    lines = [f'{words} "$KSWEEP" run job.yaml -o {i}.h5' for i, words in enumerate(launchers)]
    size = ["--nodes=2", "--ntasks-per-node=2", "--gpus-per-task=1", "--mem=700M"]
    slurm.submit(*size, "--wrap", "\n".join(lines), env=env)
    said = slurm.drain()
    for i in range(len(launchers)):
        assert [run["ranks"] for run in read_table(f"{i}.h5", "runs")] == [1], said
    assert len(os.sched_getaffinity(0)) == 1 or said.count("has 700 MiB") == len(launchers)


def test_a_sweep_is_served_through_srun(slurm, env):
    sweep_of(300)
    Path("lines").write_text("".join(f'{{"params": {{"k": {k}}}}}\n' for k in range(300)))
    srun = 'srun --mpi=pmix -N2 -n4 --gpus-per-task=1 "$KSWEEP" serve job.yaml <lines >answers'
    slurm.run("sh", "-c", srun, env=env)
    assert Path("answers").read_text().count('"status": "ok"') == 300
    check_finished(300)
    assert len(gpus_used()) == 4


def test_a_sweep_stopped_on_two_nodes_is_finished_on_one(slurm, env):
    job = start_long_sweep(slurm, env, "many-nodes.sbatch")
    slurm.run("scancel", "--signal=USR1", job)
    assert "stopped by SIGUSR1" in slurm.drain()
    assert slurm.field(job, "ExitCode") == "3:0"
    assert gpus_used() == [uuid(gpu, node) for node in ["n1", "n2"] for gpu in range(4)]
    kept = len(read_rows(OUTPUT))
    count = shorten_sweep()
    second = slurm.submit(SCRIPTS / "one-node.sbatch", "job.yaml", env=env)
    said = slurm.drain()
    assert slurm.field(second, "JobState") == "COMPLETED", said
    assert sum(row["run"] == 0 for row in check_finished(count)) == kept
    runs = read_table(OUTPUT, "runs")
    assert [(run["slurm_job"], run["ranks"]) for run in runs] == [(job, 8), (second, 4)]


def find_rank(env, rank):
    marks = {f"FAKE_GPU_FOLDER={env['FAKE_GPU_FOLDER']}", f"SLURM_PROCID={rank}"}
    return [
        int(path.name)
        for path in Path("/proc").glob("[0-9]*")
        if marks <= set(read_proc(path.name, "environ"))
        and read_proc(path.name, "cmdline")[1:2] == ["run"]
    ]


def test_a_sweep_requeues_itself_after_a_stop_and_a_kill_until_it_is_done(slurm, env):
    job = start_long_sweep(slurm, env, "requeue.sbatch")
    slurm.run("scancel", "--signal=USR1", job)
    wait_for(lambda: shown_rows()[-1]["run"] == 1, "the first restart", period_s=1)
    send(find_rank(env, 1), signal.SIGKILL)
    wait_for(lambda: slurm.field(job, "JobState") == "PENDING", "the second requeue", period_s=0.3)
    count = shorten_sweep()
    said = slurm.drain()
    assert (slurm.field(job, "JobState"), slurm.field(job, "Restarts")) == ("COMPLETED", "2"), said
    assert {row["run"] for row in check_finished(count)} == {0, 1, 2}


def test_a_cancelled_sweep_keeps_its_rows_and_does_not_requeue(slurm, env):
    job = start_long_sweep(slurm, env, "requeue.sbatch")
    seen = len(shown_rows())
    slurm.run("scancel", job)
    slurm.drain()
    assert (slurm.field(job, "JobState"), slurm.field(job, "Restarts")) == ("CANCELLED", "0")
    assert len(shown_rows()) >= seen


def test_a_frozen_rank_does_not_keep_the_file_from_being_completed(slurm, env):
    sweep_of(150, time_ms="5")
    slurm.submit(SCRIPTS / "one-node.sbatch", "job.yaml", "--rank-timeout=3", env=env)
    wait_for(lambda: Path(f"{OUTPUT}.journal").exists(), "the start")
    send(find_rank(env, 2), signal.SIGSTOP)
    said = slurm.drain()
    assert "rank 2 on" in said
    assert "The sweep's own status is 0" in said
    check_finished(150)


def test_a_job_array_is_merged(slurm, env):
    sweep_of(50)
    slurm.run(SCRIPTS / "array.sh", 3, "my results/all.h5", "job.yaml", env=env)
    said = slurm.drain()
    assert Path("my results/all.h5").exists(), said
    assert {row["run"] for row in check_finished(50, "my results/all.h5")} == {0, 1, 2}


def test_a_gpu_job_only_measures_what_a_cpu_job_compiled(slurm, env):
    sweep_of(12, code=SCRIPTED.replace("+ 1", "+ k"))
    slurm.run(SCRIPTS / "compile-then-run.sh", "sm_90", "job.yaml", env=env)
    said = slurm.drain()
    assert all(row["reused"] for row in check_finished(12)), said
    ranks = read_table(OUTPUT, "ranks")
    assert [sum(r["programs"] for r in ranks if r["run"] == run) for run in (0, 1)] == [12, 0]


def test_cpu_nodes_compile_for_a_gpu_node_in_one_job(slurm, env):
    sweep_of(12, code=SCRIPTED.replace("+ 1", "+ k"))
    job = slurm.submit(SCRIPTS / "heterogeneous.sbatch", "job.yaml", env=env)
    said = slurm.drain()
    assert slurm.field(job, "JobState") == "COMPLETED", said
    assert {row["rank"] for row in check_finished(12)} == {0}
    ranks = read_table(OUTPUT, "ranks")
    assert [(rank["device"], rank["programs"] > 0) for rank in ranks[1:]] == [(-1, True)] * 2
