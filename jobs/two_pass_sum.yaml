# Sums a vector of integers in two launches, checked and timed against CUB.
source: ../kernels/two_pass_sum.cu
constants: {n: 2**27, cub_bytes: 2**20}
params:
  block_size_x: [128, 256, 512]
  loads: [1, 2, 4]
  depth: {values: [2, 4, 8, 16, 32], define: false} # blocks for each multiprocessor
arguments:
  - {name: total, type: uint64, size: 1, access: out}
  - {name: counts, type: uint32, size: n, fill: random}
  - {name: n, type: int32, value: n}
  - {name: parts, type: uint64, size: depth * multiprocessors, access: scratch}
  - {name: cub_space, type: uint8, size: cub_bytes, access: scratch}
launches:
  - {kernel: sum_counts, grid: [depth * multiprocessors], arguments: [parts, counts, n]}
  - kernel: sum_parts
    grid: [1]
    block: [256]
    arguments: [total, parts, {type: int32, value: depth * multiprocessors}]
verify:
  source: ../kernels/reference/cub_sum.cu
  function: cub_sum
  arguments: [total, counts, n, cub_space, {type: uint64, value: cub_bytes}]
metrics:
  GB/s: 4 * n / (time_ms * 1e6)
  of_cub: reference_ms / time_ms
objective: {maximize: GB/s}
