"""ksweep init: a job from a kernel's signature."""

from pathlib import Path

import pytest
import yaml
from harness import ROOT, ksweep, read_rows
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
    code = """struct Pair { int a, b; };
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
