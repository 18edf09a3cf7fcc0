"""The older name of observers.nvml."""

from ksweep.kernel_tuner.observers.nvml import NVMLObserver, __getattr__

__all__ = ["NVMLObserver", "__getattr__"]
