"""ksweep init: a job from a kernel's signature."""

from pathlib import Path

import pytest
import yaml
from harness import ROOT, ksweep, needs_nvcc, read_rows
from job_reader import load, write

SAXPY = """
#include "types.h"
#ifndef UNROLL
#define UNROLL 2
#endif
#define TAPS 3
__constant__ real weights[TAPS * 2];
__global__ void saxpy_naive() {}
// __global__ void gone(int x) {}
namespace blas { namespace v1 {
template <typename T, int STEP>
__global__ void __launch_bounds__(1024)
saxpy(T *sum, real *y, const real *__restrict__ x, real *z, real a, unsigned int n)
{
    __shared__ ACC staged[BLOCK_SIZE];
    unsigned i = blockIdx.x * BLOCK_SIZE + threadIdx.x;
    if (i >= n) return;
    staged[threadIdx.x] = z[i] * weights[0] * STEP * UNROLL;
#if FUSED
    y[i] += a * x[i] * ONLY_WHEN_FUSED;
#endif
#ifdef DEBUG
    printf("%d", i);
#endif
    sum[i] = staged[threadIdx.x];
}
} }
"""


def starter(code, *args):
    write("k.cu", code)
    return yaml.safe_load(ksweep("init", "k.cu", "-o", "-", *args).stdout)


def test_signature_and_open_macros_become_a_job_that_runs():
    write("my kernels/types.h", "typedef double wide;\nusing real = wide;\n")
    write("my kernels/saxpy.cu", SAXPY)
    assert "warning" not in ksweep("init", "my kernels/saxpy.cu").stderr
    path = Path("my kernels/saxpy.yaml")
    job = yaml.safe_load(path.read_text())
    assert (job["kernel"], job["block"]) == ("blas::v1::saxpy<T, STEP>", ["BLOCK_SIZE"])
    knobs = {"BLOCK_SIZE", "T", "STEP", "UNROLL", "FUSED", "ACC", "ONLY_WHEN_FUSED"}
    assert set(job["params"]) == knobs
    assert (job["params"]["UNROLL"], job["params"]["ACC"]) == ([2], ["float"])
    assert [(a["name"], a["type"], a.get("access"), "size" in a) for a in job["arguments"]] == [
        ("sum", "T", "out", True),
        ("y", "double", "inout", True),
        ("x", "double", None, True),
        ("z", "double", None, True),
        ("a", "double", None, False),
        ("n", "unsigned int", None, False),
    ]
    assert load(path)["symbols"]["weights"]["size"] == 6
    assert "# verify: {kernel: saxpy_naive}" in path.read_text()
    ksweep("run", path, "--device", "host", "--set", "n=2048", "--budget", 2, "-o", "out.h5")
    assert [row["status"] for row in read_rows("out.h5")] == ["ok", "ok"]


def test_two_axes_and_odd_arguments():
    code = """union Pair { int a, b; };
extern "C" __global__ void k(float rows[], Pair p, long long, float *const q) {
    extern __shared__ float s[];
    rows[threadIdx.y] = s[n];
}"""
    job = starter(code)
    assert job["block"] == ["block_size_x", "block_size_y"]
    assert job["problem_size"] == ["n_", "n_"]
    assert (job["constants"]["n"], job["defines"]) == ("n_", {"n": "n"})
    assert job["shared_bytes"] > 0
    assert [(a["name"], a["type"], "size" in a) for a in job["arguments"]] == [
        ("rows", "float", True),
        ("p", "float", False),
        ("arg2", "long long", False),
        ("q", "float", True),
    ]
    assert "as large as Pair" in ksweep("init", "k.cu", "-o", "-").stdout


def test_choosing_a_kernel():
    code = "__global__ void first(void) {}\n__global__ void second() {}"
    assert starter(code)["kernel"] == "first"
    assert starter(code, "--kernel", "second")["kernel"] == "second"
    assert "did you mean 'second'" in ksweep("init", "k.cu", "--kernel", "secnd", status=2).stderr
    write("none.cu", "__device__ void helper() {}")
    assert "no __global__" in ksweep("init", "none.cu", status=2).stderr


