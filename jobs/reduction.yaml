# Sums a vector of integers. Without a GPU, try --set n=100003.
source: ../kernels/reduction.cu
kernel: reduction
constants: {n: 2**27}
params:
  block_size_x: [64, 128, 256, 512, 1024]
  vector_width: [1, 2, 4]
  use_shuffle: [false, true]
  blocks: {values: [256, 1024, 4096], define: false}
grid: ["min(blocks, ceil(n / (block_size_x * vector_width)))"]
arguments:
  - {name: total, type: uint64, size: 1, access: inout, fill: 0}
  - {name: counts, type: uint32, size: n, fill: random}
  - {name: n, type: int32, value: n}
verify:
  source: ../kernels/reference/reduction.cu
  kernel: reduction_naive
  block: [256]
  grid: [256]
metrics:
  GB/s: 4 * n / (time_ms * 1e6)
objective: {maximize: GB/s}
