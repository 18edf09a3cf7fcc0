"""`ksweep launch`, and the cubin and SASS of `ksweep show`."""

import json
import os
import pty
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from fake_gpus import Act, FakeGpus, scripted_job
from harness import ROOT, command, ksweep, needs_nvcc, write_job
from sweeps import OUT, array, compile_only, needs_gpu, on_each_device, output, run, value, write

TELLING = """#include "deep/more.h"
__global__ void k(int *out, const int *in, int n, int mode) {
    printf("saw %d %d %d %d %d\\n", TILE, MORE, OPTION, in[n - 1], (int)blockDim.x);
    printf("at %s:%d\\n", __FILE__, __LINE__);
    out[mode ? 1 << 30 : 0] = 1;
}
"""


def launch(*flags: object, row: int = 0, path: object = OUT, **how: object) -> str:
    done = ksweep("launch", path, "--row", row, *flags, **how)
    return done.stdout + done.stderr


def cubin(*flags: object, row: int = 0) -> subprocess.CompletedProcess:
    words = command("show", OUT, "--row", row, "--cubin", *flags)
    return subprocess.run(words, capture_output=True, check=True)


def is_cubin(data: bytes) -> bool:
    return data[:4] == b"\x7fELF" and int.from_bytes(data[18:20], "little") == 190


@on_each_device
def test_a_row_runs_once_from_what_the_file_holds(device: str) -> None:
    Path("inc/deep").mkdir(parents=True)
    Path("inc/deep/more.h").write_text("#define MORE 5\n")
    arguments = [output("out", "int32", 1), array("in_", "int32", "n", fill="2 * i")]
    keys = {
        "constants": {"n": None, "words": ['"a\'b"', 1.5]},
        "arguments": [*arguments, value("n"), value("mode")],
        "include_dirs": ["inc"],
        "compiler_options": ["-DOPTION=6"],
        "block": 1,
        "grid": 1,
    }
    write(TELLING, params={"TILE": [3], "mode": [0, 1]}, **keys)
    rows = run("--set", "n=10", device=device).rows
    good, bad = sorted(range(2), key=lambda index: rows[index]["mode"])
    # A resume with other values replaces the job's text, and keeps the rows.
    write(TELLING, params={"TILE": [4], "mode": [0]}, **keys)
    run("--set", "n=10", device=device)
    shutil.rmtree("inc")
    Path("job.cu").write_text("not the kernel")
    Path("job.yaml").unlink()

    text = launch(row=good)
    assert text.count("saw ") == 1 and "saw 3 5 6 18 1\n" in text
    assert "TILE=3 mode=0" in text and "Step 0, k: grid 1, block 1" in text
    assert "warning" not in text
    text = launch(row=bad, status=1)
    assert "(runtime_error)" in text and "ksweep: the launch" in text

    folder = Path(f"out.h5.row-{good}").resolve()
    assert f"at {folder}/job.cu:4\n" in launch("--lineinfo", row=good)
    assert (folder / "job.cu").read_text() == TELLING
    assert (folder / "more.h").read_text() == "#define MORE 5\n"
    assert "saw 3 5 6 18 1\n" in launch("--debug", row=good)
    assert "has no row" in launch(row=9, status=2)
    assert "--row" in ksweep("launch", OUT, status=2).stderr


def test_a_gpu_gets_one_launch_and_bare_arrays() -> None:
    gpus = FakeGpus()
    scripted_job({"act": {"values": [int(Act.RIGHT), int(Act.CRASH)], "define": False}}, act="act")
    rows = run(device="cuda", env=gpus.env).rows
    good, bad = sorted(range(2), key=lambda index: rows[index]["act"])
    gpus = FakeGpus().fail("cuLaunchKernel", first=2).fail("cuLaunchKernelEx", first=2)
    assert "on Fake H100" in launch(row=good, env=gpus.env)
    assert gpus.events("ran") == ["0.01"]
    assert len(gpus.events("context")) == 1
    assert max(map(int, gpus.events("peak_bytes"))) < 2 * 64 * 4 + 64  # no guard zones
    assert "ILLEGAL_ADDRESS" in launch(row=bad, env=FakeGpus().env, status=1)
    assert "ran on Fake H100, and this is Fake A100" in launch(row=good, env=FakeGpus("A").env)
    assert "without a fault" in launch("--device", "host", row=good)


