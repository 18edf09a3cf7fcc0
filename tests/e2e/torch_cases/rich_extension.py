"""A solution to rich_problem.py with every construct that is hard to split into two halves."""

import torch
from torch.utils.cpp_extension import load_inline

CUDA = r"""
#include <torch/extension.h>
#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAGuard.h>
#include <cooperative_groups.h>
#include <cublas_v2.h>
#include <vector>

namespace cg = cooperative_groups;
using torch::Tensor;

#ifndef THREADS
#define THREADS 1
#endif
#define EITHER __host__ __device__
#define EACH(i, n) for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += 1 << 20)
#define LAUNCH(kernel, ...) \
    kernel<<<blocks_for(n), THREADS, 0, \
             at::cuda::getCurrentCUDAStream()>>>(__VA_ARGS__)

constexpr int LARGE_BYTES = 60 * 1024;
static const float LIMIT = 0.5f;
static std::vector<Tensor> rows;
enum class Sign { plus, minus };

EITHER int blocks_for(int n) { return (n + THREADS - 1) / THREADS; }

__global__ void __launch_bounds__(THREADS) plain(const float *__restrict__ x, float *y, int n) {
    EACH(i, n) y[i] = x[i] + blocks_for(1);
}

static __global__ void twice(const float *x, float *y, int n, float by = 2) {
    EACH(i, n) y[i] = x[i] * by;
}

namespace {
template <typename T> __device__ __forceinline__ T square(T a) { return a * a; }

template <typename scalar_t> __global__ void squares(const scalar_t *x, scalar_t *y, int n) {
    EACH(i, n) y[i] = square(x[i]);
}
}

template <typename T> static __global__ void halve(T *y, int n) {
    EACH(i, n) y[i] = y[i] * T(0.5f);
}

template <int N, Sign S> __global__ void shift(const float *x, float *y, int n) {
    EACH(i, n) {
        float sum = x[i];
#pragma unroll
        for (int k = 0; k < N; k++) sum += S == Sign::plus ? 1 : -1;
        y[i] = sum;
    }
}
template __global__ void shift<8, Sign::plus>(const float *, float *, int);
template <> __global__ void shift<0, Sign::minus>(const float *x, float *y, int n) {
    EACH(i, n) y[i] = x[i] - 3;
}

struct Affine {
    float scale, offset;
    Affine(float s, float o) : scale{s}, offset{o} {}
    __device__ float operator()(float a) const { return __fmaf_rn(a, scale, offset); }
};
template <class F> __global__ void apply(const float *x, float *y, int n, F f) {
    EACH(i, n) y[i] = f(x[i]);
}

namespace tables {
__constant__ float line[2];
__device__ const float *source;
}
__global__ void from_constant(const float *x, float *y, int n) {
    EACH(i, n) y[i] = x[i] * tables::line[0] + tables::line[1];
}
extern "C" __global__ void from_pointer(float *y, int n) {
    EACH(i, n) y[i] = tables::source[i] + 6;
}

__global__ void reverse(const float *x, float *y, int n) {
    extern __shared__ float staged[];
    float *far = staged + LARGE_BYTES / sizeof(float) - n;
    for (int i = threadIdx.x; i < n; i += blockDim.x) far[i] = x[i];
    cg::this_thread_block().sync();
    for (int i = threadIdx.x; i < n; i += blockDim.x) y[i] = far[n - 1 - i];
}

template <typename T>
__global__ void clip(torch::PackedTensorAccessor32<T, 1, torch::RestrictPtrTraits> y) {
    EACH(i, y.size(0)) y[i] = min(max(y[i], (T)-LIMIT), (T)LIMIT);
}

__global__ void overloaded(const float *x, float *y, int n, int by) {
    EACH(i, n) y[i] = x[i] + by;
}
__global__ void overloaded(const float *x, float *y, int n) { EACH(i, n) y[i] = -x[i]; }

__global__ void by_arch(const float *x, float *y, int n) {
#if __CUDA_ARCH__ >= 500
    EACH(i, n) y[i] = x[i] + 12;
#else
    EACH(i, n) y[i] = 0;
#endif
}

__global__ void total(const float *x, float *sum, int n) {
    EACH(i, n) atomicAdd(sum, x[i] / 1024);
}

static float *next_row(const Tensor &x) {
    rows.push_back(x.clone());
    return rows.back().data_ptr<float>();
}

template <typename scalar_t> Tensor squared(Tensor x) {
    int n = x.numel();
    Tensor y = torch::empty_like(x);
    LAUNCH(squares<scalar_t>, x.data_ptr<scalar_t>(), y.data_ptr<scalar_t>(), n);
    return y.to(torch::kFloat);
}

Tensor every_construct(Tensor input) {
    TORCH_CHECK(input.is_cuda(), "the input must be on a GPU");
    const c10::cuda::CUDAGuard guard(input.device());
    cudaStream_t stream = at::cuda::getCurrentCUDAStream();
    const float *x = input.data_ptr<float>();
    int n = input.numel();
    dim3 grid(max(1, min(blocks_for(n), 65535)));
    rows.clear();

    plain<<<grid, THREADS, 0, stream>>>(x, next_row(input), n);
    LAUNCH(twice, x, next_row(input), n);
    rows.push_back(squared<float>(input));
    rows.push_back(squared<double>(input.to(torch::kDouble)));
    Tensor narrow = input.to(torch::kHalf);
    AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, narrow.scalar_type(), "halve", [&] {
        halve<<<grid, THREADS, 0, stream>>>(narrow.data_ptr<scalar_t>(), n);
    });
    rows.push_back(narrow.to(torch::kFloat));
    shift<8, Sign::plus><<<grid, THREADS, 0, stream>>>(x, next_row(input), n);
    shift<0, Sign::minus> <<< grid, THREADS, 0, stream >>> (x, next_row(input), n);
    LAUNCH(apply, x, next_row(input), n, Affine(3, 4));

    static const float line[] = {5, 7};
    static_assert(sizeof tables::line == sizeof line, "a symbol keeps its type");
    cudaMemcpyToSymbolAsync(tables::line, line, sizeof line, 0, cudaMemcpyHostToDevice, stream);
    LAUNCH(from_constant, x, next_row(input), n);
    cudaMemcpyToSymbolAsync(tables::source, &x, sizeof x, 0, cudaMemcpyHostToDevice, stream);
    LAUNCH(from_pointer, next_row(input), n);

    cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, LARGE_BYTES);
    reverse<<<1, THREADS, LARGE_BYTES, stream>>>(x, next_row(input), n);
    next_row(input);
    LAUNCH(clip<float>, rows.back().packed_accessor32<float, 1, torch::RestrictPtrTraits>());
    LAUNCH(overloaded, x, next_row(input), n, 10);
    LAUNCH(overloaded, x, next_row(input), n);
    auto pointer = by_arch;
    LAUNCH(pointer, x, next_row(input), n);
    Tensor sum = torch::zeros({1}, input.options());
    LAUNCH(total, x, sum.data_ptr<float>(), n);
    rows.push_back(sum.expand({n}));

    float nine = 9;
    cublasSscal(at::cuda::getCurrentCUDABlasHandle(), n, &nine, next_row(input), 1);
    float *last = next_row(input);
    void *arguments[] = {&x, &last, &n};
    cudaLaunchKernel(shift<13, Sign::plus>, grid, THREADS, arguments, 0, stream);
    C10_CUDA_KERNEL_LAUNCH_CHECK();

    Tensor result = torch::stack(rows);
    rows.clear();
    return result;
}

int64_t host_arithmetic(int64_t n) { return blocks_for(n) + max(n, 2L) + (int)(4 * abs(-0.5f)); }
"""

extension = load_inline(
    name="rich",
    cpp_sources="""
        torch::Tensor every_construct(torch::Tensor input);
        int64_t host_arithmetic(int64_t n);
    """,
    cuda_sources=CUDA,
    functions=["every_construct", "host_arithmetic"],
    extra_cflags=["-O3"],
    extra_cuda_cflags=["-O3", "-DTHREADS=128"],
    extra_ldflags=["-lcublas"],
)


class ModelNew(torch.nn.Module):
    def forward(self, x):
        return extension.every_construct(x)
