"""What the scripted driver is given, against Triton's JIT and launcher on the same call."""

import dataclasses
import inspect
import re
import struct
import types
from pathlib import Path

import numpy as np
import pytest
import triton_cases as cases
import yaml
from fake_gpus import FakeGpus
from harness import ksweep, read_rows
from triton_cases import Case, Descriptor, instructions, load_kernel, this_python, triton  # noqa: F401

launcher = pytest.importorskip("triton.backends.nvidia.driver")
ARCHS = {"A": 80, "H": 90, "B": 100}
L2_128B, SPREAD = 2, 1  # in cuda.h. Triton's C code sets both.


@dataclasses.dataclass(frozen=True)
class Dtype:
    name: str

    def __str__(self):
        return {"float": "float32"}.get(self.name, self.name)

    @property
    def itemsize(self):
        return int(re.sub(r"\D", "", str(self))) // 8

    @property
    def is_floating_point(self):
        return "float" in self.name


class Tensor:
    """Holds `start + i % 32`, by which the scripted driver's log tells addresses apart."""

    def __init__(self, dtype, start):
        self.dtype, self.start, self.offset = Dtype(dtype), start, 0

    def __getitem__(self, part):
        rest = Tensor(self.dtype.name, self.start)
        rest.offset = part.start
        return rest

    def data_ptr(self):
        return Address(self)

    def __str__(self):
        numbers = self.start + self.offset + np.arange(4)
        if self.dtype.name == "bfloat16":
            data = numbers.astype("float32").view("uint16")[1::2].tobytes()
        else:
            data = numbers.astype(str(self.dtype)).tobytes()
        return f"@{struct.unpack('<I', data[:4])[0]:08x}"


class Address(int):
    def __new__(cls, tensor):
        self = super().__new__(cls, (1 << 20) + tensor.offset * tensor.dtype.itemsize)
        self.tensor = tensor
        return self


def fill_tma_descriptor(address, swizzle, element_bytes, kind, box, shape, strides, padding):
    """In place of the function of that name in Triton's driver.c."""
    steps = [stride * element_bytes for stride in strides[:-1]]
    shape, steps, box = ("x".join(map(str, reversed(axes))) for axes in (shape, steps, box))
    return (
        f"{address.tensor},type={kind},shape={shape},strides={steps},box={box},"
        f"swizzle={swizzle},l2={L2_128B},fill={padding}"
    )


def leaves(value):
    return [leaf for v in value for leaf in leaves(v)] if isinstance(value, tuple) else [value]


def as_logged(value, c_type):
    if c_type in ("CUdeviceptr", "CUtensorMap"):
        return "0" * 16 if value is None else str(value)
    bits = int(re.sub(r"\D", "", c_type))
    number = struct.unpack("<I", struct.pack("<f", value))[0] if type(value) is float else value
    return f"{int(number):0{bits // 4}x}"


def launch_by_triton(compiled, grid, arguments, monkeypatch):
    """Runs Triton's launcher up to its C code, whose text says which values it passes, and how."""
    seen = types.SimpleNamespace(scratch_bytes=[])

    def compile_launcher(src, **_):
        seen.declared = re.search(r"static void _launch\(.*global_scratch, (.*)\) \{", src)[1]
        return types.SimpleNamespace(launch=lambda *values: setattr(seen, "values", values))

    def allocate(size, alignment, stream):
        seen.scratch_bytes.append(size)
        return "@00000000"

    monkeypatch.setattr(launcher, "library_dirs", list)
    monkeypatch.setattr(launcher, "compile_module_from_src", compile_launcher)
    triton.runtime.driver.active.utils = types.SimpleNamespace(
        fill_tma_descriptor=fill_tma_descriptor
    )
    triton.set_allocator(allocate)
    run = launcher.CudaLauncher(compiled.src, compiled.metadata)
    run(*grid, 0, 0, compiled.packed_metadata, None, None, None, *arguments)
    values = leaves(seen.values[launcher._BASE_ARGS_FORMAT_LEN :])
    declared = re.findall(r"(\w+) arg(\d+)", seen.declared)
    params = [as_logged(values[int(place)], c_type) for c_type, place in declared]
    params += [as_logged(scratch, "CUdeviceptr") for scratch in seen.values[7:9]]
    warps, ctas, shared = compiled.packed_metadata
    call = (
        f"grid={grid[0] * ctas}x{grid[1]}x{grid[2]},threads={32 * warps},shared={shared},"
        f"cluster={ctas}x1x1,policy={SPREAD if ctas > 1 else 0}"
    )
    return call, params, seen.scratch_bytes


