"""The conventions of the results file: its mark, its tables, and the types of their columns."""

import contextlib
import errno
import fcntl
import os
import shlex
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from numpy.typing import NDArray

FORMAT_VERSION = 2
REDO_LOG_END = b"ksweepR\n"
ALL = slice(None)

Array = NDArray[Any]


class FormatError(ValueError):
    """The file is not a results file that this version of the package can read."""


def journal_of(path: Path) -> Path:
    return Path(f"{os.path.realpath(path)}.journal")


def how_to_gather(path: str | Path) -> str:
    name = shlex.quote(str(path))
    return f"If the sweep is not running, gather them with: ksweep merge {name} -o {name}"


def decode(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def keep_commits_out(descriptor: int) -> None:
    """Waits for one that is under way. Unlike HDF5's own lock, this one reaches other nodes."""
    with contextlib.suppress(OSError):  # without locks, ksweep does not append
        fcntl.lockf(descriptor, fcntl.LOCK_SH)


def check_whole(path: Path) -> None:
    with path.open("rb") as raw:  # Python says plainly why a file cannot be read; HDF5 does not
        keep_commits_out(raw.fileno())
        raw.seek(max(os.fstat(raw.fileno()).st_size - len(REDO_LOG_END), 0))
        if raw.read(len(REDO_LOG_END)) == REDO_LOG_END:
            advice = f"resume it, or run `ksweep merge {path} -o {path}`"
            raise FormatError(f"{path} was cut short while rows were added to it: {advice}")


def open_file(path: Path) -> h5py.File:
    if not path.exists() and journal_of(path).exists():
        advice = "The sweep has not published its file yet, and its rows are still in its journal"
        raise FileNotFoundError(errno.ENOENT, f"{advice}. {how_to_gather(path)}", str(path))
    check_whole(path)
    if not h5py.is_hdf5(path):
        raise FormatError(f"{path} is not a ksweep results file: it is not HDF5")
    try:
        try:
            file = h5py.File(path, "r")
        except OSError:  # a commit has just begun, or the file system has no locks
            check_whole(path)
            file = h5py.File(path, "r", locking=False)
    except OSError as error:
        raise FormatError(f"{path} is damaged: {error}") from error
    keep_commits_out(file.id.get_vfd_handle())

    version = file.attrs.get("format_version", 0)
    if decode(file.attrs.get("format", "")) != "ksweep":
        problem = "is HDF5, but not a ksweep results file"
    elif version > FORMAT_VERSION:
        problem = f"has format version {version}, newer than {FORMAT_VERSION}: upgrade this package"
    else:
        return file
    file.close()
    raise FormatError(f"{path} {problem}")


def datasets(group: h5py.Group) -> dict[str, h5py.Dataset]:
    """A group's datasets, by their names before escaping."""
    return {
        decode(item.attrs.get("name", key)): item
        for key, item in group.items()
        if isinstance(item, h5py.Dataset)
    }


def categorical(labels: list[str], index: Array) -> Any:
    """labels[index], where labels may repeat and an index of -1 is a missing value."""
    codes, distinct = pd.factorize(np.array(labels, dtype=object))
    return pd.Categorical.from_codes(np.append(codes, -1)[index], pd.Index(list(distinct)))


def read_strings(dataset: h5py.Dataset, rows: slice) -> Any:
    """A categorical. Blocks bound the memory that a wide fixed-length column takes."""
    start, stop, _ = rows.indices(len(dataset))
    step = max(1, (32 << 20) // dataset.dtype.itemsize)
    labels: list[str] = []
    index = [np.empty(0, np.intp)]
    for at in range(start, stop, step):
        codes, distinct = pd.factorize(dataset[at : min(at + step, stop)].astype(object))
        index.append(codes + len(labels))
        labels += map(decode, distinct)
    return categorical(labels, np.concatenate(index))


def read_column(dataset: h5py.Dataset, rows: slice = ALL) -> Any:
    """An array, or a categorical for strings and enums."""
    if h5py.check_string_dtype(dataset.dtype):
        return read_strings(dataset, rows)
    if numbers := h5py.check_enum_dtype(dataset.dtype):
        labels = sorted(numbers, key=numbers.get)
        return categorical(labels, dataset[rows].astype(np.intp))
    values = dataset[rows]
    return values.astype(bool) if values.dtype == np.uint8 else values


def read_table(group: h5py.Group) -> pd.DataFrame:
    """One of the small tables, with plain strings."""
    columns = {name: read_column(dataset) for name, dataset in datasets(group).items()}
    return pd.DataFrame({name: np.asarray(values) for name, values in columns.items()})
