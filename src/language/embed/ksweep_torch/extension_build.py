"""Builds an extension the quick way if it can, and else as PyTorch does."""

import logging
import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from . import extension_header as header
from .extension_commands import GIVE_UP_EARLY, Commands
from .extension_request import BuildError, Request, Source, Tools, write_text
from .extension_split import UNOPTIMISED, Unsure, compile_in_halves

ONLY_FOR_SPEED = re.compile(r"-O[0-3s]?|-g\d?|-w|-W(all|extra|no-.*)|-fPIC|-std=c\+\+17|-l\w+")
ONLY_FOR_CODE = re.compile(
    r"-Ofast|-f(fast-math|openmp|unroll-loops)|-m(arch|tune)=native|-m(avx2?|fma)|-DNDEBUG"
)

log = logging.getLogger(__name__)


def _flags_for(request: Request, source: Source) -> Sequence[str]:
    """Host code beside kernels is not timed, so it keeps its flags only if they may matter."""
    only_binds = source.text.count("{") <= 1
    if any(s.is_cuda for s in request.sources) and all(
        ONLY_FOR_SPEED.fullmatch(flag) or (only_binds and ONLY_FOR_CODE.fullmatch(flag))
        for flag in request.cflags
    ):
        return UNOPTIMISED
    return request.cflags or UNOPTIMISED


def _compile_cxx(commands: Commands, source: Source) -> str:
    flags = list(_flags_for(commands.request, source))
    if header.starts_with_torch(source.text) and header.has_whole(source.text):
        flags += header.header_flags(commands.tools.headers, flags, commands.scratch)
        if not commands.request.own_headers(source):
            light = header.lighten(source.text, commands.scratch, source.name)
            write_text(commands.scratch / f"ks_{source.name}", f'#line 1 "{source.name}"\n{light}')
            try:
                return commands.compile_cxx(f"ks_{source.name}", [*flags, GIVE_UP_EARLY])
            except BuildError as error:
                log.info("%s gets all of torch/extension.h: %s", source.name, error)
    return commands.compile_cxx(source.name, flags)


class _Build:
    def __init__(self, commands: Commands) -> None:
        self.commands, self.request = commands, commands.request
        self.cuda = [source for source in self.request.sources if source.is_cuda]
        self.cxx = [source for source in self.request.sources if not source.is_cuda]
        self.objects: dict[Source, str] = {}

    def _cxx_objects(self, sources: Sequence[Source]) -> list[str]:
        for source in sources:
            if source not in self.objects:
                self.objects[source] = _compile_cxx(self.commands, source)
        return [self.objects[source] for source in sources]

    def _companion(self) -> Source | None:
        if len(self.cxx) == 1 and _flags_for(self.request, self.cxx[0]) == UNOPTIMISED:
            return None if self.request.own_headers(self.cxx[0]) else self.cxx[0]
        return None

    def _in_halves(self) -> tuple[Path, str] | None:
        try:
            if len(self.cuda) > 1:
                raise Unsure("the static kernels of several sources might clash")
            halves = compile_in_halves(self.commands, self.cuda[0], self._companion())
        except (Unsure, BuildError) as error:
            log.info("%s is built whole: %s", self.request.name, error)
            # The likely culprit goes first, so that its error does not wait for nvcc.
            self._cxx_objects([s for s in self.cxx if str(error).startswith(s.name)])
            return None
        others = [] if halves.has_companion else self._cxx_objects(self.cxx)
        try:
            return self.commands.link([*others, *halves.objects]), halves.ptx
        except BuildError as error:
            log.info("%s is built whole: %s", self.request.name, error)
            return None

    def _whole(self) -> tuple[Path, str]:
        compiled = [self.commands.compile_cuda(source.name) for source in self.cuda]
        objects = [*self._cxx_objects(self.cxx), *(file for file, _ in compiled)]
        return self.commands.link(objects), "\n".join(ptx for _, ptx in compiled)

    def run(self) -> tuple[Path, str]:
        """Gives the library and its PTX."""
        for source in self.request.sources:
            write_text(self.commands.scratch / source.name, source.text)
        return (self._in_halves() if self.cuda else None) or self._whole()


def build(request: Request, tools: Tools, target: Path) -> None:
    """Makes the folder `target`, whole or not at all."""
    has_kernels = any(source.is_cuda for source in request.sources)
    if has_kernels and tools.arch is None:
        raise BuildError(
            f"extension '{request.name}' has CUDA sources, and the host device runs only C++ "
            "extensions"
        )
    if has_kernels and not tools.nvcc:
        raise BuildError(f"extension '{request.name}' has CUDA sources, and nvcc was not found")
    with tempfile.TemporaryDirectory(prefix="ksweep-extension-") as scratch:
        library, ptx = _Build(Commands(request, tools, Path(scratch))).run()
        part = target.with_name(f".{os.urandom(8).hex()}")
        part.mkdir(parents=True)
        try:
            shutil.copy(library, part / f"{request.name}.so")
            if has_kernels:
                write_text(part / f"{request.name}.ptx", ptx)
            part.rename(target)
        except OSError:
            shutil.rmtree(part, ignore_errors=True)
            if not target.is_dir():
                raise
