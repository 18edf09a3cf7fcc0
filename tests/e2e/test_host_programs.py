"""Whole programs, host functions, textures and 8-bit floats on the host device. What a GPU must
agree with runs there too."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from sweeps import N, array, each, on_each_device, output, sweep, sweep_modes, value

TWICE = [output("y", expect="2 * i"), array("x", fill="i"), value("n", N)]
AS_FUNCTION = {"kernel": None, "block": None, "problem_size": None, "function": "run"}

PROGRAM = r"""
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <algorithm>
#include <chrono>
#include <cmath>
#include <iostream>
#include <stdexcept>
#include <vector>

__global__ void k(float *y, const float *x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float scale = std::sqrt(4.0f) * rsqrtf(1.0f) * __expf(0.0f);
    if (i < n) y[i] = max(scale * x[i], 0.0f);
}
__global__ void lane(int *y) { asm("mov.u32 %0, %%laneid;" : "=r"(*y)); }

// It has the name of one of the kernel's variables.
void scale(cublasHandle_t handle, float *y, int n) {
    float two = 2;
    if (cublasSscal(handle, n, &two, y, 1)) throw std::runtime_error("cuBLAS");
}
void run(float *y, const float *x, int n, cublasHandle_t handle) { scale(handle, y, n); }

struct Fatal { Fatal() { std::abort(); } };
#if FATAL
static Fatal fatal;
#endif
int main() { lane<<<1, 1>>>(nullptr); std::cout << std::vector<int>(3).size(); }
"""


def test_host_code_that_a_kernel_does_not_reach_is_neither_built_nor_run():
    sweep("host", PROGRAM, defines={"FATAL": 1}, arguments=TWICE).assert_all_verified(1)


def test_a_function_that_reaches_a_library_is_refused_by_name():
    done = sweep("host", PROGRAM, status=1, arguments=TWICE, libraries=["cublas"], **AS_FUNCTION)
    (row,) = done.rows
    assert row["status"] == "compile_error"
    assert row["log"].startswith("the host device cannot run cuBLAS (cublasSscal_v2); use a GPU\n")


FUNCTION = r"""
#include <cooperative_groups.h>
#include <stdexcept>
#include <thread>
#include <vector>
#include <unistd.h>
#define CHECK(call) do { if (cudaError_t e = (call)) return e; } while (0)

__constant__ float factor;
static std::vector<float> two(1, 2.0f);

