"""Says what went wrong: the reason on one line, with the user's line, and then the details."""

import contextlib
import traceback
from collections.abc import Iterator
from pathlib import Path

import torch

from . import triton_kernels, wire
from .extensions import BuildError

USERS_FILES = ("problem.py", "solution.py")
MAX_DETAIL = 8000


class Unloadable(Exception):
    """The source does not give what it must."""


class WrongOutput(Exception):
    """What a model returned is not numbers that are there to be compared."""


class ProbeError(Exception):
    def __init__(self, message: str, lacks_memory: bool) -> None:
        super().__init__(message)
        self.lacks_memory = lacks_memory


def causes(error: BaseException) -> list[BaseException]:
    return [error, *causes(error.__cause__)] if error.__cause__ else [error]


def is_compile_error(error: BaseException) -> bool:
    return any(
        isinstance(cause, (SyntaxError, BuildError, Unloadable))
        or triton_kernels.is_compile_error(cause)
        for cause in causes(error)
    )


def lacks_memory(error: BaseException) -> bool:
    """cuBLAS, cuDNN and the CUDA runtime all reach Python as plain errors."""
    marks = ("CUDA error: out of memory", "_STATUS_ALLOC_FAILED")
    return (
        isinstance(error, (torch.cuda.OutOfMemoryError, MemoryError))
        or (isinstance(error, ProbeError) and error.lacks_memory)
        or any(mark in str(error) for mark in marks)
    )


def explain(error: BaseException) -> str:
    if isinstance(error, (Unloadable, WrongOutput, ProbeError, BuildError)):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename in USERS_FILES]
    place = f"{own[-1].filename}:{own[-1].lineno}: " if own else ""
    root = causes(error)[-1]
    message = str(getattr(root, "error_message", None) or root).strip().partition("\n")[0]
    details = "".join([*traceback.format_list(own), *traceback.format_exception_only(error)])
    text = f"{place}{type(root).__name__}: {message}\n{details[-MAX_DETAIL:]}"
    return text.replace(f"{Path.cwd()}/", "").rstrip()


@contextlib.contextmanager
def reported() -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        is_machines = any(isinstance(cause, (OSError, MemoryError)) for cause in causes(error))
        wire.reply(
            explain(error),
            b"1" * is_machines,
            tag=wire.Tag.FAILED,
            in_compiling=is_compile_error(error),
            is_wrong=isinstance(error, WrongOutput),
            lacks_memory=lacks_memory(error),
        )
