# Step 6: both kernels in one, so the difference never goes to memory.
source: ../../kernels/tutorial/distance.cu
kernel: fused
constants: {n: 2**26}
params:
  block_size_x: [128, 256, 1024]
  per_thread: {values: [4, 32, 256], define: false}
problem_size: [n]
grid_div: [block_size_x * per_thread]
arguments:
  - {name: total, type: double, size: 1, access: inout, fill: 0}
  - {name: a, type: float, size: n, fill: random}
  - {name: b, type: float, size: n, fill: random}
  - {name: n, type: int32, value: n}
verify:
  source: ../../kernels/reference/distance.cu
  kernel: fused_naive
  block: [256]
  grid: [256]
  rtol: 1e-5 # the total is a double, but each thread sums in floats
objective: {minimize: energy_j}
