"""Kernel Tuner 1.5's interface for CUDA, on ksweep. docs/kernel-tuner.md lists the differences."""

from typing import Any

from ksweep.kernel_tuner import accuracy, file_utils, kernelbuilder, observers, strategies, util
from ksweep.kernel_tuner._alias import take_name
from ksweep.kernel_tuner._errors import NotOffered, refuse_others
from ksweep.kernel_tuner._run import run_kernel
from ksweep.kernel_tuner.interface import tune_cache, tune_kernel, tune_kernel_T1

__version__ = "1.5.0"
__all__ = [
    "NotOffered",
    "accuracy",
    "file_utils",
    "kernelbuilder",
    "observers",
    "run_kernel",
    "strategies",
    "tune_cache",
    "tune_kernel",
    "tune_kernel_T1",
    "util",
]
__getattr__ = refuse_others(__name__, "store_results create_device_targets")


def load_ipython_extension(shell: Any) -> None:
    """After `%load_ext ksweep.kernel_tuner`, a notebook's `import kernel_tuner` gives this."""
    take_name()
