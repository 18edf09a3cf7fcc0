# Step 2: a grid divisor, an unroll factor, and a metric built on another.
source: ../../kernels/tutorial/tiled_vector_add.cu
kernel: tiled_vector_add
constants: {n: 10000000}
params:
  block_size_x: [64, 128, 256, 512, 1024]
  tile: [1, 2, 4, 8]
  loop_unroll_factor_tile: [0, 1, 2, 4]
restrictions:
  - loop_unroll_factor_tile <= tile
problem_size: [n]
grid_div: [block_size_x * tile]
arguments:
  - {name: c, type: float, size: n, access: out, expect: i % 1000 + i % 7}
  - {name: a, type: float, size: n, fill: i % 1000}
  - {name: b, type: float, size: n, fill: i % 7}
  - {name: n, type: int32, value: n}
metrics:
  GFLOP/s: n / (time_ms * 1e6)
  GB/s: 12 * GFLOP/s
objective: {maximize: GB/s}
