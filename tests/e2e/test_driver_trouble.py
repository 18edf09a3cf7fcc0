"""Drivers that hang or are not ready, slices of GPUs, and closed standard files."""

import ctypes
import math
import os
import signal
import subprocess

import pytest
from fake_gpus import (
    HANG,
    MPS_NOT_READY,
    TENSOR_MEMORY_LEAK,
    Act,
    FakeGpus,
    needs_nvml,
    scripted_job,
)
from harness import command, ksweep, read_rows, read_table
from launches import OUTPUT, Launch, each_once

PTRACE_SEIZE = 0x4206


def test_a_hung_call_outside_a_kernel_is_the_gpus_fault_and_costs_no_row():
    """Each model must do every variant, and the hangs pass side by side."""
    scripted_job({"k": "range(12)"}, n="64 + k", timing={"timeout": 0.5, "finalists": 0})
    gpus = FakeGpus("HAB")
    functions = ["cuModuleLoadDataEx", "cuMemAlloc", "cuModuleUnload"]
    for gpu, function in enumerate(functions):
        gpus.fail(function, HANG, gpu, first=6, last=6)
    done = ksweep("run", "job.yaml", "--rank-timeout=3", ranks=3, env=gpus.env, timeout=120)
    assert [gpus.events("failed", gpu) for gpu in range(3)] == [[name] for name in functions]
    assert [row["status"] for row in read_rows(OUTPUT)] == ["ok"] * 36
    assert "retiring" not in done.stderr


def test_a_runner_that_no_kill_ends_holds_up_neither_the_sweep_nor_its_end():
    """Its parent cannot reap a process for as long as its tracer does not."""
    scripted_job({"k": "range(3)"}, act=f"{Act.HANG} * (k > 0)", timing={"timeout": 1})
    gpus = FakeGpus()
    with Launch("run", "job.yaml", env=gpus.env) as run:
        runner = run.until(lambda: run.children("runner"))[0]
        if ctypes.CDLL(None).ptrace(PTRACE_SEIZE, runner, None, None) != 0:
            pytest.skip("needs root, to trace a process")
        try:
            run.until_rows(1)
            run.until(lambda: runner not in run.children("runner"))
            run.process.send_signal(signal.SIGTERM)
            assert "stopped by SIGTERM" in run.finish(status=3)
        finally:
            os.kill(runner, signal.SIGKILL)
            os.waitpid(runner, 0)
    assert [row["status"] for row in read_rows(OUTPUT)] == ["ok"]


def test_a_kernel_that_leaks_tensor_memory_is_itself_to_blame():
    scripted_job({"k": "range(6)"}, act=f"{Act.CRASH}")
    gpus = FakeGpus(crash=TENSOR_MEMORY_LEAK)
    done = ksweep("run", "job.yaml", env=gpus.env, status=1)
    rows = each_once(range(6))
    assert {row["status"] for row in rows} == {"runtime_error"}
    assert "721" in rows[0]["log"]
    assert "retiring" not in done.stderr


def test_an_mps_server_that_is_not_ready_is_waited_for():
    """First as the sweep starts, and then after a kernel's crash."""
    scripted_job({"k": "range(4)"}, act=f"{Act.CRASH} * (k == 1)")
    gpus = FakeGpus().fail("cuInit", MPS_NOT_READY, first=1, last=2)
    gpus.fail("cuInit", MPS_NOT_READY, first=5, last=9)
    done = ksweep("run", "job.yaml", env=gpus.env)
    assert gpus.events("failed") == ["cuInit"] * 7
    assert [row["status"] for row in each_once(range(4))] == ["ok", "runtime_error", "ok", "ok"]
    assert [device["kind"] for device in read_table(OUTPUT, "devices")] == ["cuda"]
    assert "retiring" not in done.stderr


@needs_nvml
def test_a_slice_of_a_gpu_has_the_whole_ones_sensors_but_not_its_energy_or_clock_control():
    gpus = FakeGpus("HH", mig=True, privileged=True)
    env = {**gpus.env, "CUDA_VISIBLE_DEVICES": "1"}
    scripted_job({"k": [0]}, timing={"energy": True, "energy_time": 0.05})
    assert "energy cannot be measured" in ksweep("run", "job.yaml", env=env).stderr
    (row,) = read_rows(OUTPUT)
    assert (row["temperature_c"], row["sm_clock_mhz"]) == (41, 1500)
    assert math.isnan(row["energy_j"])
    scripted_job({"nvml_gr_clock": [1200]})
    done = ksweep("run", "job.yaml", "--overwrite", "--allow-clock-control", env=env, status=2)
    assert "this is a slice of a GPU (MIG)" in done.stderr
    assert not gpus.events("clocks")


def with_closed(redirections, *args):
    return subprocess.run(
        ["sh", "-c", f'exec "$@" {redirections}', "-", *command(*args)],
        env={**os.environ, **FakeGpus().env},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )


@pytest.mark.parametrize("redirections", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-"])
def test_a_run_with_closed_standard_files_stays_on_its_gpu(redirections):
    scripted_job({"k": "range(3)"})
    assert with_closed(redirections, "run", "job.yaml").returncode == 0
    assert [row["status"] for row in each_once(range(3))] == ["ok"] * 3
    assert [device["kind"] for device in read_table(OUTPUT, "devices")] == ["cuda"]


def test_commands_that_need_a_closed_standard_file_say_so():
    scripted_job({"k": "range(3)"})
    assert "cannot write to standard output" in with_closed(">&-", "space", "job.yaml").stderr
    assert "serve needs its standard input" in with_closed("<&-", "serve", "job.yaml").stderr