def write_marked(case, settings):
    """Writes the job with one variant, no answer, and arrays that can be told apart."""
    job = case.write(params={name: [value] for name, value in settings.items()})
    job.pop("verify", None)
    tensors = {}
    for argument in (argument for argument in job["arguments"] if "size" in argument):
        tensor = tensors[argument["name"]] = Tensor(argument["type"], 40 * len(tensors) + 1)
        argument["fill"] = f"{tensor.start} + i % 32"
        if argument.get("access"):
            argument |= {"access": "inout", "expect": argument["fill"]}
    Path("job.yaml").write_text(yaml.safe_dump(job, sort_keys=False))
    return job, tensors


def run_fake(model, status=0):
    gpus = FakeGpus(model, calls=1)
    words = ["run", "job.yaml", "--device", "cuda", "--compilers", 1, "-o", "out.h5"]
    return gpus, ksweep(*words, env=gpus.env, status=status)


PADDED_FP4 = Case(
    """
@triton.jit
def kernel(y, a, b, scales):
    rows = tl.arange(0, 128)[:, None]
    scales += rows * 4 + tl.arange(0, 4)[None, :]
    left, right = tl.load(scales), tl.load(scales + 512)
    total = tl.dot_scaled(a.load([0, 0]), left, "e4m3", b.load([0, 0]).T, right, "e2m1")
    tl.store(y + rows * 128 + tl.arange(0, 128)[None, :], total)
""",
    """
grid: [1]
arguments:
  - {name: y, type: float, size: 128 * 128, access: out}
  - {name: A, type: uint8, size: 128 * 128}
  - {name: B, type: uint8, size: 128 * 64}
  - {name: a, tensor_map: {array: A, shape: [128, 128], box: [128, 128]}}
  - {name: b, tensor_map: {array: B, shape: [64, 128], box: [64, 128]}}
  - {name: scales, type: uint8, size: 1024}
""",
    lambda y, A, B, scales: [
        y,
        Descriptor(A, [128, 128], [128, 1], [128, 128]),
        Descriptor(B, [128, 64], [64, 1], [128, 64]),
        scales,
    ],
)


