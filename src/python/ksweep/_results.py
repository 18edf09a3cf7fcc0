"""An open results file."""

import json
import operator
import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ksweep import _columns, _groups, _hdf5, _launches, _pareto
from ksweep._columns import LATER_TEXTS, TEXTS, Reader
from ksweep._hdf5 import ALL, Array

Row: TypeAlias = "SupportsIndex | pd.Series[Any] | pd.DataFrame"


class JournalWarning(UserWarning):
    """The sweep has recorded rows that are not in the HDF5 file yet."""


@dataclass(frozen=True)
class Objective:
    expression: str
    maximize: bool


class Results:
    """The file as it was when opened, whatever a running sweep publishes later.

    A method that takes a row takes its number, which is the index of every frame of variants, or
    a row of such a frame, or a frame of one row.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._handle = _hdf5.open_file(self.path)
        self._datasets: dict[str, Any] = {}
        try:
            self._read_layout()
        except (KeyError, OSError, RuntimeError) as error:
            self.close()
            raise _hdf5.FormatError(f"{self.path} is damaged: {error}") from error

    def _read_layout(self) -> None:
        self.name = self._job_text("name")
        self.kernel = self._job_text("kernel")
        self.complete = bool(self._file.attrs["complete"])
        """The sweep ran to its end."""
        self.workloads = self._table("workloads")
        for name, values in self._table("workloads/constants").items():
            self.workloads[f"constants/{name}" if name in self.workloads else name] = values
        self.devices = self._table("devices")
        self.objectives = tuple(
            Objective(row["expression"], bool(row["maximize"]))
            for row in self._table("job/objectives").to_dict("records")
        )

        own = _columns.own_columns(self._file["variants"], self.workloads, self.devices)
        taken = {*own, *TEXTS} - {*_columns.LATER_NUMBERS}
        params = _columns.job_columns(self._file, "params", taken)
        metrics = _columns.job_columns(self._file, "metrics", {*taken, *params})
        own = {f"variants/{k}" if k in params | metrics else k: read for k, read in own.items()}
        leading = {name: own[name] for name in ("status", "time_ms")}
        self._texts = {
            f"variants/{kind}" if kind in params | metrics else kind: kind
            for kind in (*TEXTS, *LATER_TEXTS)
        }
        self._readers: dict[str, Reader] = {
            **{"workload": own["workload"], **params, **leading, **metrics, **own},
            **{name: partial(self._read_texts, kind) for name, kind in self._texts.items()},
        }
        self.params = tuple(params)
        """The parameters' columns."""
        self.metrics = tuple(metrics)
        """The metrics' columns."""
        self.columns = tuple(name for name in self._readers if name not in self._texts)
        """What frame() gives by default."""

    def close(self) -> None:
        self._handle.close()

    def __enter__(self) -> "Results":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __len__(self) -> int:
        return len(self._dataset("variants/status"))

    def __repr__(self) -> str:
        state = f"{len(self):,} variants" if self._handle else "closed"
        return f"<ksweep.Results {str(self.path)!r}: {state}>"

    @property
    def journal_is_newer(self) -> bool:
        """The journal beside the file holds more than the file does."""
        try:
            size = _hdf5.journal_of(self.path).stat().st_size
        except FileNotFoundError:
            return False
        return size not in (0, self._file.attrs.get("journal_bytes", 0))

    @cached_property
    def job(self) -> str:
        """The text of the job file."""
        return self._job_text("text")

    @cached_property
    def runs(self) -> pd.DataFrame:
        """One row for each launch of ksweep."""
        return self._table("runs")

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """How each rank of each run spent its time."""
        return self._table("ranks")

    @cached_property
    def finals(self) -> pd.DataFrame:
        """The leading variants as they were measured again, by row, with 95% intervals."""
        return self._table("finals").set_index("row")

    @cached_property
    def launches(self) -> pd.DataFrame:
        """Each step of each variant, by the variant's row, with its kernel, geometry and time.

        Only for PyTorch solutions is there `own`: 1 for a kernel of the solution's own.
        """
        if self._has_launches:
            launches = _launches.read(self._file["launches"])
            return launches if self._has_modules else launches.drop(columns="own", errors="ignore")
        variants = self.frame([*_launches.SHAPE, "dynamic_shared_bytes", "time_ms"])
        outside = self._dataset("variants/candidate_key")[:] >= 0
        kernels = self.frame("entry")["entry"] if outside.any() else None
        return _launches.of_plain_kernels(
            variants, pd.Series(self.kernel if kernels is None else kernels, variants.index)
        )

    def frame(self, columns: Iterable[str] | None = None) -> pd.DataFrame:
        """One row for each variant. Texts (source, ptx, log and so on) come only when named."""
        return self._frame(self._chosen(columns), ALL)

    def score(self, objective: int = 0) -> NDArray[np.float64]:
        """Each variant's value of an objective; NaN unless its status is ok."""
        index = range(len(self.objectives))[objective]
        values: NDArray[np.float64] = self._dataset(f"variants/objectives/{index}")[:]
        return values

    def best(self, *, ties: bool = False) -> pd.DataFrame:
        """The winner of each workload and device model, as `ksweep best` names them.

        With ties, each is followed by the variants that the final round could not tell from it.
        """
        cost = self._cost(0)
        tied = set(self.finals.index[self.finals["tied"]]) if ties else set()
        rows: list[int] = []
        for group in self._groups:
            leaders = group.leaders(cost, 1)
            rows += leaders[:1] + [row for row in leaders[1:] if row in tied]
        return self._take(rows)

    def pareto(self) -> pd.DataFrame:
        """The variants that none of their workload and device model beats on every objective."""
        costs = np.column_stack([self._cost(k) for k in range(len(self.objectives))])
        fronts = [group.rows[_pareto.front(costs[group.rows])] for group in self._groups]
        return self._take([row for rows in fronts for row in rows])

    def source(self, row: Row) -> str | None:
        """The exact text that was compiled, macros included."""
        return self._row_text("source", row)

    def ptx(self, row: Row) -> str | None:
        """None where the variant was not compiled."""
        return self._row_text("ptx", row)

    def log(self, row: Row) -> str | None:
        """For a failure, the reason on its first line; then the compiler's messages."""
        return self._row_text("log", row)

    def compiler(self, row: Row) -> str | None:
        """The compiler and its version, such as "nvcc 13.0.88"; None where it is not known."""
        return self._row_text("compiler", row)

    def options(self, row: Row) -> list[str]:
        """The row's own compiler options: its -arch, then the tuned ones."""
        return (self._row_text("options", row) or "").splitlines()

    def meta(self, row: Row) -> Any:
        """An outside candidate's metadata, or None."""
        return json.loads(self._row_text("meta", row) or "null")

    def samples(self, row: Row) -> NDArray[np.float64]:
        """Every raw time, in milliseconds."""
        number = self._number(row)
        start = self._dataset("variants/sample_offset")[number]
        count = self._dataset("variants/sample_count")[number]
        values: NDArray[np.float64] = self._dataset("samples_ms")[start : start + count]
        return values

    def to_parquet(
        self, path: str | os.PathLike[str], columns: Iterable[str] | None = None
    ) -> None:
        """Writes frame(columns), a part at a time, so that texts need not fit in memory."""
        from ksweep import _parquet  # pyarrow is slow to import

        names = self._chosen(columns)
        parts = _parquet.slices(len(self), bool(set(names) & set(self._texts)))
        _parquet.write(Path(path), (self._frame(names, rows) for rows in parts))

    @property
    def _file(self) -> Any:
        if not self._handle:
            raise ValueError(f"{self.path} has been closed")
        return self._handle

    @property
    def _has_launches(self) -> bool:
        return "launch_offset" in self._file["variants"]

    @cached_property
    def _has_modules(self) -> bool:
        """Its workloads are PyTorch problems."""
        return "language" in self._file["job"] and self._job_text("language") == "torch"

    def _dataset(self, path: str) -> Any:
        """Kept open, because HDF5 drops a dataset's inflated chunks when it is closed."""
        file = self._file
        if path not in self._datasets:
            self._datasets[path] = file[path]
        return self._datasets[path]

    def _table(self, path: str) -> pd.DataFrame:
        return _hdf5.read_table(self._file[path])

    def _job_text(self, name: str) -> str:
        return _hdf5.decode(self._file[f"job/{name}"][()])

    def _chosen(self, columns: Iterable[str] | None) -> list[str]:
        if columns is None:
            return list(self.columns)
        names = [columns] if isinstance(columns, str) else list(columns)
        for name in names:
            if name not in self._readers:
                raise KeyError(f"no column {name!r}; there are: {', '.join(self._readers)}")
        return names

    def _frame(self, names: Iterable[str], rows: slice) -> pd.DataFrame:
        index = pd.RangeIndex(*rows.indices(len(self)), name="row")
        return pd.DataFrame({name: self._readers[name](rows) for name in names}, index, copy=False)

    def _take(self, rows: list[int]) -> pd.DataFrame:
        """Reads a few rows one by one, and many by whole columns."""
        if 0 < len(rows) <= 4:
            return pd.concat(self._frame(self.columns, slice(row, row + 1)) for row in rows)
        columns = {name: self._readers[name](ALL)[rows] for name in self.columns}
        return pd.DataFrame(columns, pd.Index(rows, dtype=np.int64, name="row"))

    @cached_property
    def _grouping(self) -> _groups.Grouping:
        device, arch, run = (self._dataset(f"variants/{k}")[:] for k in ("device", "arch", "run"))
        return _groups.Grouping(device, self.devices, _groups.archs(arch, run, self.runs))

    @cached_property
    def _groups(self) -> list[_groups.Group]:
        return self._grouping.split(self._dataset("variants/workload")[:], self.finals)

    def _cost(self, objective: int) -> Array:
        return self.score(objective) * (-1 if self.objectives[objective].maximize else 1)

    def _number(self, row: Row) -> int:
        if isinstance(row, pd.DataFrame):
            if len(row) != 1:
                raise ValueError(f"this frame has {len(row)} rows; choose one, as in .iloc[0]")
            row = row.iloc[0]
        label: Any = row.name if isinstance(row, pd.Series) else row
        number = operator.index(label)
        if not 0 <= number < len(self):
            raise IndexError(f"no row {number}: {self.path} has {len(self):,}, numbered from 0")
        return number

    def _text(self, index: int) -> str | None:
        if index < 0:
            return None
        start = self._dataset("texts/offset")[index]
        end = start + self._dataset("texts/length")[index]
        return _hdf5.decode(self._dataset("texts/bytes")[start:end].tobytes())

    def _text_indexes(self, kind: str) -> Any:
        if kind in LATER_TEXTS and kind not in self._file["variants"]:
            return np.broadcast_to(-1, len(self))
        return self._dataset(f"variants/{kind}")

    def _row_text(self, kind: str, row: Row) -> str | None:
        return self._text(self._text_indexes(kind)[self._number(row)])

    def _row_launches(self, row: int) -> pd.DataFrame:
        """As launches.loc[[row]], without reading the others."""
        start = self._dataset("variants/launch_offset")[row]
        count = self._dataset("variants/launch_count")[row]
        return _launches.read(self._file["launches"], slice(start, start + count))

    def _read_texts(self, kind: str, rows: slice) -> Any:
        distinct, which = np.unique(self._text_indexes(kind)[rows], return_inverse=True)
        texts = np.array([self._text(index) for index in distinct], dtype=object)
        return pd.array(texts[which], dtype="string")
