# Step 7: types as parameters, and each variant's error against an answer in float64.
source: ../../kernels/tutorial/matvec.cu
kernel: matvec<Storage, Sum>
compiler_options: [-std=c++17, -I../../kernels/tutorial/include]
constants: {n: 8192}
params:
  Storage: {values: [double, float, half, bfloat16], define: false}
  Sum: {values: [double, float], define: false}
  block_size_y: [2, 8, 32]
block: [32, block_size_y]
problem_size: [n]
grid_div: [block_size_y]
arguments:
  - {name: y, type: Storage, size: n, access: out}
  - {name: matrix, type: Storage, size: n * n, fill: random}
  - {name: x, type: Storage, size: n, fill: random}
  - {name: n, type: int32, value: n}
verify:
  source: ../../kernels/reference/matvec.cu
  kernel: matvec_naive
  params: {Storage: double}
  block: [64]
  problem_size: [n]
  rtol: 0.01
metrics:
  digits: -log2(max(relative_error, 1e-16)) / log2(10)
objective:
  - {minimize: time_ms}
  - {maximize: digits}
