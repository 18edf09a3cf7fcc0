"""Small Triton jobs with right answers, each beside the call that a user of Triton would write.

test_triton_launches.py holds their launches against Triton's, and test_triton_gpu.py runs them.
"""

import collections
import importlib.util
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import pytest
import yaml

triton = pytest.importorskip("triton")
Descriptor = pytest.importorskip("triton.tools.tensor_descriptor").TensorDescriptor

HEAD = "import triton\nimport triton.language as tl\n\n"


@pytest.fixture(autouse=True)
def this_python(tmp_path, monkeypatch):
    monkeypatch.setenv("KSWEEP_PYTHON", sys.executable)
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "triton-cache"))


class Driver:
    """As much of one as the JIT needs to bind arguments and compile."""

    def __init__(self, arch):
        self.arch = arch

    def get_current_device(self):
        return 0

    def get_current_stream(self, device):
        return 0

    def get_current_target(self):
        return triton.backends.compiler.GPUTarget("cuda", self.arch, 32)


def load_kernel(path, name, arch=90):
    triton.runtime.driver.set_active(Driver(arch))
    spec = importlib.util.spec_from_file_location("kernel", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return getattr(module, name)


def instructions(ptx):
    lines = (line.partition("//")[0].strip() for line in ptx.partition("\t.file")[0].splitlines())
    return [
        line for line in lines if line and not line.startswith((".loc\t", ".param .u32 unused"))
    ]


@dataclass
class Case:
    code: str  # of a function named `kernel`
    job: str
    call: Callable | None = None  # given the job's arrays, it gives the kernel's arguments
    files: dict = field(default_factory=dict)

    def write(self, **changes):
        for name, text in {"kernel.py": HEAD + self.code, **self.files}.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)
        job = {"source": "kernel.py", "kernel": "kernel", **yaml.safe_load(self.job), **changes}
        job.setdefault("timing", {"samples": 3, "finalists": 0})
        Path("job.yaml").write_text(yaml.safe_dump(job, sort_keys=False))
        return job


NONE = Case(
    """
@triton.jit
def kernel(y, bias, x, step, gate, ADD: tl.constexpr):
    at = tl.program_id(0) * 256 + tl.arange(0, 256)
    value = tl.load(x + at * step)
    if bias is not None:
        value += tl.load(bias + at)
    if gate is not None:
        value *= tl.load(gate + at)
    tl.store(y + at, value + (100 if ADD is None else ADD))
""",
    """
params: {ADD: [None, 100], maxnreg: [None]}
grid: [4]
arguments:
  - {name: y, type: float, size: 1024, access: out}
  - {name: bias, value: None}
  - {name: x, type: float, size: 1024, fill: i}
  - {name: step, type: int32, value: 1}
  - {name: gate, type: float, size: 1024, fill: 2 + i % 3}
verify: {source: reference.cu, kernel: reference, block: 256, grid: 4}
""",
    lambda y, x, gate: [y, None, x, 1, gate],
    {
        "reference.cu": """
__global__ void reference(float *y, const float *bias, const float *x, int step, const float *gate)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = (x[i * step] + (bias ? bias[i] : 0)) * gate[i] + 100;
}
"""
    },
)

Line = collections.namedtuple("Line", "slope shift")
TUPLES = Case(
    """
@triton.jit
def kernel(y, inputs, line, sizes, nothing):
    at = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.static_assert(inputs[1][1] is None and len(nothing) == 0)
    value = tl.load(inputs[0] + at * sizes[0]) + tl.load(inputs[1][0] + at) + inputs[1][2]
    tl.store(y + at, value * line.slope + line.shift + sizes[1] * sizes[2])
""",
    """
grid: [4]
arguments:
  - {name: y, type: float, size: 1024, access: out, expect: (4 * i + 18) * 0.5 + 7 + 96}
  - {name: a, type: float, size: 1024, fill: i}
  - {name: b, type: float, size: 1027, fill: 3 * i + 4}
  - name: inputs
    fields:
      - {array: a}
      - fields: [{array: b, offset: 3}, {value: None}, {type: int32, value: 5}]
  - name: line
    fields: [{name: slope, type: float, value: 0.5}, {name: shift, type: int32, value: 7}]
  - name: sizes
    fields: [{type: int32, value: 1}, {type: int32, value: 32}, {type: int32, value: 3}]
  - {name: nothing, fields: []}
""",
    lambda y, a, b: [y, (a, (b[3:], None, 5)), Line(0.5, 7), (1, 32, 3), ()],
)

# The input is narrower than the output and has padded rows, and a box is wider than any swizzle.
DESCRIPTORS = Case(
    """
@triton.jit
def kernel(to, step, source):
    at = [tl.program_id(0) * 32, tl.program_id(1) * 64]
    tile = source.load(at)
    sizes = source.shape[0] + source.shape[1] + source.strides[0].to(tl.int32)
    to.store(at, tl.where(tile != tile, -1.0, tile * step + sizes))
""",
    """
params: {num_ctas: [1, 2]}
grid: [3, 2]
arguments:
  - name: y
    type: float
    size: 96 * 128
    access: out
    expect: i // 128 * 104 + i % 128 + 8 + 300 if i % 128 < 100 else -1
    rtol: 0
  - {name: x, type: float, size: 8 + 96 * 104, fill: i}
  - {name: to, tensor_map: {array: y, shape: [128, 96], box: [64, 32]}}
  - {name: step, type: int32, value: 1}
  - name: source
    tensor_map: {array: x, offset: 8, shape: [100, 96], strides: [104], box: [64, 32], outside: nan}
""",
    lambda y, x: [
        Descriptor(y, [96, 128], [128, 1], [32, 64]),
        1,
        Descriptor(x[8:], [96, 100], [104, 1], [32, 64], "nan"),
    ],
)

