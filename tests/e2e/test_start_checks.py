"""What a run checks before it touches a file: its launcher, its nodes' files, and its GPUs."""

import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
import yaml
from fake_gpus import FakeGpus, scripted_job
from harness import KSWEEP, command, ksweep, needs_nvcc
from launches import OUTPUT, each_once
from namespace_cluster import needs_namespaces
from sweeps import N, array, each, output, write

HYDRA = {"PMI_RANK": "1", "PMI_SIZE": "2", "PMI_FD": "9", "MPI_LOCALNRANKS": "1"}
IN_SLURM = {"SLURM_JOB_ID": "7", "SLURM_NTASKS": "8", "SLURM_NNODES": "2", "SLURM_PROCID": "0"}
IN_STEP = {**IN_SLURM, "SLURM_STEP_ID": "0", "SLURM_STEPID": "0", "SLURM_NODELIST": "n[1-2]"}


@pytest.mark.parametrize(
    "variables",
    [
        HYDRA,
        {**HYDRA, **IN_STEP, "SLURM_STEP_NUM_TASKS": "1"},
        {"PMI_ID": "0", "PMI_PORT": "node:1", "MPI_LOCALNRANKS": "2"},
        {"PMI_ID": "1", "PMI_PORT": "node:1", "MPI_LOCALNRANKS": "1"},
        {"MV2_COMM_WORLD_SIZE": "2", "MV2_COMM_WORLD_RANK": "0"},
    ],
    ids=["hydra", "hydra_in_slurm", "port_on_one_node", "port_on_two_nodes", "mpirun_rsh"],
)
def test_another_mpis_launcher_is_refused_before_any_file_is_touched(variables):
    scripted_job({"k": "range(2)"})
    before = set(Path().iterdir())
    done = ksweep("run", "job.yaml", env=variables, status=2)
    assert "another MPI's launcher started 2 tasks" in done.stderr
    assert "Use Open MPI's mpirun" in done.stderr
    assert set(Path().iterdir()) == before


def test_doctor_warns_of_another_mpis_launcher_and_shards_may_use_it():
    assert "another MPI's launcher started 2 tasks" in ksweep("doctor", env=HYDRA).stderr
    scripted_job({"k": "range(2)"})
    ksweep("run", "job.yaml", "--shard", "0/1", env={**FakeGpus().env, **HYDRA})
    each_once(range(2))


@pytest.mark.parametrize(
    "variables",
    [
        IN_SLURM,
        {**IN_STEP, "SLURM_STEP_NUM_TASKS": "1", "PMI_RANK": "0", "PMI_SIZE": "1"},
        {**IN_STEP, "SLURM_STEP_NUM_TASKS": "1", "PMIX_RANK": "0"},
        {**IN_STEP, "SLURM_STEP_NUM_TASKS": "8", "SLURM_PTY_PORT": "1"},
        {**IN_STEP, **HYDRA, "SLURM_STEP_NUM_TASKS": "2", "PMI_SIZE": "1", "PMI_RANK": "0"},
    ],
    ids=["batch_script", "srun_pmi2", "srun_pmix", "srun_shell", "hydra"],
)
def test_one_task_in_a_larger_allocation_is_one_rank(variables):
    said = ksweep("doctor", env=variables)
    assert len(re.findall(r"^\d+ ", said.stdout, re.MULTILINE)) == 1
    assert "tasks" not in said.stderr


def nvrtc_version():
    found = re.search(r"NVRTC +(\d+)\.(\d+)", ksweep("doctor").stdout)
    return int(found[1]), int(found[2])


def refusals(gpus, *flags, ranks=None):
    """What `run` and `doctor` both say."""
    scripted_job({"k": "range(2)"})
    said = ksweep("run", "job.yaml", *flags, env=gpus.env, ranks=ranks, status=2).stderr
    assert not Path(OUTPUT).parent.exists()
    reason = re.search("^ksweep: (the .*)$", said, re.MULTILINE)[1]
    assert reason in ksweep("doctor", env=gpus.env, ranks=ranks, status=2).stderr
    return reason


def test_a_gpu_too_old_for_the_toolkit_is_refused_on_any_rank():
    major, _ = nvrtc_version()
    reason = refusals(FakeGpus("HV" if major >= 13 else "HK"), ranks=2)
    assert re.search(
        rf"is sm_\d+, and NVRTC {major}.\d+ compiles only for .*; use CUDA {major - 1}", reason
    )


