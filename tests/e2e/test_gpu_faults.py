"""Errors from the driver, and GPUs that go bad, on the test-only driver."""

import random
import re

import h5py
import pytest
from fake_gpus import (
    ECC,
    HANG,
    ILLEGAL_ADDRESS,
    INVALID_VALUE,
    OUT_OF_MEMORY,
    SCRIPTED,
    UNKNOWN,
    Act,
    FakeGpus,
    scripted_job,
    uuid,
)
from harness import ROOT, ksweep, read_rows, read_table
from launches import OUTPUT, each_once

# Every function that plain kernels need. The two that name errors have nothing to spoil.
DRIVER = (ROOT / "src/backend/cuda/driver.h").read_text().split("KS_FEATURE_FUNCTIONS")[0]
FUNCTIONS = sorted(
    {*re.findall(r"X\((cu\w+)\)", DRIVER), "cuDeviceGetUuid", "cuEventElapsedTime"}
    - {"cuGetErrorName", "cuGetErrorString"}
)
DISCOVERY = [f for f in FUNCTIONS if re.match("cu(Init|Driver|Device(?!Primary))", f)]
IN_CONTEXT = [f for f in FUNCTIONS if f not in DISCOVERY]


def numbered_job(count, **keys):
    """Variant k takes k microseconds. Between them, the variants need all those functions."""
    scripted_job(
        {"k": f"range(1, {count + 1})"},
        time_ms="k / 1000",
        n="64 + k",
        code="__constant__ float table[4];" + SCRIPTED.replace("+ 1", "+ table[i]"),
        symbols=[{"name": "table", "type": "float", "size": 4, "fill": 1}],
        shared_bytes=50_000,
        **{"timing": {"finalists": 0, "l2": "flush"}, **keys},
    )


def check_ok_rows(gpus, rows):
    """Each had a run with no failed call in it, and has that run's time."""
    clean = {round(float(time_ms) * 1000) for time_ms in gpus.events("ran")}
    for row in rows:
        if row["status"] == "ok":
            assert row["k"] in clean
            assert row["samples_ms"] == pytest.approx([row["k"] / 1000] * row["sample_count"])


