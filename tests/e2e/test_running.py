"""Launching and timing, the same on every device."""

import math
import statistics

import pytest
from harness import read_table
from sweeps import (
    OUT,
    TIMING,
    N,
    array,
    each,
    on_each_device,
    on_gpu,
    output,
    sweep,
    sweep_modes,
    value,
)

# Takes time in proportion to `steps`, and gives back x.
SPIN = """
__device__ float spin(float x, int steps) {
    for (int step = 0; step < steps; step++) x = sqrtf(x * x);
    return x;
}
"""


def assert_untimed(row):
    assert math.isnan(row["time_ms"])
    assert row["samples_ms"] == []


@on_each_device
def test_a_crash_or_a_hang_costs_one_variant(device):
    body = """
    if (mode == null) *(volatile float *)(size_t)(mode - null) = 1;
    if (mode == endless) while (*(volatile const float *)a < 1) {}
    if (mode == asserts) assert(i != 7);
    if (mode == prints && i == 0) printf("a[3] is %d\\n", (int)a[3]);
    c[i] = 2 * a[i];"""
    modes = ["first", "null", "third", "endless", "fifth", "asserts", "prints"]
    done = sweep_modes(
        device,
        each("float *c, const float *a, int mode", body),
        modes,
        [output("c", expect="2 * i"), array("a", fill="i")],
        timing={**TIMING, "timeout": 2},
    )
    failures = {"null": "runtime_error", "endless": "timeout", "asserts": "runtime_error"}
    assert done.statuses() == {mode: failures.get(mode, "ok") for mode in modes}
    for mode, row in done.by("mode").items():
        if mode in failures:
            assert_untimed(row)
            assert row["log"]
            assert row["source"]
            assert row["ptx"]
        else:
            assert row["verified"]
            assert len(row["samples_ms"]) == 3
            assert row["time_ms"] > 0
    assert "a[3] is 3" in done.by("mode")["prints"]["log"]


@on_gpu
def test_too_many_registers_is_never_a_time(device):
    code = """
    __global__ void k(float *c, const float *a, int steps) {
        float live[120];
        #pragma unroll
        for (int j = 0; j < 120; j++) live[j] = a[j + threadIdx.x];
        for (int step = 0; step < steps; step++) {
            #pragma unroll
            for (int j = 0; j < 120; j++) live[j] = live[j] * live[(j + 1) % 120] + 1;
        }
        float sum = 0;
        #pragma unroll
        for (int j = 0; j < 120; j++) sum += live[j];
        c[threadIdx.x] = sum;
    }"""
    arguments = [output("c", size=1024), array("a", size=2048), value("steps", 1)]
    params = {"threads": [64, 1024, 128]}
    done = sweep(device, code, params=params, block="threads", grid=1, arguments=arguments)
    assert done.statuses("threads") == {64: "ok", 1024: "launch_error", 128: "ok"}
    refused = done.by("threads")[1024]
    assert_untimed(refused)
    assert refused["registers"] > 64
    assert "registers" in refused["log"]
    assert 0 < done.by("threads")[64]["occupancy"] < 1


@on_each_device
def test_shared_memory_up_to_the_devices_limit(device):
    code = """
    __global__ void __launch_bounds__(64) k(int *c, int words) {
        __shared__ int fixed[64];
        extern __shared__ int dynamic[];
        fixed[threadIdx.x] = threadIdx.x;
        for (int j = threadIdx.x; j < words; j += blockDim.x) dynamic[j] = j;
        __syncthreads();
        int i = threadIdx.x;
        if (i < 32) c[i] = dynamic[words - 1 - i] + fixed[31 - i];
    }"""
    done = sweep(
        device,
        code,
        params={"kib": [1, 48, 100, 227, 4096], "threads": [32, 128]},
        restrictions=["threads == 32 or kib == 1"],
        block="threads",
        grid=1,
        shared_bytes="kib * 1024",
        arguments=[
            output("c", "int32", 32, expect="kib * 256 - 1 - i + 31 - i"),
            value("words", "kib * 256"),
        ],
    )
    rows = done.by("kib", "threads")
    assert rows.pop((1, 128))["status"] == "launch_error"  # past its launch bounds
    limit = read_table(OUT, "devices")[0]["max_shared_bytes"]
    assert limit > 49 * 1024
    for (kib, _), row in rows.items():
        assert row["status"] == ("ok" if kib * 1024 + 256 <= limit else "invalid_launch"), kib
        assert row["dynamic_shared_bytes"] == kib * 1024
    assert rows[48, 32]["static_shared_bytes"] >= 256


