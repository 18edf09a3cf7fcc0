"""What only a real GPU can show: clusters, cooperative grids, TMA, wgmma, textures, surfaces and
host functions."""

import functools
import re

import numpy as np
import pytest
from harness import ksweep, read_table, write_job
from sweeps import OUT, TIMING, array, needs_gpu, output, run, value

JOBS = {}


def job(name, code, **keys):
    JOBS[name] = (code, {"timing": TIMING, **keys})


def write(name):
    code, keys = JOBS[name]
    write_job(code, **keys)


def sweep(name):
    if name.startswith(("cluster", "tma", "wgmma")) and not is_hopper():
        pytest.skip("needs an sm_90 GPU")
    write(name)
    done = run(device="cuda")
    assert "retiring" not in done.stderr
    return done


@functools.cache
def is_hopper():
    return "sm_90" in ksweep("doctor").stdout


def choice(*values):
    return {"values": list(values), "define": False}


def step(name, *arguments, key="kernel", **keys):
    return {key: name, "arguments": list(arguments), **keys}


def view(name, kind, of, **keys):
    return {"name": name, kind: {"array": of, **keys}}


CLUSTERS = """
#include <cooperative_groups.h>
__device__ void pass_round(int *y) {
    __shared__ int own;
    auto cluster = cooperative_groups::this_cluster();
    own = blockIdx.x;
    cluster.sync();
    int next = (cluster.block_rank() + 1) % cluster.num_blocks();
    y[blockIdx.x] = *cluster.map_shared_rank(&own, next);
    cluster.sync();
}
__global__ void given(int *y) { pass_round(y); }
__global__ void __cluster_dims__(4, 1, 1) declared(int *y) { pass_round(y); }
"""
NEXT_IN_CLUSTER = [output("y", "int32", 32, expect="i // c * c + (i + 1) % c")]
IN_CLUSTERS = {"block": 1, "grid": 32, "arguments": NEXT_IN_CLUSTER}
job(
    "cluster",
    CLUSTERS,
    kernel="given",
    params={"c": choice(1, 2, 8, 16)},
    cluster=["c"],
    **IN_CLUSTERS,
)
job("cluster_dims", CLUSTERS, kernel="declared", params={"c": choice(4)}, **IN_CLUSTERS)

job(
    "cooperative",
    """
#include <cooperative_groups.h>
__global__ void k(int *y, int *t) {
    if (threadIdx.x == 0) t[blockIdx.x] = 1;
    cooperative_groups::this_grid().sync();
    if (blockIdx.x == 0 && threadIdx.x == 0) {
        int sum = 0;
        for (int b = 0; b < gridDim.x; b++) sum += t[b];
        *y = sum;
    }
}""",
    kernel="k",
    params={"each": choice(1, 64, 2)},
    block=256,
    grid="each * multiprocessors",
    cooperative=True,
    arguments=[
        output("y", "int32", 1, expect="each * multiprocessors"),
        array("t", "int32", 65536, access="scratch", fill=0),
    ],
)

# With a swizzle of 128 bytes, piece p of row r lies at p xor r % 8. A piece is four floats.
PIECE = "(i % 32 // 4 ^ (i // 32 % 8 if s else 0))"
job(
    "tma",
    r"""
struct alignas(64) Map { char bytes[128]; };
__global__ void k(float *y, const __grid_constant__ Map map) {
    __shared__ alignas(1024) float tile[16 * 32];
    __shared__ alignas(8) unsigned long long barrier;
    unsigned to = __cvta_generic_to_shared(tile), at = __cvta_generic_to_shared(&barrier), done = 0;
    if (threadIdx.x == 0) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(at) : "memory");
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], 2048;"
                     ::"r"(at) : "memory");
        asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                     " [%0], [%1, {%3, %4}], [%2];"
                     ::"r"(to), "l"(&map), "r"(at), "r"(32), "r"(16) : "memory");
    }
    __syncthreads();
    while (!done)
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0;"
                     " selp.u32 %0, 1, 0, p; }" : "=r"(done) : "r"(at) : "memory");
    y[threadIdx.x] = tile[threadIdx.x];
}""",
    params={"s": choice(0, 128)},
    arguments=[
        output(
            "y",
            size=512,
            rtol=0,
            atol=0,
            expect=f"(16 + i // 32) * 64 + 32 + i % 4 + 4 * {PIECE}",
        ),
        array("x", size=64 * 64, fill="i"),
        view("map", "tensor_map", "x", shape=[64, 64], box=[32, 16], swizzle="s"),
    ],
    launches=[step("k", "y", "map", block=512, grid=1)],
)