@pytest.mark.parametrize(
    ("case", "model", "settings"),
    [
        pytest.param(cases.NONE, "H", {"ADD": "None", "maxnreg": "None"}, id="none"),
        pytest.param(cases.TUPLES, "H", {}, id="tuples"),
        pytest.param(cases.DESCRIPTORS, "A", {}, id="descriptors-sm_80"),
        pytest.param(cases.DESCRIPTORS, "H", {}, id="descriptors-sm_90"),
        pytest.param(cases.DESCRIPTORS, "H", {"num_ctas": 2}, id="descriptors-in-clusters"),
        pytest.param(cases.LONG_BOX, "H", {}, id="long-box"),
        pytest.param(cases.PRODUCT, "H", {"TILE": 16}, id="product"),
        pytest.param(PADDED_FP4, "B", {}, id="padded-fp4"),
        pytest.param(cases.SCRATCH, "A", {}, id="no-scratch-on-sm_80"),
        pytest.param(cases.SCRATCH, "H", {"num_ctas": 2}, id="scratch"),
        pytest.param(cases.CLUSTERS, "H", {"num_ctas": 4}, id="clusters"),
    ],
)
def test_the_driver_gets_what_tritons_launcher_gives(case, model, settings, monkeypatch):
    job, tensors = write_marked(case, settings)
    gpus, _ = run_fake(model)
    [row] = read_rows("out.h5")

    kernel = load_kernel("kernel.py", "kernel", ARCHS[model])
    settings = {name: None if value == "None" else value for name, value in settings.items()}
    wanted = inspect.signature(case.call).parameters
    arguments = case.call(*((tensors | settings)[name] for name in wanted))
    theirs = kernel.run(*arguments, grid=None, warmup=True, **settings)
    assert instructions(row["ptx"]) == instructions(theirs.asm["ptx"])

    grid = [*job["grid"], 1, 1][:3]
    arguments += [settings[param.name] for param in kernel.params if param.is_constexpr]
    call, params, scratch_bytes = launch_by_triton(theirs, grid, arguments, monkeypatch)
    declared = re.findall(r"\.param [^,]*", row["ptx"].partition(".entry")[2].partition(")")[0])
    ours = zip(declared, gpus.events("param"), strict=False)
    assert [value for text, value in ours if "unused" not in text] == params
    assert set(gpus.events("call")) == {call}
    assert (row["status"], row["grid"]) == ("ok", grid)
    assert (case is PADDED_FP4) == any("type=14" in param for param in params)
    assert bool(scratch_bytes) == (case is cases.SCRATCH and model == "H")


def test_scratch_is_as_large_as_tritons_launcher_makes_it():
    """Two descriptors of 128 bytes, for each of 5 x 2 programs of 2 blocks."""
    write_marked(cases.SCRATCH, {"num_ctas": 2})
    job = yaml.safe_load(Path("job.yaml").read_text())
    peaks = []
    for rows in (5, 1005):
        Path("job.yaml").write_text(yaml.safe_dump(job | {"grid": [rows, 2]}))
        Path("out.h5").unlink(missing_ok=True)
        peaks.append(max(map(int, run_fake("H")[0].events("peak_bytes"))))
    # A runner also keeps the contents that a scratch array starts from.
    assert peaks[1] - peaks[0] == pytest.approx(2 * 1000 * 2 * 2 * 256, rel=0.01)


def test_a_tuple_may_hold_descriptors_lists_and_other_arguments():
    case = Case(
        """
@triton.jit
def kernel(all):
    all[0].store([0], tl.full([64], all[1][0] + all[1][1] + all[2], tl.int32))
""",
        """
grid: [1]
arguments:
  - {name: y, type: int32, size: 128, access: out}
  - {name: n, type: int64, value: 9}
  - name: all
    fields:
      - tensor_map: {array: y, box: [64], l2_promotion: 256B}
      - {type: int16, size: 2, value: [-2, 7]}
      - {argument: n}
""",
    )
    write_marked(case, {})
    assert run_fake("H")[0].events("param")[:6] == [
        "@00000001,type=3,shape=128,strides=,box=64,swizzle=0,l2=3,fill=0",
        *(f"{128:08x}", f"{1:016x}", "fffe", "0007", f"{9:016x}"),
    ]


def test_none_is_a_null_pointer_to_the_reference_and_to_an_annotated_parameter():
    code = cases.NONE.code.replace("bias, x,", "bias: tl.pointer_type(tl.float32), x,")
    case = changed(dataclasses.replace(cases.NONE, code=code), "access: out", "access: inout")
    case.write(params={"ADD": [1]})
    gpus, _ = run_fake("H", status=None)
    params, null = gpus.events("param"), "0" * 16
    assert len(set(gpus.events("call"))) == 2
    biases = [params[place - 2] for place, param in enumerate(params) if param == "00000001"]
    assert biases == [null] * len(gpus.events("call"))


def test_a_reference_need_not_take_a_box_that_only_triton_can_cut():
    cases.LONG_BOX.write()
    gpus, _ = run_fake("H", status=None)
    assert "grid=64x1x1,threads=256,shared=0,cluster=1x1x1,policy=0" in gpus.events("call")


