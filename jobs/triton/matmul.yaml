# A half-precision matrix product on the tensor cores.
name: triton_matmul
licence: Apache-2.0
source: ../../kernels/triton/matmul.py
kernel: matmul
task: |
  Write a Triton kernel that replaces this PyTorch module, for row-major float16 matrices.

  class Matmul(torch.nn.Module):
      def forward(self, a, b):
          return a @ b
constants: {m: 4096, n: 4096, k: 4096}
params:
  TILE_M: [64, 128]
  TILE_N: [128, 256]
  TILE_K: [32, 64]
  num_warps: [4, 8]
  num_stages: [3, 4]
restrictions:
  # Sums for each thread: fewer starve the tensor cores, and more do not fit in registers.
  - 64 <= TILE_M * TILE_N // (32 * num_warps) <= 128
grid: [ceil(n / TILE_N), ceil(m / TILE_M)]
arguments:
  - {name: c, type: half, size: m * n, access: out}
  - {name: a, type: half, size: m * k, fill: normal}
  - {name: b, type: half, size: k * n, fill: normal}
  - {name: m, type: int32, value: m}
  - {name: n, type: int32, value: n}
  - {name: k, type: int32, value: k}
verify:
  source: ../../kernels/triton/matmul_naive.cu
  kernel: matmul_naive
  block: [32, 8]
  grid: [ceil(n / 32), ceil(m / 8)]
  rtol: 2.0e-3
  atol: 0.05  # elements have a deviation of sqrt(k), which is 64
metrics:
  TFLOP/s: 2 * m * n * k / (time_ms * 1e9)
# Tensor cores reach the GPU's power limit after some tens of milliseconds, and then slow down.
# So many samples give the sustained time, as Triton's own benchmark does.
timing: {l2: flush, samples: 1000}
