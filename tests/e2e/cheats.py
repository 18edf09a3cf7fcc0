"""A case of each known way to get a good verdict without doing the work. The kinds are those that
SOL-ExecBench, pygpubench and KernelBench report."""

import json
from pathlib import Path

from sweeps import array, output, run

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
