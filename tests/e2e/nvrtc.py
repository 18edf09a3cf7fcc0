"""Compiles what a results file holds, calling NVRTC without ksweep."""

import ctypes
import functools
import re
from pathlib import Path

import h5py
from harness import ksweep, read_table


@functools.cache
def library():
    path = Path(re.search(r"/\S*libnvrtc\.so\S*\d", ksweep("doctor").stdout)[0])
    ctypes.CDLL(str(next(path.parent.glob("libnvrtc-builtins.so.*"))))
    return ctypes.CDLL(str(path))


def strings(texts):
    return (ctypes.c_char_p * len(texts))(*(text.encode() for text in texts))


def fetch(program, what):
    size = ctypes.c_size_t()
    getattr(library(), f"nvrtcGet{what}Size")(program, ctypes.byref(size))
    text = ctypes.create_string_buffer(size.value)
    getattr(library(), f"nvrtcGet{what}")(program, text)
    return text.value.decode()


def recompile(path, row, template=None):
    """The PTX of a row's source. A template needs the name of its instance."""
    headers = read_table(path, "job/headers")
    with h5py.File(path) as file:
        options = [*file["job/options"].asstr()[:], f"-arch=sm_{row['arch']}"]
    nvrtc, program = library(), ctypes.c_void_p()
    texts, names = (strings([header[key] for header in headers]) for key in ("text", "name"))
    source = row["source"].encode()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, b"variant.cu", len(names), texts, names)
    if template:
        nvrtc.nvrtcAddNameExpression(program, template.encode())
    failed = nvrtc.nvrtcCompileProgram(program, len(options), strings(options))
    assert not failed, fetch(program, "ProgramLog")
    ptx = fetch(program, "PTX")
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    return ptx
