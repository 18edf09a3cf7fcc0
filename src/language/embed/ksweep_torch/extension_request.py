"""What a solution asks PyTorch to build, and the key that the result is filed under."""

import hashlib
import json
import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*[<"]([^>"\n]+)[>"]', re.MULTILINE)


class BuildError(Exception):
    """The first line is the reason, and the compiler's output follows."""


@dataclass(frozen=True)
class Tools:
    arch: str | None  # such as "sm_90"; None on the host device
    nvcc: str  # "" if there is none
    ksweep: str
    headers: Path  # for precompiled headers, shared by all the node's processes and runs


@dataclass(frozen=True)
class Source:
    path: Path
    text: str

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def is_cuda(self) -> bool:
        return self.path.suffix in (".cu", ".cuh")


def read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="surrogateescape")


def write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", errors="surrogateescape")


def words_of(flags: Iterable[str] | None) -> list[str]:
    """PyTorch joins the flags and gives them to a shell."""
    try:
        return shlex.split(" ".join(flags or ()))
    except ValueError as error:
        raise BuildError(f"the compiler's flags are malformed: {error}") from None


def _part_flags(flags: Sequence[str]) -> tuple[list[str], list[Path]]:
    """The flags that name no folder of headers, and the folders that the others name."""
    others, folders = [], []
    rest = iter(flags)
    for flag in rest:
        if flag.startswith("-I"):
            folders.append(Path(flag[2:] or next(rest, "")))
        else:
            others.append(flag)
    return others, folders


@dataclass(frozen=True)
class Request:
    name: str
    sources: Sequence[Source]
    cflags: Sequence[str]
    cuda_cflags: Sequence[str]
    ldflags: Sequence[str]
    include_paths: Sequence[Path]
    with_cuda: bool
    is_python_module: bool

    def own_headers(self, source: Source) -> list[tuple[str, str]]:
        """The name and text of each header that the solution supplies, however deeply included."""
        folders = [*self.include_paths, *_part_flags([*self.cflags, *self.cuda_cflags])[1]]
        found, seen, waiting = [], set(), [source]
        while waiting:
            including = waiting.pop()
            for name in INCLUDE.findall(including.text):
                for folder in (including.path.parent, *folders):
                    path = folder / name
                    if path.is_file() and path.resolve() not in seen:
                        seen.add(path.resolve())
                        waiting.append(Source(path, read_text(path)))
                        found.append((name, waiting[-1].text))
        return found

    def key(self) -> str:
        """Has no path and nothing of the machine, so that another node finds the same."""
        facts = [
            self.name,
            [(source.name, source.text, self.own_headers(source)) for source in self.sources],
            [_part_flags(flags)[0] for flags in (self.cflags, self.cuda_cflags, self.ldflags)],
            self.with_cuda,
            self.is_python_module,
        ]
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:24]
