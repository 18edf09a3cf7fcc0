"""The older name of observers.nvml."""

from typing import Any

from ksweep.kernel_tuner.observers import nvml as _module


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(_module, name)
