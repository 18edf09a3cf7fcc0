"""Runs ksweep, and reads its results files.

with ksweep.open("output/matmul.h5") as results:
    frame = results.frame()
    print(results.ptx(results.best()))
"""

import importlib
import os
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, overload

from ksweep._program import SessionError
from ksweep._session import Session
from ksweep.kernel_tuner import run_kernel, tune_kernel

if TYPE_CHECKING:
    from ksweep._hdf5 import FormatError
    from ksweep._many import ManyResults
    from ksweep._results import JournalWarning, Objective, Results

__version__ = "0.1.0"
__all__ = [
    "FormatError",
    "JournalWarning",
    "ManyResults",
    "Objective",
    "Results",
    "Session",
    "SessionError",
    "open",
    "run_kernel",
    "tune_kernel",
]


def __getattr__(name: str) -> Any:
    """Importing h5py and pandas takes as long as a small sweep, so only readers do it."""
    if name not in __all__:
        raise AttributeError(f"module 'ksweep' has no attribute {name!r}")
    home = {"FormatError": "_hdf5", "ManyResults": "_many"}.get(name, "_results")
    return getattr(importlib.import_module(f"ksweep.{home}"), name)


_Path = str | os.PathLike[str]


@overload
def open(path: _Path) -> "Results": ...  # type: ignore[overload-overlap]  # a str is iterable
@overload
def open(path: Iterable[_Path]) -> "ManyResults": ...
@overload
def open(path: _Path, another: _Path, /, *more: _Path) -> "ManyResults": ...


def open(path: _Path | Iterable[_Path], *more: _Path) -> "Results | ManyResults":
    """Opens a results file, also while its sweep runs. Rows are read only when asked for.

    Several paths, a list of them, a folder or a pattern such as "output/*.h5" open as ManyResults.

    Raises FormatError for a file that is not ksweep's or is of a newer format. Warns with
    JournalWarning when the sweep has recorded more than it has published.
    """
    from ksweep._hdf5 import how_to_gather
    from ksweep._many import ManyResults, is_many
    from ksweep._results import JournalWarning, Results

    if not isinstance(path, str | os.PathLike):
        return ManyResults([*path, *more], open)
    if more or is_many(os.fspath(path)):
        return ManyResults([path, *more], open)
    results = Results(path)
    if results.journal_is_newer:
        warnings.warn(
            f"{results.path}.journal holds newer rows than the {len(results):,} read here; "
            f"`ksweep show` and `ksweep export` see them. {how_to_gather(results.path)}",
            JournalWarning,
            stacklevel=2,
        )
    return results
