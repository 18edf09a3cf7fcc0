"""What a call of tune_kernel or run_kernel asks for, as a job and a line for each configuration."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ksweep._program import Json
from ksweep.kernel_tuner import _arrays, _source
from ksweep.kernel_tuner._errors import NotOffered
from ksweep.kernel_tuner._launch import Launch, block_names
from ksweep.kernel_tuner.accuracy import Tunable

TIMEOUT_S = 120
TEXTURE_KEYS = {"address_mode": "address", "filter_mode": "filter"}


@dataclass
class Kernel:
    """The arguments of the same names. `grid_div` has the three axes."""

    kernel_name: str
    kernel_source: Any
    problem_size: Any
    arguments: Sequence[Any]
    grid_div: Sequence[Any]
    lang: str | None
    smem_args: Mapping[str, Any] | None
    cmem_args: Mapping[str, Any] | None
    texmem_args: Mapping[str, Any] | None
    compiler: str | None
    compiler_options: Sequence[str] | None
    defines: Mapping[str, Any] | None
    block_size_names: Sequence[str] | None


def texture_keys(name: str, settings: Any, folder: Path) -> tuple[Json, Json]:
    """The array behind it, and the symbol."""
    rest = dict(settings) if isinstance(settings, Mapping) else {"array": settings}
    image = np.ascontiguousarray(_arrays.on_host(rest.pop("array")))
    view: Json = {"array": f"{name}_image", "shape": image.shape[::-1]}
    if rest.pop("normalized_coordinates", False):
        view["coordinates"] = "normalized"
    for key, value in rest.items():
        modes = {value} if isinstance(value, str) else set(value or ())
        if key not in TEXTURE_KEYS or len(modes) > 1:
            raise NotOffered(f"{key}={value!r} for a texture")
        if modes:
            view[TEXTURE_KEYS[key]] = modes.pop()
    array = {"name": view["array"], **_arrays.array_keys(image, folder / f"{name}.texture")}
    return array, {"name": name, "texture": view}


class Problem:
    def __init__(self, kernel: Kernel, tune_params: Mapping[str, Sequence[Any]]) -> None:
        if kernel.compiler not in (None, "nvcc"):
            raise NotOffered(f"the compiler {kernel.compiler!r}")
        if not isinstance(kernel.arguments, list | tuple):
            raise TypeError("arguments must be a list")
        self.kernel = kernel
        self.is_host_code = False  # until job_keys has seen a source
        self.block_names = block_names(kernel.block_size_names, tune_params)
        self.source = _source.Source(
            kernel.kernel_source, kernel.defines, list(kernel.texmem_args or ()), tune_params
        )
        self.launch = Launch(
            kernel.problem_size, kernel.grid_div, self.block_names, kernel.smem_args, tune_params
        )
        for name, size in zip(kernel.block_size_names or (), self.launch.block, strict=False):
            if name not in tune_params and kernel.defines is None:
                self.source.defines[name] = size

    def _arguments(self, folder: Path, answer: Sequence[Any] | None, atol: float) -> list[Json]:
        arguments = []
        for k, value in enumerate(self.kernel.arguments):
            keys = {"name": f"argument_{k}", **_arrays.argument_keys(value, folder / f"{k}.raw")}
            if "size" in keys or "file" in keys:
                keys["access"] = "auto"
                if (
                    self.is_host_code
                    and _arrays.library_of(value) != "cupy"
                    and not getattr(value, "is_cuda", False)
                ):
                    keys["memory"] = "host"
            expected: Any = answer[k] if answer else None
            is_same_scalar = np.isscalar(value) and np.isscalar(expected) and value == expected
            if expected is not None and np.size(expected) and not is_same_scalar:
                keys |= _arrays.expect_keys(expected, value, atol, folder / f"{k}.answer.npy")
            arguments.append(keys)
        return arguments

    def job_keys(
        self,
        first: Mapping[str, Any],
        folder: Path,
        answer: Sequence[Any] | None = None,
        atol: float = 0,
    ) -> Json:
        """All but the space. `first` is some configuration, and files go to `folder`."""
        kernel = self.kernel
        is_host_code = self.is_host_code = self.source.is_host_code(kernel.lang, first)
        if is_host_code:
            self.source.defines |= self.launch.grid_macros()
        arguments = self._arguments(folder, answer, atol)
        call = {"function" if is_host_code else "kernel": kernel.kernel_name}
        symbols = [
            {"name": name, **_arrays.argument_keys(value, folder / f"{name}.symbol")}
            for name, value in (kernel.cmem_args or {}).items()
        ]
        textures = [texture_keys(*item, folder) for item in (kernel.texmem_args or {}).items()]
        steps = {"launches": [{**call, "arguments": [one["name"] for one in arguments]}]}
        return {
            **self.source.job_keys(first, folder),
            **(steps if textures else call),
            **({} if is_host_code else self.launch.job_keys()),
            "compiler": kernel.compiler or "auto",
            "compiler_options": _source.options_of(kernel.compiler_options),
            "arguments": arguments + [array for array, _ in textures],
            "symbols": symbols + [symbol for _, symbol in textures],
            "timing": {"timeout": TIMEOUT_S, "timer": "returned" if is_host_code else "auto"},
        }

    def line_keys(self, params: Mapping[str, Any]) -> Json:
        launch = {} if self.is_host_code else self.launch.line_keys(params)
        return {**self.source.line_keys(params), **launch}

    def outputs(
        self, answer: Json, params: Mapping[str, Any], wanted: Sequence[bool] | None = None
    ) -> list[Any]:
        """Each argument after the launch, or None for one that is not wanted."""
        values: list[Any] = []
        for k, argument in enumerate(self.kernel.arguments):
            path = Path(f"{answer['outputs']}argument_{k}.bin")
            if wanted and not wanted[k]:
                path.unlink(missing_ok=True)
                values.append(None)
                continue
            given = argument(params) if isinstance(argument, Tunable) else argument
            values.append(_arrays.read_output(given, path) if _arrays.is_array(given) else given)
        return values


def with_atol(verify: Callable[..., Any], atol: float) -> Callable[[Any, Any], Any]:
    extra = {"atol": atol} if "atol" in inspect.signature(verify).parameters else {}
    return lambda answer, outputs: verify(answer, outputs, **extra)
