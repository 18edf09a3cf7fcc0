"""A launch in Kernel Tuner's terms, as a job's keys or else as numbers for each configuration."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ksweep._program import Json
from ksweep.kernel_tuner._errors import NotOffered
from ksweep.kernel_tuner._expressions import fits_job
from ksweep.kernel_tuner.util import default_block_size_names, evaluate

DEFAULT_BLOCK = 256, 1, 1


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | np.ndarray) else [value]


def block_names(given: Sequence[str] | None, tune_params: Mapping[str, Any]) -> list[str]:
    names = list(given or ())
    if len(names) > 3 or isinstance(given, str):
        raise ValueError("block_size_names is a list of at most three names")
    spelt = {name.lower(): name for name in tune_params}
    return names + [spelt.get(name, name) for name in default_block_size_names[len(names) :]]


class Launch:
    def __init__(
        self,
        problem_size: Any,
        grid_div: Sequence[Any],
        names: Sequence[str],
        smem_args: Mapping[str, Any] | None,
        tune_params: Mapping[str, Sequence[Any]],
    ) -> None:
        if others := set(smem_args or ()) - {"size"}:
            raise NotOffered(f"smem_args[{others.pop()!r}]")
        self.problem_size, self.tune_params = problem_size, tune_params
        self.block = [
            name if name in tune_params else size
            for name, size in zip(names, DEFAULT_BLOCK, strict=True)
        ]
        self.divisors = [
            as_list(own) if own is not None else [name] if name in tune_params else []
            for own, name in zip(grid_div, names, strict=True)
        ]
        self.shared_bytes = (smem_args or {}).get("size", 0)
        rules = [
            *as_list(problem_size),
            *(one for axis in self.divisors for one in axis),
            self.shared_bytes,
        ]
        self.needs_python = not all(
            isinstance(rule, int | np.integer) or fits_job(rule, tune_params) for rule in rules
        )

    def job_keys(self) -> Json:
        def spell(rule: Any) -> str:
            return f"int({rule})"

        if self.needs_python:
            return {"block": self.block, "grid": 1}
        return {
            "block": self.block,
            "problem_size": [*map(spell, as_list(self.problem_size)), 1, 1][:3],
            "grid_div": [" * ".join(map(spell, axis)) or 1 for axis in self.divisors],
            "shared_bytes": spell(self.shared_bytes),
        }

    def grid(self, params: Mapping[str, Any]) -> list[int]:
        def value(rule: Any) -> Any:
            return int(evaluate(rule, params)) if isinstance(rule, str) else evaluate(rule, params)

        given = self.problem_size
        sizes = [*map(value, as_list(given(dict(params)) if callable(given) else given)), 1, 1]
        return [
            math.ceil(size / math.prod(map(value, axis)))
            for size, axis in zip(sizes, self.divisors, strict=False)
        ]

    def grid_macros(self) -> dict[str, Callable[[Mapping[str, Any]], int]]:
        """For host code, which makes its own launches."""

        def axis(k: int) -> Callable[[Mapping[str, Any]], int]:
            return lambda params: self.grid(params)[k]

        return {f"grid_size_{name}": axis(k) for k, name in enumerate("xyz")}

    def line_keys(self, params: Mapping[str, Any]) -> Json:
        if not self.needs_python:
            return {}
        return {"grid": self.grid(params), "shared_bytes": int(evaluate(self.shared_bytes, params))}
