"""The classes that observers derive from, and the device that they see."""

from collections.abc import Mapping
from typing import Any

from ksweep.kernel_tuner._errors import NoAttribute, refuse_others

__getattr__ = refuse_others(__name__, "ContinuousObserver")


class Device:
    """What is known of the GPU, and of the latest configuration: `row` is the sweep's answer."""

    def __init__(self, name: str, max_threads: int, iterations: int) -> None:
        self.name, self.max_threads, self.iterations = name, max_threads, iterations
        self.row: Mapping[str, Any] = {}

    @property
    def func(self) -> "Device":
        return self

    @property
    def num_regs(self) -> Any:
        return self.row["registers"]

    @property
    def shared_size_bytes(self) -> Any:
        return self.row["static_shared_bytes"]

    @property
    def local_size_bytes(self) -> Any:
        return self.row["local_bytes"]

    def __getattr__(self, name: str) -> Any:
        raise NoAttribute(
            f"an observer's `dev.{name}`",
            "kernels run in another process, so there are no live handles",
        )


class BenchmarkObserver:
    """Its hooks go round the whole measurement of a configuration, not round each launch."""

    dev: Device

    def register_device(self, dev: Device) -> None:
        self.dev = dev

    def register_configuration(self, params: Mapping[str, Any]) -> None:
        pass

    def before_start(self) -> None:
        pass

    def after_start(self) -> None:
        pass

    def during(self) -> None:
        pass

    def after_finish(self) -> None:
        pass

    def get_results(self) -> dict[str, Any]:
        raise NotImplementedError(f"{type(self).__name__} has no get_results")

    def job_needs(self) -> dict[str, Any]:
        """Keys for the job's `timing`, and the names of `metrics` to keep in the results file."""
        return {}


class IterationObserver(BenchmarkObserver):
    pass


class PrologueObserver(BenchmarkObserver):
    pass


class OutputObserver(BenchmarkObserver):
    def process_output(self, answer: Any, output: Any) -> None:
        raise NotImplementedError(f"{type(self).__name__} has no process_output")


def has_hooks(observer: BenchmarkObserver) -> bool:
    hooks = "before_start", "after_start", "during", "after_finish"
    return any(
        getattr(type(observer), name) is not getattr(BenchmarkObserver, name) for name in hooks
    )


def number(value: float | None) -> float:
    """An answer has null for what could not be measured."""
    return float("nan") if value is None else value
