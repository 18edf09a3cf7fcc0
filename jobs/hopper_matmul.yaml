# A half-precision matrix product with wgmma and TMA, checked and timed against cuBLAS.
# It needs a Hopper GPU, such as an H100. n and k must be multiples of 8.
source: ../kernels/hopper_matmul.cu
arch: sm_90a
libraries: [cublas]
constants: {m: 4096, n: 4096, k: 4096}
params:
  tile_m: [128, 256]
  tile_n: [128, 256]
  stages: [3, 4, 5]
  cluster_m: [1, 2] # blocks that share their loads of B
  band: [1, 8] # the order of the tiles
  persistent: {values: [false, true], define: false}
restrictions:
  - tile_m * tile_n <= 128 * 256 # the sums must fit in registers
  - stages * (tile_m + tile_n) * 128 + tile_m * 256 < 227 * 1024
block: [2 * tile_m + 32]
cluster: [cluster_m]
# A block for each tile, or a persistent one for each multiprocessor that takes tile after tile.
grid:
  - cluster_m * (multiprocessors // cluster_m if persistent
    else ceil(m / (tile_m * cluster_m)) * ceil(n / tile_n))
shared_bytes: stages * ((tile_m + tile_n) * 128 + 16) + tile_m * 256
arguments:
  - {name: c, type: half, size: m * n, access: out}
  - {name: a, type: half, size: m * k, fill: normal}
  - {name: b, type: half, size: n * k, fill: normal}
  - {name: c_map, tensor_map: {array: c, shape: [n, m], box: [64, 16], swizzle: 128B}}
  - {name: a_map, tensor_map: {array: a, shape: [k, m], box: [64, tile_m], swizzle: 128B}}
  - name: b_map
    tensor_map: {array: b, shape: [k, n], box: [64, tile_n // cluster_m], swizzle: 128B}
  - {name: m, type: int32, value: m}
  - {name: n, type: int32, value: n}
  - {name: k, type: int32, value: k}
launches:
  - {kernel: hopper_matmul, arguments: [c_map, a_map, b_map, m, n, k]}
verify:
  source: ../kernels/reference/cublas_matmul.cu
  function: cublas_matmul
  arguments: [c, a, b, m, n, k]
metrics:
  TFLOP/s: 2 * m * n * k / (time_ms * 1e9)
  of_cublas: reference_ms / time_ms
objective: {maximize: TFLOP/s}
