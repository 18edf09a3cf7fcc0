"""Compiles Triton variants. language/triton_python.c starts it as `python compile.py FOLDER`.

Frames go over descriptor 3 (process/child.h). All that a compile prints goes to FOLDER/log, where
the parent finds it even after a crash.
"""

import contextlib
import ctypes
import enum
import importlib
import linecache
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
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

MODULE = "ksweep_variant"
OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg", "enable_fp_fusion")
PR_SET_PDEATHSIG = 1
MAX_FILE_BYTES = 1 << 28


class Tag(enum.IntEnum):
    """As in triton.c. READY, COMPILED and FAILED each end a reply."""

    READY = 1
    COMPILE = 2
    PTX = 3
    BINARY = 4
    ENTRY = 5
    COMPILED = 6
    FAILED = 7


class Refusal(Exception):
    """The job does not fit the kernel, or the kernel does not fit our launch."""


@dataclass
class Call:
    """A kernel's parameters, bound as Triton's JIT would bind them at a launch."""

    signature: dict[str, str] = field(default_factory=dict)
    constexprs: dict[str, Any] = field(default_factory=dict)
    attributes: dict[tuple[int], Any] = field(default_factory=dict)
    # Triton drops an integer that equals 1 from the entry: its place, and its type.
    dropped: dict[int, str] = field(default_factory=dict)


def load(source: str) -> types.ModuleType:
    """Runs the source as a module. Triton asks `inspect` for its text, hence the line cache."""
    name = re.findall(r'^    "file": "(.*)",$', source, re.MULTILINE)[-1]
    linecache.cache[name] = (len(source), None, re.findall(r".*\n", source), name)
    module = sys.modules[MODULE] = types.ModuleType(MODULE)
    module.__file__ = name
    exec(compile(source, name, "exec"), vars(module))
    return module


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


def constexpr_value(triton: Any, param: Any, settings: dict[str, Any]) -> Any:
    if param.name not in settings and not param.has_default:
        raise Refusal(f"the constexpr '{param.name}' has no value; add it to params or defines")
    value = settings.get(param.name, param.default)
    if isinstance(value, str) and value.startswith("tl."):
        return getattr(triton.language, value.removeprefix("tl."))
    return value


def check_names(kernel: Any, variant: dict[str, Any]) -> None:
    constexprs = [param.name for param in kernel.params if param.is_constexpr]
    for name in variant["settings"]:
        if name not in constexprs and name not in OPTIONS:
            raise Refusal(
                f"'{name}' is no constexpr of {kernel.__name__} ({', '.join(constexprs)}) and no "
                f"option ({', '.join(OPTIONS)}); a parameter that is neither needs `define: false`"
            )
    wanted = [param.name for param in kernel.params if not param.is_constexpr]
    given = [name for name, _, _ in variant["arguments"]]
    if len(wanted) != len(given):
        raise Refusal(
            f"{kernel.__name__} takes {len(wanted)} arguments ({', '.join(wanted)}), "
            f"but the job gives {len(given)} ({', '.join(given)})"
        )


def bind(triton: Any, kernel: Any, variant: dict[str, Any]) -> Call:
    check_names(kernel, variant)
    call = Call()
    arguments = enumerate(variant["arguments"])
    for index, param in enumerate(kernel.params):
        if param.is_constexpr:
            call.signature[param.name] = "constexpr"
            call.constexprs[param.name] = constexpr_value(triton, param, variant["settings"])
            continue
        place, (name, kind, known) = next(arguments)
        if param.is_const:
            kind = kind.replace("*", "*k")
        if param.annotation_type not in ("", None, kind):
            raise Refusal(
                f"'{param.name}' is annotated as {param.annotation_type}, "
                f"but the job's argument '{name}' is {kind}"
            )
        call.signature[param.name] = kind
        if param.do_not_specialize:
            continue
        if known == "one" and not param.annotation_type:
            call.signature[param.name] = "constexpr"
            call.constexprs[param.name] = 1
            call.dropped[place] = kind
        elif known == "multiple of 16" and not param.do_not_specialize_on_alignment:
            call.attributes[(index,)] = [["tt.divisibility", 16]]
    return call


def entry_params(ptx: str) -> tuple[slice, list[str]]:
    found = re.search(r"\.entry\s+[\w$]+\s*\(([^)]*)\)", ptx)
    assert found, "Triton's PTX has no entry"
    return slice(*found.span(1)), [part.strip() for part in found[1].split(",") if part.strip()]


@contextlib.contextmanager
def keeping_params(dropped: dict[int, str]) -> Iterator[None]:
    """Puts dropped parameters back, unused, so that the entry takes all the job's arguments."""
    backend = importlib.import_module("triton.backends.nvidia.compiler").CUDABackend
    make_ptx = backend.make_ptx

    def make_whole_ptx(*args: Any, **keywords: Any) -> str:
        ptx: str = make_ptx(*args, **keywords)
        where, params = entry_params(ptx)
        for place, kind in dropped.items():
            params.insert(place, f".param .u{kind[1:]} unused_param_{place}")
        return ptx[: where.start] + "\n\t" + ",\n\t".join(params) + "\n" + ptx[where.stop :]

    backend.make_ptx = make_whole_ptx if dropped else make_ptx
    try:
        yield
    finally:
        backend.make_ptx = make_ptx