def test_a_gpu_too_new_for_the_toolkit_is_refused_unless_it_runs_older_code():
    reason = refusals(FakeGpus("Z"))
    assert "is sm_990" in reason
    assert "use a newer CUDA toolkit" in reason
    assert "--arch" not in reason
    if nvrtc_version() >= (12, 8):
        gpus = FakeGpus("N")
        arch = re.search(r"pass --arch (sm_10\d)", refusals(gpus))[1]
        ksweep("compile", "job.yaml", "--arch", arch, "-o", "compiled.h5")


def test_a_driver_of_an_older_major_version_is_refused():
    major, _ = nvrtc_version()
    reason = refusals(FakeGpus(driver=(major - 1) * 1000 + 80))
    assert f"is for CUDA {major - 1}.8, and cannot load what NVRTC {major}." in reason


def test_a_driver_of_the_same_major_version_will_do():
    major, minor = nvrtc_version()
    env = FakeGpus(driver=major * 1000).env
    scripted_job({"k": "range(2)"})
    assert "driver" not in ksweep("run", "job.yaml", env=env).stderr
    assert ("may refuse a PTX source" in ksweep("doctor", env=env).stderr) == (minor > 0)


def run_on_nodes(views, *flags, status, env=None):
    """Rank 0 sees this machine. Each other is on a node that has this folder for `data`."""
    words = command("run", "job.yaml", *flags, ranks=1)
    for node, folder in views:
        Path(folder).mkdir(exist_ok=True)
        own = shlex.join([str(KSWEEP), "run", "job.yaml", *flags])
        script = f"hostname {node} && mount --bind {folder} data && exec {own}"
        words += [":", "-n", "1", "unshare", "--mount", "--uts", "sh", "-c", script]
    settings = [f"{name}={value}" for name, value in (env or {}).items()]
    done = subprocess.run(
        ["env", "OMPI_MCA_btl=self,tcp", *settings, *words],
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert Path(OUTPUT).parent.exists() == (status == 0)
    return done.stderr


def save(path, first=0):
    Path(path).parent.mkdir(exist_ok=True)
    np.save(path, np.arange(first, first + 64, dtype="float32"))


@needs_namespaces
@pytest.mark.parametrize(("index", "key", "first"), [(1, "fill", 0), (0, "expect", 1)])
def test_nodes_that_lack_an_array_or_have_another_are_named(index, key, first):
    job = yaml.safe_load(scripted_job({"k": "range(4)"}).read_text())
    job["arguments"][index][key] = {"file": "data/x.npy"}
    Path("job.yaml").write_text(yaml.safe_dump(job))
    save("data/x.npy", first)
    save("copy/x.npy", first)
    save("stale/x.npy", 5)
    views = [("n1", "empty"), ("n1", "empty"), ("n2", "copy"), ("n3", "stale"), ("n4", "empty")]
    said = run_on_nodes(views, status=2, env=FakeGpus("H" * 6).env)
    assert "data/x.npy is missing or unreadable on n1, n4, and differs from rank 0's on n3;" in said
    # The third rank gets no GPU, and so needs no arrays.
    run_on_nodes([("n2", "copy"), ("c1", "empty")], status=0, env=FakeGpus("HH").env)
    assert {row["status"] for row in each_once(range(4))} == {"ok"}


@needs_namespaces
def test_a_node_that_lacks_a_folder_of_headers_is_named():
    Path("data/include").mkdir(parents=True)
    Path("data/include/one.h").write_text("#define ONE 1\n")
    code = '#define HEADER "one.h"\n#include HEADER\n' + each("float *x", "x[i] = ONE;")
    write(code, arguments=[output("x")], compiler_options=["-Idata/include"])
    said = run_on_nodes([("c1", "empty")], status=2, env=FakeGpus().env)
    assert "data/include is missing or unreadable on c1; every node searches it" in said


@needs_namespaces
@needs_nvcc
def test_a_node_with_another_library_is_named():
    for folder in ("data", "stale"):
        Path(folder).mkdir()
        Path(folder, "libmine.a").write_text(folder)
    code = "void k(float *x) {}"
    keys = {"kernel": None, "block": None, "problem_size": None, "function": "k"}
    write(code, arguments=[array("x", size=N)], libraries=["data/libmine.a"], **keys)
    said = run_on_nodes([("c1", "stale")], status=2, env=FakeGpus().env)
    assert "data/libmine.a differs from rank 0's on c1; every node links this library" in said