# CUDA's limit on an axis of a box is 256. The reference is not given the descriptors.
LONG_BOX = Case(
    """
@triton.jit
def kernel(to, source):
    at = [tl.program_id(0), 0, 0]
    to.store(at, source.load(at) + 1)
""",
    """
grid: [2]
arguments:
  - {name: y, type: int16, size: 16384, access: out}
  - {name: x, type: int16, size: 16384, fill: i}
  - {name: to, tensor_map: {array: y, shape: [16, 512, 2], box: [16, 512, 1]}}
  - {name: source, tensor_map: {array: x, shape: [16, 512, 2], box: [16, 512, 1]}}
verify: {source: reference.cu, kernel: reference, block: 256, grid: 64, arguments: [y, x]}
""",
    lambda y, x: [Descriptor(each, [2, 512, 16], [8192, 16, 1], [1, 512, 16]) for each in (y, x)],
    {
        "reference.cu": """
__global__ void reference(short *y, const short *x)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = x[i] + 1;
}
"""
    },
)

PRODUCT = Case(
    """
@triton.jit
def kernel(c, a, b, depth, TILE: tl.constexpr):
    row, column = tl.program_id(0) * 128, tl.program_id(1) * 128
    total = tl.zeros((128, 128), tl.float32)
    for k in range(0, depth, TILE):
        total = tl.dot(a.load([row, k]), b.load([k, column]), total)
    c.store([row, column], total)
""",
    """
params: {TILE: [16, 64]}
grid: [2, 3]
arguments:
  - {name: C, type: float, size: 256 * 384, access: out, rtol: 0,
     expect: 64 * (i // 384 % 5 + 1) * (i % 384 % 7 + 2)}
  - {name: A, type: bfloat16, size: 256 * 128, fill: (i // 128 % 5 + 1) * (1 - i % 2)}
  - {name: B, type: bfloat16, size: 128 * 384, fill: i % 384 % 7 + 2 + i // 384 % 2}
  - {name: c, tensor_map: {array: C, shape: [384, 256], box: [128, 128]}}
  - {name: a, tensor_map: {array: A, shape: [128, 256], box: [TILE, 128]}}
  - {name: b, tensor_map: {array: B, shape: [384, 128], box: [128, TILE]}}
  - {name: depth, type: int32, value: 128}
""",
    lambda C, A, B, TILE: [
        Descriptor(C, [256, 384], [384, 1], [128, 128]),
        Descriptor(A, [256, 128], [128, 1], [128, TILE]),
        Descriptor(B, [128, 384], [384, 1], [TILE, 128]),
        128,
    ],
)

SCRATCH = Case(
    """
@triton.jit
def kernel(y, x, rows):
    source = tl.make_tensor_descriptor(x, [rows, 128], [128, 1], [32, 64])
    to = tl.make_tensor_descriptor(y, [rows, 128], [128, 1], [32, 64])
    at = [tl.program_id(0) * 32, tl.program_id(1) * 64]
    to.store(at, source.load(at) * 2)
""",
    """
params: {num_ctas: [1, 2]}
grid: [5, 2]
arguments:
  - {name: y, type: int32, size: 150 * 128, access: out, expect: 2 * i + 2}
  - {name: x, type: int32, size: 150 * 128, fill: i + 1}
  - {name: rows, type: int32, value: 150}
""",
    lambda y, x: [y, x, 150],
)

CLUSTERS = Case(
    """
@triton.jit
def kernel(y, x):
    program = tl.program_id(1) * tl.num_programs(0) + tl.program_id(0)
    at = program * 2048 + tl.arange(0, 2048)
    tl.store(y + at, tl.load(x + at) + program)
""",
    """
params: {num_ctas: [2, 4]}
grid: [3, 5]
arguments:
  - {name: y, type: int32, size: 15 * 2048, access: out, expect: 3 * i + 1 + i // 2048}
  - {name: x, type: int32, size: 15 * 2048, fill: 3 * i + 1}
""",
    lambda y, x: [y, x],
)

MODULES = Case(
    """from tiles import offsets
import ops.scale

@triton.jit
def kernel(y, x):
    at = offsets(256)
    tl.store(y + at, ops.scale.triple(tl.load(x + at)))
""",
    """
grid: [4]
task: Triple it.
arguments:
  - {name: y, type: int32, size: 1024, access: out, expect: 3 * i}
  - {name: x, type: int32, size: 1024, fill: i}
""",
    lambda y, x: [y, x],
    {
        "tiles.py": HEAD + "@triton.jit\ndef offsets(BLOCK: tl.constexpr):\n"
        "    return tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)\n",
        "ops/__init__.py": "# include nothing here\n",
        "ops/factors.py": HEAD + "THREE = tl.constexpr(3)\n",
        "ops/scale.py": HEAD + "from .factors import THREE\n\n"
        "@triton.jit\ndef triple(x):\n    return x * THREE\n",
    },
)
