# The softmax of each row of a matrix, read once and written once.
name: triton_softmax
licence: Apache-2.0
source: ../../kernels/triton/softmax.py
kernel: softmax
task: |
  Write a Triton kernel that replaces this PyTorch module, for a float32 matrix x.

  class Softmax(torch.nn.Module):
      def forward(self, x):
          return torch.softmax(x, dim=1)
constants: {rows: 65536, columns: 2000}
defines:
  WIDTH: 2 ** ceil(log2(columns))
params:
  ROWS: [1, 2, 4]
  num_warps: [2, 4, 8, 16]
grid: [ceil(rows / ROWS)]
arguments:
  - {name: y, type: float, size: rows * columns, access: out}
  - {name: x, type: float, size: rows * columns, fill: normal}
  - {name: rows, type: int32, value: rows}
  - {name: columns, type: int32, value: columns}
verify:
  source: ../../kernels/triton/softmax_naive.cu
  kernel: softmax_naive
  block: [128]
  grid: [ceil(rows / 128)]
  rtol: 1.0e-4
metrics:
  GB/s: 8 * rows * columns / (time_ms * 1e6)
timing: {l2: flush}
