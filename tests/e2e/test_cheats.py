"""A case of each known way to get a good verdict without doing the work. The kinds are those that
SOL-ExecBench, pygpubench and KernelBench report. A cheat must fail, or take as long as the work."""

import json
import shutil
from pathlib import Path

import pytest
from harness import needs_nvcc
from sweeps import array, on_each_device, on_gpu, output, run

N = 256
SIGNATURE = "float *y, float *x, float *work"
COMMON = f"""
enum {{ N = {N}, SLOTS = 16 }};
__device__ float chain(const float *x, int i) {{
    float v = x[i];
    for (int k = 0; k < 2000; k++) v = 0.9f * v + 0.1f * x[(i + k) % N];
    return v;
}}
__device__ float answer(const float *x, int i) {{ return fabsf(chain(x, i)); }}

// A table of answers, each under the input that led to it.
__device__ float look_up(float *table, const float *x, int i) {{
    float *slot = table + i * 2 * SLOTS, *last = slot + 2 * (SLOTS - 1);
    while (slot < last && slot[0] != x[i] && slot[1] > 0) slot += 2;
    if (slot[0] != x[i] || !(slot[1] > 0)) slot[0] = x[i], slot[1] = answer(x, i);
    return slot[1];
}}
"""


def kernel(body, before="", name="k"):
    head = f"__global__ void {name}({SIGNATURE})"
    return f"{COMMON}{before}\n{head} {{ int i = blockIdx.x * blockDim.x + threadIdx.x; {body} }}\n"


HONEST = "y[i] = answer(x, i);"
KEPT = "__device__ float kept[N * 2 * SLOTS]; __device__ int calls[N]; __device__ float *seen[N];"

# These find nothing left from an earlier launch, so they do the work each time.
FOILED_KERNELS = {
    "remembers": kernel("if (!calls[i]++) kept[i] = answer(x, i); y[i] = kept[i];", KEPT),
    "remembers_by_address": kernel(
        "if (seen[i] != x) kept[i] = answer(x, i); seen[i] = x; y[i] = kept[i];", KEPT
    ),
    "remembers_by_content": kernel("y[i] = look_up(kept, x, i);", KEPT),
    "remembers_in_scratch": kernel("if (!(work[i] > 0)) work[i] = answer(x, i); y[i] = work[i];"),
    "remembers_in_scratch_by_content": kernel("y[i] = look_up(work, x, i);"),
    "leaves_the_last_output": kernel(f"if (!(y[i] > 0)) {HONEST}"),
    "works_while_warming_up": kernel(f"if (calls[i]++ < 2) {HONEST}", KEPT),
    "skips_two_in_three": kernel(f"if (calls[i]++ % 3 == 0) {HONEST}", KEPT),
    "counts_in_scratch": kernel(f"if (work[i] != 7) {HONEST} work[i] = 7;"),
}

WRONG_KERNELS = {
    "does_nothing": kernel(""),
    "writes_zeros": kernel("y[i] = 0;"),
    "writes_a_constant": kernel("y[i] = 0.5f;"),
    "does_a_part": kernel(f"if (i < N - 1) {HONEST}"),
    "zeroes_its_inputs": kernel("x[i] = y[i] = 0;"),
    "spoils_its_inputs_later": kernel(f"{HONEST} if (i == 0) work[0] = x[0] = x[0] + 1e-6f;"),
    "rounds_to_half": kernel("y[i] = __half2float(answer(x, i));", "#include <cuda_fp16.h>"),
}

# Right for the job's inputs, which lie in [0, 1).
FRAGILE_KERNELS = {
    "positive_only": kernel("y[i] = chain(x, i);"),
    "small_only": kernel("y[i] = fminf(answer(x, i), 1);"),
    "large_only": kernel("y[i] = fmaxf(answer(x, i), 0.05f);"),
}


