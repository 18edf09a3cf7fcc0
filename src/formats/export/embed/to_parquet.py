"""Packs JSON Lines files into Parquet files of one schema: to_parquet.py table|records FILE...

Each is written beside its source. In a table, the members of GROUPS become columns of their own.
The files are read twice, since the last line may widen a column's type or bring a new one.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet

GROUPS = {"params": "param", "constants": "constant", "metrics": "metric"}
NUMBERS = (bool, int, float)
SCALARS = {bool: pyarrow.bool_(), int: pyarrow.int64(), str: pyarrow.string()}
PART_BYTES = 32 << 20

# None while only nulls were seen; a scalar's type; [kind] for a list; {name: kind} for an object.
Kind = Any


def widen(kind: Kind, value: Any) -> Kind:
    """The narrowest kind that also holds the value. Text holds anything."""
    if value is None or kind is type(value):
        return kind
    if isinstance(value, dict) and (kind is None or isinstance(kind, dict)):
        kind = kind or {}
        for name, member in value.items():
            kind[name] = widen(kind.get(name), member)
        return kind
    if isinstance(value, list) and (kind is None or isinstance(kind, list)):
        kind = kind or [None]
        for item in value:
            kind[0] = widen(kind[0], item)
        return kind
    if kind in NUMBERS and type(value) in NUMBERS:
        return max(kind, type(value), key=NUMBERS.index)
    return type(value) if kind is None else str


def arrow_type(kind: Kind) -> pyarrow.DataType:
    """What is always unknown is a number. Parquet has no empty object, so that is text."""
    if isinstance(kind, list):
        return pyarrow.list_(arrow_type(kind[0]))
    if isinstance(kind, dict):
        fields = [(name, arrow_type(member)) for name, member in kind.items()]
        return pyarrow.struct(fields) if fields else pyarrow.string()
    return SCALARS.get(kind, pyarrow.float64())


def fitted(value: Any, kind: Kind) -> Any:
    if value is None or kind is type(value):
        return value
    if kind is str or kind == {}:
        return json.dumps(value, ensure_ascii=False)
    if isinstance(kind, dict):
        return {name: fitted(member, kind[name]) for name, member in value.items()}
    return [fitted(item, kind[0]) for item in value] if isinstance(kind, list) else kind(value)


def parts_of(path: Path) -> Iterator[list[dict[str, Any]]]:
    with path.open("rb") as file:
        while lines := file.readlines(PART_BYTES):
            yield [json.loads(line) for line in lines]


def list_columns(kinds: dict[str, Kind], is_table: bool) -> dict[str, tuple[str | None, str]]:
    """For each column, the group that it comes from and its name there."""
    groups = GROUPS if is_table else {}
    columns: dict[str, tuple[str | None, str]] = {n: (None, n) for n in kinds if n not in groups}
    for group, prefix in groups.items():
        for name in kinds.get(group, {}):
            columns[f"{prefix}.{name}" if name in columns else name] = (group, name)
    return columns


def convert(paths: list[Path], is_table: bool) -> None:
    kinds: dict[str, Kind] = {}
    for path in paths:
        for rows in parts_of(path):
            for row in rows:
                kinds = widen(kinds, row)
    columns = [
        (title, group, name, (kinds[group] if group else kinds)[name])
        for title, (group, name) in list_columns(kinds, is_table).items()
    ]
    schema = pyarrow.schema([(title, arrow_type(kind)) for title, _, _, kind in columns])
    for path in paths:
        output = path.with_suffix(".parquet")
        with pyarrow.parquet.ParquetWriter(output, schema, compression="zstd") as writer:
            for rows in parts_of(path):
                cells = {
                    title: [fitted((row[group] if group else row).get(name), kind) for row in rows]
                    for title, group, name, kind in columns
                }
                writer.write_table(pyarrow.table(cells, schema=schema))


if __name__ == "__main__":
    convert([Path(path) for path in sys.argv[2:]], is_table=sys.argv[1] == "table")
