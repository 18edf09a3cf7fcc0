"""What scripts use of kernel_tuner.util."""

import contextlib
import json
import math
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ksweep._program import plain
from ksweep.kernel_tuner._errors import refuse_others

Result = dict[str, Any]
default_block_size_names = ["block_size_x", "block_size_y", "block_size_z"]
HIGHER_IS_BETTER = {
    **dict.fromkeys(["time", "energy", "cost", "loss"], False),
    **dict.fromkeys(["fitness", "GB/s", "TB/s"], True),
    **{f"{size}{rate}": True for size in "GT" for rate in ("FLOP/s", "FLOPS/W", "FLOP/J")},
}
__getattr__ = refuse_others(
    __name__,
    "prepare_kernel_string setup_block_and_grid config_valid check_argument_list "
    "parse_restrictions process_cache store_cache close_cache dump_cache",
)


class ErrorConfig(str):
    """Why a configuration has no time. It is its class's name."""

    def __new__(cls, *_: Any) -> "ErrorConfig":
        return super().__new__(cls, cls.__name__)

    def __repr__(self) -> str:
        return type(self).__name__


class InvalidConfig(ErrorConfig):
    pass


class CompilationFailedConfig(ErrorConfig):
    pass


class RuntimeFailedConfig(ErrorConfig):
    pass


class StopCriterionReached(Exception):
    pass


class NpEncoder(json.JSONEncoder):
    def default(self, value: Any) -> Any:
        return plain(value)


class Options(dict[str, Any]):
    """A dict whose items are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


class TuningBudget:
    def __init__(self, time_limit: float | None = None, max_fevals: float | None = None) -> None:
        for name, limit in ("time_limit", time_limit), ("max_fevals", max_fevals):
            if limit is not None and not limit > 0:
                raise ValueError(f"{name} must be above 0, not {limit}")
        self.time_limit, self.max_fevals = time_limit, max_fevals
        self.num_fevals = 0
        self._start_s = time.monotonic()

    def add_evaluations(self, n: int = 1) -> None:
        self.num_fevals += n

    def add_time(self, seconds: float = 0, milliseconds: float = 0) -> None:
        self._start_s -= seconds + milliseconds / 1e3

    def get_evaluations_spent(self) -> int:
        return self.num_fevals

    def get_evaluations_remaining(self) -> float:
        return max((self.max_fevals or math.inf) - self.num_fevals, 0)

    def _time_share(self) -> float:
        return (time.monotonic() - self._start_s) / (self.time_limit or math.inf)

    def is_out_of_time(self) -> bool:
        return self._time_share() >= 1

    def get_fraction_consumed(self) -> float:
        return min(max(self.num_fevals / (self.max_fevals or math.inf), self._time_share()), 1.0)

    def is_done(self) -> bool:
        return self.get_fraction_consumed() >= 1

    def raise_exception_if_done(self) -> None:
        if self.is_done():
            raise StopCriterionReached(
                f"{'time_limit' if self.is_out_of_time() else 'max_fevals'} is spent"
            )


def get_objective_defaults(
    objective: str | None, objective_higher_is_better: bool | None
) -> tuple[str, bool]:
    objective = objective or "time"
    if objective_higher_is_better is not None:
        return objective, objective_higher_is_better
    if objective not in HIGHER_IS_BETTER:
        raise ValueError(f"give objective_higher_is_better for the objective {objective!r}")
    return objective, HIGHER_IS_BETTER[objective]


def get_result_cost(
    result: Result, objectives: Sequence[str], objective_higher_is_better: Sequence[bool]
) -> list[float]:
    """Lower is better. A failure costs the largest float."""
    values = [math.nan if "__error__" in result else float(result[name]) for name in objectives]
    return [
        sys.float_info.max if math.isnan(value) else -value if is_maximised else value
        for value, is_maximised in zip(values, objective_higher_is_better, strict=True)
    ]


def get_best_config(
    results: Iterable[Result], objective: str, objective_higher_is_better: bool = False
) -> Result:
    return min(
        results, key=lambda one: get_result_cost(one, [objective], [objective_higher_is_better])
    )


def get_pareto_results(
    results: Iterable[Result], objectives: Sequence[str], objective_higher_is_better: Sequence[bool]
) -> list[Result]:
    from ksweep import _pareto  # which imports h5py

    good = [one for one in results if "__error__" not in one]
    if not good:
        return []
    costs = np.array([get_result_cost(one, objectives, objective_higher_is_better) for one in good])
    return [good[k] for k in sorted(_pareto.front(costs))]


def get_config_string(
    params: Mapping[str, Any],
    keys: Iterable[str] | None = None,
    units: Mapping[str, str] | None = None,
) -> str:
    def spell(name: str, value: Any) -> str:
        unit = "" if isinstance(value, ErrorConfig) else (units or {}).get(name, "")
        return f"{name}={value:{'.3f' if isinstance(value, float) else ''}}{unit}"

    shown = set(keys or params)
    return ", ".join(spell(name, value) for name, value in params.items() if name in shown)


def get_instance_string(params: Mapping[str, Any]) -> str:
    return "_".join(map(str, params.values()))


def replace_param_occurrences(string: str, params: Mapping[str, Any]) -> str:
    return re.sub(r"\w+", lambda word: str(params.get(word[0], word[0])), string)


def evaluate(rule: Any, params: Mapping[str, Any]) -> Any:
    """A function of the parameters, an expression in which they are replaced, or a value."""
    if isinstance(rule, str):
        return eval(replace_param_occurrences(rule, params), {"np": np, "math": math})
    return rule(dict(params)) if callable(rule) else rule


def process_metrics(
    params: Result, metrics: Mapping[str, str | Callable[[Result], Any]] | None
) -> Result:
    for name, rule in (metrics or {}).items():
        params[name] = evaluate(rule, params)
    return params


def looks_like_a_filename(kernel_source: Any) -> bool:
    return isinstance(kernel_source, str) and not re.search(r"[;{}\n]", kernel_source)


def read_file(filename: str | os.PathLike[str]) -> str:
    return Path(filename).read_text(encoding="utf-8", errors="replace")


def write_file(filename: str | os.PathLike[str], string: str) -> None:
    Path(filename).write_text(string, encoding="utf-8")


def get_kernel_string(kernel_source: Any, params: Mapping[str, Any] | None = None) -> str:
    if isinstance(kernel_source, os.PathLike) or looks_like_a_filename(kernel_source):
        return read_file(kernel_source)
    text = kernel_source(params) if callable(kernel_source) else kernel_source
    if not isinstance(text, str):
        raise TypeError(
            f"a kernel's source is a text, a file or a function that gives a text, "
            f"not {type(text).__name__}"
        )
    return text


def read_cache(cachefile: str | os.PathLike[str], open_cache: bool = True) -> dict[str, Any]:
    """Also reads one that is still being written. It never changes the file."""
    text = Path(cachefile).read_text(encoding="utf-8-sig").rstrip()
    whole_lines = text.rpartition("\n")[0]
    for attempt in text, text.rstrip(",") + "}}", whole_lines.rstrip(",") + "}}":
        with contextlib.suppress(json.JSONDecodeError):
            cache: dict[str, Any] = json.loads(attempt)
            break
    else:
        raise ValueError(f"{cachefile} is no cache of Kernel Tuner's, or is damaged")
    failures = ErrorConfig(), InvalidConfig(), CompilationFailedConfig(), RuntimeFailedConfig()
    errors = {str(failure): failure for failure in failures}
    for entry in cache["cache"].values():
        for value in list(entry.values()):
            if isinstance(value, str) and value in errors:
                entry["__error__"] = errors[value]
    return cache