def test_source_is_named_from_the_job_and_nothing_is_overwritten():
    write("kernels/it's.cu", "__global__ void k() {}")
    kept = write("jobs/deep/kept.yaml", "mine")
    assert "already there" in ksweep("init", "kernels/it's.cu", "-o", kept, status=2).stderr
    assert kept.read_text() == "mine"
    ksweep("init", "kernels/it's.cu", "-o", "jobs/deep/k.yaml")
    assert yaml.safe_load(Path("jobs/deep/k.yaml").read_text())["source"] == "../../kernels/it's.cu"


def test_a_kernel_that_does_not_compile_still_gets_a_job():
    write("k.cu", "__global__ void k() { missing(); }")
    assert "k.cu(1)" in ksweep("init", "k.cu").stderr
    assert list(load("k.yaml")["workloads"]["default"]["values"]) == ["block_size_x"]


def test_made_up_values_are_never_optimized():
    """Only a stage after the front end minds the operand that this asm lacks."""
    write("k.cu", '__global__ void k(int *c) { c[0] = BIG; asm("mov.u32 %1, 0;" :: "r"(1)); }')
    assert "warning" not in ksweep("init", "k.cu").stderr
    assert "BIG" in load("k.yaml")["macros"]


def test_include_folders_and_several_sources():
    write("include/real.h", "typedef double real;")
    write("top.h", "#define ONE 1")
    write("src/tools.cu", '#include "real.h"\n#include <top.h>\nconstexpr int step = STEP;')
    write("src/k.cu", "__global__ void k(real *y) { y[0] = step * ONE; }")
    sources = ["src/tools.cu", "src/k.cu"]
    assert "-I" in ksweep("init", *sources, "-o", "-").stderr
    assert "folder top.h" in ksweep("init", *sources, "-I", "top.h", status=2).stderr
    assert "warning" not in ksweep("init", *sources, "-Iinclude", "-I", ".").stderr
    job = yaml.safe_load(Path("src/k.yaml").read_text())
    assert (job["source"], job["include_dirs"]) == (["tools.cu", "k.cu"], ["../include", ".."])
    assert (job["arguments"][0]["type"], job["params"]["STEP"]) == ("double", [1, 2, 4])
    ksweep("init", *sources, "-Iinclude", "-I.", "-o", "new/folder/k.yaml")
    ksweep("check", "new/folder/k.yaml")


def test_a_count_that_is_also_tested_is_never_zero():
    code = """__global__ void k(int *y) {
    __shared__ int s[STAGES];
#if STAGES > 1 && CACHED == 1 && PAD
    y[PAD] = s[0];
#endif
}"""
    params = starter(code)["params"]
    assert (params["STAGES"], params["CACHED"], params["PAD"]) == ([1, 2, 4], [0, 1], [0, 1])


def checked(code, *args):
    """The job that init writes with no warning, once check has accepted it."""
    write("k.cu", code)
    Path("k.yaml").unlink(missing_ok=True)
    assert "warning" not in ksweep("init", "k.cu", *args).stderr
    ksweep("check", "k.yaml")
    return yaml.safe_load(Path("k.yaml").read_text())


def values_of(job):
    params = job.get("params", {})
    return {name: v["values"] if isinstance(v, dict) else v for name, v in params.items()}


def test_only_the_kernels_own_macros_become_parameters():
    write(
        "tools.h",
        """#ifndef TOOLS_H
#define TOOLS_H 1
#ifndef WAIVED
#define WAIVED 2
#endif
#if !defined(TILE_H)
#define TILE_H (2 * 4)
#endif
#endif""",
    )
    job = checked("""#ifndef K_CU
#define K_CU 1
#include "tools.h"
#include <cuda_fp16.h>
#if __has_include(<some/header.h>) || __has_cpp_attribute(fancy) || CUDART_VERSION < 9000
#endif
#if defined(WIN32) || defined(_WIN64)
#if ONLY_ON_WINDOWS
#endif
#elif HAVE_FEATURE && defined(OTHER_LIBRARY_H) || cudaStreamNonBlocking == 7
#endif
#if 0
__global__ void gone(int *y) { y[0] = NEVER; }
#endif
__global__ void k(uint32_t *y, __nv_bfloat16 *b, uint count) { y[0] = TILE_H * M_PI; }
#endif""")
    assert job["kernel"] == "k"
    assert (set(job["params"]), job["params"]["TILE_H"]) == ({"block_size_x", "TILE_H"}, [8])
    assert "defines" not in job


