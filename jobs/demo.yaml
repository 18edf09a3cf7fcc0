# A first sweep: a matrix product that is small enough for a CPU. matmul.yaml is the full size.
source: ../kernels/matmul.cu
kernel: matmul
constants: {n: 288}
params:
  block_size_x: [8, 16]
  block_size_y: [8, 16]
  tile_x: [1, 2, 4]
  tile_y: [1, 2, 4]
  tile_k: [16, 32]
restrictions:
  - block_size_y <= block_size_x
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
