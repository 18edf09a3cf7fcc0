"""Tuning the precision of arguments, and measuring the error that it costs."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ksweep.kernel_tuner.observers.observer import OutputObserver

ErrorMetric = Callable[[Any, Any], float]
FLOAT_NAMES = {
    "bfloat16": "bfloat16 bf16 kbfloat16 __nv_bfloat16",
    "float16": "half f16 __half khalf 16",
    "float32": "float single f32 kfloat 32",
    "float64": "double f64 kdouble 64",
}


class Tunable:
    """One of several values, which a parameter chooses."""

    def __init__(self, param_key: Any, arrays: Mapping[Any, Any] | Sequence[Any]) -> None:
        self.param_key = param_key
        self.data = dict(arrays) if isinstance(arrays, Mapping) else dict(enumerate(arrays))

    def _option(self, params: Mapping[str, Any]) -> Any:
        key = self.param_key
        return key(params) if callable(key) else eval(key, {}, dict(params))

    def __getitem__(self, option: Any) -> Any:
        return self.data[option]

    def select_for_configuration(self, params: Mapping[str, Any]) -> Any:
        return self[self._option(params)]

    __call__ = select_for_configuration


def float_type(name: Any) -> str:
    """NumPy's name for a type, which may be given by one of C's names."""
    word = str(name).lower()
    known = [own for own, others in FLOAT_NAMES.items() if word in others.split()]
    return known[0] if known else str(np.dtype(name).name)


class TunablePrecision(Tunable):
    """An array or scalar in the type that a parameter names. The runner converts it."""

    def __init__(
        self, param_key: Any, array: Any, dtypes: Mapping[Any, Any] | Iterable[Any] | None = None
    ) -> None:
        super().__init__(param_key, {})
        self.original = array if isinstance(array, np.generic) else np.asarray(array)
        names = dtypes or ["half", "float", "double", "bfloat16"]
        self.dtypes = {
            name: float_type(names[name] if isinstance(names, Mapping) else name) for name in names
        }

    def __getitem__(self, option: Any) -> Any:
        if self.dtypes[option] == "bfloat16":
            import ml_dtypes  # noqa: F401 (it gives NumPy that type)
        return self.original.astype(self.dtypes[option], copy=False)


def error_metric_from_name(user_key: str, EPS: float = 1e-8) -> ErrorMetric:
    """Takes a name such as "RMSE" or "mean relative error"."""
    words = re.findall("[a-z]+", user_key.lower())
    initials = [word[0] for word in words if word != "error"]
    is_maximum = any(word.startswith("max") for word in words)
    if words[:1] in (["avg"], ["average"]):
        initials[0] = "m"
    is_short = len(words) == 1 and words[0].endswith("e") and len(words[0]) <= 5
    key = words[0][:-1] if is_short else "".join(initials)

    def mean_square(values: Any) -> Any:
        return np.mean(np.square(values))

    errors: dict[str, Callable[[Any, Any], Any]] = {
        "a": lambda a, b: np.abs(a - b),
        "r": lambda a, b: np.abs(a - b) / np.maximum(np.abs(a), EPS),
        "l": lambda a, b: np.abs(np.log10(a + EPS) - np.log10(b + EPS)),
    }
    kinds: dict[str, tuple[str, Callable[[Any, Any], Any]]] = {
        "ms": ("a", lambda error, _: mean_square(error)),
        "nrms": ("a", lambda error, a: np.sqrt(mean_square(error) / mean_square(a))),
        **{
            f"rms{k}".removesuffix("a"): (k, lambda error, _: np.sqrt(mean_square(error)))
            for k in errors
        },
        **{
            name: (name[-1], lambda error, _: np.mean(error))
            for name in ("a", "ma", "r", "mr", "mal")
        },
    }
    if is_maximum:
        kinds = {
            name: (k, lambda error, _: np.max(error))
            for name, k in (("m", "a"), ("ma", "a"), ("mr", "r"))
        }
    if key not in kinds:
        raise ValueError(f"there is no error metric {user_key!r}")
    kind, summarise = kinds[key]

    def metric(answer: Any, output: Any) -> float:
        answer, output = (np.asarray(values, np.float64).ravel() for values in (answer, output))
        return float(summarise(errors[kind](answer, output), answer))

    return metric


class AccuracyObserver(OutputObserver):
    """Gives the largest error among the outputs that have an answer."""

    def __init__(
        self, metric: str | ErrorMetric | None = None, key: str = "error", *, atol: float = 1e-8
    ) -> None:
        self.metric = metric if callable(metric) else error_metric_from_name(metric or "rmse", atol)
        self.key = key
        self.result: float | None = None

    def process_output(self, answers: Any, outputs: Any) -> None:
        if not answers:
            raise ValueError("an AccuracyObserver needs tune_kernel's `answer`")
        pairs = zip(answers, outputs, strict=True)
        self.result = max(
            self.metric(answer, output) for answer, output in pairs if answer is not None
        )

    def job_needs(self) -> dict[str, Any]:
        return {"metrics": [self.key]}

    def get_results(self) -> dict[str, Any]:
        return {self.key: self.result}
