"""Builds a solution's extensions and Triton kernels ahead of its run, with no GPU.

The solution is rehearsed on tensors that have no numbers. A rehearsal may stop early, for instance
where the solution reads a number, and the real run then builds what is missing. So only an error of
a compiler's is a verdict here.
"""

import contextlib
import functools
import io
import os
import re
import signal
import time
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from . import extensions, failures, inputs, pretend, triton_kernels, wire
from .extension_commands import version_of
from .models import Problem
from .wire import Request

EXTENSIONS, TRITON = "extensions", "triton"
EXTENSION_PTX = f"{EXTENSIONS}/*/*.ptx"
NICENESS = 10
IDLE_LIMIT_S = 10  # of rehearsing with nothing to compile
REHEARSAL_LIMIT_S = 150


class CutShort(BaseException):
    """Passes the solution's own `except Exception`."""


def compiler_name() -> str:
    return f"torch {torch.__version__}"


def nvcc_version(nvcc: str) -> str:
    banner = version_of(nvcc) if nvcc else ""
    return " ".join(["nvcc", *re.findall(r", V(\S+)", banner)])


def tools_of(request: Request, backend: str) -> extensions.Tools:
    keys, environment = request.keys, os.environ
    home = Path(environment.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ksweep"
    headers = Path(environment.get("KSWEEP_CACHE") or home) / "headers"
    arch = None if backend == "host" else keys["arch"]
    return extensions.Tools(arch, keys["nvcc"], keys["ksweep"], headers)


def pack(folder: Path) -> bytes:
    triton_kernels.trim_cache(folder / TRITON)
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path in sorted(folder.rglob("*")):
            archive.write(path, path.relative_to(folder))
    return data.getvalue()


def unpack(built: bytes) -> Path:
    folder = Path("built").resolve()
    folder.mkdir()
    if built:
        zipfile.ZipFile(io.BytesIO(built)).extractall(folder)
    triton_kernels.use_cache(folder / TRITON)
    return folder


def announce_builds(say_busy: Callable[[bool], None]) -> None:
    def wrap(owner: Any, name: str) -> None:
        inner = getattr(owner, name)

        @functools.wraps(inner)
        def announced(*args: Any, **keywords: Any) -> Any:
            say_busy(name != "_bench")
            try:
                return inner(*args, **keywords)
            finally:
                say_busy(False)

        setattr(owner, name, announced)

    wrap(torch.utils.cpp_extension, "_jit_compile")
    triton_kernels.announce_builds(wrap)


def cut_short(*unused: Any, **keywords: Any) -> Any:
    raise CutShort


class UnloadedExtension:
    """Its functions would follow the addresses of tensors that have no memory."""

    def __getattr__(self, name: str) -> Any:
        return cut_short


def rehearse(tools: extensions.Tools, folder: Path, parts: list[bytes]) -> None:
    settings, problem_source, source = parts
    end_s = time.monotonic() + REHEARSAL_LIMIT_S

    def keep_time(is_compiling: bool) -> None:
        if is_compiling and time.monotonic() > end_s:
            raise CutShort
        signal.alarm(0 if is_compiling else IDLE_LIMIT_S)

    def load(name: str, path: Path, is_module: bool) -> Any:
        send_built(folder)
        return UnloadedExtension()

    extensions.intercept(tools, folder / EXTENSIONS, load)
    announce_builds(keep_time)
    signal.signal(signal.SIGALRM, cut_short)
    keep_time(False)
    if not tools.arch:
        pretend.that_the_cpu_is_a_gpu(source)
        problem = load_problem(settings, problem_source)
        problem.load_solution(source.decode(errors="replace"))
        return
    device = torch.device("cuda", 0)
    triton_kernels.compile_without_launching(tools.arch)
    with pretend.that_there_is_a_gpu(int(re.sub(r"\D", "", tools.arch))):
        problem = load_problem(settings, problem_source)
        kind = problem.load_solution(source.decode(errors="replace"))
        with device:
            model = problem.build(kind, device)
        given = inputs.draw(problem, problem.seed, 0, device)
        model(
            *torch.utils._pytree.tree_map_only(
                torch.Tensor, lambda x: problem.place(x, device), given
            )
        )


def load_problem(settings: bytes, source: bytes) -> Problem:
    try:
        return Problem(settings, source)
    except Exception:
        raise CutShort from None  # no fault of the solution's


def send_built(folder: Path) -> None:
    files = sorted([*folder.glob(EXTENSION_PTX), *folder.glob(f"{TRITON}/*/*.ptx")])
    wire.reply(compiler_name(), pack(folder), "\n".join(path.read_text() for path in files))


def build(request: Request, backend: str) -> None:
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    os.nice(NICENESS)
    torch.set_num_threads(1)
    folder = unpack(b"")
    send_built(folder)
    try:
        rehearse(tools_of(request, backend), folder, request.parts)
    except BaseException as error:
        if failures.is_compile_error(error):
            raise
    finally:
        signal.alarm(0)
    with contextlib.suppress(OSError):
        send_built(folder)