def test_a_missing_struct_is_no_parameter():
    assert list(starter("__global__ void k(int *y, Sizes s) { y[0] = s.rows; }")["params"]) == [
        "block_size_x"
    ]


def test_the_signature_is_the_first_variants():
    job = checked("""#if BITS == 64
typedef double real;
#elif BITS == 32
typedef float real;
#endif
#if SPLIT
__global__ void k(real *x, real *y, real a) {
#else
__global__ void k(real *xy, real a) {
#endif
    static_assert(WIDE % 4 == 0, "");
}""")
    assert (job["params"]["BITS"], job["params"]["WIDE"]) == ([64, 32], [4, 8, 16])
    assert [(a["name"], a["type"]) for a in job["arguments"]] == [("xy", "double"), ("a", "double")]


PROGRAM = """
#include <iostream>
#define DIV_UP(a, b) (((a) + (b) - 1) / (b))
#ifndef ROUNDS
#define ROUNDS 3
#endif
enum class Mode { slow, fast };
struct Twice { __device__ double operator()(double x) const { return 2 * x; } };
template <typename T, int TILE, Mode MODE, class Op>
__global__ void tiled(T *y, int n, Op op) {
    extern __shared__ char staged[];
    static_assert(TILE % 48 == 0, "");
    y[blockIdx.y * n + threadIdx.x] = op(staged[0]);
}
template <int SIDE> void run_tiled(double *y, int n, cudaStream_t stream) {
    constexpr int rows = 1 << 2;
    dim3 threads(SIDE, rows), grid(DIV_UP(n, SIDE * 2), DIV_UP(n, rows));
    tiled<double, SIDE, Mode::fast><<<grid, threads, SIDE * sizeof(double), stream>>>(
        y, n, Twice{});
}
__global__ void plain(float *y) { y[blockIdx.x * blockDim.x + threadIdx.x] = 1; }
int main(int argc, char **argv) {
    for (int i = 0; i < ROUNDS; i++) {
        run_tiled<48>(nullptr, 0, 0);
        run_tiled<96>(nullptr, 0, 0);
    }
    int threads = 192;
    plain<<<4, threads>>>(nullptr);
    std::cout << "done";
}
"""


def test_a_whole_program_gives_its_own_template_arguments_and_launch():
    job = checked(PROGRAM)
    assert job["kernel"] == "tiled<T, TILE, Mode::fast, Twice>"
    assert values_of(job) == {"T": ["double"], "TILE": [48, 96]}
    assert (job["block"], job["grid_div"]) == (["TILE", 4], ["TILE * 2", 4])
    assert job["shared_bytes"] == "TILE * 8"
    assert "--function run_tiled" in Path("k.yaml").read_text()


def test_other_kernels_and_the_launcher_are_offered():
    write("k.cu", PROGRAM)
    done = ksweep("init", "k.cu", "--kernel", "plain", "-o", "-")
    assert yaml.safe_load(done.stdout)["params"] == {"block_size_x": [192, 96, 384]}
    assert "also has tiled" in done.stderr
    assert "--function" not in done.stderr
    assert "with --function" in ksweep("init", "k.cu", "--kernel", "run_tiled", status=2).stderr
    assert "'run_tiled'?" in ksweep("init", "k.cu", "--function", "run_tile", status=2).stderr
    ksweep("init", "k.cu", "--function", "main", status=2)
    ksweep("init", "k.cu", "--function", "run_tiled", "--kernel", "plain", status=2)
    job = checked(PROGRAM, "--function", "run_tiled")
    assert (job["function"], values_of(job)) == ("run_tiled<SIDE>", {"SIDE": [48, 96]})
    assert [a["name"] for a in job["arguments"]] == ["y", "n"]
    assert "block" not in job


def test_a_file_of_library_calls_gets_a_function():
    job = starter("""#include <cublas_v2.h>
static int twice(int x) { return 2 * x; }
void scale(cublasHandle_t handle, float *x, int n) {
    const float two = 2;
    cublasSscal(handle, twice(n), &two, x, 1);
}""")
    assert (job["function"], job["libraries"]) == ("scale", ["cublas"])
    assert [a["name"] for a in job["arguments"]] == ["x", "n"]
    write("k.cu", "int main() {}")
    assert "no host function but main" in ksweep("init", "k.cu", status=2).stderr


