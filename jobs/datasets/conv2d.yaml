# Convolution layers with bias and ReLU. A name gives batch, channels, height, width and filters.
# Without a GPU, try --set batch=1 --set channels=12 --set filters=21.
source: ../../kernels/datasets/conv2d.cu
kernel: conv2d
licence: Apache-2.0
task: >-
  Write a CUDA kernel `conv2d(float *output, const float *input, const float *weights,
  const float *bias)` that computes a 2-D convolution layer in float32: a cross-correlation with
  stride 1 and zero padding of window // 2, then the bias, then ReLU. The contiguous tensors are
  input[batch][channels][height][width], weights[filters][channels][window][window], bias[filters]
  and output[batch][filters][height][width].
constants: {batch: 4, channels: 384, height: 13, width: 13, filters: 64, window: 1}
workloads:
  - {name: conv1x1_4_384_13_13_64}
  - {name: conv1x1_4_384_27_27_64, height: 27, width: 27}
  - {name: conv1x1_8_384_27_27_64, batch: 8, height: 27, width: 27}
  - {name: conv1x1_8_256_27_27_48, batch: 8, channels: 256, height: 27, width: 27, filters: 48}
  - {name: conv1x1_8_512_13_13_1000, batch: 8, channels: 512, filters: 1000}
  - {name: conv3x3_4_32_27_27_128, channels: 32, height: 27, width: 27, filters: 128, window: 3}
  - {name: conv3x3_4_48_13_13_192, channels: 48, filters: 192, window: 3}
defines:
  {BATCH: batch, CHANNELS: channels, HEIGHT: height, WIDTH: width, FILTERS: filters, WINDOW: window}
params:
  # On each axis: threads, a thread's repeats across the tile, and its adjacent elements.
  block_size_x: [1, 2, 4, 7, 9, 13, 14, 16, 27]
  outer_x: [1, 2, 3]
  inner_x: [1, 2, 3, 4]
  block_size_y: [1, 2, 3, 4, 7, 9, 13]
  outer_y: [1, 2, 3]
  inner_y: [1, 2, 3]
  block_size_z: [1, 2, 4, 8, 16, 32]
  outer_f: [1, 2, 4]
  inner_f: [1, 2, 4, 8]
  stage_c: "[c for c in [1, 2, 4, 8, 12, 16, 32, 64] if channels % c == 0]"
  inner_c: [1, 2, 4, 8]
  unroll_window: "[False, True] if window > 1 else [True]"
  stage_input: [false, true]
  weight_vector: [0, 1, 2, 4] # floats in each load into shared memory; 0 stages no weights
  transpose_weights: [false, true]
restrictions:
  # Tiles overhang the tensor by no more than a quarter.
  - -width % (block_size_x * outer_x * inner_x) <= max(3, width // 4)
  - -height % (block_size_y * outer_y * inner_y) <= max(3, height // 4)
  - -filters % (block_size_z * outer_f * inner_f) <= max(7, filters // 4)
  # With one thread on an axis, repeats and adjacent elements are the same thing.
  - block_size_x > 1 or outer_x == 1
  - block_size_y > 1 or outer_y == 1
  - block_size_z > 1 or outer_f == 1
  - 32 <= block_size_x * block_size_y * block_size_z <= 512
  # Registers, and the unrolled work that decides the time to compile.
  - outer_x * inner_x * outer_y * inner_y <= 12
  - outer_x * inner_x * outer_y * inner_y * outer_f * inner_f <= 48
  - >-
    outer_x * inner_x * outer_y * inner_y * outer_f * inner_f * inner_c
    * (window**2 if unroll_window else 1) <= 576
  - stage_c % inner_c == 0
  - stage_input or weight_vector or stage_c == inner_c
  - weight_vector or not transpose_weights
  # Vector loads are aligned.
  - not weight_vector or stage_c * window**2 % weight_vector == 0
  # Shared memory.
  - >-
    4 * stage_c * (stage_input * (block_size_x * outer_x * inner_x + window - 1)
    * (block_size_y * outer_y * inner_y + window - 1)
    + (weight_vector > 0) * block_size_z * outer_f * inner_f * window**2) <= 47 * 1024
grid:
  - ceil(width / (block_size_x * outer_x * inner_x))
  - ceil(height / (block_size_y * outer_y * inner_y))
  - ceil(filters / (block_size_z * outer_f * inner_f)) * batch
arguments:
  - {name: output, type: float, size: batch * filters * height * width, access: out}
  - {name: input, type: float, size: batch * channels * height * width, fill: normal}
  - {name: weights, type: float, size: filters * channels * window**2, fill: normal}
  - {name: bias, type: float, size: filters, fill: normal}
verify:
  source: ../../kernels/reference/conv2d.cu
  kernel: conv2d_naive
  block: [256]
  problem_size: [batch * filters * height * width]
metrics:
  GFLOP/s: 2 * batch * filters * height * width * channels * window**2 / (time_ms * 1e6)
search: {strategy: random, budget: 128, seed: 1}
