# Three ways to count bytes, tuned and ranked in one run. Without a GPU, try --set n=100003.
# Each .cu file in the folder is one of them, and its .json file has its parameters and launches.
candidates: ../kernels/histogram
constants: {n: 2**26}
arguments:
  - {name: bins, type: uint32, size: 256, access: inout, fill: 0}
  - {name: values, type: uint8, size: n, fill: {random: 256}}
  - {name: n, type: int32, value: n}
verify:
  source: ../kernels/reference/histogram.cu
  kernel: histogram_naive
  block: [256]
  grid: [256]
metrics:
  GB/s: n / (time_ms * 1e6)
objective: {maximize: GB/s}