# All of A is 2 and all of B is 3, so no layout matters, and each sum of 16 products is 96.
job(
    "wgmma",
    r"""
__global__ void k(float *y) {
    __shared__ alignas(1024) unsigned short a[2048], b[2048];
    for (int i = threadIdx.x; i < 2048; i += 128) a[i] = 0x4000, b[i] = 0x4200;
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
    unsigned long long steps = 8ull << 16 | 16ull << 32;
    unsigned long long da = steps | (__cvta_generic_to_shared(a) & 0x3ffff) >> 4;
    unsigned long long db = steps | (__cvta_generic_to_shared(b) & 0x3ffff) >> 4;
    float d[4] = {};
    asm volatile("{ .reg .pred p; setp.eq.u32 p, 0, 0; wgmma.fence.sync.aligned;"
                 " wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5,"
                 " p, 1, 1, 0, 0; wgmma.commit_group.sync.aligned;"
                 " wgmma.wait_group.sync.aligned 0; }"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "l"(da), "l"(db) : "memory");
    for (int j = 0; j < 4; j++) y[4 * threadIdx.x + j] = d[j];
}""",
    kernel="k",
    block=128,
    grid=1,
    arguments=[output("y", size=512, expect=96)],
)

IMAGES = """
#define I threadIdx.x
typedef cudaTextureObject_t Texture;
__global__ void fetch(float *y, Texture t) { y[I] = tex1Dfetch<float>(t, I); }
__global__ void fetch_int(float *y, Texture t) { y[I] = tex1Dfetch<short2>(t, I).y; }
__global__ void line(float *y, Texture t) { y[I] = tex1D<float>(t, I + 0.5f); }
__global__ void wrapped(float *y, Texture t) { y[I] = tex1D<float>(t, (I + 0.5f) / 16); }
__global__ void corners(float *y, Texture t) { y[I] = tex2D<float>(t, I % 8 + 1, I / 8 + 1); }
__global__ void plane(float *y, Texture t) { y[I] = tex2D<float>(t, I % 8 + 0.5f, I / 8 + 0.5f); }
__global__ void cube(float *y, Texture t) {
    y[I] = tex3D<float>(t, I % 4 + 0.5f, I / 4 % 4 + 0.5f, I / 16 + 0.5f);
}
__global__ void count(float *x) { x[I] = 3 * I; }
__global__ void raise_all(cudaSurfaceObject_t s) {
    surf2Dwrite(surf2Dread<float>(s, I % 8 * 4, I / 8) + 1, s, I % 8 * 4, I / 8);
}
__global__ void paint(cudaSurfaceObject_t s) {
    surf3Dwrite((float)I, s, I % 4 * 4, I / 4 % 4, I / 16);
}
"""
# Each is a kernel, what it must give, and its texture.
TEXTURES = [
    ("fetch", "i", {"array": "x"}),
    ("fetch_int", "-2 * i - 1", {"array": "shorts", "type": "short2"}),
    ("fetch", "i / 255", {"array": "bytes", "read": "normalized"}),
    ("fetch", "i", {"array": "halves"}),
    ("line", "min(i, 39)", {"array": "x", "shape": [40], "lookup": "tex1D"}),
    (
        "wrapped",
        "i % 16",
        {"array": "x", "shape": [16], "address": "wrap", "coordinates": "normalized"},
    ),
    ("corners", "i // 8 * 9 + i % 8 + 5", {"array": "x", "shape": [9, 9], "filter": "linear"}),
    (
        "plane",
        "i // 8 * 7 + i % 8 if i % 8 < 5 else 0",
        {"array": "x", "shape": [5, 8], "strides": [7], "address": "border"},
    ),
    ("cube", "i", {"array": "x", "shape": [4, 4, 4]}),
    (
        "cube",
        "i // 16 * 23 + i // 4 % 4 * 5 + i % 4",
        {"array": "x", "shape": [4, 4, 4], "strides": [5, 23]},
    ),
    ("plane", "3 * i", {"array": "written", "shape": [8, 8]}),
]
ONE_BLOCK = {"block": 64, "grid": 1}
job(
    "textures",
    IMAGES,
    **ONE_BLOCK,
    arguments=[
        array("x", size=128, fill="i"),
        array("shorts", "int16", 128, fill="-i"),
        array("bytes", "uint8", 64, fill="i"),
        array("halves", "half", 64, fill="i"),
        array("written", size=64, access="scratch", fill=0),
        *(output(f"y{k}", size=64, expect=case[1]) for k, case in enumerate(TEXTURES)),
        *({"name": f"t{k}", "texture": case[2]} for k, case in enumerate(TEXTURES)),
    ],
    launches=[
        step("count", "written"),
        *(step(case[0], f"y{k}", f"t{k}") for k, case in enumerate(TEXTURES)),
    ],
)
job(
    "surfaces",
    IMAGES,
    **ONE_BLOCK,
    arguments=[
        array("x", size=64, access="inout", fill="i", expect="i + 3"),
        output("y", size=64, expect="i + 3"),
        output("z", size=64, expect="i"),
        view("t", "texture", "x", shape=[8, 8]),
        view("s", "surface", "x", shape=[8, 8]),
        view("block3", "surface", "z", shape=[4, 4, 4]),
    ],
    launches=[step("raise_all", "s", repeat=3), step("plane", "y", "t"), step("paint", "block3")],
)