def check_launch(facts: Any) -> None:
    if facts.num_ctas != 1:
        raise Refusal(f"num_ctas = {facts.num_ctas} needs a cluster launch, which ksweep lacks")
    if facts.global_scratch_size or facts.profile_scratch_size:
        raise Refusal(
            "the kernel needs scratch memory from Triton's launcher, which ksweep lacks; "
            "tl.make_tensor_descriptor is the usual cause"
        )


def build(triton: Any, arch: str, source: str) -> list[tuple[Tag, bytes]]:
    module = load(source)
    variant = module.KSWEEP_VARIANT
    kernel = find_kernel(triton, module, variant["kernel"])
    call = bind(triton, kernel, variant)
    options = {name: value for name, value in variant["settings"].items() if name in OPTIONS}
    target = triton.backends.compiler.GPUTarget("cuda", int(re.sub(r"\D", "", arch)), 32)
    with keeping_params(call.dropped):
        compiled = triton.compile(
            triton.compiler.ASTSource(kernel, call.signature, call.constexprs, call.attributes),
            target=target,
            options={"debug": bool(kernel.debug), **options},
        )
    facts, ptx = compiled.metadata, compiled.asm["ptx"]
    check_launch(facts)
    hidden_args = len(entry_params(ptx)[1]) - len(variant["arguments"])
    return [
        (Tag.PTX, ptx.encode()),
        (Tag.BINARY, compiled.asm["cubin"]),
        (Tag.ENTRY, facts.name.encode()),
        (Tag.COMPILED, struct.pack("<IIQ", facts.num_warps * 32, hidden_args, facts.shared)),
    ]


def file_line(error: BaseException) -> str:
    """Where in the user's file an error arose, as `name:line: `, or nothing."""
    module = sys.modules.get(MODULE)
    name = getattr(module, "__file__", "")
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == name]
    cause: BaseException | None = error
    while cause:
        # Triton counts lines from the `def` of the function whose text it quotes.
        text, node = getattr(cause, "src", None), getattr(cause, "node", None)
        if isinstance(text, str) and node is not None and hasattr(node, "lineno"):
            first = text.partition("\n")[0]
            starts = [n for n, line in enumerate(linecache.getlines(name)) if line.strip() == first]
            lines += [start + node.lineno for start in starts[:1]]
        cause = cause.__cause__
    return f"{name}:{lines[-1]}: " if lines else ""


def explain(error: BaseException) -> str:
    """The reason on one line, then the details."""
    if isinstance(error, Refusal):
        return f"{error}\n"
    chain = [error]
    while chain[-1].__cause__:
        chain.append(chain[-1].__cause__)
    message = str(getattr(chain[-1], "error_message", None) or chain[-1]).strip()
    reason = message.partition("\n")[0]
    details = "".join(traceback.format_exception_only(type(error), error))
    return f"{file_line(error)}{type(chain[-1]).__name__}: {reason}\n{details}"


def identity(triton: Any) -> str:
    """All that decides Triton's output, besides the source and the architecture."""
    settings = triton._C.libtriton.get_cache_invalidating_env_vars()
    knobs = triton.knobs.nvidia
    return (
        f"Triton {triton.__version__}\nptxas {knobs.ptxas.version} {knobs.ptxas_options}\n"
        f"{sorted(settings.items())}\n"
    )


def send(parent: socket.socket, frames: list[tuple[Tag, bytes]]) -> None:
    for tag, body in frames:
        parent.sendall(struct.pack("<II", len(body), tag) + body)


def serve(triton: Any, parent: socket.socket, work: Path) -> None:
    requests = parent.makefile("rb")
    while header := requests.read(8):
        request = requests.read(struct.unpack("<II", header)[0])
        os.ftruncate(1, 0)
        work.mkdir(exist_ok=True)
        try:
            arch, _, source = request.decode(errors="replace").partition("\n")
            reply = build(triton, arch, source)
        except (Exception, SystemExit) as error:
            machine_failed = isinstance(error, (OSError, MemoryError))
            reply = [
                (Tag.FAILED, bytes([machine_failed]) + explain(error).encode(errors="replace"))
            ]
        shutil.rmtree(work, ignore_errors=True)
        sys.stdout.flush()
        sys.stderr.flush()
        send(parent, reply)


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
        ready = identity(triton)
    except Exception as error:
        send(parent, [(Tag.FAILED, f"\1{error}".encode())])
        return
    send(parent, [(Tag.READY, ready.encode())])
    serve(triton, parent, work)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