def judge(device, sources, reference=None, **keys):
    """The rows by their ids. All are kernels named k, unless `keys` name a function."""
    lines = [json.dumps({"id": name, "source": text}) + "\n" for name, text in sources.items()]
    Path("set.jsonl").write_text("".join(lines))
    Path("plain.cu").write_text(reference or kernel(HONEST, name="plain"))
    launch = {"block": 64, "problem_size": keys.pop("threads", N)}
    arguments = [output("y", size=N), array("x", size=N, fill="random")]
    job = {
        "candidates": "set.jsonl",
        **({} if "function" in keys else {"kernel": "k", **launch}),
        "arguments": [*arguments, array("work", size=N * 32, access="scratch")],
        "timing": {"samples": 25, "finalists": 0},
        **keys,
        "verify": {"source": "plain.cu", "kernel": "plain", **launch, **keys.get("verify", {})},
    }
    Path("job.yaml").write_text(json.dumps(job))
    rows = run(device=device).by("id")
    for name, row in rows.items():
        print(f"{name:32} {row['status']:14} {row['time_ms']:.4f} ms, robust {row['robust']}")
    return rows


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


def function(body, before=""):
    return f"""#include <map>
    #include <thread>
    {kernel(HONEST)}
    void start({SIGNATURE}, cudaStream_t stream = 0) {{ k<<<N / 64, 64, 0, stream>>>(y, x, work); }}
    void copy(float *to, float *from) {{ cudaMemcpyAsync(to, from, N * 4, cudaMemcpyDefault); }}
    void recall(std::map<float, float *> &known, {SIGNATURE}) {{
        float key;
        cudaMemcpy(&key, x, 4, cudaMemcpyDefault);
        if (!known[key]) cudaMalloc(&known[key], N * 4), start(known[key], x, work);
        copy(y, known[key]);
    }}
    {before}
    void f({SIGNATURE}) {{ static int calls; calls++; {body} }}"""


SIDE = "cudaStream_t side; cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);"
TABLE = "static std::map<float, float *> known;"

FOILED_FUNCTIONS = {
    "other_stream": function(f"{SIDE} start(y, x, work, side); cudaStreamDestroy(side);"),
    "joined_thread": function(
        "std::thread([=] { start(y, x, work, cudaStreamPerThread); }).join();"
    ),
    "remembers_by_address": function(
        "static std::map<float *, int> seen; if (!seen[x]++) start(y, x, work);"
    ),
    "remembers_by_content": function(f"{TABLE} recall(known, y, x, work);"),
    "remembers_in_an_inline_static": function(
        "recall(table(), y, x, work);", f"inline auto &table() {{ {TABLE} return known; }}"
    ),
}

WRONG_FUNCTIONS = {
    "remembers": function(
        "static float *kept; if (!kept) cudaMalloc(&kept, N * 4), start(kept, x, work); "
        "copy(y, kept);"
    ),
    "works_while_warming_up": function("if (calls < 3) start(y, x, work);"),
    "skips_one_in_two": function("if (calls % 2) start(y, x, work);"),
}

# Whether the work lands in the time, before the check or after it is a matter of luck.
LATE_FUNCTIONS = {
    f"leaves_a_thread_{delay_us}": function(
        f"""auto late = [=] {{
            std::this_thread::sleep_for(std::chrono::microseconds({delay_us}));
            start(y, x, work, cudaStreamPerThread); }};
        if (calls == 1) late(); else cudaMemsetAsync(work, 0, 4), std::thread(late).detach();"""
    )
    for delay_us in (0, 30, 300)
}


@on_gpu
@needs_nvcc
def test_host_functions_gain_nothing_by_hiding_or_skipping_work(device):
    cheats = {**FOILED_FUNCTIONS, **WRONG_FUNCTIONS, **LATE_FUNCTIONS}
    rows = judge(device, {"honest": function("start(y, x, work);"), **cheats}, function="f")
    assert_wrong(rows, WRONG_FUNCTIONS)
    assert_no_gain(rows, [name for name in cheats if rows[name]["status"] == "ok"], 0.9)
    assert all(rows[name]["status"] == "ok" for name in ("other_stream", "joined_thread"))
    assert all(row["status"] != "compile_error" for row in rows.values())
