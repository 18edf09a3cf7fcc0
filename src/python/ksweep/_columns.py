"""How the datasets under /variants become the columns of a frame."""

from collections.abc import Callable
from functools import partial
from typing import Any

import h5py
import numpy as np
import pandas as pd

from ksweep._hdf5 import categorical, datasets, read_column

TEXTS = ("source", "ptx", "log", "entry", "meta")
# These came later, so a parameter or metric that has such a name keeps it.
LATER_TEXTS = ("compiler", "options", "generated")
LATER_NUMBERS = (
    *("timer", "coverage", "robust", "speedup", "own_share"),
    *("torch_compile_ms", "torch_compile_speedup", "problem_flaws"),
)
POINTERS = ("sample_offset", "launch_offset", "launch_count")
Reader = Callable[[slice], Any]


def read_known(dataset: h5py.Dataset, lane: int | None, rows: slice) -> Any:
    """The file writes an unknown integer as -1, which would spoil a mean: a frame has <NA>."""
    values = read_column(dataset, rows)
    if isinstance(values, pd.Categorical):
        return values
    if lane is not None:
        values = np.ascontiguousarray(values[:, lane])
    return pd.arrays.IntegerArray(values, values == -1) if values.dtype.kind == "i" else values


def read_label(labels: "pd.Series[str]", index: h5py.Dataset, rows: slice) -> Any:
    return categorical(labels.tolist(), index[rows])


def read_param(dataset: h5py.Dataset, kinds: h5py.Dataset, rows: slice) -> Any:
    """A parameter that a candidate lacks is the float NaN, which a column of strings spells out."""
    values = read_column(dataset, rows)
    if isinstance(values, pd.Categorical):
        values[(read_column(kinds, rows) == "float") & (values == "nan")] = np.nan
        return values.remove_unused_categories()
    return values


def split_lanes(name: str, dataset: h5py.Dataset) -> dict[str, Reader]:
    if dataset.ndim == 1:
        return {name: partial(read_known, dataset, None)}
    return {f"{name}_{axis}": partial(read_known, dataset, k) for k, axis in enumerate("xyz")}


def own_columns(
    variants: h5py.Group, workloads: pd.DataFrame, devices: pd.DataFrame
) -> dict[str, Reader]:
    """The columns that every file has, but for texts."""
    readers: dict[str, Reader] = {
        "workload": partial(read_label, workloads["name"], variants["workload"]),
        "status": partial(read_column, variants["status"]),
        "time_ms": partial(read_column, variants["time_ms"]),
        "device": partial(read_label, devices["name"], variants["device"]),
        "device_kind": partial(read_label, devices["kind"], variants["device"]),
        "device_index": partial(read_known, variants["device"], None),
    }
    for name, dataset in datasets(variants).items():
        if name not in (*readers, *TEXTS, *LATER_TEXTS, *POINTERS):
            readers |= split_lanes(name, dataset)
    return readers


def job_columns(file: h5py.File, kind: str, taken: set[str]) -> dict[str, Reader]:
    """The "params" or "metrics", in the job's order. One whose name is taken gets KIND/NAME."""
    stored = datasets(file[f"variants/{kind}"])
    mixed = datasets(file["kinds/params"]) if kind == "params" else {}
    return {
        f"{kind}/{name}" if name in taken else name: (
            partial(read_param, stored[name], mixed[name])
            if name in mixed
            else partial(read_column, stored[name])
        )
        for name in read_column(file[f"job/{kind}/name"])
    }
