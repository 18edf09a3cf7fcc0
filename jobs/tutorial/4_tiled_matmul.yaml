# Step 4: a space too large to sweep, a search with a budget, and metrics from the GPU's sensors.
source: ../../kernels/matmul.cu
kernel: matmul
constants: {n: 4096}
params:
  block_size_x: [8, 16, 32, 64]
  block_size_y: "[2**i for i in range(6)]"
  tile_x: [1, 2, 4, 8]
  tile_y: [1, 2, 4, 8]
  tile_k: [4, 8, 16, 32]
restrictions:
  - 64 <= block_size_x * block_size_y <= 512
  - 4 * tile_k * (block_size_x * tile_x + block_size_y * tile_y) <= 48 * 1024
problem_size: [n, n]
grid_div: [block_size_x * tile_x, block_size_y * tile_y]
arguments:
  - {name: c, type: float, size: n * n, access: out}
  - {name: a, type: float, size: n * n, fill: normal}
  - {name: b, type: float, size: n * n, fill: normal}
  - {name: n, type: int32, value: n}
verify:
  source: ../../kernels/reference/matmul.cu
  kernel: matmul_naive
  block: [256]
  problem_size: [n * n]
metrics:
  GFLOP/s: 2 * n**3 / (time_ms * 1e6)
  GFLOP/J: 2 * n**3 / (energy_j * 1e9)
  registers/block: registers * block_size_x * block_size_y
  kelvin: temperature_c + 273.15
objective: {maximize: GFLOP/s}
search: {budget: 50, seed: 1}
