# A bias and a ReLU in one pass over memory.
name: triton_bias_relu
licence: Apache-2.0
source: ../../kernels/triton/bias_relu.py
kernel: bias_relu
task: |
  Write a Triton kernel that replaces this PyTorch module, for a float32 matrix x.

  class BiasReLU(torch.nn.Module):
      def __init__(self, columns):
          super().__init__()
          self.bias = torch.nn.Parameter(torch.randn(columns))

      def forward(self, x):
          return torch.relu(x + self.bias)
constants: {rows: 32768, columns: 4096}
params:
  BLOCK: [512, 1024, 2048, 4096]
  num_warps: [2, 4, 8]
grid: [ceil(rows * columns / BLOCK)]
arguments:
  - {name: y, type: float, size: rows * columns, access: out}
  - {name: x, type: float, size: rows * columns, fill: normal}
  - {name: bias, type: float, size: columns, fill: normal}
  - {name: count, type: int32, value: rows * columns}
  - {name: columns, type: int32, value: columns}
verify:
  source: ../../kernels/triton/bias_relu_naive.cu
  kernel: bias_relu_naive
  block: [256]
  grid: [ceil(rows * columns / 256)]
metrics:
  GB/s: 8 * rows * columns / (time_ms * 1e6)
timing: {l2: flush}