namespace ops {
template <int step, class T = float>
__global__ void __launch_bounds__(128) scale(T *y, const T *x, int n, const T *scale = nullptr) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += step * gridDim.x * blockDim.x)
        y[i] = x[i] * (scale ? *scale : 2);
    n = 0; // each thread has its own
}
}
struct Range { const float *x; int n; };
__global__ void twice(float *y, Range r) {
    if (threadIdx.x < r.n) y[threadIdx.x] = factor * r.x[threadIdx.x];
}
__global__ void twice(int *) {}
__global__ void staged(float *y, const float *x, int n) {
    extern __shared__ float stage[];
    if (threadIdx.x < n) stage[15000 + threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    if (threadIdx.x < n) y[n - 1 - threadIdx.x] = 2 * stage[15000 + n - 1 - threadIdx.x];
}
__global__ void mirrored(float *y, const float *x, float *spare, int n) {
    auto grid = cooperative_groups::this_grid();
    for (int i = grid.thread_rank(); i < n; i += grid.size()) spare[n - 1 - i] = x[i];
    grid.sync();
    for (int i = grid.thread_rank(); i < n; i += grid.size()) y[i] = 2 * spare[n - 1 - i];
}
__global__ void sampled(float *y, cudaTextureObject_t t) {
    y[threadIdx.x] = 2 * tex2D<float>(t, threadIdx.x % 10 + 0.5f, threadIdx.x / 10 + 0.5f);
}
__global__ void failing(int n) { assert(n < 0); }

cudaError_t run(float *y, const float *x, cudaStream_t stream, int n, int mode, int threads = 128) {
    printf("in process %d\n", getpid());
    float *spare = nullptr;
    if (mode == templated) {
        int calls = 0;
        if (n > 0) ::ops::scale<1><<<dim3(2), threads, 0, stream>>>(y, x, n + calls++, (float *)0);
        else return cudaErrorUnknown;
        return calls == 1 ? cudaSuccess : cudaErrorUnknown;
    }
    if (mode == symbol) {
        CHECK(cudaMemcpyToSymbol(factor, two.data(), sizeof(float)));
        n < 0 ? twice<<<1, 1>>>(NULL) : twice << <1, threads >> >(y, {x, n});
    }
    if (mode == by_address) {
        void (*table[])(float *, const float *, int, const float *) = {ops::scale<1>};
        void *arguments[] = {&y, &x, &n, &spare};
        CHECK(cudaLaunchKernel((void *)table[0], 3, 32, arguments, 0, stream));
        table[0]<<<1, 32>>>(y, x, 0, NULL);
    }
    if (mode == streams) {
        cudaStream_t other;
        cudaEvent_t start, end;
        float time_ms = -1;
        CHECK(cudaStreamCreate(&other));
        CHECK(cudaEventCreate(&start));
        CHECK(cudaEventCreate(&end));
        CHECK(cudaMalloc(&spare, n * sizeof(float)));
        CHECK(cudaEventRecord(start, other));
        CHECK(cudaMemsetAsync(spare, 0, n * sizeof(float), other));
        ops::scale<1><<<1, threads, 0, other>>>(spare, x, n);
        CHECK(cudaEventRecord(end, other));
        CHECK(cudaStreamWaitEvent(stream, end));
        CHECK(cudaMemcpyAsync(y, spare, n * sizeof(float), cudaMemcpyDeviceToDevice, stream));
        CHECK(cudaDeviceSynchronize());
        CHECK(cudaEventElapsedTime(&time_ms, start, end));
        cudaEventDestroy(start), cudaEventDestroy(end), cudaStreamDestroy(other), cudaFree(spare);
        return time_ms > 0 ? cudaSuccess : cudaErrorUnknown;
    }
    if (mode == much_shared || mode == too_much_shared) {
        int most = mode == much_shared ? 64000 : 50000;
        CHECK(cudaFuncSetAttribute(staged, cudaFuncAttributeMaxDynamicSharedMemorySize, most));
        staged<<<1, threads, 64000>>>(y, x, n);
    }
    if (mode == cooperative) {
        cudaDeviceProp device;
        int each = 0;
        CHECK(cudaGetDeviceProperties(&device, 0));
        CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, mirrored, 32, 0));
        CHECK(cudaMalloc(&spare, n * sizeof(float)));
        void *arguments[] = {&y, &x, &spare, &n};
        CHECK(cudaLaunchCooperativeKernel((void *)mirrored, each * device.multiProcessorCount, 32,
                                          arguments));
        return cudaFree(spare);
    }
    if (mode == textured) {
        cudaResourceDesc resource = {cudaResourceTypeArray};
        cudaTextureDesc how = {};
        cudaTextureObject_t texture;
        cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
        cudaArray_t &pixels = resource.res.array.array;
        CHECK(cudaMallocArray(&pixels, &format, 10, 10));
        CHECK(cudaMemcpy2DToArray(pixels, 0, 0, x, 40, 40, 10, cudaMemcpyDeviceToDevice));
        CHECK(cudaCreateTextureObject(&texture, &resource, &how, nullptr));
        sampled<<<1, n>>>(y, texture);
        cudaDeviceSynchronize(), cudaDestroyTextureObject(texture), cudaFreeArray(pixels);
    }
    if (mode == clears_error) {
        ops::scale<1><<<1, 2000>>>(y, x, n);
        if (!cudaPeekAtLastError() || !cudaGetLastError()) return cudaErrorUnknown;
    }
    if (mode == leaks) CHECK(cudaMalloc(&spare, 1 << 20));
    if (mode == leaves_thread) {
        static bool started;
        if (!started) std::thread([] { for (;;) usleep(1000); }).detach();
        started = true;
    }
    if (mode == clears_error || mode == leaks || mode == leaves_thread)
        ops::scale<1><<<1, threads>>>(y, x, n);
    if (mode == large_block) ops::scale<1><<<1, 2000>>>(y, x, n);
    if (mode == past_bounds) ops::scale<1><<<1, 256>>>(y, x, n);
    if (mode == returns_error) return cudaErrorNotSupported;
    if (mode == throws) throw std::runtime_error("no such tile");
    if (mode == asserts) failing<<<1, 1>>>(n);
    if (mode == exits) exit(0);
    if (mode == crashes) abort();
    return cudaSuccess;
}
"""
FAILURES = {
    "too_much_shared": ("launch_error", "cudaErrorInvalidValue"),
    "large_block": ("launch_error", "cudaErrorInvalid"),
    "past_bounds": ("launch_error", "cudaError"),
    "returns_error": ("launch_error", "returned cudaErrorNotSupported"),
    "throws": ("launch_error", "threw an exception: no such tile"),
    "asserts": ("runtime_error", "n < 0"),
    "exits": ("runtime_error", ""),
    "crashes": ("runtime_error", ""),
}
SOUND = "leaves_thread templated symbol by_address streams much_shared cooperative textured"


@on_each_device
def test_a_function_uses_the_runtime_and_each_failure_costs_one_row(device):
    modes = [*FAILURES, *SOUND.split(), "clears_error", "leaks"]
    rows = sweep_modes(device, FUNCTION, modes, TWICE, **AS_FUNCTION).by("mode")
    for mode in modes:
        status, reason = FAILURES.get(mode, ("ok", ""))
        row = rows[mode]
        assert (row["status"], row["verified"]) == (status, status == "ok"), (mode, row["log"])
        assert reason in (row["log"] or ""), (mode, row["log"])
    processes = [rows[mode]["log"] for mode in ("leaves_thread", "templated", "symbol")]
    assert processes[0] != processes[1] == processes[2]


SHAPE = (5, 4, 3)
PIXELS = np.arange(60).reshape(SHAPE[::-1]) ** 2 % 23
PLACES = [(i * 0.40625 - 13.046875, i % 9 * 0.75 - 1.125, i % 7 * 0.625 - 0.25) for i in range(N)]
PLACE = "float u = i * 0.40625f - 13.046875f, v = i % 9 * 0.75f - 1.125f, w = i % 7 * .625f - .25f;"
PADDING = {"clamp": "edge", "border": "constant", "wrap": "wrap", "mirror": "symmetric"}


def interpolated(pixels, address, linear):
    """NumPy pads the image, and each axis is then sampled in turn."""
    margin = 40
    padded = np.pad(pixels.astype(float), margin, PADDING[address])
    for place in PLACES:
        part = padded
        for at in reversed(place[: pixels.ndim]):
            low, fraction = divmod(at - 0.5 * linear + margin, 1)
            fraction *= linear
            part = (1 - fraction) * part[int(low)] + fraction * part[int(low) + 1]
        yield float(part)


@on_each_device
def test_textures_address_and_filter_as_the_programming_guide_says(device):
    """Weights have 8 bits on each axis, and a GPU rounds their products too."""
    cases = [(3, "clamp", 1), (3, "border", 0), (2, "border", 1), (2, "clamp", 0)]
    cases += [(1, "clamp", 1), (2, "wrap", 1), (2, "mirror", 1), (1, "mirror", 0)]
    arguments, parameters, body = [array("pixels", size=60, fill="i * i % 23")], [], PLACE
    for k, (rank, address, linear) in enumerate(cases):
        normalized = address in ("wrap", "mirror")
        view = {"array": "pixels", "shape": SHAPE[:rank], "address": address}
        view["filter"] = "linear" if linear else "point"
        view["coordinates"] = "normalized" if normalized else "element"
        expected = list(interpolated(PIXELS[(0,) * (3 - rank)], address, linear))
        arguments.append(output(f"y{k}", expect=f"{expected}[i]", atol=0.2))
        arguments.append({"name": f"t{k}", "texture": view})
        parameters += [f"float *y{k}", f"cudaTextureObject_t t{k}"]
        at = [f"{'uvw'[axis]} / {SHAPE[axis] if normalized else 1}" for axis in range(rank)]
        body += f"y{k}[i] = tex{rank}D<float>(t{k}, {', '.join(at)});"
    sweep(device, each(", ".join(parameters), body), arguments=arguments).assert_all_verified(1)


@on_each_device
def test_textures_convert_and_round_their_weights_and_surfaces_keep_their_bounds(device):
    code = each(
        "float *y, float *steps, cudaTextureObject_t bytes, cudaTextureObject_t ramp,"
        "cudaSurfaceObject_t from, cudaSurfaceObject_t to, int mode",
        """
        float2 pair = tex1Dfetch<float2>(bytes, i);
        y[i] = pair.x + 1000 * pair.y;
        steps[i] = 256 * tex1D<float>(ramp, 0.5f + i / 256.0f + 1 / 2048.0f);
        int beyond = surf2Dread<int>(from, 40, 0, cudaBoundaryModeZero), last;
        surf2Dread(&last, from, 40, i / 10, cudaBoundaryModeClamp);
        surf2Dwrite(beyond + last, to, i % 10 * 4, i / 10 + mode);
        """,
    )
    unit = "max(({}) / 127, -1)".format
    arguments = [
        output(
            "y", expect=f"{unit('2 * i - 128')} + 1000 * {unit('2 * i - 127')} if i < 90 else 0"
        ),
        output("steps", expect="i"),
        array("pairs", "char2", 90, fill="i - 128"),
        array("ends", size=2, fill="i"),
        array("source", "int32", fill="i"),
        output("target", "int32", expect="i // 10 * 10 + 9"),
        {"name": "bytes", "texture": {"array": "pairs", "read": "normalized"}},
        {"name": "ramp", "texture": {"array": "ends", "filter": "linear"}},
        {"name": "input", "surface": {"array": "source", "shape": [10, 10]}},
        {"name": "to", "surface": {"array": "target", "shape": [10, 10]}},
        value("mode"),
    ]
    done = sweep(device, code, params={"mode": [0, 1]}, arguments=arguments)
    assert done.statuses() == {0: "ok", 1: "runtime_error"}, [row["log"] for row in done.rows]


FP8 = r"""
#include <cuda_fp8.h>
template <class One, class Four>
void digest(unsigned long long *sums, __nv_fp8_interpretation_t k) {
    auto add = [&](int which, unsigned long long a) { sums[which] = sums[which] * 31 + a; };
    for (unsigned bits = 0; bits < 0x10000; bits++) {
        __half_raw h; __nv_bfloat16_raw b;
        h.x = b.x = bits;
        if ((bits & 0x7fff) <= 0x7c00) add(0, __nv_cvt_halfraw_to_fp8(h, __NV_SATFINITE, k));
        if ((bits & 0x7fff) <= 0x7f80) add(1, __nv_cvt_bfloat16raw_to_fp8(b, __NV_NOSAT, k));
    }
    for (unsigned bits = 0; bits < 256; bits++) {
        One a;
        a.__x = bits;
        float wide = float(a);
        add(2, wide != wide ? 1 : __nv_cvt_fp8_to_halfraw(bits, k).x);
        add(3, int(a) + (unsigned char)a);
        if (wide == wide) add(3, Four(make_float4(wide, 1, -wide / 3, 1e9f)).__x);
    }
}
void digests(unsigned long long *sums) {
    digest<__nv_fp8_e4m3, __nv_fp8x4_e4m3>(sums, __NV_E4M3);
    digest<__nv_fp8_e5m2, __nv_fp8x4_e5m2>(sums + 4, __NV_E5M2);
}
"""


def test_every_eight_bit_conversion_agrees_with_the_toolkits_own():
    """The toolkit's header works on a CPU too, so it gives the expected values."""
    if not shutil.which("nvcc"):
        pytest.skip("no nvcc")
    main = "int main() { unsigned long long s[8] = {}; digests(s); for (auto a : s) "
    Path("own.cpp").write_text("#include <cstdio>\n" + FP8 + main + 'printf("%llu ", a >> 12); }')
    subprocess.run(["nvcc", "own.cpp", "-o", "own", "--cudart", "none"], check=True)
    sums = subprocess.run(["./own"], check=True, capture_output=True, text=True).stdout.split()
    code = re.sub(r"void (digests?)\(", r"__device__ void \1(", FP8)
    code += """__global__ void k(unsigned long long *s) {
        for (int i = 0; i < 8; i++) s[i] = 0;
        digests(s);
        for (int i = 0; i < 8; i++) s[i] >>= 12;
    }"""
    arguments = [output("s", "uint64", 8, expect=f"[{', '.join(sums)}][i]")]
    sweep("host", code, grid=1, block=1, arguments=arguments).assert_all_verified(1)