def test_array_files_must_be_as_they_were() -> None:
    Path("job").mkdir()
    np.save("job/x.npy", np.array([7], np.int32))
    np.save("job/y.npy", np.array([7], np.int32))
    code = '__global__ void k(int *y, const int *x) { printf("saw %d\\n", *y = *x); }'
    arguments = [output("y", "int32", 1, expect="y.npy"), {"name": "x", "file": "x.npy"}]
    write_job(code, "job/job.yaml", kernel="k", block=1, grid=1, arguments=arguments)
    run(job="job/job.yaml")
    Path("job/y.npy").unlink()
    Path("job").rename("moved")
    text = launch(status=2)
    assert "x.npy" in text and "--job-folder" in text
    assert is_cubin(cubin().stdout)
    assert "saw 7" in launch("--job-folder", "moved")
    np.save("moved/x.npy", np.array([8], np.int32))
    assert "has changed" in launch("--job-folder", "moved", status=2)


def test_a_candidate_is_launched_as_it_asks() -> None:
    def write_candidates(block: int) -> None:
        code = '__global__ void mine(int *y) { if (!threadIdx.x) printf("saw %d\\n", blockDim.x); }'
        lines = [
            {"id": "a", "source": code, "kernel": "mine", "block": block},
            {"id": "b", "source": "this is no program", "kernel": "mine", "block": 1},
        ]
        Path("set.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))

    write_candidates(3)
    arguments = [array("y", "int32", 1)]
    keys = {"candidates": "set.jsonl", "grid": 1, "arguments": arguments}
    Path("job.yaml").write_text(json.dumps(keys))
    rows = {row["id"]: index for index, row in enumerate(compile_only().rows)}
    assert "saw 3" in launch("--device", "host", row=rows["a"])
    assert "does not compile" in launch("--device", "host", row=rows["b"], status=1)
    write_candidates(4)
    assert "has changed" in launch("--device", "host", row=rows["a"], status=2)


@on_each_device
def test_steps_run_in_order(device: str) -> None:
    code = """
    template <int STEP> __global__ void add(int *y) { printf("saw %d\\n", *y += STEP); }
    __global__ void last(int *y) { printf("saw %d\\n", -*y); }"""
    launches = [{"kernel": "add<by>", "repeat": 2}, {"kernel": "last"}]
    arguments = [array("y", "int32", 1, access="inout", fill=1)]
    keys = {"block": 1, "grid": 1, "params": {"by": [10]}, "arguments": arguments}
    write(code, kernel=None, launches=launches, **keys)
    run(device=device)
    text = launch()
    assert "saw 11\nsaw 21\nsaw -21\n" in text and text.count("saw") == 3
    assert "Step 0, add<10>: grid 1, block 1, 2 times" in text


@needs_nvcc
@on_each_device
def test_a_host_function_runs_and_has_a_cubin(device: str) -> None:
    code = """#include <cstdio>
    template <int N> __global__ void inner(int *y) { printf("saw %d %s\\n", *y = N, __FILE__); }
    template <int N> void outer(int *y) { inner<N + 1><<<1, 1>>>(y); }"""
    arguments = [output("y", "int32", 1, expect=5)]
    write_job(code, function="outer<SIZE>", params={"SIZE": [4]}, arguments=arguments)
    run(device=device).assert_all_verified(1)
    Path("job.cu").unlink()
    text = launch("--lineinfo")
    assert text.count(f"saw 5 {Path.cwd()}/out.h5.row-0/job.cu") == 1
    assert "outer<4>: a host function" in text
    done = cubin()
    assert is_cubin(done.stdout) and b"_Z5innerILi5EEvPi" in done.stdout and not done.stderr


@pytest.mark.parametrize("version", [1, 2])
def test_rows_of_old_files_are_launched(version: int) -> None:
    shutil.copy(ROOT / "tests" / "data" / f"sweep-version-{version}.h5", OUT)
    assert "Step 0, slow: grid 1, block 1\nIt ran" in launch()


def test_the_cubin_is_compiled_as_the_row_was() -> None:
    code = "__global__ void k(float *y) { *y = 1 / *y; }"
    tuned = {"tuned_options": {"--use_fast_math": "fast"}, "params": {"fast": [False, True]}}
    write(code, arguments=[array("y")], **tuned)
    compile_only(arch="sm_90a")
    exact, fast = cubin(row=0), cubin(row=1)
    assert is_cubin(exact.stdout) and b"sm_90a" in exact.stdout
    assert exact.stdout != fast.stdout and not exact.stderr + fast.stderr

    _, terminal = pty.openpty()
    words = command("show", OUT, "--row", 0, "--cubin")
    refused = subprocess.run(words, stdout=terminal, stderr=subprocess.PIPE, text=True, check=False)
    assert refused.returncode == 2 and "--sass" in refused.stderr

    with h5py.File(OUT, "r+") as file:
        file["variants/ptx"][0] = file["variants/ptx"][1]
    assert b"the PTX differs" in cubin(row=0).stderr


def test_ptx_rows_have_a_cubin_and_a_launch() -> None:
    head = ".version 7.8\n.target sm_90\n.address_size 64\n"
    Path("k.ptx").write_text(head + ".visible .entry bare() { ret; }\n")
    Path("job.yaml").write_text("source: k.ptx\nkernel: bare\nblock: 1\ngrid: 1\n")
    compile_only()
    Path("k.ptx").unlink()
    assert "without a fault" in launch(env=FakeGpus().env)
    assert "PTX" in launch("--lineinfo", env=FakeGpus().env, status=2)
    if shutil.which("ptxas"):
        assert is_cubin(cubin().stdout)


def test_sass_comes_from_the_toolkits_disassembler() -> None:
    write("__global__ void k(float *y) { *y = fmaf(*y, *y, 3); }", arguments=[array("y")])
    compile_only()
    done = ksweep("show", OUT, "--row", 0, "--sass", status=None)
    if done.returncode == 0:
        assert "FFMA" in done.stdout
        return
    assert "pip install nvidia-cuda-nvdisasm" in done.stderr
    # One that prints far more than a child's output can otherwise hold.
    Path("bin").mkdir()
    Path("bin/nvdisasm").write_text('#!/bin/sh\nseq 100000\nwc -c < "$2"\n')
    Path("bin/nvdisasm").chmod(0o755)
    path = {"PATH": f"{Path('bin').resolve()}:{os.environ['PATH']}"}
    lines = ksweep("show", OUT, "--row", 0, "--sass", env=path).stdout.split()
    assert lines[-2:] == ["100000", str(len(cubin().stdout))]


@needs_gpu
@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="no compute-sanitizer")
def test_the_sanitizer_names_the_line_of_an_overrun() -> None:
    code = "__global__ void k(float *y, const float *x)\n{\n    *y = x[100];\n}\n"
    write(code, block=1, grid=1, arguments=[output("y", size=1), array("x", size=100)])
    compile_only()
    words = ["compute-sanitizer", *command("launch", OUT, "--row", 0, "--lineinfo")]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert "Invalid __global__ read" in done.stdout and "job.cu:3" in done.stdout


def test_triton_rows_are_launched(monkeypatch: pytest.MonkeyPatch) -> None:
    pytest.importorskip("triton")
    monkeypatch.setenv("KSWEEP_PYTHON", sys.executable)
    monkeypatch.setenv("TRITON_CACHE_DIR", str(Path("triton-cache").resolve()))
    code = "import triton\nimport triton.language as tl\n@triton.jit\n"
    code += "def ones(y, BLOCK: tl.constexpr):\n    tl.store(y + tl.arange(0, BLOCK), 1.0)\n"
    Path("k.py").write_text(code)
    keys = {"source": "k.py", "kernel": "ones", "grid": 1, "arguments": [array("y", size=64)]}
    Path("job.yaml").write_text(json.dumps(keys | {"params": {"BLOCK": [64], "num_warps": [2]}}))
    compile_only()
    Path("k.py").unlink()
    text = launch(env=FakeGpus().env)
    assert "block 64" in text and "without a fault" in text and "warning" not in text
