"""Compiles Triton variants. language/triton_python.c starts it as `python compile.py FOLDER`.

Frames go over descriptor 3 (process/child.h). All that a compile prints goes to FOLDER/log, where
the parent finds it even after a crash.
"""

import contextlib
import ctypes
import enum
import importlib
import os
import re
import resource
import shutil
import signal
import socket
import struct
import sys
import tempfile
import traceback
import types
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ksweep_arguments import OPTIONS, Call, Pass, Refusal, bind, param_sources
from ksweep_identity import Compiler
from ksweep_modules import FOLDER_PACKAGE, loaded

PR_SET_PDEATHSIG = 1
MAX_FILE_BYTES = 1 << 28


class Tag(enum.IntEnum):
    """As in triton_python.c. READY, COMPILED and FAILED each end a reply."""

    READY = 1
    COMPILE = 2
    PTX = 3
    BINARY = 4
    ENTRY = 5
    COMPILED = 6
    FAILED = 7
    PARAM_SOURCES = 8
    COMPILER = 9


@dataclass
class Program:
    arch: int
    name: str  # of the source's file
    source: str
    modules: dict[str, str]


def read_program(request: bytes) -> Program:
    arch, source, *files = request.decode(errors="replace").split("\0")
    name = re.findall(r'^    "file": "(.*)",$', source, re.MULTILINE)[-1]
    modules = dict(zip(files[::2], files[1::2], strict=True))
    return Program(int(re.sub(r"\D", "", arch)), name, source, modules)


def find_kernel(triton: Any, module: types.ModuleType, name: str) -> Any:
    def unwrap(thing: Any) -> Any:
        while isinstance(thing, triton.KernelInterface):
            if isinstance(thing, triton.JITFunction):
                return thing
            thing = thing.fn  # @triton.autotune or @triton.heuristics
        return None

    kernels = {key: kernel for key, thing in vars(module).items() if (kernel := unwrap(thing))}
    if name not in kernels:
        known = ", ".join(kernels) or "none"
        raise Refusal(f"{module.__file__} has no @triton.jit function '{name}'; it has {known}")
    return kernels[name]


def read_settings(program: Program, settings: dict[str, Any]) -> dict[str, Any]:
    """A job has only the word for None. It stays a word for a kernel that compares with it."""
    texts = (program.source, *program.modules.values())
    is_word = any(re.search(r"""[=!]=\s*["']None["']""", text) for text in texts)
    return {
        name: None if value == "None" and (name in OPTIONS or not is_word) else value
        for name, value in settings.items()
    }


def entry_params(ptx: str) -> tuple[slice, list[str]]:
    found = re.search(r"\.entry\s+[\w$]+\s*\(([^)]*)\)", ptx)
    assert found, "Triton's PTX has no entry"
    return slice(*found.span(1)), [part.strip() for part in found[1].split(",") if part.strip()]


@contextlib.contextmanager
def keeping_params(call: Call) -> Iterator[None]:
    """Puts dropped parameters back, unused, so that the entry is the same for any value."""
    backend = importlib.import_module("triton.backends.nvidia.compiler").CUDABackend
    make_ptx = backend.make_ptx
    kinds = {part.number: part.kind for part in call.dropped}

    def make_whole_ptx(self: Any, module: Any, facts: dict[str, Any], *rest: Any) -> str:
        ptx: str = make_ptx(self, module, facts, *rest)
        where, params = entry_params(ptx)
        for place, source in enumerate(param_sources(call, facts)):
            if source.what == Pass.PART and source.part in kinds:
                params.insert(place, f".param .u{kinds[source.part][1:]} unused_param_{place}")
        return ptx[: where.start] + "\n\t" + ",\n\t".join(params) + "\n" + ptx[where.stop :]

    backend.make_ptx = make_whole_ptx if kinds else make_ptx
    try:
        yield
    finally:
        backend.make_ptx = make_ptx


def describe(triton: Any, call: Call, compiled: Any) -> list[tuple[Tag, bytes]]:
    facts, ptx = compiled.metadata, compiled.asm["ptx"]
    sources = param_sources(call, facts._asdict())
    if (count := len(entry_params(ptx)[1])) != len(sources):
        raise Refusal(
            f"Triton {triton.__version__} gave the kernel {count} parameters, where 3.6 gives "
            f"{len(sources)}, so ksweep cannot pass its arguments; use Triton 3.6"
        )
    needs = (facts.num_warps * 32, facts.shared, facts.num_ctas, facts.tmem_size or 0)
    return [
        (Tag.PTX, ptx.encode()),
        (Tag.BINARY, compiled.asm["cubin"]),
        (Tag.ENTRY, facts.name.encode()),
        (Tag.PARAM_SOURCES, b"".join(source.pack() for source in sources)),
        (Tag.COMPILED, struct.pack("<4Q", *needs)),
    ]


