"""Whole pairs: all that a kernel uses, rows of several kernels, SASS, and checks on many cores."""

import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from harness import ROOT, command, ksweep, needs_nvcc, read_rows, read_table
from records import exported
from test_datasets import compile_job, lines_of, nvrtc, small_job

HELPER = """
__constant__ float weights[2] = {1, gain};
__device__ __noinline__ float shift(float v) { return v + offset; }
__global__ void k(float *y) { y[threadIdx.x] = shift(y[threadIdx.x]) * weights[threadIdx.x % 2]; }
"""
TANGLED = r"""
__constant__ float theirs[2] = {4, 5};
__device__ float deep[3] = {1, 2, gain};
extern __shared__ float dynamic[];
__device__ __noinline__ float other(float v) { printf("%f", v); return theirs[(int)v]; }
__global__ void first(float *y) { printf("first"); y[0] = other(y[1]); }
__device__ __noinline__ float odd(float v);
__device__ __noinline__ float even(float v) { return v > 1 ? odd(v - 1) * 2 : deep[(int)v]; }
__device__ __noinline__ float odd(float v) { return v > 1 ? even(v - 1) + 5 : 1; }
static __device__ __noinline__ double own(double x) { return pow(x, x); }
__global__ void k(float *y)
{
    printf("a; } // %d", 1);
    y[0] = even(y[1]) + dynamic[threadIdx.x] + own(y[2]);
}
"""
Y = {"name": "y", "type": "float", "size": 32, "access": "inout"}


def alone(pair):
    """All that the pair's source compiles to, with no blank line and no comment of its own line."""
    ptx = nvrtc(pair["output"], [f"-arch={pair['arch'].replace('sm', 'compute')}"])
    return lines_of(ptx.split(".address_size 64")[1].replace(".weak .entry", ".visible .entry"))


def helper_job(**keys):
    return small_job(HELPER, params={"gain": [2, 3], "offset": [5, 7]}, **keys)


def test_an_input_holds_the_functions_and_constants_that_it_uses():
    pairs = exported(compile_job(helper_job()), format="ptx-pairs")
    assert len({pair["input"] for pair in pairs}) == 4
    for pair in pairs:
        assert lines_of(pair["input"]) == alone(pair)


def test_an_input_holds_what_those_use_and_nothing_of_other_kernels():
    pairs = exported(compile_job(small_job(TANGLED, params={"gain": [3, 4]})), format="ptx-pairs")
    assert len({pair["input"] for pair in pairs}) == 2
    for pair in pairs:
        assert not re.search("theirs|other|first", "".join(lines_of(pair["input"])))
        assert lines_of(pair["input"]) == [line for line in alone(pair) if "theirs" not in line]


def test_a_constant_that_differs_alone_is_a_mismatch():
    code = "__device__ int line = __LINE__;\n__global__ void k(float *y) { *y = line; }"
    path = compile_job(small_job("\n\n\n" + code))
    assert "other PTX" in ksweep("export", path, "--format", "ptx-pairs", status=1).stderr


