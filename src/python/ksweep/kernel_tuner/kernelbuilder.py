"""A kernel as a Python function. Each call starts a process, so it suits tests, not loops."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ksweep.kernel_tuner import _arrays
from ksweep.kernel_tuner._errors import NotOffered
from ksweep.kernel_tuner._run import run_kernel


class PythonKernel:
    """A call returns the NumPy arrays among `outputs`, and changes those of CuPy and PyTorch in
    place. An argument that is not among `inputs` keeps what the last call left in it."""

    def __init__(
        self,
        kernel_name: str,
        kernel_string: Any,
        problem_size: Any,
        arguments: Sequence[Any],
        params: Mapping[str, Any] | None = None,
        inputs: Sequence[bool] | None = None,
        outputs: Sequence[bool] | None = None,
        device: int = 0,
        platform: int = 0,
        block_size_names: Sequence[str] | None = None,
        grid_div_x: Any = None,
        grid_div_y: Any = None,
        grid_div_z: Any = None,
        verbose: bool = True,
        lang: str | None = None,
        results_file: str | None = None,
    ) -> None:
        if results_file:
            raise NotOffered("PythonKernel's results_file", "pass the best configuration as params")
        self.params = dict(params or {})
        self.inputs = inputs or [True] * len(arguments)
        self.outputs = outputs or [True] * len(arguments)
        self._kernel = kernel_name, kernel_string, problem_size
        self._settings = grid_div_x, grid_div_y, grid_div_z, lang, device, platform
        self._block_size_names = block_size_names
        self._held = [one.copy() if isinstance(one, np.ndarray) else one for one in arguments]

    def run_kernel(self, args: Sequence[Any]) -> list[Any]:
        passed: list[Any] = [
            new if is_input else old
            for new, old, is_input in zip(args, self._held, self.inputs, strict=True)
        ]
        self._held = run_kernel(
            *self._kernel,
            passed,
            self.params,
            *self._settings,
            block_size_names=self._block_size_names,
        )
        for k, given in enumerate(passed):
            if _arrays.library_of(given) == "cupy":
                given.set(self._held[k])
                self._held[k] = given
            elif _arrays.library_of(given) == "torch":
                self._held[k] = given.copy_(self._held[k])
        return [
            held.copy()
            for held, given, is_output in zip(self._held, args, self.outputs, strict=True)
            if is_output and isinstance(given, np.ndarray)
        ]

    def __call__(self, *args: Any) -> list[Any]:
        return self.run_kernel(args)
