# A max pooling layer. Without a GPU, try --set channels=12.
source: ../../kernels/datasets/max_pool.cu
kernel: max_pool
licence: Apache-2.0
task: >-
  Write a CUDA kernel `max_pool(float *output, const float *input)` that computes 2-D max pooling
  in float32, with a square window, the given stride and no padding. The contiguous tensors are
  input[batch][channels][height][width] and output[batch][channels][rows][columns], where
  rows = (height - window) // stride + 1 and columns = (width - window) // stride + 1.
constants:
  batch: 1
  channels: 512
  height: 27
  width: 27
  window: 3
  stride: 2
  planes: batch * channels
  rows: (height - window) // stride + 1
  columns: (width - window) // stride + 1
workloads:
  - {name: pool3x3_1_512_27_27}
defines: {PLANES: planes, HEIGHT: height, WIDTH: width, WINDOW: window, STRIDE: stride}
params:
  # On each axis: threads, a thread's repeats across the tile, and its adjacent elements.
  block_size_x: [1, 2, 4, 7, 8, 13, 16]
  outer_x: [1, 2, 4]
  inner_x: [1, 2, 4]
  block_size_y: [1, 2, 4, 7, 13]
  outer_y: [1, 2, 4]
  inner_y: [1, 2, 4]
  block_size_z: [1, 2, 4, 8, 16, 32]
  outer_p: [1, 2, 4]
  unroll_planes: [false, true]
  unroll_window: [false, true]
  stage_vector: [0, 1, 2, 4] # floats in each load into shared memory; 0 stages nothing
restrictions:
  # Tiles overhang the tensor by no more than a quarter.
  - -columns % (block_size_x * outer_x * inner_x) <= max(3, columns // 4)
  - -rows % (block_size_y * outer_y * inner_y) <= max(3, rows // 4)
  # Leave out other spellings of the same schedule.
  - block_size_x > 1 or outer_x == 1
  - block_size_y > 1 or outer_y == 1
  - outer_p > 1 or unroll_planes
  - 32 <= block_size_x * block_size_y * block_size_z <= 1024
  - outer_x * inner_x * outer_y * inner_y * outer_p <= 32
  # No vector load passes the end of the input.
  - not stage_vector or planes * height * width % stage_vector == 0
  # Shared memory.
  - >-
    not stage_vector or 4 * block_size_z * outer_p
    * (((block_size_y * outer_y * inner_y - 1) * stride + window) * width + 6) <= 48 * 1024
problem_size: [columns, rows, planes]
grid_div:
  - block_size_x * outer_x * inner_x
  - block_size_y * outer_y * inner_y
  - block_size_z * outer_p
arguments:
  - {name: output, type: float, size: planes * rows * columns, access: out}
  - {name: input, type: float, size: planes * height * width, fill: normal}
verify:
  source: ../../kernels/reference/max_pool.cu
  kernel: max_pool_naive
  block: [256]
  problem_size: [planes * rows * columns]
  rtol: 0
  atol: 0
metrics:
  GB/s: 4 * planes * (height * width + rows * columns) / (time_ms * 1e6)
search: {strategy: random, budget: 128, seed: 1}
