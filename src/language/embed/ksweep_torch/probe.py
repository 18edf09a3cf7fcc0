"""Calls the library of src/probe/, whose header says what each function does."""

import ctypes
from collections.abc import Callable
from ctypes import c_bool, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any

import torch

from .failures import ProbeError

CALLBACK = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p)
NUMBERS = ctypes.POINTER(c_uint64)
SIGNATURES: dict[str, list[Any]] = {
    "error": [c_char_p],
    "lacks_memory": [c_bool],
    "open": [c_bool, c_char_p, c_char_p, c_char_p, c_size_t, ctypes.POINTER(c_int)],
    "attach": [c_bool, c_char_p, NUMBERS],
    "copy": [c_bool, c_uint64, c_uint64, c_size_t],
    "poison": [c_bool, c_uint64, c_size_t],
    "note_output": [c_bool, c_uint64, c_char_p, c_int, NUMBERS, NUMBERS],
    "note_nesting": [None, c_char_p],
    "enter_kernel": [None, c_char_p, c_int64, c_int64, c_int64],
    "leave_kernel": [None],
    "call": [c_bool, CALLBACK, c_uint64, c_size_t, c_uint64, c_bool, c_bool],
    "report": [None],
    "deliver": [c_bool, c_uint64],
}


class Probe:
    def __init__(self, backend: str) -> None:
        self.backend = backend
        self.is_host = backend == "host"
        self.device = torch.device("cpu") if self.is_host else torch.device("cuda", 0)
        # It keeps the interpreter's lock, so no Python thread runs while outputs are copied.
        library = ctypes.PyDLL(str(Path(__file__).with_name("libprobe.so")))
        self.functions = {name: library[f"ks_probe_{name}"] for name in SIGNATURES}
        for name, (result, *arguments) in SIGNATURES.items():
            self.functions[name].restype, self.functions[name].argtypes = result, arguments

    def error(self) -> str:
        return str(self.functions["error"]().decode(errors="replace"))

    def do(self, name: str, *arguments: Any) -> None:
        if self.functions[name](*arguments) is False:
            raise ProbeError(self.error(), self.functions["lacks_memory"]())

    def open(self, uuid: str, checks: bytes, wanted_timer: int) -> tuple[int, str]:
        timer = c_int(wanted_timer)
        self.do("open", self.backend.encode(), uuid.encode(), checks, len(checks), timer)
        return timer.value, self.error()

    def attach(self, memory: str | None) -> int:
        address = c_uint64()
        self.do("attach", bytes.fromhex(memory) if memory else None, address)
        return address.value

    def note_output(self, address: int, kind: str, shape: list[int], strides: list[int]) -> None:
        numbers = c_uint64 * len(shape)
        self.do(
            "note_output", address, kind.encode(), len(shape), numbers(*shape), numbers(*strides)
        )

    def call(self, work: Callable[[], None], *arguments: Any) -> None:
        errors: list[BaseException] = []

        def callback(*unused: Any) -> int:
            try:
                work()
            except BaseException as error:
                errors.append(error)
            return len(errors)

        try:
            self.do("call", CALLBACK(callback), *arguments)
        except ProbeError:
            if not errors:
                raise
        if errors:
            raise errors[0]
