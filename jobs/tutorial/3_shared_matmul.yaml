# Step 3: a 2-D problem, a restriction, and arrays from files. Run make_matrices.py first.
source: ../../kernels/tutorial/shared_matmul.cu
kernel: shared_matmul
constants: {n: 2048}
params:
  block_size_x: [4, 8, 16, 24, 32, 64]
  block_size_y: [4, 8, 16, 24, 32, 64]
restrictions:
  - block_size_x == block_size_y
problem_size: [n, n]
arguments:
  - {name: c, type: float, size: n * n, access: out, expect: {file: c.npy}}
  - {name: a, type: float, size: n * n, file: a.npy}
  - {name: b, type: float, size: n * n, file: b.npy}
  - {name: n, type: int32, value: n}
metrics:
  GFLOP/s: 2 * n**3 / (time_ms * 1e6)
objective: {maximize: GFLOP/s}
