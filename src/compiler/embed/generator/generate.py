"""Loads a job's generator once, and calls it for each request. See compiler/generator.c."""

import contextlib
import enum
import json
import os
import random
import struct
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any

import ksweep_modules

DESCRIPTOR = 3
MAX_BYTES = 16 << 20


class Tag(enum.IntEnum):
    ASK = 1
    DONE = enum.auto()
    DONE_FROM_FILES = enum.auto()
    FAILED = enum.auto()


def frames() -> Iterator[bytes]:
    with open(DESCRIPTOR, "rb", closefd=False) as stream:
        while header := stream.read(8):
            yield stream.read(struct.unpack("<II", header)[0])


def send(tag: Tag, text: str) -> None:
    body = text.encode(errors="replace")
    with open(DESCRIPTOR, "wb", closefd=False) as stream:
        stream.write(struct.pack("<II", len(body), tag) + body)


def explain(error: BaseException) -> str:
    """The reason on one line, then where the generator's own code was."""
    own = (os.path.dirname(__file__), contextlib.__file__)
    stack = [f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(own)]
    reason = f"{type(error).__name__}: {error}".strip()
    return "\n".join([reason, "".join(traceback.format_list(stack))]).rstrip()


class FileWatch:
    """Notices a generator that reads files from its folder, which no hash of the job covers."""

    def __init__(self, folder: str) -> None:
        self.folder = os.path.join(folder, "")
        self.installed = tuple(os.path.join(os.path.abspath(p), "") for p in sys.path if p)
        self.has_read = False

    def __call__(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or isinstance(arguments[0], int) or arguments[2] & os.O_WRONLY:
            return
        path = os.path.abspath(os.fsdecode(arguments[0]))
        self.has_read |= path.startswith(self.folder) and not any(
            path.startswith(place) and not self.folder.startswith(place) for place in self.installed
        )


def plain(value: Any) -> Any:
    if not hasattr(value, "tolist"):  # as NumPy's numbers and arrays have
        raise TypeError(f"JSON cannot hold a {type(value).__name__}")
    return value.tolist()


def member(key: Any, value: Any) -> str:
    try:
        return json.dumps({key: value}, allow_nan=False, default=plain)[1:-1]
    except (TypeError, ValueError) as error:
        raise ValueError(f"under {key!r}: {error}") from None


def make(generate: Callable[..., Any], request: dict[str, Any]) -> str:
    random.seed(request["seed"])
    made = generate(request["workload"], request["constants"], request["k"], request["seed"])
    if not isinstance(made, dict):
        raise TypeError(f"generate must return a dict, not {type(made).__name__}")
    members = (member(key, value) for key, value in {**made, "id": request["k"]}.items())
    line = "{" + ", ".join(members) + "}"
    if len(line) > MAX_BYTES:
        raise ValueError(f"the variant is over the limit of {MAX_BYTES} bytes")
    return line


def serve(generate: Callable[..., Any], requests: Iterator[bytes], watch: FileWatch) -> None:
    send(Tag.DONE, "")
    for request in requests:
        try:
            line = make(generate, json.loads(request))
        except BaseException as error:
            send(Tag.FAILED, explain(error))
        else:
            send(Tag.DONE_FROM_FILES if watch.has_read else Tag.DONE, line)


def main() -> None:
    os.set_inheritable(DESCRIPTOR, False)
    requests = frames()
    folder, name, *words = next(requests).decode(errors="replace").split("\0")
    files = dict(zip(words[::2], words[1::2], strict=True))
    path = os.path.join(folder, name)
    sys.argv = [path]
    with contextlib.suppress(OSError):  # only a generator that reads files needs its folder
        os.chdir(folder)
    sys.addaudithook(watch := FileWatch(folder))
    try:
        with ksweep_modules.loaded(path, files.pop(name), files) as module:
            if not callable(generate := getattr(module, "generate", None)):
                raise NameError("it has no function generate(workload, constants, k, seed)")
            serve(generate, requests, watch)
    except BaseException as error:
        send(Tag.FAILED, explain(error))


if __name__ == "__main__":
    main()
