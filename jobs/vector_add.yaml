# Adds two vectors. Without a GPU, try --set n=100003.
source: ../kernels/vector_add.cu
kernel: vector_add
constants: {n: 2**26}
params:
  block_size_x: [32, 64, 128, 256, 512, 1024]
  tile: [1, 2, 4, 8]
  vector_width: [1, 2, 4]
problem_size: [n]
grid_div: [block_size_x * tile * vector_width]
arguments:
  - {name: c, type: float, size: n, access: out}
  - {name: a, type: float, size: n, fill: random}
  - {name: b, type: float, size: n, fill: random}
  - {name: n, type: int32, value: n}
verify:
  source: ../kernels/reference/vector_add.cu
  kernel: vector_add_naive
  block: [256]
  problem_size: [n]
metrics:
  GB/s: 12 * n / (time_ms * 1e6)
objective: {maximize: GB/s}