job(
    "long",
    "__global__ void k(int *y) { ++*y; }",
    params={"r": choice(60, 300, 16384)},
    arguments=[array("y", "int32", 1, access="inout", fill=0, expect="r")],
    launches=[step("k", "y", block=1, grid=1, repeat="r")],
)

MODES = [
    *("plain", "given", "own", "both", "waits", "allocates", "graph", "fails", "greedy"),
    *("faults", "resets", "resets_and_goes_on", "destroys", "crashes", "hangs", "exits", "leaks"),
]
FUNCTIONS = (
    f"enum {{ {', '.join(MODES)} }};"
    + r"""
#include <cstdio>
#include <cstdlib>
#include <unistd.h>

__constant__ float gain;

__global__ void slow(float *y, const float *x, int wait_us) {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < wait_us * 1000ull);
    y[threadIdx.x] = gain * x[threadIdx.x];
}

cudaError_t f(float *y, const float *x, int wait_us, int mode, cudaStream_t stream) {
    static cudaStream_t side;
    static int calls;
    static cudaGraphExec_t ready;
    cudaGraph_t captured;
    void *memory;
    if (calls++ == 0) printf("process %d\n", getpid());
    if (!side) cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
    cudaSetDevice(0);
    if (mode == allocates) cudaMalloc(&memory, 1 << 20);
    if (mode == both) slow<<<1, 64, 0, side>>>(y, x, 2 * wait_us);
    if (mode == graph) cudaStreamBeginCapture(side, cudaStreamCaptureModeGlobal);
    slow<<<1, 64, 0, mode == own || mode == graph ? side : mode == plain ? 0 : stream>>>(
        mode == faults ? nullptr : y, x, wait_us);
    switch (mode) {
    case waits: return cudaDeviceSynchronize();
    case allocates: return cudaFree(memory);
    case graph:
        cudaStreamEndCapture(side, &captured);
        if (!ready) cudaGraphInstantiate(&ready, captured, 0);
        cudaGraphDestroy(captured);
        return cudaGraphLaunch(ready, side);
    case fails: return cudaErrorInvalidValue;
    case greedy: return cudaMalloc(&memory, 1ull << 50);
    case resets: return cudaDeviceReset();
    case resets_and_goes_on: return cudaDeviceReset(), cudaMalloc(&memory, 8);
    case destroys: return cudaStreamDestroy(stream);
    case crashes: abort();
    case hangs: for (;;) pause();
    case exits: exit(0);
    case leaks: return cudaMalloc(&memory, 256 << 20);
    }
    return cudaSuccess;
}
"""
)


def function_job(name, modes, wait_us=20, expect="2 * i", **keys):
    numbers = [MODES.index(mode) for mode in modes]
    arguments = [
        output("y", size=64, expect=expect),
        array("x", size=64, fill="i"),
        value("wait_us", wait_us),
        value("mode", f"{numbers}[k]"),
    ]
    symbols = [{"name": "gain", "type": "float", "size": 1, "fill": 2}]
    params = {"k": choice(*range(len(modes)))}
    job(name, FUNCTIONS, params=params, arguments=arguments, symbols=symbols, **keys)


HONEST = ["plain", "given", "own", "both", "waits", "allocates", "graph"]
FAILURES = {
    **dict.fromkeys(["fails", "greedy", "destroys"], "launch_error"),
    **dict.fromkeys(
        ["faults", "resets", "resets_and_goes_on", "crashes", "exits"], "runtime_error"
    ),
    **{"hangs": "timeout", "leaks": "ok"},
}
function_job("streams", HONEST, 200, function="f")
function_job(
    "failures",
    [mode for bad in FAILURES for mode in ("given", bad)] + ["given"],
    function="f",
    timing={**TIMING, "timeout": 2},
)
function_job(
    "mixed",
    ["own", "plain"],
    expect="8 * i",
    launches=[
        step("slow", "y", "x", "wait_us", **ONE_BLOCK),
        step("f", "y", "y", "wait_us", "mode", key="function"),
        step("slow", "y", "y", "wait_us", **ONE_BLOCK),
    ],
)

