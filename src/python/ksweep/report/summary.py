"""All that the page shows, as plain data whose size does not grow with the number of rows.

A view is one workload on one device model in one file: the rows whose times may be compared.
Among very many views, the later ones are brief: a winner with its ties, a spread and the failures.
"""

import os
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from ksweep import Results
from ksweep._groups import Group
from ksweep._hdf5 import Array, how_to_gather
from ksweep.report import effects, failures, kinship, plots
from ksweep.report.scores import tables as score_tables

Json = dict[str, Any]

LEADERS = 10
MAX_FULL_VIEWS = 256
FULL_AMONG_MANY = 32
BRIEF_LOG_READS = 3
MAX_LOG_READS = 3000
MAX_RANKS = 2048
MAX_STEPS = 256
MAX_TEXT_CHARS = 400_000
MAX_ALL_TEXT_CHARS = 12_000_000
DETAILS = [
    *("time_ms", "reference_ms", "energy_j", "verified", "throttled"),
    *("registers", "shared_bytes", "spill_store_bytes", "occupancy"),
]
# What a job with one objective may still want to trade against it.
COSTS = {
    "time_ms": "time (ms)",
    "energy_j": "energy (J)",
    "relative_error": "relative error",
    "registers": "registers",
    "shared_bytes": "shared memory (bytes)",
    "compile_ms": "compile time (ms)",
}


class NoSuchWorkloadError(ValueError):
    pass


