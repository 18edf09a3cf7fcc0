# Layer normalisation of each row. Without a GPU, try --set rows=37 --set columns=300.
source: [../../kernels/datasets/row_tools.cu, ../../kernels/datasets/layer_norm.cu]
kernel: layer_norm
licence: Apache-2.0
task: >-
  Write a CUDA kernel `layer_norm(float *output, const float *input, const float *weight,
  const float *bias)` that computes (input - mean) / sqrt(variance + 1e-5) * weight + bias in
  float32, with the mean and the population variance of each row. The contiguous tensors are
  input[rows][columns], weight[columns], bias[columns] and output[rows][columns].
constants: {rows: 4096, columns: 1024}
workloads:
  - {name: layer_norm_4096_1024}
  - {name: layer_norm_8192_768, rows: 8192, columns: 768}
  - {name: layer_norm_16384_320, rows: 16384, columns: 320}
  - {name: layer_norm_2048_4096, rows: 2048, columns: 4096}
defines: {ROWS: rows, COLUMNS: columns}
params:
  block_size_x: [8, 16, 32, 64, 128, 256, 512, 1024] # threads for one row
  block_size_y: [1, 2, 4, 8, 16] # rows for one block
  vector_width: "[v for v in [1, 2, 4] if columns % v == 0]"
  in_registers: [false, true] # read the row once and keep it
  unroll_turns: [1, 2, 4]
  use_shuffle: [false, true]
  one_pass: [false, true]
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
  - {name: weight, type: float, size: columns, fill: normal}
  - {name: bias, type: float, size: columns, fill: normal}
verify:
  source: ../../kernels/reference/layer_norm.cu
  kernel: layer_norm_naive
  block: [64]
  problem_size: [rows]
metrics:
  GB/s: 8 * rows * columns / (time_ms * 1e6)
search: {strategy: random, budget: 128, seed: 1}
