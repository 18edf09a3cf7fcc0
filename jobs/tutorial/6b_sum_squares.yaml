# Step 6: the second of two separate kernels, with an atomic output.
source: ../../kernels/tutorial/distance.cu
kernel: sum_squares
constants: {n: 2**26}
params:
  block_size_x: [128, 256, 1024]
  per_thread: {values: [4, 32, 256], define: false}
problem_size: [n]
grid_div: [block_size_x * per_thread]
arguments:
  - {name: total, type: double, size: 1, access: inout, fill: 0}
  - {name: difference, type: float, size: n, fill: normal}
  - {name: n, type: int32, value: n}
verify:
  source: ../../kernels/reference/distance.cu
  kernel: sum_squares_naive
  block: [256]
  grid: [256]
  rtol: 1e-5 # the total is a double, but each thread sums in floats
objective: {minimize: energy_j}
