"""Builds PyTorch extensions with the real compilers. None of it needs a GPU."""

import dataclasses
import importlib
import logging
import multiprocessing
import os
import re
import runpy
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import KSWEEP, ROOT, needs_nvcc

torch = pytest.importorskip("torch")
pytestmark = needs_nvcc

RICH = str(ROOT / "tests/e2e/torch_cases/rich_extension.py")
FORK = multiprocessing.get_context("fork")


@pytest.fixture(scope="module")
def extensions():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "src/language/embed")
        patch.setattr("sys.dont_write_bytecode", True)
        patch.delenv("TORCH_CUDA_ARCH_LIST", raising=False)
        yield importlib.import_module("ksweep_torch.extensions")


@pytest.fixture(scope="module")
def tools(extensions, tmp_path_factory):
    headers = tmp_path_factory.mktemp("headers")
    yield extensions.Tools("sm_90", shutil.which("nvcc"), str(KSWEEP), headers)
    shutil.rmtree(headers)


@pytest.fixture
def cpp_extension(extensions, tools):
    extensions.intercept(tools, Path("built"))
    return importlib.import_module("torch.utils.cpp_extension")


def entries(folder):
    (ptx,) = Path(folder).glob("*/*.ptx")
    mangled = re.findall(r"\.entry (\w+)", ptx.read_text())
    return subprocess.check_output(["c++filt", "-p", *mangled], text=True).splitlines()


def test_one_header_serves_all_after_a_kill_and_namesakes_stay_apart(cpp_extension, tools):
    def load(number):
        source = f"torch::Tensor f(torch::Tensor x) {{ return x + {number}; }}"
        return cpp_extension.load_inline("same", source, functions="f")

    victim = FORK.Process(target=lambda: (os.setpgid(0, 0), load(1)))
    victim.start()
    while victim.is_alive() and not list(tools.headers.glob("*/torch.h")):
        time.sleep(0.05)
    time.sleep(1)
    os.killpg(victim.pid, signal.SIGKILL)
    victim.join()

    builders = [FORK.Process(target=load, args=(number,)) for number in (1, 2)]
    for builder in builders:
        builder.start()
    for builder in builders:
        builder.join()
    assert [builder.exitcode for builder in builders] == [0, 0]
    assert sorted(p.name for p in tools.headers.glob("*/*")) == ["lock", "torch.h", "torch.h.gch"]
    assert [path.name for path in Path("built").glob("*/*")] == ["same.so", "same.so"]
    assert [load(number).f(torch.zeros(1)).item() for number in (1, 2)] == [1, 2]


@pytest.mark.skipif(not torch.version.cuda, reason="no CUDA in PyTorch")
def test_hard_constructs_take_the_quick_way_and_can_be_moved(
    extensions, tools, caplog, monkeypatch
):
    caplog.set_level(logging.INFO, "ksweep_torch")
    extensions.intercept(tools, Path("built"))
    extension = runpy.run_path(RICH)["extension"]
    assert caplog.messages == []
    assert not torch.cuda.is_initialized()
    assert extension.host_arithmetic(1000) == 8 + 1000 + 2
    with pytest.raises(RuntimeError, match="must be on a GPU"):
        extension.every_construct(torch.zeros(1))
    kernels = entries("built")
    assert len(kernels) == 20
    assert {"twice", "halve<c10::BFloat16>", "shift<13, (Sign)0>", "from_pointer"} <= set(kernels)

    Path("built").rename("moved")
    monkeypatch.setenv("CXX", "no-such-compiler")
    no_tools = extensions.Tools(None, "", "", Path("nowhere"))
    extensions.intercept(no_tools, Path("moved"), lambda *given: given)
    name, library, is_python_module = runpy.run_path(RICH)["extension"]
    assert (name, is_python_module) == ("rich", True)
    assert sorted(path.name for path in library.parent.iterdir()) == ["rich.ptx", "rich.so"]


@pytest.mark.skipif(not torch.version.cuda, reason="no CUDA in PyTorch")
def test_files_are_known_by_their_contents_and_choose_their_architecture(
    cpp_extension, monkeypatch
):
    def load(folder, value):
        Path(folder).mkdir()
        Path(folder, "value.h").write_text(f"#define VALUE {value}")
        Path(folder, "k.cu").write_text(
            '#include "value.h"\n__global__ void k(int *x) { *x = VALUE; }'
        )
        return Path(cpp_extension.load("files", f"{folder}/k.cu", is_python_module=False))

    monkeypatch.setenv("TORCH_CUDA_ARCH_LIST", "8.0;8.6+PTX")
    first = load("a", 1)
    assert ".target sm_86" in first.with_suffix(".ptx").read_text()
    assert load("b", 1) == first
    assert load("c", 2) != first


def test_an_error_names_the_solutions_line(extensions, cpp_extension):
    with pytest.raises(extensions.BuildError) as caught:
        cpp_extension.load_inline(
            "wrong", "", "\n__global__ void k() { missing(); }", no_implicit_headers=True
        )
    reason, _, output = str(caught.value).partition("\n")
    assert re.fullmatch(r'cuda\.cu\(2\): error: .*"missing".* \(in `__global__ void k.*`\)', reason)
    assert "1 error detected" in output
    assert not Path("built").exists()


def test_only_the_whole_source_gives_an_error(extensions, cpp_extension, caplog):
    caplog.set_level(logging.INFO, "ksweep_torch")
    with pytest.raises(extensions.BuildError, match=r"^cuda\.cu:4:.*absent\.cuh"):
        cpp_extension.load_inline("wrong", "", "#include <absent.cuh>")
    assert "built whole" in caplog.text


@pytest.mark.parametrize(
    ("lack", "reason"), [({"arch": None}, "runs only C"), ({"nvcc": ""}, "nvcc was not found")]
)
def test_cuda_sources_need_a_gpu_back_end_and_nvcc(extensions, tools, lack, reason):
    extensions.intercept(dataclasses.replace(tools, **lack), Path("built"))
    with pytest.raises(extensions.BuildError, match=reason):
        runpy.run_path(RICH)


def test_the_identity_is_one_line(extensions):
    assert re.fullmatch(r".*\d+\.\d+.*", extensions.identity())
