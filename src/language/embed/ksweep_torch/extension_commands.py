"""The commands that PyTorch would run for an extension, and what their failures say."""

import functools
import os
import re
import shlex
import shutil
import subprocess
import sysconfig
from collections.abc import Sequence
from pathlib import Path

import torch

from .extension_request import BuildError, Request, Tools, write_text

TORCH = Path(torch.__file__).parent
MOST_OUTPUT = 8000
# For an attempt whose errors nobody reads.
GIVE_UP_EARLY = "-Wfatal-errors"
ERROR = re.compile(r"\berror\b ?(#[\w-]+)?:|\bfatal\s*:|: cannot find |multiple definition")
PLACE = re.compile(r"^(?:\./)?([^\s:(]+)[:(](\d+)")
# Functions that nobody else may call can be dropped. Static variables and type information stay
# visible, so that they remain one with PyTorch's own.
EXPORTS = "{ global: _ZZ*; _ZGV*; _ZT*; local: _Z*; };\n"


def cxx() -> list[str]:
    return shlex.split(os.environ.get("CXX", "c++"))


@functools.cache
def version_of(*program: str) -> str:
    """Empty if the program does not run."""
    try:
        return subprocess.run(
            [*program, "--version"], capture_output=True, text=True, errors="replace", check=False
        ).stdout.strip()
    except OSError:
        return ""


def only_for_gcc(*flags: str) -> list[str]:
    return list(flags) if "Free Software Foundation" in version_of(*cxx()) else []


def torch_includes() -> list[str]:
    folders = [
        TORCH / "include",
        TORCH / "include/torch/csrc/api/include",
        sysconfig.get_path("include", scheme="posix_prefix"),
    ]
    return [word for folder in folders for word in ("-isystem", str(folder))]


def cxx_defaults() -> list[str]:
    # A "unique" symbol would make two solutions in one process share a template's static variable.
    unshared = only_for_gcc("-fno-gnu-unique")
    return ["-DTORCH_API_INCLUDE_EXTENSION_H", *torch_includes(), "-fPIC", "-std=c++17", *unshared]


def _reason(output: str, request: Request) -> str:
    """The first error, and the solution's line that it is in or that led to it."""
    lines = [line.strip() for line in output.splitlines() if line.strip()] or ["no message"]
    first = next((i for i, line in enumerate(lines) if ERROR.search(line)), 0)
    texts = {source.name: source.text.split("\n") for source in request.sources}
    for line in (lines[first], *reversed(lines[:first]), *lines[first:]):
        place = PLACE.match(re.sub(r"^(In file included )?from ", "", line))
        if not place or "warning" in line or not 0 < int(place[2]) <= len(texts.get(place[1], ())):
            continue
        where = "" if line == lines[first] else f"{place[1]}:{place[2]}: "
        quoted = texts[place[1]][int(place[2]) - 1].strip()
        return f"{where}{lines[first][:400]} (in `{quoted[:120]}`)"
    return lines[first][:400]


