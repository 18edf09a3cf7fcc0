"""How the table /launches becomes a frame."""

import h5py
import numpy as np
import pandas as pd

from ksweep._columns import Reader, split_lanes
from ksweep._hdf5 import ALL, datasets

SHAPE = [f"{name}_{axis}" for name in ("grid", "block") for axis in "xyz"]


def read(group: h5py.Group, rows: slice = ALL) -> pd.DataFrame:
    readers: dict[str, Reader] = {}
    for name, dataset in datasets(group).items():
        readers |= split_lanes(name, dataset)
    del readers["row"]
    index = pd.Index(group["row"][rows], name="row")
    return pd.DataFrame({name: reader(rows) for name, reader in readers.items()}, index)


def of_plain_kernels(variants: pd.DataFrame, kernels: "pd.Series[str]") -> pd.DataFrame:
    """The same frame for a file from before there was such a table."""
    zeros = pd.array(np.zeros(len(variants), np.int64), "Int64")
    launches = pd.DataFrame(
        {
            "kernel": kernels.astype("category"),
            "step": zeros.astype("Int32"),
            "count": pd.array(np.ones(len(variants), np.int64), "Int64"),
            **{name: variants[name] for name in SHAPE},
            **{f"cluster_{axis}": zeros for axis in "xyz"},
            "shared_bytes": variants["dynamic_shared_bytes"],
            "cooperative": False,
            "time_ms": variants["time_ms"],
        },
        variants.index,
    )
    return launches[variants["grid_x"].notna()]
