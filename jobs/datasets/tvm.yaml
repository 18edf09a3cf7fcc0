# Layers of real networks, each variant a random schedule from TVM's MetaSchedule: see docs/tvm.md.
generator: {file: tvm_schedules.py, variants: 100000}
licence: Apache-2.0
# `operator` names a function of tvm_operators.py and of the reference. The lists are the shapes of
# the arrays; an input that the operator does not take has one element.
constants: {a: [1], b: [1], c: [1], out: [1], stride: 1, padding: 0, window: 1}
workloads:
  # SqueezeNet, as in conv2d.yaml and max_pool.yaml.
  - &conv
    name: conv1x1_4_384_13_13_64
    operator: conv2d
    task: >-
      Write CUDA for a 2-D convolution layer in float32: a cross-correlation with the given stride
      and zero padding, then the bias, then ReLU. The contiguous tensors are the image
      a[batch][channels][height][width], the weights b[filters][channels / groups][window][window],
      the bias c[filters] and out[batch][filters][rows][columns]. Channels and filters are split
      into equal groups of neighbours, and a filter sees only the channels of its own group.
    a: [4, 384, 13, 13]
    b: [64, 384, 1, 1]
    c: [64]
    out: [4, 64, 13, 13]
  - {<<: *conv, name: conv1x1_4_384_27_27_64,
     a: [4, 384, 27, 27], b: [64, 384, 1, 1], c: [64], out: [4, 64, 27, 27]}
  - {<<: *conv, name: conv1x1_8_384_27_27_64,
     a: [8, 384, 27, 27], b: [64, 384, 1, 1], c: [64], out: [8, 64, 27, 27]}
  - {<<: *conv, name: conv1x1_8_256_27_27_48,
     a: [8, 256, 27, 27], b: [48, 256, 1, 1], c: [48], out: [8, 48, 27, 27]}
  - {<<: *conv, name: conv1x1_8_512_13_13_1000,
     a: [8, 512, 13, 13], b: [1000, 512, 1, 1], c: [1000], out: [8, 1000, 13, 13]}
  - {<<: *conv, name: conv3x3_4_32_27_27_128, padding: 1,
     a: [4, 32, 27, 27], b: [128, 32, 3, 3], c: [128], out: [4, 128, 27, 27]}
  - {<<: *conv, name: conv3x3_4_48_13_13_192, padding: 1,
     a: [4, 48, 13, 13], b: [192, 48, 3, 3], c: [192], out: [4, 192, 13, 13]}
  - name: pool3x3_1_512_27_27
    operator: max_pool
    task: >-
      Write CUDA for 2-D max pooling in float32, with a square window, the given stride and no
      padding. The contiguous tensors are a[batch][channels][height][width] and
      out[batch][channels][rows][columns].
    window: 3
    stride: 2
    a: [1, 512, 27, 27]
    out: [1, 512, 13, 13]

  # ResNet-50's first layer, two depthwise layers of MobileNet, and a grouped one of ResNeXt-50.
  - {<<: *conv, name: conv7x7_1_3_224_224_64, stride: 2, padding: 3,
     a: [1, 3, 224, 224], b: [64, 3, 7, 7], c: [64], out: [1, 64, 112, 112]}
  - {<<: *conv, name: depthwise3x3_4_512_14_14_512, padding: 1,
     a: [4, 512, 14, 14], b: [512, 1, 3, 3], c: [512], out: [4, 512, 14, 14]}
  - {<<: *conv, name: depthwise3x3_4_128_56_56_128, stride: 2, padding: 1,
     a: [4, 128, 56, 56], b: [128, 1, 3, 3], c: [128], out: [4, 128, 28, 28]}
  - {<<: *conv, name: grouped3x3_2_256_28_28_256, padding: 1,
     a: [2, 256, 28, 28], b: [256, 8, 3, 3], c: [256], out: [2, 256, 28, 28]}

  # DCGAN's generator.
  - name: transposed4x4_4_256_8_8_128
    operator: conv2d_transposed
    task: >-
      Write CUDA for a transposed 2-D convolution layer in float32, then the bias, then ReLU. Pixel
      (y, x) times weight (ky, kx) is added at (y * stride + ky - padding, x * stride + kx -
      padding). The contiguous tensors are the image a[batch][channels][height][width], the weights
      b[channels][filters][window][window], the bias c[filters] and
      out[batch][filters][rows][columns].
    stride: 2
    padding: 1
    a: [4, 256, 8, 8]
    b: [256, 128, 4, 4]
    c: [128]
    out: [4, 128, 16, 16]

  # Inception v3.
  - name: average3x3_4_288_35_35
    operator: average_pool
    task: >-
      Write CUDA for 2-D average pooling in float32, with a square window and the given stride. The
      zeros of the padding count towards the average. The contiguous tensors are
      a[batch][channels][height][width] and out[batch][channels][rows][columns].
    window: 3
    padding: 1
    a: [4, 288, 35, 35]
    out: [4, 288, 35, 35]

  # ResNet-50: the end of a block, the last pooling and the classifier.
  - name: residual_4_512_28_28
    operator: residual_relu
    task: >-
      Write CUDA for out = max(a + b + c[channel], 0) in float32. The contiguous tensors a, b and
      out are [batch][channels][height][width].
    a: [4, 512, 28, 28]
    b: [4, 512, 28, 28]
    c: [512]
    out: [4, 512, 28, 28]
  - name: global_average_16_2048_7_7
    operator: global_average
    task: >-
      Write CUDA that averages each plane of a[batch][channels][height][width] into
      out[batch][channels]. The tensors are contiguous float32.
    a: [16, 2048, 7, 7]
    out: [16, 2048]
  - name: dense_16_2048_1000
    operator: dense
    task: >-
      Write CUDA for a dense layer in float32: out[i][j] is c[j] plus the sum over k of a[i][k] *
      b[j][k]. The tensors are contiguous.
    a: [16, 2048]
    b: [1000, 2048]
    c: [1000]
    out: [16, 1000]

  # BERT-base, on sequences of 128 tokens. The sum of columns is the gradient of a bias.
  - name: dense_gelu_128_768_3072
    operator: dense_gelu
    task: >-
      Write CUDA for a dense layer with GELU in float32: x is c[j] plus the sum over k of a[i][k] *
      b[j][k], and out[i][j] is x * (1 + erf(x / sqrt(2))) / 2. The tensors are contiguous.
    a: [128, 768]
    b: [3072, 768]
    c: [3072]
    out: [128, 3072]
  - &batched
    name: batched_48_128_64_128
    operator: batched_product
    task: >-
      Write CUDA for a batch of matrix products in float32: out[n][i][j] is the sum over k of
      a[n][i][k] * b[n][k][j]. The tensors are contiguous.
    a: [48, 128, 64]
    b: [48, 64, 128]
    out: [48, 128, 128]
  - {<<: *batched, name: batched_48_128_128_64,
     a: [48, 128, 128], b: [48, 128, 64], out: [48, 128, 64]}
  - name: softmax_6144_128
    operator: softmax
    task: >-
      Write CUDA that puts the softmax of each row of the contiguous float32 matrix a into out. It
      must not overflow for large inputs.
    a: [6144, 128]
    out: [6144, 128]
  - name: layer_norm_1536_768
    operator: layer_norm
    task: >-
      Write CUDA for layer normalisation of each row of the contiguous float32 matrix a: out[i][j] =
      (a[i][j] - mean) / sqrt(variance + 1e-5) * b[j] + c[j], with the row's mean and its biased
      variance.
    a: [1536, 768]
    b: [768]
    c: [768]
    out: [1536, 768]
  - name: column_sum_1536_768
    operator: column_sum
    task: >-
      Write CUDA that adds up each column of the contiguous float32 matrix a into out.
    a: [1536, 768]
    out: [768]

  # Llama 2 7B.
  - name: rms_norm_384_4096
    operator: rms_norm
    task: >-
      Write CUDA for RMS normalisation of each row of the contiguous float32 matrix a: out[i][j] =
      a[i][j] / sqrt(m + 1e-5) * b[j], where m is the mean of the row's squares.
    a: [384, 4096]
    b: [4096]
    out: [384, 4096]
  - name: swiglu_96_11008
    operator: swiglu
    task: >-
      Write CUDA for out = a / (1 + exp(-a)) * b, element by element. The matrices are contiguous
      float32.
    a: [96, 11008]
    b: [96, 11008]
    out: [96, 11008]

arguments:
  - {name: out, type: float, size: prod(out), access: out}
  - {name: a, type: float, size: prod(a), fill: normal}
  - {name: b, type: float, size: prod(b), fill: normal}
  - {name: c, type: float, size: prod(c), fill: normal}
verify:
  source: ../../kernels/reference/operators.cu
  kernel: operator_naive
  block: [256]
  problem_size: [prod(out)]
  # Macros for the reference alone, so that they stay out of the variants' sources.
  params:
    OPERATOR: operator
    STRIDE: stride
    PADDING: padding
    WINDOW: window
    A0: a[0]
    A1: a[1] if len(a) > 1 else 1
    A2: a[2] if len(a) > 2 else 1
    A3: a[3] if len(a) > 3 else 1
    B0: b[0]
    B1: b[1] if len(b) > 1 else 1
    B2: b[2] if len(b) > 2 else 1
    B3: b[3] if len(b) > 3 else 1
    OUT0: out[0]
    OUT1: out[1] if len(out) > 1 else 1
    OUT2: out[2] if len(out) > 2 else 1
    OUT3: out[3] if len(out) > 3 else 1
search: {strategy: random, budget: 80, seed: 1}
