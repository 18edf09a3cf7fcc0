# Softmax of each row. Without a GPU, try --set rows=37 --set columns=300.
source: [../../kernels/datasets/row_tools.cu, ../../kernels/datasets/softmax.cu]
kernel: softmax
licence: Apache-2.0
task: >-
  Write a CUDA kernel `softmax(float *output, const float *input)` that computes a numerically
  stable softmax along each row, in float32. The contiguous matrices are input[rows][columns] and
  output[rows][columns].
constants: {rows: 4096, columns: 1024}
workloads:
  - {name: softmax_4096_1024}
  - {name: softmax_32768_128, rows: 32768, columns: 128}
  - {name: softmax_8192_1000, rows: 8192, columns: 1000}
  - {name: softmax_1024_8192, rows: 1024, columns: 8192}
defines: {ROWS: rows, COLUMNS: columns}
params:
  block_size_x: [8, 16, 32, 64, 128, 256, 512, 1024] # threads for one row
  block_size_y: [1, 2, 4, 8, 16] # rows for one block
  vector_width: "[v for v in [1, 2, 4] if columns % v == 0]"
  in_registers: [false, true] # read the row once and keep it
  unroll_turns: [1, 2, 4]
  use_shuffle: [false, true]
  one_pass: [false, true]
  fast_exp: [false, true]
restrictions:
  - 32 <= block_size_x * block_size_y <= 1024
  - block_size_x * vector_width <= max(32, 2 * columns)
  - not in_registers or (unroll_turns == 1 and columns <= 32 * block_size_x)
  - unroll_turns <= ceil(columns / (block_size_x * vector_width))
problem_size: [rows]
grid_div: [block_size_y]
arguments:
  - {name: output, type: float, size: rows * columns, access: out}
  - {name: input, type: float, size: rows * columns, fill: normal}
verify:
  source: ../../kernels/reference/softmax.cu
  kernel: softmax_naive
  block: [64]
  problem_size: [rows]
metrics:
  GB/s: 8 * rows * columns / (time_ms * 1e6)
search: {strategy: random, budget: 128, seed: 1}
