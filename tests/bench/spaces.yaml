# The spaces that record_spaces.py measures whole. Each is one workload of a job, with the given
# constants, parameters and restrictions in place of the job's own.

# These may be used to choose the search's settings.
choosing:
  softmax: {job: datasets/softmax, workload: softmax_32768_128}
  gemm:
    job: datasets/gemm
    workload: gemm_1024_1024_1024
    params: {block_size_x: [8, 16, 32], outer_x: [1, 2], inner_x: [1, 2, 4],
             block_size_y: [4, 8, 16], outer_y: [1], inner_y: [2, 4, 8], stage_k: [8, 32],
             inner_k: [4], a_vector: [4], b_vector: [4], padding: [0]}
  gemm_wide:
    job: datasets/gemm
    workload: gemm_512_3072_768
    params: {block_size_x: [8, 16, 32, 64], outer_x: [1, 2], block_size_y: [4, 8, 16, 32],
             outer_y: [1], stage_k: [8, 32], inner_k: [8], a_vector: [4], b_vector: [4],
             padding: [0, 4]}
  matmul:
    job: matmul
    constants: {n: 1536}
    params: {block_size_x: [8, 16, 24, 32, 48, 64], block_size_y: [2, 4, 8, 16, 32],
             tile_x: [1, 2, 3, 4, 6, 8, 16], tile_y: [1, 2, 3, 4, 6, 8, 16], tile_k: [4, 8, 16]}
    restrictions:
      - 32 <= block_size_x * block_size_y <= 1024
      - 4 * tile_k * (block_size_x * tile_x + block_size_y * tile_y) <= 48 * 1024

# These may not.
held-out:
  layer_norm: {job: datasets/layer_norm, workload: layer_norm_8192_768}
  max_pool:
    job: datasets/max_pool
    workload: pool3x3_1_512_27_27
    params: {outer_x: [1], outer_y: [1], block_size_z: [1, 2, 4, 8, 16], outer_p: [1, 2],
             unroll_planes: [true], unroll_window: [true], stage_vector: [0, 4]}
  conv2d:
    job: datasets/conv2d
    workload: conv1x1_4_384_27_27_64
    params: {block_size_x: [4, 9, 14, 27], outer_x: [1], inner_x: [1, 2, 3],
             block_size_y: [1, 3, 9], outer_y: [1], inner_y: [1], block_size_z: [2, 4, 8, 16],
             outer_f: [1], inner_f: [2, 4, 8], stage_c: [8, 16, 32], inner_c: [4],
             weight_vector: [0, 4], transpose_weights: [true]}
  conv1x1:
    job: datasets/conv2d
    workload: conv1x1_8_512_13_13_1000
    params: {block_size_x: [1, 2, 4, 7, 13], outer_x: [1], inner_x: [1, 2],
             block_size_y: [1, 2, 7, 13], outer_y: [1], inner_y: [1, 2],
             block_size_z: [4, 8, 16, 32], outer_f: [1], stage_c: [4, 16, 32], inner_c: [4],
             weight_vector: [0, 4]}
  conv3x3:
    job: datasets/conv2d
    workload: conv3x3_4_32_27_27_128
    params: {block_size_x: [4, 7, 9, 27], outer_x: [1], inner_x: [1, 2, 3],
             block_size_y: [1, 3, 9], outer_y: [1], inner_y: [1, 3], block_size_z: [2, 4, 8, 16],
             outer_f: [1], stage_c: [4, 16], inner_c: [1], weight_vector: [0, 4]}
  convolution:
    job: convolution
    constants: {width: 4096, height: 4096, side: 9}
    params: {block_size_x: "list(range(16, 257, 16))", block_size_y: [1, 2, 4, 8, 16],
             tile_x: [1, 2, 3, 4], tile_y: [1, 2, 3, 4, 6, 8, 12]}
    restrictions:
      - block_size_x * block_size_y <= 1024
      - 4 * use_shared * (block_size_x * tile_x + 8) * (block_size_y * tile_y + 8) <= 48 * 1024