def test_a_struct_reaches_the_kernel_as_it_lays_it_out():
    checked("""typedef struct { char tag; double scale; } Factor;
template <typename T, int N> struct View {
    const T *data;
    T bias[N];
    __device__ T at(int i) const { return data[i] + bias[N - 1]; }
    static constexpr int rank = 1;
};
struct Counted { int count; };
struct __align__(32) Call : Counted { View<float, 3> in; float *out, shift; Factor factor; };
__global__ void k(Call call, const Factor *unused) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < call.count)
        call.out[i] = (call.in.at(i) - call.in.data[i] + call.shift) * call.factor.scale +
                      call.factor.tag;
}""")
    text = Path("k.yaml").read_text()
    assert "{name: unused, type: uint8, size: n * 16}" in text
    write("k.yaml", text.replace("access: out}", "access: out, expect: 3}"))
    ksweep("run", "k.yaml", "--device", "host", "--set", "n=64", "--budget", 1, "-o", "out.h5")
    assert [(row["status"], row["verified"]) for row in read_rows("out.h5")] == [("ok", 1)]


def test_views_and_fp8():
    job = checked("""#include <cuda.h>
#include <cuda_fp8.h>
__global__ void k(cudaTextureObject_t line, cudaTextureObject_t image, cudaSurfaceObject_t canvas,
                  const __grid_constant__ CUtensorMap map, const __nv_fp8_e4m3 *small) {
    float value = tex2D<float4>(image, threadIdx.x, threadIdx.y).w + tex1Dfetch<int>(line, 0);
    surf2Dwrite(value, canvas, threadIdx.x * 4, threadIdx.y);
}""")
    arguments = {a["name"]: a for a in job["arguments"]}
    assert job["launches"][0]["arguments"] == ["line", "image", "canvas", "map", "small"]
    for name, rank, kind in [("line", 1, "int"), ("image", 2, "float4")]:
        texture = arguments[name]["texture"]
        assert (len(texture["shape"]), arguments[texture["array"]]["type"]) == (rank, kind)
    assert arguments[arguments["canvas"]["surface"]["array"]]["access"] == "inout"
    assert len(arguments["map"]["tensor_map"]["box"]) == 2
    assert arguments["small"]["type"] == "__nv_fp8_e4m3"


def test_barriers_clusters_and_bounds_shape_the_launch():
    code = """#include <cooperative_groups.h>
namespace cg = cooperative_groups;
constexpr int THREADS = 96;
__device__ void meet() { auto grid = cg::this_grid(); grid.sync(); }
__global__ void together(int *y) { meet(); }
__global__ void apart(int *y) {
    y[cg::this_grid().thread_rank()] = 1;
    cg::this_thread_block().sync();
}
__global__ void __cluster_dims__(3) __launch_bounds__(THREADS) triple(int *y) {}
"""
    assert checked(code)["cooperative"] is True
    assert "cooperative" not in starter(code, "--kernel", "apart")
    assert checked(code, "--kernel", "triple")["block"] == [96]


def test_a_struct_with_builtin_align_is_no_function():
    job = checked("""typedef struct __builtin_align__(32) { float a, b; } Pair;
__global__ void k(Pair *pairs) { pairs[0].a = 1; }""")
    assert job["arguments"][0]["size"] == "n * 8"


def test_a_macro_that_another_kernel_needs_is_settled_by_its_own_if():
    job = checked("""#if LANES == 2
#define VECTOR uint2
#elif LANES == 4
#define VECTOR uint4
#endif
__global__ void k(int *y) {}
__global__ void other(VECTOR *y) { y[0].x = 1; }
int main() {}""")
    assert (set(job["params"]), job["params"]["LANES"]) == ({"block_size_x", "LANES"}, [2, 4])


def test_a_name_that_is_a_variable_elsewhere_is_no_macro():
    job = starter("""__global__ void k(int *y) { y[lane] = 1; }
__device__ int first() { const int lane = 0; return lane; }""")
    assert list(job["params"]) == ["block_size_x"]


def test_an_old_program_gets_through_check():
    checked("""__global__ void k(int *y) {}
int main() { k<<<1, 32>>>(nullptr); cudaThreadSynchronize(); cudaThreadExit(); }""")


