# Step 6: the first of two separate kernels, tuned for energy.
source: ../../kernels/tutorial/distance.cu
kernel: subtract
constants: {n: 2**26}
params:
  block_size_x: [128, 256, 1024]
  per_thread: {values: [4, 32, 256], define: false}
problem_size: [n]
grid_div: [block_size_x * per_thread]
arguments:
  - {name: difference, type: float, size: n, access: out}
  - {name: a, type: float, size: n, fill: random}
  - {name: b, type: float, size: n, fill: random}
  - {name: n, type: int32, value: n}
verify:
  source: ../../kernels/reference/distance.cu
  kernel: subtract_naive
  block: [256]
  problem_size: [n]
objective: {minimize: energy_j}