def build(triton: Any, program: Program) -> list[tuple[Tag, bytes]]:
    with loaded(program.name, program.source, program.modules) as module:
        variant = module.KSWEEP_VARIANT
        kernel = find_kernel(triton, module, variant["kernel"])
        settings = read_settings(program, variant["settings"])
        call = bind(triton, kernel, variant, settings)
        options = {name: value for name, value in settings.items() if name in OPTIONS}
        with keeping_params(call):
            compiled = triton.compile(
                triton.compiler.ASTSource(kernel, call.signature, call.constexprs, call.attributes),
                target=triton.backends.compiler.GPUTarget("cuda", program.arch, 32),
                options={"debug": bool(kernel.debug), **options},
            )
    return describe(triton, call, compiled)


def file_line(error: BaseException, program: Program) -> str:
    """Where in the user's files an error arose, as `name:line: `, or nothing."""
    files = program.modules | {program.name: program.source}
    frames = traceback.extract_tb(error.__traceback__)
    places = [(frame.filename, frame.lineno) for frame in frames if frame.filename in files]
    if isinstance(error, SyntaxError) and error.filename in files:
        places.append((error.filename, error.lineno))
    cause: BaseException | None = error
    while cause:
        # Triton counts lines from the `def` of the function whose text it quotes.
        text, node = getattr(cause, "src", None), getattr(cause, "node", None)
        if isinstance(text, str) and node is not None and hasattr(node, "lineno"):
            first = text.partition("\n")[0]
            places += [
                (name, start + node.lineno)
                for name in reversed(files)
                for start, line in enumerate(files[name].split("\n"))
                if line.strip() == first
            ][:1]
        cause = cause.__cause__
    return "{}:{}: ".format(*places[-1]) if places else ""


def explain(error: BaseException, program: Program) -> str:
    """The reason on one line, then the details."""
    if isinstance(error, Refusal):
        return f"{error}\n"
    chain = [error]
    while chain[-1].__cause__:
        chain.append(chain[-1].__cause__)
    message = str(getattr(chain[-1], "error_message", None) or chain[-1]).strip()
    reason = message.partition("\n")[0]
    if isinstance(error, ModuleNotFoundError):
        reason = re.sub(rf"{FOLDER_PACKAGE}(\._\b)*", "", reason)
        reason += "; install it, put it beside the source, or list its folder in `include_dirs`"
    details = "".join(traceback.format_exception_only(type(error), error))
    return f"{file_line(error, program)}{type(chain[-1]).__name__}: {reason}\n{details}"


def send(parent: socket.socket, frames: list[tuple[Tag, bytes]]) -> None:
    for tag, body in frames:
        parent.sendall(struct.pack("<II", len(body), tag) + body)


def serve(triton: Any, compiler: Compiler, parent: socket.socket, work: Path) -> None:
    requests = parent.makefile("rb")
    while header := requests.read(8):
        program = read_program(requests.read(struct.unpack("<II", header)[0]))
        os.ftruncate(1, 0)
        work.mkdir(exist_ok=True)
        try:
            reply = build(triton, program)
        except (Exception, SystemExit) as error:
            machine_failed = isinstance(error, (OSError, MemoryError))
            reason = explain(error, program).encode(errors="replace")
            reply = [(Tag.FAILED, bytes([machine_failed]) + reason)]
        shutil.rmtree(work, ignore_errors=True)
        sys.stdout.flush()
        sys.stderr.flush()
        send(parent, [(Tag.COMPILER, compiler.name_for(program.arch).encode()), *reply])


def main(folder: Path) -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    parent = socket.socket(fileno=3)
    parent.set_inheritable(False)
    with contextlib.suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_FSIZE, (MAX_FILE_BYTES, MAX_FILE_BYTES))
    log = os.open(folder / "log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND)
    os.dup2(log, 1)
    os.dup2(log, 2)

    # Triton cannot work without a cache, so it gets one that is emptied after each compile.
    work = folder / "work"
    work.mkdir(exist_ok=True)
    os.environ["TRITON_CACHE_DIR"] = os.environ["TMPDIR"] = tempfile.tempdir = str(work)
    os.environ.pop("TRITON_INTERPRET", None)
    try:
        triton = importlib.import_module("triton")
        if tuple(map(int, triton.__version__.split(".")[:2])) < (3, 6):
            raise ImportError(f"found {triton.__version__}, but 3.6 or later is needed")
        triton.knobs.nvidia.dump_ptxas_log = True
        compiler = Compiler(triton)
    except Exception as error:
        send(parent, [(Tag.FAILED, f"\1{error}".encode())])
        return
    send(parent, [(Tag.READY, compiler.identity.encode())])
    serve(triton, compiler, parent, work)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
