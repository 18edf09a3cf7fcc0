"""The `variant` of each row, as `ksweep export` gives it (formats/export/export_row.c).

It is the sum of a hash for each thing that sets the variant apart, so each distinct value is hashed
once, however many rows have it.
"""

import hashlib
import json
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import h5py
import numpy as np
import pandas as pd

from ksweep._hdf5 import Array, datasets, decode, read_column

ESCAPES = {code: f"\\u{code:04x}" for code in (*range(0x20), 0x85, 0x2028, 0x2029)}
ESCAPES |= str.maketrans({'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"})
PARSERS: dict[str, Callable[[Any], Any]] = {
    "int": int,
    "float": float,
    "bool": lambda value: value in (1, "true"),
    "string": str,
    "list": json.loads,
}


def spell(value: Any) -> str:
    """As ksweep writes JSON."""
    if isinstance(value, str):
        return f'"{value.translate(ESCAPES)}"'
    if isinstance(value, list):
        return f"[{', '.join(map(spell, value))}]"
    return "null" if isinstance(value, float) and not math.isfinite(value) else json.dumps(value)


def hash_of(letter: str, name: str, value: Any) -> int:
    text = f"{letter}, {spell(name)}: {spell(value)}"
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], "little")


def hash_each(values: Any, hash_value: Callable[[Any], int]) -> Array:
    if isinstance(values, pd.Categorical):
        which, distinct = values.codes, values.categories
    else:  # by their bits, since 0.0 is not -0.0
        bits, which = np.unique(values.view(f"u{values.itemsize}"), return_inverse=True)
        distinct = bits.view(values.dtype)
    hashes: Array = np.array([hash_value(value) for value in distinct.tolist()], np.uint64)[which]
    return hashes


def hash_column(letter: str, name: str, values: Any, kinds: Any) -> Array:
    """`kinds` has each value's own, where the column mixes them."""

    def hash_value(parse: Callable[[Any], Any], stored: Any) -> int:
        value = parse(stored)
        is_absent = letter == "p" and isinstance(value, float) and math.isnan(value)
        return 0 if is_absent else hash_of(letter, name, value)

    if kinds is None:
        return hash_each(values, partial(hash_value, lambda value: value))
    hashes = np.zeros(len(values), np.uint64)
    for kind in kinds.unique():
        own = values[kinds == kind]
        own = own.remove_unused_categories() if isinstance(own, pd.Categorical) else own
        hashes[kinds == kind] = hash_each(own, partial(hash_value, PARSERS[kind]))
    return hashes


def workload_hashes(file: h5py.File) -> Array:
    job = decode(file["job/name"][()])
    hashes = hash_column("w", job, read_column(file["workloads/name"]), None)
    stored, mixed = datasets(file["workloads/constants"]), datasets(file["kinds/constants"])
    names, binding = (read_column(file[f"job/constants/{key}"]) for key in ("name", "binding"))
    for name in names[binding]:
        kinds = read_column(mixed[name]) if name in mixed else None
        hashes += hash_column("c", name, read_column(stored[name]), kinds)
    return hashes


def read(file: h5py.File, rows: slice) -> Any:
    hashes = workload_hashes(file)[file["variants/workload"][rows]]
    mixed = datasets(file["kinds/params"])
    for name, dataset in datasets(file["variants/params"]).items():
        kinds = read_column(mixed[name], rows) if name in mixed else None
        hashes += hash_column("p", name, read_column(dataset, rows), kinds)
    keys = file["variants/candidate_key"][rows]
    hashes += hash_each(keys, lambda key: hash_of("k", "candidate", key) if key >= 0 else 0)
    return pd.array([f"{number:016x}" for number in hashes.tolist()], dtype="string")
