"""The precompiled part of torch/extension.h, and the rest of it for sources that need it.

g++ instantiates a precompiled header's pending templates anew for each source. For the whole of
torch/extension.h that takes twice as long as for this part, which is all that most sources use.
"""

import contextlib
import fcntl
import hashlib
import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

import torch

from .extension_commands import GIVE_UP_EARLY, TORCH, cxx, cxx_defaults, version_of
from .extension_request import INCLUDE, write_text

COMMON = """\
#include <torch/types.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/utils/pybind.h>
"""
WHOLE = ("torch/extension.h", "torch/torch.h")
STAND_IN = "ks_extension.h"
PARTS = {
    r"TORCH_VERSION": "torch/version.h",
    r"\b(parallel_for|parallel_reduce|get_thread_num)\b|\bAT_PARALLEL|INTRA_OP": "ATen/Parallel.h",
    r"\bAT_\w+_ENABLED\b": "ATen/Config.h",
    r"\btorch::cuda\b": "torch/cuda.h",
    r"\btorch::fft\b": "torch/fft.h",
    r"\btorch::special\b": "torch/special.h",
    r"\b(NoGradGuard|AutoGradMode|manual_seed|[gs]et_num_threads)\b": "torch/utils.h",
    r"\b(torch::(nn|autograd|jit|optim|data)|namespace\s+torch)\b": "torch/extension.h",
}
MOST_HEADERS = 4  # each takes half a gigabyte


def starts_with_torch(text: str) -> bool:
    """Whether it means the same with the common part put before it."""
    directives = re.findall(r"^[ \t]*#.*", text, re.MULTILINE)
    for line in directives:
        include = INCLUDE.match(line)
        if not include:
            return False
        if include[1] in (*WHOLE, "torch/types.h"):
            return True
    return False


def has_whole(text: str) -> bool:
    return any(name in WHOLE for name in INCLUDE.findall(text))


def parts_for(text: str) -> list[str]:
    return [header for pattern, header in PARTS.items() if re.search(pattern, text)]


def lighten(text: str, scratch: Path, name: str) -> str:
    """Has the text include, of torch/extension.h, only the parts that it seems to use."""
    last = max((m.start() for m in INCLUDE.finditer(text) if m[1] in WHOLE), default=0)
    # A macro that comes first may break the other parts, as it would for PyTorch.
    if re.search(r"^[ \t]*#[ \t]*define", text[:last], re.MULTILINE):
        return text
    stand_in = f"{name}.{STAND_IN}"
    write_text(scratch / stand_in, "".join(f"#include <{part}>\n" for part in parts_for(text)))
    return INCLUDE.sub(lambda m: f'#include "{stand_in}"' if m[1] in WHOLE else m[0], text)


def _shaping(flags: Sequence[str]) -> list[str]:
    """A solution's macros get no header of their own: g++ reads the text if one of them matters."""
    kept = []
    rest = iter(flags)
    for flag in rest:
        flag += next(rest, "") if flag in ("-D", "-U", "-I") else ""
        if not re.match(r"-[DU](?!_|NDEBUG)|-[IlL]|-w$|-W(all|extra|no-)", flag):
            kept.append(flag)
    return kept


def _forget_oldest(headers: Path) -> None:
    """Their texts stay, so a compiler that has been given one is only slower."""
    with contextlib.suppress(OSError):
        built = sorted(headers.glob("*/torch.h.gch"), key=lambda path: path.stat().st_mtime)
        for path in built[:-MOST_HEADERS]:
            path.unlink()


def _precompile(header: Path, command: Sequence[str]) -> None:
    built = header.with_suffix(".h.gch")
    with open(header.with_name("lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if built.exists():
            return
        for left_by_a_kill in header.parent.glob("*.part"):
            left_by_a_kill.unlink()
        part = header.with_name(f"{os.urandom(8).hex()}.part")
        write_text(part, COMMON)
        part.replace(header)
        try:
            subprocess.run(
                [*command, GIVE_UP_EARLY, "-x", "c++-header", str(header), "-o", str(part)],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=True,
            )
            with open(part, "rb") as file:
                os.fsync(file.fileno())
            part.replace(built)
        finally:
            part.unlink(missing_ok=True)
    _forget_oldest(header.parent.parent)


def header_flags(headers: Path, flags: Sequence[str], scratch: Path) -> list[str]:
    """The flags that put the common part before a source, precompiled if that can be done."""
    command = [*cxx(), *cxx_defaults(), *_shaping(flags)]
    facts = [COMMON, torch.__version__, TORCH, version_of(*cxx()), command]
    if any("=native" in flag for flag in flags):
        facts.append(os.uname().nodename)
    header = headers.resolve() / hashlib.sha256(repr(facts).encode()).hexdigest()[:16] / "torch.h"
    try:
        header.parent.mkdir(parents=True, exist_ok=True)
        if not header.with_suffix(".h.gch").exists():
            _precompile(header, command)
        with contextlib.suppress(OSError):
            os.utime(header.with_suffix(".h.gch"))
    except (OSError, subprocess.CalledProcessError):
        header = scratch / "ks_common.h"
        write_text(header, COMMON)
    return ["-include", str(header)]