@on_each_device
def test_sizes_follow_parameters_and_workloads(device):
    code = """
    __global__ void k(float *c, const float *a, int n, int copies) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n * copies) c[i] = a[i % n] + copies;
    }
    __global__ void plain(float *c, const float *a, int n, int copies) {
        for (int i = 0; i < n * copies; i++) c[i] = copies + a[i % n];
    }"""
    done = sweep(
        device,
        code,
        workloads=[{"name": "small", "n": 5}, {"name": "large", "n": 1001}],
        params={"copies": [3, 1, 7], "threads": [32, 64]},
        block="threads",
        problem_size="n * copies",
        arguments=[
            output("c", size="n * copies"),
            array("a", size="n", fill="random"),
            value("n"),
            value("copies"),
        ],
        verify={"kernel": "plain", "block": 1, "grid": 1},
    )
    done.assert_all_verified(12)
    for (workload, copies, threads), row in done.by("workload", "copies", "threads").items():
        assert row["grid"] == [math.ceil([5, 1001][workload] * copies / threads), 1, 1]
        assert row["block"] == [threads, 1, 1]
        assert row["reference_ms"] > 0


def sweep_spinning(device, steps, **timing):
    code = SPIN + each("float *c, int steps", "c[i] = spin(i, steps);")
    arguments = [output("c", expect="i"), value("steps")]
    return sweep(device, code, params={"steps": steps}, arguments=arguments, timing=timing)


@on_each_device
def test_a_fixed_count_of_samples_with_a_flushed_cache(device):
    done = sweep_spinning(device, [1, 2, 100], samples=41, l2="flush")
    done.assert_all_verified(3)
    for row in done.rows:
        samples = row["samples_ms"]
        assert len(samples) == 41
        assert row["time_ms"] == pytest.approx(statistics.median(samples))
        assert row["time_mean_ms"] == pytest.approx(statistics.mean(samples))
        assert row["time_std_ms"] == pytest.approx(statistics.pstdev(samples))
        assert row["time_min_ms"] == min(samples) > 0
    finals = read_table(OUT, "finals")
    assert len(finals) == 3
    assert [final["tied"] for final in finals if final["winner"]] == [1]
    assert all(f["time_low_ms"] <= f["time_ms"] <= f["time_high_ms"] for f in finals)


@on_each_device
def test_samples_adapt_within_bounds_and_slow_variants_may_be_given_up(device):
    bounds = {"min_samples": 5, "max_samples": 12, "precision": 1e-9}
    done = sweep_spinning(device, [*range(1, 13), 100_000], **bounds, give_up=100, finalists=0)
    done.assert_all_verified(13)
    slow = done.by("steps")[100_000]
    assert (slow["gave_up"], len(slow["samples_ms"])) == (1, 1)
    assert slow["time_ms"] == slow["samples_ms"][0]
    counts = [len(row["samples_ms"]) for row in done.rows if not row["gave_up"]]
    assert 5 <= min(counts) <= max(counts) <= 12


@on_each_device
def test_the_summary_says_when_nothing_was_verified(device):
    code = each("float *c", "c[i] += 1;")
    done = sweep(device, code, arguments=[array("c")])
    assert [(row["status"], row["verified"]) for row in done.rows] == [("ok", 0)]
    assert math.isnan(done.rows[0]["max_abs_error"])
    assert "verified" in done.stdout
    assert "changed its input 'c'" in done.stderr
    assert ("CPU time" in done.stdout) == (device == "host")
    assert read_table(OUT, "devices")[0]["kind"] == device
    assert done.rows[0]["grid"] == [math.ceil(N / 32), 1, 1]