def test_bad_variants_cost_one_row_each():
    expected = {
        Act.WRONG: "wrong_result",
        Act.CRASH: "runtime_error",
        Act.HANG: "timeout",
        Act.IDLE: "wrong_result",
        Act.REFUSED: "launch_error",
        Act.BREAK_GPU: "runtime_error",
    }
    scripted_job({"k": "range(14)"}, act="k // 2 if k % 2 else 0", timing={"timeout": 2})
    done = ksweep("run", "job.yaml", env=FakeGpus().env)
    statuses = [expected.get(k // 2, "ok") if k % 2 else "ok" for k in range(14)]
    assert [row["status"] for row in each_once(range(14))] == statuses
    assert "retiring" not in done.stderr


@pytest.mark.parametrize("function", DISCOVERY)
def test_a_driver_that_cannot_describe_its_gpu_gives_no_rows(function):
    numbered_job(2)
    gpus = FakeGpus().fail(function)
    done = ksweep("run", "job.yaml", "--device", "cuda", env=gpus.env, status=1)
    assert "no rank has a GPU" in done.stderr
    assert "CUDA_ERROR_UNKNOWN" in done.stderr


@pytest.mark.parametrize("functions", [IN_CONTEXT[start::4] for start in range(4)], ids="+".join)
def test_a_function_that_always_fails_retires_its_gpu_and_blames_no_variant(functions):
    """GPU 0 is sound. Each other fails in one function, and its model cannot leave it idle."""
    count = 100
    numbered_job(count)
    gpus = FakeGpus("H" + "A" * len(functions), stated_bytes=1e5)  # so that arrays are let go
    for gpu, function in enumerate(functions, 1):
        gpus.fail(function, gpu=gpu)
    done = ksweep("run", "job.yaml", ranks=1 + len(functions), env=gpus.env, status=None)
    rows = read_rows(OUTPUT)
    assert {row["status"] for row in rows} == {"ok"}
    assert sorted(row["k"] for row in rows if row["rank"] == 0) == list(range(1, count + 1))
    for gpu, function in enumerate(functions, 1):
        assert function in gpus.events("failed", gpu)
        # Freeing is needed so seldom that the GPU is still worth having.
        if function != "cuMemFree":
            assert f"retiring {uuid(gpu)}" in done.stderr
            assert not [row for row in rows if row["rank"] == gpu]


@pytest.mark.parametrize("error", [UNKNOWN, INVALID_VALUE, OUT_OF_MEMORY, ILLEGAL_ADDRESS])
def test_a_call_that_fails_once_never_gives_a_false_ok(error):
    numbered_job(900)
    rng = random.Random(error)
    gpus = FakeGpus()
    for number in range(400, 60_000, 1000):
        number += rng.randrange(500)
        gpus.fail(error=error, gpu=0, first=number, last=number)
    for function in ["cuMemFree", "cuModuleUnload", "cuModuleLoadDataEx", "cuModuleGetGlobal"]:
        number = rng.randrange(2, 10)
        gpus.fail(function, error, gpu=0, first=number, last=number)
    ksweep("run", "job.yaml", env=gpus.env)
    rows = each_once(range(1, 901))
    check_ok_rows(gpus, rows)
    failures = gpus.events("failed")
    assert len(set(failures)) >= 10
    bad = [row for row in rows if row["status"] != "ok"]
    assert len(bad) <= (0 if error == UNKNOWN else len(failures))
    assert all("CUDA_ERROR" in row["log"] for row in bad)


GOING_BAD = [
    ("*", ECC, 2000),
    ("cuEventElapsedTime", ILLEGAL_ADDRESS, 100),
    ("cuEventElapsedTime", HANG, 100),
    ("cuMemAlloc", OUT_OF_MEMORY, 20),
    ("cuModuleLoadDataEx", OUT_OF_MEMORY, 10),
]


@pytest.mark.parametrize(("function", "error", "first"), GOING_BAD)
def test_the_last_gpu_going_bad_fails_the_run_and_loses_nothing(function, error, first):
    numbered_job(60, timing={"timeout": 1})
    gpus = FakeGpus().fail(function, error, gpu=0, first=first)
    done = ksweep("run", "job.yaml", env=gpus.env, status=1)
    assert "no working Fake H100 is left" in done.stderr
    before = read_rows(OUTPUT)
    assert 0 < len(before) < 60
    assert {row["status"] for row in before} == {"ok"}
    with h5py.File(OUTPUT) as file:
        assert not file.attrs["complete"]
    ksweep("run", "job.yaml", env=FakeGpus().env)
    assert sum(row["run"] == 0 for row in each_once(range(1, 61))) == len(before)


@pytest.mark.parametrize(
    ("function", "error", "first"),
    [
        ("*", ECC, 1000),
        ("cuEventElapsedTime", ILLEGAL_ADDRESS, 1),
        ("cuModuleGetGlobal", INVALID_VALUE, 1),
        ("cuModuleGetGlobal", OUT_OF_MEMORY, 1),
    ],
)
def test_the_work_of_a_bad_gpu_goes_to_the_other(function, error, first):
    """The last three pass the self-test, and then fail as a variant might."""
    numbered_job(600)
    gpus = FakeGpus("HH").fail(function, error, gpu=0, first=first)
    done = ksweep("run", "job.yaml", ranks=2, env=gpus.env)
    rows = each_once(range(1, 601))
    assert {row["status"] for row in rows} == {"ok"}
    check_ok_rows(gpus, rows)
    assert done.stderr.count("retiring") == done.stderr.count(f"retiring {uuid(0)}") == 1


def test_variants_that_fail_everywhere_retire_no_gpu():
    scripted_job({"k": "range(80)"}, act=f"0 if k >= 70 else {Act.CRASH} if k % 9 else {Act.WRONG}")
    done = ksweep("run", "job.yaml", ranks=2, env=FakeGpus("HH").env)
    expected = [
        "ok" if k >= 70 else "runtime_error" if k % 9 else "wrong_result" for k in range(80)
    ]
    assert [row["status"] for row in each_once(range(80))] == expected
    assert "retiring" not in done.stderr


def test_a_crash_that_upsets_each_next_context_is_not_tried_for_ever():
    scripted_job({"k": "range(3)"}, act=f"{Act.CRASH} if k == 1 else 0")
    gpus = FakeGpus()
    for number in range(2, 200, 2):
        gpus.fail("cuDevicePrimaryCtxRetain", gpu=0, first=number, last=number)
    ksweep("run", "job.yaml", env=gpus.env)
    assert [row["status"] for row in each_once(range(3))] == ["ok", "runtime_error", "ok"]
    assert len(gpus.events("context")) < 10


def test_one_model_failing_leaves_the_other_finished():
    numbered_job(40)
    gpus = FakeGpus("HA").fail(gpu=1)
    done = ksweep("run", "job.yaml", ranks=2, env=gpus.env, status=1)
    assert "no working Fake A100 is left" in done.stderr
    each_once(range(1, 41))
    ksweep("run", "job.yaml", ranks=2, env=FakeGpus("HA").env)
    names = [device["name"] for device in read_table(OUTPUT, "devices")]
    added = [names[row["device"]] for row in read_rows(OUTPUT) if row["run"] == 1]
    assert added == ["Fake A100"] * 40


def test_gpu_memory_stays_flat_over_10000_variants():
    scripted_job(
        {"k": "range(10000)"}, time_ms="0.001", act=f"{Act.WRONG} * (k % 7 == 3)", n="64 + k % 2000"
    )
    gpus = FakeGpus()
    ksweep("run", "job.yaml", env=gpus.env)
    with h5py.File(OUTPUT) as file:
        assert len(file["variants/status"]) == 10000
    assert len(gpus.events("context")) == 1
    # The 2,000 sizes' 6,000 arrays would take 75 MB with their guards. The cache keeps 4,096.
    assert max(map(int, gpus.events("peak_bytes"))) < 70e6
