"""Streams frames into one Parquet file."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow
import pyarrow.parquet

from ksweep._output import replacing


def slices(length: int, has_texts: bool) -> list[slice]:
    """The parts in which to write so many rows: at least one."""
    step = 2048 if has_texts else 1 << 18
    return [slice(at, at + step) for at in range(0, max(length, 1), step)]


def to_table(frame: pd.DataFrame, with_index: bool) -> pyarrow.Table:
    """Categories differ from part to part, so they become strings; Parquet packs those itself."""
    strings = dict.fromkeys(frame.select_dtypes("category").columns, "string")
    return pyarrow.Table.from_pandas(frame.astype(strings), preserve_index=with_index)


def write(path: Path, parts: Iterator[pd.DataFrame], with_index: bool = True) -> None:
    """There is at least one part, and all have the same columns."""
    first = to_table(next(parts), with_index)
    with (
        replacing(path) as partial,
        pyarrow.parquet.ParquetWriter(partial, first.schema, compression="zstd") as writer,
    ):
        writer.write_table(first)
        for part in parts:
            writer.write_table(to_table(part, with_index))