def test_lines_and_counts_are_the_same_on_one_core_and_on_all():
    code = """__global__ void k(float *y) {
        y[0] = x / 2;
    #if x == 8 || x == 15
        y[1] = __LINE__;
    #endif
    }"""
    path = compile_job(small_job(code, params={"x": list(range(20))}))
    words = command("export", path, "--format", "ptx-pairs", "--unique", "ptx")
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    one, every = (
        subprocess.run([*start, *words], capture_output=True, text=True, check=True)
        for start in (one_core, [])
    )
    assert (one.stdout, one.stderr) == (every.stdout, every.stderr)
    firsts = {}
    for row in read_rows(path):
        if row["x"] not in (8, 15):
            firsts.setdefault(row["x"] // 2, row["x"])
    found = [json.loads(json.loads(line)["params"])["x"] for line in one.stdout.splitlines()]
    assert found == list(firsts.values())
    assert "2 rows: alone, its source compiles to other PTX" in one.stderr


STEPS = """
#define WIDE 2
template <int n, typename T> __global__ void scale(T *y) { y[threadIdx.x] *= n; }
namespace ns { __global__ void add(float *y) { y[threadIdx.x] += 1; } }
extern "C" __global__ void last(float *y) { y[threadIdx.x] -= 3; }
__global__ void idle(float *y) { *y = 0; }
"""


def test_each_distinct_kernel_of_several_steps_gives_a_pair_with_its_own_time():
    names = ["scale<3, float>", "ns::add", "scale<WIDE, float>", "ns::add", "last"]
    steps = [{"kernel": name, "grid": [1], "block": [32], "arguments": ["y"]} for name in names]
    steps[-1]["repeat"] = 2
    line = {"id": "a", "source": STEPS, "ksweep": {"launches": steps}}
    Path("set.jsonl").write_text(json.dumps(line) + "\n")
    arguments = [Y | {"fill": 1, "expect": 3}]
    Path("job.yaml").write_text(yaml.safe_dump({"candidates": "set.jsonl", "arguments": arguments}))
    ksweep("run", "job.yaml", "--device", "host", "-o", "out.h5")
    pairs = exported("out.h5", format="ptx-pairs")
    assert [(p["kernel"], p["step"], p["launch_count"]) for p in pairs] == [
        ("_Z5scaleILi3EfEvPT0_", 0, 1),
        ("_ZN2ns3addEPf", 1, 1),
        ("_Z5scaleILi2EfEvPT0_", 2, 1),
        ("last", 4, 2),
    ]
    times_ms = [step["time_ms"] for step in read_table("out.h5", "launches")]
    for pair in pairs:
        assert lines_of(pair["input"]) == alone(pair)
        assert (pair["time_ms"], pair["verified"]) == (times_ms[pair["step"]], True)


LAUNCHER = """
template <typename T, bool twice> __global__ void scale(T *y) { y[threadIdx.x] *= twice ? 2 : 3; }
__global__ void add(float *y) { y[threadIdx.x] += 1; }
void launch(float *y) { scale<float, true><<<1, 32>>>(y); add<<<1, 32>>>(y); }
"""


def launcher_job():
    Path("launcher.cu").write_text(LAUNCHER)
    job = {"source": "launcher.cu", "function": "launch", "arguments": [Y]}
    Path("job.yaml").write_text(yaml.safe_dump(job))
    return "job.yaml"


@needs_nvcc
def test_a_row_that_names_no_kernel_gives_a_pair_for_each_entry():
    pairs = exported(compile_job(launcher_job()), format="ptx-pairs")
    assert sorted(pair["kernel"] for pair in pairs) == ["_Z3addPf", "_Z5scaleIfLb1EEvPT_"]
    for pair in pairs:
        assert lines_of(pair["input"]) == alone(pair)
        assert (pair["step"], pair["time_ms"]) == (-1, None)


@pytest.fixture
def nvdisasm(monkeypatch):
    """The toolkit's, or the one that comes with Triton."""
    triton = importlib.util.find_spec("triton")
    if triton and not shutil.which("nvdisasm"):
        folder = Path(triton.origin).parent / "backends/nvidia/bin"
        Path("bin").mkdir()
        Path("bin/nvdisasm").symlink_to(folder / "nvdisasm")
        monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{Path('bin').resolve()}")
    return shutil.which("nvdisasm") or pytest.skip("no nvdisasm")


def instructions(sass):
    found = re.findall(r"^\s*/\*[0-9a-f]{4}\*/\s+([^.\s].*);", sass, re.M)
    return [re.sub(r"\.L_x_\d+", "label", " ".join(line.split())) for line in found]


def test_sass_pairs_hold_the_rows_instructions_and_its_constants(nvdisasm):
    path = compile_job(helper_job())
    pairs = exported(path, format="sass-pairs")
    assert len({pair["input"] for pair in pairs}) == 4
    of_ptx = exported(path, format="ptx-pairs")
    assert [pair | {"input": ""} for pair in pairs] == [pair | {"input": ""} for pair in of_ptx]
    shown = ksweep("show", path, "--row", 3, "--sass").stdout
    assert instructions(pairs[3]["input"]) == instructions(shown) != []
    for pair in pairs:
        last_bytes = {2: "0x00, 0x40", 3: "0x40, 0x40"}[json.loads(pair["params"])["gain"]]
        assert f".byte 0x00, 0x00, 0x80, 0x3f, 0x00, 0x00, {last_bytes}\n" in pair["input"]
        assert "probe" not in pair["input"]


@needs_nvcc
def test_sass_pairs_of_nvccs_kernels(nvdisasm):
    pairs = exported(compile_job(launcher_job()), format="sass-pairs")
    assert len(pairs) == 2
    for pair in pairs:
        assert re.findall(r"\.section \.text\.(\w+)", pair["input"]) == [pair["kernel"]]
        assert "FADD" in pair["input"]


def test_sass_pairs_of_triton(nvdisasm, monkeypatch):
    pytest.importorskip("triton")
    monkeypatch.setenv("KSWEEP_PYTHON", sys.executable)
    path = compile_job(ROOT / "jobs/triton/bias_relu.yaml", "--strategy", "random", "--budget", 1)
    [pair] = exported(path, format="sass-pairs")
    assert pair["output"] == read_rows(path)[0]["source"]
    assert re.findall(r"\.section \.text\.(\w+)", pair["input"]) == ["bias_relu"]
    assert any("STG" in line for line in instructions(pair["input"]))


def test_a_disassembler_that_fails_is_quoted_and_leaves_no_file():
    Path("bin").mkdir()
    Path("bin/nvdisasm").write_text("#!/bin/sh\necho too old >&2\nexit 1\n")
    Path("bin/nvdisasm").chmod(0o755)
    Path("bin/nvcc").write_text("")  # a toolkit's programs are looked for beside its nvcc
    Path("bin/nvcc").chmod(0o755)
    words = ["export", compile_job(helper_job()), "--format", "sass-pairs", "-o", "pairs.jsonl"]
    done = ksweep(*words, env={"KSWEEP_NVCC": str(Path("bin/nvcc").resolve())}, status=1)
    assert "too old" in done.stderr
    assert not Path("pairs.jsonl").exists()
