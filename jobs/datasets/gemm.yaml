# Matrix products. Without a GPU, try --set rows=70 --set columns=52 --set depth=44.
source: ../../kernels/datasets/gemm.cu
kernel: gemm
licence: Apache-2.0
task: >-
  Write a CUDA kernel `gemm(float *c, const float *a, const float *b)` that computes the matrix
  product c = a b in float32. The contiguous, row-major matrices are a[rows][depth],
  b[depth][columns] and c[rows][columns].
constants: {rows: 1024, columns: 1024, depth: 1024}
workloads:
  - {name: gemm_1024_1024_1024}
  - {name: gemm_512_3072_768, rows: 512, columns: 3072, depth: 768}
  - {name: gemm_4096_256_1024, rows: 4096, columns: 256}
  - {name: gemm_128_1000_2048, rows: 128, columns: 1000, depth: 2048}
defines: {ROWS: rows, COLUMNS: columns, DEPTH: depth}
params:
  # On each axis: threads, a thread's repeats across the tile, and its adjacent elements.
  block_size_x: [4, 8, 16, 32, 64]
  outer_x: [1, 2, 4]
  inner_x: [1, 2, 4, 8]
  block_size_y: [2, 4, 8, 16, 32]
  outer_y: [1, 2, 4]
  inner_y: [1, 2, 4, 8]
  stage_k: [4, 8, 16, 32]
  inner_k: [1, 2, 4, 8]
  # Floats in each load. Vector loads are aligned.
  a_vector: "[v for v in [1, 2, 4] if depth % v == 0]"
  b_vector: "[v for v in [1, 2, 4] if columns % v == 0]"
  transpose_a: [false, true]
  padding: [0, 1, 4]
  buffers: [1, 2] # with two, a stage needs one barrier instead of two
restrictions:
  - 32 <= block_size_x * block_size_y <= 512
  - outer_x * inner_x <= 16 and outer_y * inner_y <= 16
  - outer_x * inner_x * outer_y * inner_y <= 64
  - stage_k % inner_k == 0
  # Shared memory.
  - >-
    4 * buffers * ((stage_k + padding) * (block_size_y * outer_y * inner_y + padding)
    + stage_k * block_size_x * outer_x * inner_x) <= 47 * 1024
problem_size: [columns, rows]
grid_div: [block_size_x * outer_x * inner_x, block_size_y * outer_y * inner_y]
arguments:
  - {name: c, type: float, size: rows * columns, access: out}
  - {name: a, type: float, size: rows * depth, fill: normal}
  - {name: b, type: float, size: depth * columns, fill: normal}
verify:
  source: ../../kernels/reference/gemm.cu
  kernel: gemm_naive
  block: [256]
  problem_size: [rows * columns]
metrics:
  GFLOP/s: 2 * rows * columns * depth / (time_ms * 1e6)
search: {strategy: random, budget: 128, seed: 1}
