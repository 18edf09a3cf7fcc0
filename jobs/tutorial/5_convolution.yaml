# Step 5: a 17 x 17 filter in constant memory, checked against a naive kernel.
source: ../../kernels/convolution.cu
kernel: convolution
constants: {width: 4096, height: 4096, side: 17}
defines: {WIDTH: width, HEIGHT: height, FILTER: side}
params:
  block_size_x: [16, 32, 64]
  block_size_y: [4, 8, 16]
  tile_x: [1, 2]
  tile_y: [1, 4]
  use_shared: [false, true]
problem_size: [width, height]
grid_div: [block_size_x * tile_x, block_size_y * tile_y]
arguments:
  - {name: output, type: float, size: width * height, access: out}
  - {name: input, type: float, size: (width + side - 1) * (height + side - 1), fill: normal}
symbols:
  - {name: filter, type: float, size: side * side, fill: normal}
verify:
  source: ../../kernels/reference/convolution.cu
  kernel: convolution_naive
  block: [256]
  problem_size: [width * height]
metrics:
  GFLOP/s: 2 * width * height * side**2 / (time_ms * 1e6)
objective: {maximize: GFLOP/s}
