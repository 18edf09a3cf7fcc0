source: sweep.cu
kernel: slow
constants: {scale: 3}
defines: {SCALE: scale}
compiler_options: [--use_fast_math]
params:
  k: {values: range(40), define: false}
block: [1]
grid: [1]
arguments:
  - {name: out, type: int32, size: 1, access: out}
  - {name: number, type: int32, value: k}
verify: {kernel: reference}
metrics: {rate: scale / time_ms}
timing: {samples: 2, finalists: 2}