TWO_PRODUCTS = Case(
    """
@triton.jit
def kernel(y, x, depth, WIDTH: tl.constexpr):
    rows, columns, k = tl.arange(0, 256)[:, None], tl.arange(0, WIDTH)[None, :], tl.arange(0, 16)
    first = tl.zeros((256, WIDTH), tl.float32)
    second = tl.zeros((256, WIDTH), tl.float32)
    for step in range(depth):
        left = tl.load(x + step + rows * 16 + k[None, :])
        first = tl.dot(left, tl.load(x + step + k[:, None] * WIDTH + columns), first)
        second = tl.dot(left, tl.load(x + step + k[:, None] * 512 + columns), second)
    tl.store(y + rows * WIDTH + columns, first * second)
""",
    """
params: {WIDTH: [128, 256], num_warps: [8], num_stages: [1]}
grid: [1]
arguments:
  - {name: y, type: float, size: 65536, access: inout, fill: 0, expect: 0}
  - {name: x, type: half, size: 65536}
  - {name: depth, type: int32, value: 2}
""",
)


def test_too_much_tensor_memory_is_a_row_with_the_reason():
    TWO_PRODUCTS.write()
    gpus, _ = run_fake("B")
    fits, too_large = sorted(read_rows("out.h5"), key=lambda row: row["WIDTH"])
    assert (fits["status"], too_large["status"]) == ("ok", "invalid_launch")
    assert too_large["log"].startswith("1024 columns of tensor memory, where the device has 512")
    assert len(set(gpus.events("call"))) == 1


@pytest.mark.parametrize(
    ("model", "keys", "reason"),
    [
        ("A", {}, "num_ctas > 1 requires NVIDIA SM90+"),
        ("H", {"grid": [2**30]}, "the grid is 2147483648 in x"),
        ("H", {"grid": [4], "cluster": [2]}, "compiled for clusters of 2; remove `cluster`"),
    ],
)
def test_clusters_that_cannot_be_launched_are_rows(model, keys, reason):
    cases.CLUSTERS.write(params={"num_ctas": [2]}, **keys)
    run_fake(model, status=1)
    assert reason in read_rows("out.h5")[0]["log"]


def changed(case, old, new):
    assert old in case.job
    return dataclasses.replace(case, job=case.job.replace(old, new))


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (changed(cases.NONE, "value: None", "type: float, value: None"), "None has no type"),
        (changed(cases.NONE, "value: None", "size: 4, value: None"), "unknown key 'size'"),
        (changed(cases.TUPLES, "{value: None}", "{type: int8, value: None}"), "None has no type"),
        (changed(cases.TUPLES, "offset: 3", "offset: 2000"), "but 'b' has 1027 elements"),
        (changed(cases.TUPLES, "float, value: 0.5", "float2, value: 0.5"), "lanes of 'line.slope'"),
        (changed(cases.TUPLES, "{array: a}", "{texture: {array: a}}"), "Triton has no textures"),
        (changed(cases.DESCRIPTORS, "outside: nan", "swizzle: 64B"), "chooses the swizzle"),
        (changed(cases.DESCRIPTORS, "[64, 32]", "[64, 24]"), "blocks are powers of two"),
        (changed(cases.DESCRIPTORS, "[104]", "[101]"), "must be a multiple of 16"),
    ],
)
def test_a_bad_argument_is_refused_with_its_line(case, message):
    case.write()
    said = ksweep("compile", "job.yaml", "--arch", "sm_90", status=2).stderr
    assert re.search(rf"job\.yaml:\d+: .*{re.escape(message)}", said)


def test_a_stored_row_is_launched_again_in_the_same_way():
    write_marked(cases.DESCRIPTORS, {"num_ctas": 2})
    gpus, _ = run_fake("H")
    calls, params = gpus.events("call"), gpus.events("param")
    Path("kernel.py").unlink()
    gpus = FakeGpus("H", calls=1)
    ksweep("launch", "out.h5", "--row", 0, env=gpus.env)
    assert gpus.events("call") == calls[:1]
    assert gpus.events("param") == params[: len(params) // len(calls)]