class Sweep:
    """One file's rows, read once for all its views."""

    def __init__(self, results: Results) -> None:
        self.results = results
        shared = ["static_shared_bytes", "dynamic_shared_bytes"]
        own = {"status", *DETAILS, *COSTS, *shared} - {"shared_bytes"}
        self.frame = results.frame(own)
        self.frame["shared_bytes"] = self.frame[shared[0]] + self.frame[shared[1]].fillna(0)
        self.params = results.frame(results.params)
        # Where some candidates lack a parameter, its whole numbers have become floats.
        for name in self.params.columns[self.params.isna().any()]:
            self.params[name] = self.params[name].convert_dtypes()
        self.metrics = results.frame(results.metrics)
        self.scores = [results.score(k) for k in range(len(results.objectives))]
        self.signs = [-1 if objective.maximize else 1 for objective in results.objectives]
        self.cost = self.scores[0] * self.signs[0]
        self.logs = results._dataset("variants/log")[:]
        self.status = pd.Categorical(self.frame["status"])
        self.is_ok, self.is_compiled = self.status == "ok", self.status == "compiled"
        self.is_verified = self.is_ok & self.frame["verified"].to_numpy()
        self.is_throttled = self.is_ok & self.frame["throttled"].to_numpy()
        self.times_ms = self.frame["time_ms"].to_numpy()
        self.devices = records(results.devices)
        self.workloads = records(results.workloads[["name", "task"]])
        self.marks = kinship.marks_of(results)
        finals = results.finals
        self.finals = dict(zip(finals.index, records(finals), strict=True))
        self.text = cache(results._text)
        self.is_fragile = self.later_column("robust", 1) == 0
        self.own_share = self.later_column("own_share", np.nan)
        self.torch_compile_ms = self.later_column("torch_compile_ms", np.nan)
        self.flaws = np.maximum(self.later_column("problem_flaws", 0), 0)

    def later_column(self, name: str, absent: float) -> Array:
        """One that older files lack."""
        values: Array = self.results._file["variants"].get(name, np.full(len(self.logs), absent))[:]
        return values

    def params_of(self, rows: Any) -> list[list[str]]:
        chosen = self.params.iloc[rows]
        columns = [[effects.spell(value) for value in chosen[name]] for name in chosen]
        return [[column[k] for column in columns] for k in range(len(chosen))]

    def leading_rows(self, group: Group, is_brief: bool) -> list[int]:
        rows = group.leaders(self.cost, 1 if is_brief else LEADERS)
        if is_brief:
            return rows[:1] + [row for row in rows[1:] if self.finals[row]["tied"]]
        return rows

    def texts_at(self, kind: str, rows: list[int]) -> list[str | None]:
        indexes = self.results._text_indexes(kind)[:][rows]
        return [self.text(index) for index in indexes.tolist()]

    def leaders(self, rows: list[int]) -> dict[int, Json]:
        """Those of all views at once, since each look into a frame is slow."""
        columns = zip(
            rows,
            records(self.frame.iloc[rows][DETAILS]),
            self.params_of(rows),
            self.metrics.iloc[rows].to_numpy().tolist(),
            self.texts_at("compiler", rows),
            self.texts_at("options", rows),
            strict=True,
        )
        return {
            row: {
                **detail,
                "row": row,
                "params": params,
                "fragile": self.is_fragile[row],
                "own_share": self.own_share[row],
                "torch_compile_ms": self.torch_compile_ms[row],
                "compiler": compiler,
                "options": (options or "").splitlines(),
                "score": self.scores[0][row],
                "metrics": metrics,
                "final": self.finals.get(row),
            }
            for row, detail, params, metrics, compiler, options in columns
        }

    def steps(self, leaders: list[Json]) -> list[Json]:
        """The winner's, unless it is the job's one kernel that runs once."""
        if not leaders or not self.results._has_launches:
            return []
        steps = self.results._row_launches(leaders[0]["row"])
        has_several = steps["count"].sum() > 1
        return records(steps.head(MAX_STEPS)) if has_several or self.results._has_modules else []

    def trade_offs(self, rows: Array) -> list[Json]:
        """The job's own front first, if it has several objectives."""
        objectives = self.results.objectives
        scores = [score[rows] for score in self.scores]
        choices = []
        if len(objectives) > 1:
            choices.append((objectives[1].expression, scores, self.signs))
        for name, label in COSTS.items():
            values = self.frame[name].iloc[rows].to_numpy(float, na_value=np.nan)
            is_objective = any(objective.expression == name for objective in objectives)
            if not is_objective and plots.can_trade(scores[0] * self.signs[0], values):
                choices.append((label, [scores[0], values], [self.signs[0], 1]))
        fronts = []
        for label, columns, signs in choices:
            front = plots.trade_off(np.column_stack(columns), signs, rows)
            fronts.append({**front, "label": label, "params": self.params_of(front["rows"])})
        return fronts

    def analysis(self, rows: Array) -> Json | None:
        score = self.scores[0][rows]
        scored = np.flatnonzero(np.isfinite(score))
        # Solutions have no parameters, and the order in which they came is no search.
        if not len(scored) or self.results._has_modules:
            return None
        ranked = scored[np.argsort(score[scored] * self.signs[0])]
        return {
            **effects.analyse(self.params.iloc[rows], ranked, score[ranked]),
            "scored": len(scored),
            "progress": plots.progress(score, self.signs[0]),
            "trade_offs": self.trade_offs(rows),
        }

    def view(self, group: Group, leaders: list[Json], is_brief: bool, max_reads: int) -> Json:
        rows, workload = group.rows, self.workloads[group.workload]
        device = self.devices[group.device] if group.device >= 0 else {}
        return {
            "workload": workload["name"],
            "kind": device.get("kind"),
            "device": device.get("name"),
            "arch": group.arch,
            "marks": self.marks[group.workload],
            "method": kinship.method_of(self.results, leaders[0]["row"]) if leaders else None,
            "is_brief": is_brief,
            "rows": len(rows),
            "ok": self.is_ok[rows].sum(),
            "compiled": self.is_compiled[rows].sum(),
            "verified": self.is_verified[rows].sum(),
            "throttled": self.is_throttled[rows].sum(),
            "fragile": self.is_fragile[rows].sum(),
            "flaws": np.bitwise_or.reduce(self.flaws[rows]),
            "problem": workload["task"] if self.results._has_modules else None,
            "leaders": leaders,
            "steps": [] if is_brief else self.steps(leaders),
            "spread": plots.spread(self.times_ms[rows]),
            "analysis": None if is_brief else self.analysis(rows),
            "failures": failures.gather(self.status, self.logs, rows, self.text, max_reads),
        }

    def views(self, workloads: Sequence[str]) -> list[Json]:
        groups = self.results._groups
        if workloads:
            groups = [one for one in groups if self.workloads[one.workload]["name"] in workloads]
        is_whole = bool(workloads) or len(groups) <= MAX_FULL_VIEWS
        briefs = [not is_whole and k >= FULL_AMONG_MANY for k in range(len(groups))]
        leading = list(map(self.leading_rows, groups, briefs))
        leaders = self.leaders(sorted({row for rows in leading for row in rows}))
        reads = max(30, MAX_LOG_READS // max(len(groups), 1))
        return [
            self.view(group, [leaders[r] for r in rows], brief, BRIEF_LOG_READS if brief else reads)
            for group, rows, brief in zip(groups, leading, briefs, strict=True)
        ]


def rank_use(results: Results) -> list[Json]:
    """Each rank's busy time, as shares of its wall time."""
    ranks = results.ranks.sort_values(["run", "rank"]).tail(MAX_RANKS)
    wall_s = ranks["wall_s"].where(ranks["wall_s"] > 0)
    device_wall_s = wall_s.where(ranks["device"] >= 0)
    return records(
        ranks[["run", "rank", "host", "compilers", "variants", "wall_s"]].assign(
            compiling=ranks["compile_s"] / (wall_s * ranks["compilers"]),
            running=ranks["runner_s"] / device_wall_s,
            in_kernels=ranks["kernel_s"] / device_wall_s,
        )
    )


def records(table: pd.DataFrame) -> list[Json]:
    return [{str(name): cell for name, cell in row.items()} for row in table.to_dict("records")]


def describe(results: Results, label: str) -> Json:
    models = results.devices.groupby(["kind", "name", "driver"], sort=False).size()
    return {
        "path": str(results.path),
        "label": label,
        "name": results.name,
        "kernel": results.kernel,
        "job": results.job[:MAX_TEXT_CHARS],
        "rows": len(results),
        "complete": results.complete,
        "journal_is_newer": results.journal_is_newer,
        "how_to_gather": how_to_gather(results.path),
        "has_modules": results._has_modules,
        "scores": score_tables(results),
        "params": results.params,
        "metrics": results.metrics,
        "objective": vars(results.objectives[0]),
        "devices": records(models.reset_index(name="count")),
        "runs": records(results.runs),
        "ranks": rank_use(results),
    }


def clipped(text: str) -> str:
    left_out = len(text) - MAX_TEXT_CHARS
    if left_out <= 0:
        return text
    return f"{text[:MAX_TEXT_CHARS]}\n[{left_out:,} more characters are in the file]"


def attach_texts(files: list[Results], views: list[Json]) -> list[str]:
    """Gives problems and leaders their texts' numbers, winners first, while the page has room."""
    numbers: dict[str, int] = {}
    room = MAX_ALL_TEXT_CHARS
    for view in views:
        text, view["problem"] = view["problem"], None
        if text and room > MAX_ALL_TEXT_CHARS / 2:
            room -= 0 if text in numbers else len(text)
            view["problem"] = numbers.setdefault(clipped(text), len(numbers))
    full = [view for view in views if not view["is_brief"]]
    queue = [(place, view) for view in full for place in range(len(view["leaders"]))]
    for place, view in sorted(queue, key=lambda entry: entry[0]):
        if room <= 0:
            break
        leader = view["leaders"][place]
        leader["texts"] = {}
        for kind in ("source", "ptx", "log"):
            text = clipped(files[view["file"]]._row_text(kind, leader["row"]) or "")
            if text:
                room -= 0 if text in numbers else len(text)
                leader["texts"][kind] = numbers.setdefault(text, len(numbers))
    return list(numbers)


def summarize(files: list[Results], workloads: Sequence[str] = ()) -> Json:
    """Of the named workloads, if any are."""
    known = {name for results in files for name in results.workloads["name"]}
    if files and (unknown := [name for name in workloads if name not in known]):
        raise NoSuchWorkloadError(f"--workload: there is no workload named {unknown[0]!r}")
    paths = [os.path.abspath(results.path) for results in files]
    folder = os.path.commonpath([os.path.dirname(path) for path in paths] or ["/"])
    views = []
    for number, results in enumerate(files):
        views += [{"file": number, **view} for view in Sweep(results).views(workloads)]
    return {
        "files": [
            describe(results, os.path.relpath(path, folder))
            for results, path in zip(files, paths, strict=True)
        ],
        "views": views,
        "texts": attach_texts(files, views),
        "awaited": [],
    }
