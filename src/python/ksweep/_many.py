"""Many results files as one frame."""

import errno
import glob
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ksweep import _variant_ids
from ksweep._columns import LATER_NUMBERS, LATER_TEXTS
from ksweep._hdf5 import ALL, journal_of
from ksweep._results import Results

LABELS = ("job", "variant", "file", "row")
RESERVED = {*LABELS, *LATER_NUMBERS, *LATER_TEXTS}


def files_named(path: str | os.PathLike[str]) -> list[Path]:
    """A file, the results files of a folder, or those that match a pattern."""
    name = os.fspath(path)
    if not is_many(name):
        return [Path(name)]
    pattern = os.path.join(glob.escape(name), "*.h5") if os.path.isdir(name) else name
    found = {match.removesuffix(".journal") for match in glob.glob(pattern, recursive=True)}
    if not found:
        raise FileNotFoundError(errno.ENOENT, "No results file matches", pattern)
    return [Path(match) for match in sorted(found)]


def is_many(name: str) -> bool:
    is_file = os.path.isfile(name) or journal_of(Path(name)).exists()
    return not is_file and (os.path.isdir(name) or glob.escape(name) != name)


def own_names(results: Results) -> dict[str, str]:
    """A file's columns by their names among many, where ours must not give way to one job's."""
    names = {name.removeprefix("variants/"): name for name in results._readers}
    for kind, own in (("params", results.params), ("metrics", results.metrics)):
        for name in RESERVED.intersection(own):
            names[f"{kind}/{name}"] = name
            del names[name]
            if f"variants/{name}" in results._readers:
                names[name] = f"variants/{name}"
    return names


def common_type(dtypes: list[Any], has_gaps: bool) -> Any:
    """As within a file: bool, then integer, then float, then text."""
    kinds = {dtype.kind for dtype in dtypes}
    if not kinds <= set("biuf"):
        return "string"
    if "f" in kinds:
        return np.float64
    if len(set(dtypes)) == 1 and not has_gaps:
        return dtypes[0]
    return "boolean" if kinds == {"b"} else "Int64"


class ManyResults:
    """Several files, of any jobs. Each is open only while it is read, so there may be thousands.

    Every frame starts with `job`, `variant`, and the `file` and `row` that a row comes from.
    """

    def __init__(self, paths: Iterable[str | os.PathLike[str]], opener: Callable[..., Results]):
        distinct = {file.resolve(): file for path in paths for file in files_named(path)}
        if not distinct:
            raise ValueError("there are no files to open")
        self.paths = tuple(distinct.values())
        dtypes: dict[str, list[Any]] = {}
        self._texts: set[str] = set()
        self._length = 0
        for path in self.paths:
            with opener(path) as results:
                self._length += len(results)
                for name, own in own_names(results).items():
                    dtypes.setdefault(name, []).append(results._readers[own](slice(0, 0)).dtype)
                    self._texts |= {name} if own in results._texts else set()
        count = len(self.paths)
        self._dtypes = {name: common_type(own, len(own) < count) for name, own in dtypes.items()}
        self.columns = (*LABELS, *(name for name in dtypes if name not in self._texts))
        """What frame() gives by default: the columns of all the files."""

    def close(self) -> None:
        """Nothing is left open."""

    def __enter__(self) -> "ManyResults":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __len__(self) -> int:
        return self._length

    def __repr__(self) -> str:
        return f"<ksweep.ManyResults: {len(self):,} variants in {len(self.paths):,} files>"

    def __iter__(self) -> Iterator[Results]:
        """Each file in turn, open until the next."""
        for path in self.paths:
            with Results(path) as results:
                yield results

    def frame(self, columns: Iterable[str] | None = None) -> pd.DataFrame:
        """One row for each variant of each file. What a row's file lacks is missing."""
        names = self._chosen(columns)
        return self._joined(self._part(results, names, ALL) for results in self)

    def best(self, *, ties: bool = False) -> pd.DataFrame:
        """The winners of each file."""
        names = self._chosen(None)
        return self._joined(
            self._part(results, names, ALL).iloc[results.best(ties=ties).index] for results in self
        )

    def to_parquet(
        self, path: str | os.PathLike[str], columns: Iterable[str] | None = None
    ) -> None:
        """Writes frame(columns), a part at a time, so that texts need not fit in memory."""
        from ksweep import _parquet  # pyarrow is slow to import

        names = self._chosen(columns)
        has_texts = bool(self._texts.intersection(names))
        parts = (
            self._part(results, names, rows)
            for results in self
            for rows in _parquet.slices(len(results), has_texts)
        )
        _parquet.write(Path(path), parts, with_index=False)

    def _chosen(self, columns: Iterable[str] | None) -> list[str]:
        wanted = [columns] if isinstance(columns, str) else columns
        names = [
            name for name in (self.columns if wanted is None else wanted) if name not in LABELS
        ]
        for name in names:
            if name not in self._dtypes:
                raise KeyError(f"no column {name!r}; there are: {', '.join(self._dtypes)}")
        return names

    def _part(self, results: Results, names: list[str], rows: slice) -> pd.DataFrame:
        index = pd.RangeIndex(*rows.indices(len(results)))
        columns: dict[str, Any] = {
            "job": pd.Series(results.name, index, "string"),
            "variant": _variant_ids.read(results._file, rows),
            "file": pd.Series(str(results.path), index, "string"),
            "row": index.to_numpy(),
        }
        own = own_names(results)
        for name in names:
            values = results._readers[own[name]](rows) if name in own else np.nan
            columns[name] = pd.Series(values, index).astype(self._dtypes[name])
        return pd.DataFrame(columns, index)

    def _joined(self, parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
        frame = pd.concat(parts, ignore_index=True)
        strings: set[str] = set(frame.select_dtypes("string").columns)
        labels = strings - self._texts - {"variant"}
        return frame.astype(dict.fromkeys(labels, "category"))