def test_what_no_job_can_mend_is_named():
    write("k.cu", "texture<float, 1> t;\n__global__ void k(float *y) { *y = tex1Dfetch(t, 0); }")
    assert "cudaTextureObject_t" in ksweep("init", "k.cu").stderr
    write("jinja.cu", "__global__ void {{ name }}(float *y) { y[0] = 1; }")
    assert "not yet C++" in ksweep("init", "jinja.cu", status=2).stderr


def test_a_macro_that_strides_the_blocks_is_the_block():
    job = checked("""__global__ void k(int *y, int n) {
    int bx = blockIdx.x, tx = threadIdx.x;
    int i = (bx * LANES) + tx;
    if (i < n) y[i] = i;
}""")
    assert (job["block"], list(job["params"])) == (["LANES"], ["LANES"])
    write("k.yaml", Path("k.yaml").read_text().replace("access: out}", "access: out, expect: i}"))
    ksweep("run", "k.yaml", "--device", "host", "--set", "n=3000", "--budget", 2, "-o", "out.h5")
    assert [(row["status"], row["verified"]) for row in read_rows("out.h5")] == [("ok", 1)] * 2


def test_a_flat_block_may_work_on_a_tile_of_two_axes():
    job = checked("""template <int ROWS, int COLS, int THREADS>
__global__ void __launch_bounds__(THREADS) k(int *y, int n) {
    const int row = blockIdx.y;
    y += row * ROWS * n + blockIdx.x * COLS;
    for (int i = threadIdx.x; i < ROWS * COLS; i += THREADS) y[i / COLS * n + i % COLS] = 1;
}""")
    assert (job["block"], job["grid_div"]) == (["THREADS", 1], ["COLS", "ROWS"])


def test_guesses_grow_until_their_quotients_are_not_zero():
    job = checked("""template <int SPAN, int EACH> __global__ void k(int *y) {
    constexpr int rounds = (2 * SPAN) / (WARP_SIZE * EACH);
    int sums[rounds] = {};
    y[0] = sums[0];
}""")
    values = values_of(job)
    assert (values["SPAN"], values["EACH"], values["WARP_SIZE"]) == ([16, 32, 64], [1, 2, 4], [32])


def test_a_bound_that_follows_from_the_parameters_is_the_block():
    job = checked("""template <int TILE, int EACH>
__global__ void __launch_bounds__(TILE * TILE / EACH) k(int *y) {
    assert(blockDim.x == TILE * TILE / EACH);
    y[threadIdx.x] = 1;
}""")
    assert (job["block"], list(job["params"])) == (["TILE * TILE // EACH"], ["TILE", "EACH"])


def test_a_stand_in_for_a_keyword_is_no_parameter():
    job = checked("""#if !defined(nullptr)
#define nullptr 0
#endif
__global__ void k(int *y) { if (y != nullptr) y[threadIdx.x] = 1; }""")
    assert list(job["params"]) == ["block_size_x"]


@needs_nvcc
def test_a_kernel_whose_types_only_its_launch_knows_is_tuned_through_the_launcher():
    code = """template <class Step> __global__ void k(int *y, Step step) {
    y[threadIdx.x] = step.of(threadIdx.x);
}
template <int N> struct Times { __device__ int of(int i) { return N * i; } };
template <int N> auto make_step() { return Times<N + 1>{}; }
void start(int *y) { auto step = make_step<2>(); k<<<1, 32>>>(y, step); }
"""
    assert checked(code)["function"] == "start"
    named = ksweep("init", "k.cu", "--kernel", "k", "-o", "-")
    assert "a trial compile failed" in named.stderr
    assert "kernel" in yaml.safe_load(named.stdout)


KERNELS = ROOT / "kernels"
ROW_TOOLS = KERNELS / "datasets" / "row_tools.cu"
NEEDS = {
    "datasets/layer_norm.cu": [ROW_TOOLS],
    "datasets/softmax.cu": [ROW_TOOLS],
    "tutorial/matvec.cu": ["-I", KERNELS / "tutorial" / "include"],
}
SHIPPED = [*sorted(path.name for path in KERNELS.glob("*.cu")), "datasets/gemm.cu", *NEEDS]


@pytest.mark.parametrize("kernel", SHIPPED)
def test_shipped_kernels_give_jobs_that_compile(kernel):
    ksweep("init", *NEEDS.get(kernel, []), KERNELS / kernel, "-o", "job.yaml")
    ksweep("check", "job.yaml")
