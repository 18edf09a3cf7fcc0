# Step 1: one parameter, and an answer given as an expression.
source: ../../kernels/tutorial/vector_add.cu
kernel: vector_add
constants: {n: 10000000}
params:
  block_size_x: [32, 64, 128, 256, 512, 1024]
problem_size: [n]
arguments:
  - {name: c, type: float, size: n, access: out, expect: i % 1000 + i % 7}
  - {name: a, type: float, size: n, fill: i % 1000}
  - {name: b, type: float, size: n, fill: i % 7}
  - {name: n, type: int32, value: n}