SIZE = 64
PRODUCTS = (
    f"enum {{ n = {SIZE} }};"
    + r"""
#include <cstdio>
#include <cublas_v2.h>
#include <unistd.h>

__global__ void naive(float *c, const float *a, const float *b) {
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[blockIdx.x * n + k] * b[k * n + threadIdx.x];
    c[blockIdx.x * n + threadIdx.x] = sum;
}

cublasStatus_t product(cublasHandle_t handle, float *c, const float *a, const float *b, int slip) {
    static int calls;
    if (calls++ == 0) printf("process %d\n", getpid());
    float one = 1 + (slip == 3), zero = 0;
    return cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, b, n, a, n, &zero, c, n);
}
"""
)
FACTORS = [array("a", size=SIZE**2, fill="i % 7"), array("b", size=SIZE**2, fill="i % 5")]
job(
    "cublas",
    PRODUCTS,
    function="product",
    libraries=["cublas"],
    params={"k": choice(0, 1, 2, 3)},
    arguments=[output("c", size=SIZE**2, expect={"file": "c.npy"}), *FACTORS, value("slip", "k")],
)
job(
    "cublas_reference",
    PRODUCTS,
    kernel="naive",
    libraries=["cublas"],
    params={"rows": choice(SIZE, SIZE - 1)},
    block=SIZE,
    grid="rows",
    arguments=[output("c", size=SIZE**2), *FACTORS],
    verify=step("product", "c", "a", "b", {"type": "int32", "value": 0}, key="function"),
)

job(
    "thrust",
    """
#include <thrust/device_vector.h>
#include <thrust/scan.h>
void f(int *y, const int *x, int n) {
    auto first = thrust::device_pointer_cast(x);
    thrust::device_vector<int> own(first, first + n);
    thrust::inclusive_scan(own.begin(), own.end(), thrust::device_pointer_cast(y));
}""",
    function="f",
    params={"n": choice(300, 5000)},
    arguments=[
        output("y", "int32", "n", expect="i * (i + 1) // 2"),
        array("x", "int32", "n", fill="i"),
        value("count", "n"),
    ],
)


@pytest.fixture(autouse=True)
def surroundings(own_folder, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("KSWEEP_CACHE", str(tmp_path_factory.getbasetemp() / "feature-cache"))
    a, b = (np.arange(SIZE**2).reshape(SIZE, SIZE) % modulus for modulus in (7, 5))
    np.save("c.npy", (a @ b).astype(np.float32).ravel())


def processes_of(rows):
    return [re.search(r"process (\d+)", row["log"])[1] for row in rows]


@needs_gpu
@pytest.mark.parametrize(
    ("name", "count"),
    {
        "cluster": 4,
        "cluster_dims": 1,
        "tma": 2,
        "wgmma": 1,
        "textures": 1,
        "surfaces": 1,
        "long": 3,
    }.items(),
)
def test_every_variant_is_verified(name, count):
    sweep(name).assert_all_verified(count)


@needs_gpu
def test_a_cooperative_grid_meets_at_its_barrier_or_is_refused():
    rows = sweep("cooperative").by("each")
    assert [rows[each]["verified"] for each in (1, 2)] == [1, 1]
    assert rows[64]["status"] in ("launch_error", "invalid_launch")
    assert "cooperative grid" in rows[64]["log"]


@needs_gpu
def test_work_on_every_stream_counts_in_a_functions_time():
    """The kernels wait on the GPU's own clock, so no honest time can be shorter."""
    done = sweep("streams")
    done.assert_all_verified(len(HONEST))
    for row in done.rows:
        assert row["time_min_ms"] > (0.39 if HONEST[row["k"]] == "both" else 0.19)
    assert len(set(processes_of(done.rows))) == 1


@needs_gpu
def test_a_function_that_fails_or_leaks_costs_at_most_its_row():
    rows = sorted(sweep("failures").rows, key=lambda row: row["k"])
    assert {(row["status"], row["verified"]) for row in rows[::2]} == {("ok", 1)}
    assert dict(zip(FAILURES, (row["status"] for row in rows[1::2]), strict=True)) == FAILURES
    for row in rows[1::2]:
        if list(FAILURES)[row["k"] // 2].startswith("resets"):
            assert "cudaDeviceReset" in row["log"]
    assert len(set(processes_of(rows[-2:]))) == 2


@needs_gpu
def test_kernels_and_functions_run_in_order():
    sweep("mixed").assert_all_verified(2)
    assert [launch["time_ms"] > 0.018 for launch in read_table(OUT, "launches")] == [True] * 6


@needs_gpu
def test_cublas_is_a_variant_that_needs_no_new_process():
    done = sweep("cublas")
    assert done.statuses("k") == {0: "ok", 1: "ok", 2: "ok", 3: "wrong_result"}
    assert len(set(processes_of(row for row in done.rows if row["k"] < 3))) == 1


@needs_gpu
def test_cublas_is_a_reference():
    assert sweep("cublas_reference").statuses("rows") == {SIZE: "ok", SIZE - 1: "wrong_result"}


@needs_gpu
def test_thrust_may_allocate_and_wait():
    done = sweep("thrust")
    done.assert_all_verified(2)
    assert "replaced" not in done.stderr
