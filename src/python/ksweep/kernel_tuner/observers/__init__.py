"""Observers add values to each configuration's result."""

from ksweep.kernel_tuner._errors import refuse_others
from ksweep.kernel_tuner.observers.observer import (
    BenchmarkObserver,
    IterationObserver,
    OutputObserver,
    PrologueObserver,
)

__all__ = ["BenchmarkObserver", "IterationObserver", "OutputObserver", "PrologueObserver"]
__getattr__ = refuse_others(__name__, "ContinuousObserver")
