"""Frames to and from the process that asked for this one. See language/torch.h."""

import contextlib
import enum
import io
import json
import os
import struct
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

DESCRIPTOR = 3


class Tag(enum.IntEnum):
    IDENTIFY = 1
    BUILD = enum.auto()
    OPEN = enum.auto()
    LOAD = enum.auto()
    CALL = enum.auto()
    DESCRIBE = enum.auto()
    ADOPT = enum.auto()
    MAKE = enum.auto()
    DELIVER = enum.auto()
    COMPILE = enum.auto()
    REST = enum.auto()
    DONE = enum.auto()
    FAILED = enum.auto()
    BUSY = enum.auto()
    SEEN = enum.auto()


@dataclass
class Request:
    tag: Tag
    keys: dict[str, Any]
    parts: list[bytes]


def decode(tag: Tag, body: bytes) -> Request:
    stream = io.BytesIO(body)
    parts = []
    while size := stream.read(4):
        parts.append(stream.read(struct.unpack("<I", size)[0]))
    return Request(tag, json.loads(parts[0]), parts[1:])


def requests() -> Iterator[Request]:
    with open(DESCRIPTOR, "rb", closefd=False) as frames:
        while header := frames.read(8):
            size, tag = struct.unpack("<II", header)
            yield decode(Tag(tag), frames.read(size))


def send(tag: Tag, body: bytes) -> None:
    with open(DESCRIPTOR, "wb", closefd=False) as frames:
        frames.write(struct.pack("<II", len(body), tag) + body)


def reply(*parts: bytes | str, tag: Tag = Tag.DONE, **keys: Any) -> None:
    encoded = [
        part.encode(errors="replace") if isinstance(part, str) else part
        for part in (json.dumps(keys), *parts)
    ]
    with contextlib.suppress(AttributeError, ValueError):  # a solution may have closed it
        sys.stdout.flush()
    send(tag, b"".join(struct.pack("<I", len(part)) + part for part in encoded))


_owner = 0


def attach(descriptor: int) -> None:
    global _owner
    os.dup2(descriptor, DESCRIPTOR, inheritable=False)
    _owner = os.getpid()


def say_busy(is_compiling: bool) -> None:
    """Starts this process's time again. While it is compiling, only a compile's limit holds."""
    if os.getpid() == _owner:
        send(Tag.BUSY, b"1" * is_compiling)