class Commands:
    """Runs in a scratch folder, and names files relative to it, so that no output has its path."""

    def __init__(self, request: Request, tools: Tools, scratch: Path) -> None:
        self.request, self.tools, self.scratch = request, tools, scratch
        self.with_cuda = request.with_cuda and bool(tools.nvcc)
        self.toolkit = Path(shutil.which(tools.nvcc) or tools.nvcc).resolve().parent.parent

    def run(self, *command: str) -> str:
        env = {**os.environ, "LC_ALL": "C", "TMPDIR": str(self.scratch)}
        try:
            done = subprocess.run(
                command,
                cwd=self.scratch,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
                check=False,
            )
        except FileNotFoundError:
            raise BuildError(f"cannot build an extension without {command[0]}") from None
        if done.returncode == 0:
            return done.stdout
        output = done.stdout.replace(f"{self.scratch}/", "").replace(f"{TORCH}/include/", "")
        if done.returncode < 0 or re.search("Killed signal|signal 9|No space left on", output):
            raise ChildProcessError(f"{command[0]} was stopped from outside: {output[-400:]}")
        # Warnings may come first, and would crowd the error out.
        error = ERROR.search(output)
        start = max(0, error.start() - MOST_OUTPUT // 4) if error else 0
        shown = output[output.rfind("\n", 0, start) + 1 :][:MOST_OUTPUT]
        raise BuildError(f"{_reason(output, self.request)}\n{shown}")

    def own_flags(self) -> list[str]:
        """Those that differ between extensions, and so are no part of a precompiled header."""
        flags = [f"-DTORCH_EXTENSION_NAME={self.request.name}"]
        beside = dict.fromkeys(source.path.parent for source in self.request.sources)
        flags += [f"-I{folder}" for folder in (*beside, *self.request.include_paths)]
        if not self.with_cuda:
            return flags
        cudnn = os.environ.get("CUDNN_HOME") or os.environ.get("CUDNN_PATH")
        folders = [f"{self.toolkit}/include", os.environ.get("CUDA_INC_PATH")]
        for folder in (*folders, cudnn and f"{cudnn}/include"):
            if folder and folder != "/usr/include":
                flags += ["-isystem", folder]
        return flags

    def compile_cxx(self, file: str, flags: Sequence[str]) -> str:
        # Collecting garbage would touch every page of a precompiled header.
        quick = ["-pipe", *only_for_gcc("--param=ggc-min-heapsize=2000000", "-fmax-errors=5")]
        command = [*cxx(), *self.own_flags(), *cxx_defaults(), *quick, *flags]
        self.run(*command, "-c", file, "-o", f"{file}.o")
        return f"{file}.o"

    def _arch_flags(self) -> list[str]:
        from torch.utils import cpp_extension

        if any("arch" in flag for flag in self.request.cuda_cflags):
            return []
        if os.environ.get("TORCH_CUDA_ARCH_LIST", "") in ("", "native"):
            number = str(self.tools.arch).removeprefix("sm_")
            return [f"-gencode=arch=compute_{number},code={k}_{number}" for k in ("compute", "sm")]
        try:
            return list(cpp_extension._get_cuda_arch_flags())
        except ValueError as error:
            raise BuildError(f"TORCH_CUDA_ARCH_LIST: {error}") from None

    def _nvcc_flags(self) -> list[str]:
        from torch.utils import cpp_extension

        # nvcc would ask this node's driver what "native" is.
        native = r"(^|\s)(-arch|--gpu-architecture)[= ]native\b"
        own = re.sub(native, rf"\1-arch={self.tools.arch}", shlex.join(self.request.cuda_cflags))
        flags = ["-ccbin", os.environ["CC"]] if "CC" in os.environ else []
        flags += [*self.own_flags(), "-DTORCH_API_INCLUDE_EXTENSION_H", *torch_includes()]
        flags += [*cpp_extension.COMMON_NVCC_FLAGS, *self._arch_flags()]
        flags += [f"-Xcompiler={flag}" for flag in ("-fPIC", *only_for_gcc("-fno-gnu-unique"))]
        flags += shlex.split(own)
        return flags if any(f.startswith("-std=") for f in flags) else [*flags, "-std=c++17"]

    def compile_cuda(self, file: str, flags: Sequence[str] = ()) -> tuple[str, str]:
        """Gives the object file, and the PTX of the architecture that this GPU would run."""
        kept = self.scratch / f"{file}.kept"
        kept.mkdir()
        keep = ["--keep", "--keep-dir", str(kept)]
        self.run(self.tools.nvcc, *self._nvcc_flags(), *flags, *keep, "-c", file, "-o", f"{file}.o")
        ours = int(re.sub(r"\D", "", str(self.tools.arch)))

        def fitness(ptx: str) -> tuple[bool, int, str]:
            target = re.search(r"^\.target sm_(\d+)(\w*)", ptx, re.MULTILINE)
            return (int(target[1]) <= ours, int(target[1]), target[2]) if target else (False, 0, "")

        texts = [path.read_text(errors="replace") for path in sorted(kept.glob("*.ptx"))]
        return f"{file}.o", max(texts, key=fitness, default="")

    def _cuda_libraries(self) -> list[str]:
        folder = self.toolkit / ("lib64" if (self.toolkit / "lib64").exists() else "lib")
        # A toolkit from pip has only the name with a version.
        runtime = min((path.name for path in folder.glob("libcudart.so*")), default="libcudart.so")
        cudnn = os.environ.get("CUDNN_HOME") or os.environ.get("CUDNN_PATH")
        flags = ["-lc10_cuda", "-ltorch_cuda", f"-L{folder}", f"-l:{runtime}"]
        return [*flags, f"-L{cudnn}/lib64"] if cudnn else flags

    def link(self, objects: Sequence[str]) -> Path:
        flags = ["-shared", "-s", *self.request.ldflags, f"-L{TORCH / 'lib'}"]
        flags += ["-lc10", "-ltorch_cpu", "-ltorch", "-ltorch_python"]
        if self.with_cuda:
            flags += self._cuda_libraries()
        if self.request.is_python_module:
            write_text(self.scratch / "ks_exports", EXPORTS)
            flags.append("-Wl,--gc-sections,--version-script=ks_exports")
        self.run(*cxx(), *objects, *flags, "-o", "ks_library.so")
        return self.scratch / "ks_library.so"
