"""Builds the extensions that a solution asks of torch.utils.cpp_extension, without a GPU."""

import importlib
import importlib.util
import inspect
import os
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch

from .extension_build import build
from .extension_commands import cxx, version_of
from .extension_request import BuildError, Request, Source, Tools, read_text, words_of

__all__ = ["BuildError", "Tools", "identity", "import_extension", "intercept"]


def identity() -> str:
    """What decides the output, besides the sources, PyTorch and nvcc."""
    return version_of(*cxx()).partition("\n")[0] or "no C++ compiler"


def import_extension(name: str, library: Path, is_python_module: bool) -> Any:
    """Gives what load_inline would."""
    if not is_python_module:
        torch.ops.load_library(str(library))
        return str(library)
    # pybind11 remembers modules by their full names, and would give back an earlier namesake.
    spec = importlib.util.spec_from_file_location(f"_{library.parent.name}.{name}", library)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _cpp_extension() -> Any:
    """Its import asks whether there is a GPU, which starts the driver, only to print a warning."""
    is_available = torch.cuda.is_available
    torch.cuda.is_available = lambda: True
    try:
        return importlib.import_module("torch.utils.cpp_extension")
    finally:
        torch.cuda.is_available = is_available


def _source(file: str, inline: Mapping[str, str]) -> Source:
    path = Path(file).absolute()
    try:
        return Source(path, inline[file] if file in inline else read_text(path))
    except OSError as error:
        raise BuildError(f"cannot read the source {file}: {error.strerror}") from None


def _request(given: Mapping[str, Any], inline: Mapping[str, str]) -> Request:
    sources = [_source(os.fspath(file), inline) for file in given["sources"]]
    if given["is_standalone"] or any(source.path.suffix == ".sycl" for source in sources):
        raise BuildError(f"extension '{given['name']}' is a program or uses SYCL; neither is built")
    return Request(
        name=given["name"],
        sources=sources,
        cflags=words_of(given["extra_cflags"]),
        cuda_cflags=words_of(given["extra_cuda_cflags"]),
        ldflags=words_of(given["extra_ldflags"]),
        include_paths=[Path(str(p).strip()).absolute() for p in given["extra_include_paths"] or ()],
        with_cuda=bool(given["with_cuda"]) or any(source.is_cuda for source in sources),
        is_python_module=bool(given["is_python_module"]),
    )


def intercept(
    tools: Tools, folder: Path, load: Callable[[str, Path, bool], Any] | None = None
) -> None:
    """From now on, load_inline and load build into folder/KEY/, unless that is there already.

    They then return load(name, library, is_python_module), which is import_extension by default.
    KEY says nothing of the tools, so a folder is for one architecture and one PyTorch.
    """
    module = _cpp_extension()
    signature = inspect.signature(module._jit_compile)
    folder = folder.absolute()
    inline: dict[str, str] = {}

    def jit_compile(*args: Any, **kwargs: Any) -> Any:
        try:
            request = _request(signature.bind(*args, **kwargs).arguments, inline)
        finally:
            inline.clear()
        target = folder / request.key()
        if not target.is_dir():
            build(request, tools, target)
        library = target / f"{request.name}.so"
        return (load or import_extension)(request.name, library, request.is_python_module)

    jit_compile.__signature__ = signature  # type: ignore[attr-defined]
    module._jit_compile = jit_compile
    # PyTorch writes inline sources to a folder named after the extension, which solutions that are
    # built side by side would share. Here they stay in memory, and that folder is never made.
    nowhere = os.path.join(tempfile.gettempdir(), f"ksweep-inline-{os.urandom(8).hex()}")
    module._get_build_directory = lambda name, verbose: nowhere
    module._maybe_write = inline.__setitem__
    # These two would write among PyTorch's own files.
    module._check_and_build_extension_h_precompiler_headers = lambda *args, **kwargs: None
    module.remove_extension_h_precompiler_headers = lambda: None
