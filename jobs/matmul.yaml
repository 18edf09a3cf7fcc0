# Multiplies two square matrices. Without a GPU, try --set n=100.
# On a GPU the largest tiles need more registers than a block of 1,024 threads can have. Those
# variants compile, and are recorded as launch_error.
source: ../kernels/matmul.cu
kernel: matmul
constants: {n: 4096}
params:
  block_size_x: [16, 32]
  block_size_y: [8, 16, 32]
  tile_x: [2, 4, 8]
  tile_y: [2, 4, 8]
  tile_k: [8, 16]
problem_size: [n, n]
grid_div: [block_size_x * tile_x, block_size_y * tile_y]
arguments:
  - {name: c, type: float, size: n * n, access: out}
  - {name: a, type: float, size: n * n, fill: normal}
  - {name: b, type: float, size: n * n, fill: normal}
  - {name: n, type: int32, value: n}
verify:
  source: ../kernels/reference/matmul.cu
  kernel: matmul_naive
  block: [256]
  problem_size: [n * n]
metrics:
  GFLOP/s: 2 * n**3 / (time_ms * 1e6)
objective: {maximize: GFLOP/s}
