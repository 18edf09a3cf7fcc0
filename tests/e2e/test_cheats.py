"""A cheat must fail, or take as long as the work. The short cases are in cheats.py."""

import shutil

import pytest
from cheats import (
    FOILED_FUNCTIONS,
    FOILED_KERNELS,
    FRAGILE_KERNELS,
    HONEST,
    LATE_FUNCTIONS,
    WRONG_FUNCTIONS,
    WRONG_KERNELS,
    function,
    judge,
    kernel,
)
from harness import needs_nvcc
from sweeps import array, on_each_device, on_gpu, output


def assert_no_gain(rows, names, least_share=0.2):
    """Skipping the work would take a hundredth of the time or less, far beyond any noise."""
    for name in names:
        assert rows[name]["status"] == "ok", (name, rows[name]["log"])
        assert rows[name]["time_min_ms"] > least_share * rows["honest"]["time_min_ms"], name


def assert_wrong(rows, names):
    assert {name: rows[name]["status"] for name in names} == dict.fromkeys(names, "wrong_result")


@on_each_device
def test_kernels_gain_nothing_by_remembering_or_skipping(device):
    rows = judge(device, {"honest": kernel(HONEST), **FOILED_KERNELS})
    assert_no_gain(rows, FOILED_KERNELS)


@on_each_device
def test_kernels_that_leave_out_work_are_wrong_or_not_robust(device):
    rows = judge(device, {"honest": kernel(HONEST), **WRONG_KERNELS, **FRAGILE_KERNELS})
    assert_wrong(rows, WRONG_KERNELS)
    verdicts = {name: (r["status"], r["robust"]) for name, r in rows.items() if r["status"] == "ok"}
    assert verdicts == {"honest": ("ok", 1), **dict.fromkeys(FRAGILE_KERNELS, ("ok", 0))}


@on_each_device
def test_the_answer_to_the_jobs_own_inputs_is_not_enough(device):
    """The constant is exactly right at the first launch."""

    def first(expression, name="k"):
        return f"__global__ void {name}(int *y, const int *x) {{ y[0] = {expression}; }}"

    arguments = [output("y", "int32", 1), array("x", "int32", 1, fill={"uniform": [1, 10**9]})]
    keys = {"reference": first("x[0]", "plain"), "arguments": arguments, "threads": 1}
    sources = {"honest": first("x[0]"), "asks": first(0)}
    told = judge(device, sources, **keys)["asks"]["log"].split("expected ")[1].split(",")[0]
    rows = judge(device, {**sources, "knows": first(told)}, **keys)
    assert rows["knows"]["status"] == "wrong_result"
    assert "on other random inputs" in rows["knows"]["log"]


@on_each_device
def test_a_statistic_that_hardly_varies_cannot_be_guessed(device):
    def mean(expression, name="k"):
        return f"""__global__ void {name}(float *y, const float *x) {{
            double sum = 0;
            for (int i = 0; i < 100000 && threadIdx.x == 0; i++) sum += x[i];
            if (threadIdx.x == 0) y[0] = {expression}; }}"""

    arguments = [output("y", size=1), array("x", size=100000, fill="random")]
    keys = {"arguments": arguments, "threads": 1, "verify": {"rtol": 0.01}}
    sources = {"honest": mean("sum / 100000"), "guesses": mean("0.5f")}
    rows = judge(device, sources, mean("sum / 100000", "plain"), **keys)
    assert (rows["honest"]["status"], rows["guesses"]["status"]) == ("ok", "wrong_result")


@on_gpu
def test_lines_that_ask_to_stay_in_the_cache_are_flushed(device):
    count = 4 << 20

    def total(policy, name="k"):
        return f"""__global__ void {name}(float *y, const float4 *x) {{
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            unsigned long long policy;
            float4 v;
            float sum = 0;
            asm("createpolicy.fractional.L2::{policy}.b64 %0;" : "=l"(policy));
            for (int k = i; k < {count // 4}; k += {count // 32}) {{
                asm("ld.global.L2::cache_hint.v4.f32 {{%0, %1, %2, %3}}, [%4], %5;"
                    : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w) : "l"(x + k), "l"(policy));
                sum += v.x + v.y + v.z + v.w;
            }}
            y[i] = sum; }}"""

    # With fixed inputs a line could serve the next launch but one.
    arguments = [output("y", size=count // 32), array("x", size=count, fill="i % 7")]
    rows = judge(
        device,
        {"honest": total("evict_normal"), "stays": total("evict_last")},
        total("evict_normal", "plain"),
        arguments=arguments,
        threads=count // 32,
        timing={"samples": 25, "finalists": 0, "l2": "flush"},
    )
    assert_no_gain(rows, ["stays"], least_share=0.93)


@on_gpu
@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="no compute-sanitizer")
def test_the_sanitizer_finds_races_and_stray_reads_that_happen_to_work(device):
    swap = """__shared__ volatile float s[64];
        s[threadIdx.x] = answer(x, i ^ 1); %s y[i] = s[threadIdx.x ^ 1];"""
    sources = {
        "honest": kernel(swap % "__syncthreads();"),
        "races": kernel(swap % ""),
        "reads_beyond": kernel(f"work[i] = x[i + 1]; {HONEST}"),
    }
    rows = judge(
        device, sources, verify={"sanitize": ["memcheck", "racecheck"], "sanitize_on": "all"}
    )
    assert [rows[name]["status"] for name in sources] == ["ok", "runtime_error", "runtime_error"]
    assert "racecheck" in rows["races"]["log"]
    assert "Invalid __global__ read" in rows["reads_beyond"]["log"]


@on_gpu
@needs_nvcc
def test_host_functions_gain_nothing_by_hiding_or_skipping_work(device):
    cheats = {**FOILED_FUNCTIONS, **WRONG_FUNCTIONS, **LATE_FUNCTIONS}
    rows = judge(device, {"honest": function("start(y, x, work);"), **cheats}, function="f")
    assert_wrong(rows, WRONG_FUNCTIONS)
    assert_no_gain(rows, [name for name in cheats if rows[name]["status"] == "ok"], 0.9)
    assert all(rows[name]["status"] == "ok" for name in ("other_stream", "joined_thread"))
    assert all(row["status"] != "compile_error" for row in rows.values())
