"""Rows whose times may be compared: those of one workload on one device model."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ksweep._hdf5 import Array


@dataclass(frozen=True)
class Group:
    workload: int
    device: int
    """The first device of the model, or -1 for rows that count for no model."""
    arch: str
    """Of such rows, where the workload has other groups; otherwise empty."""
    rows: Array
    finalists: list[int]
    """The winner, its ties and the others; none where the finals name no winner."""

    def leaders(self, cost: Array, count: int) -> list[int]:
        """The finalists; then the next best, up to count in all."""
        rows = self.finalists
        scored = self.rows[~np.isnan(cost[self.rows])]
        if len(scored) > count:
            scored = scored[cost[scored] <= np.partition(cost[scored], count)[count]]
        best = scored[np.argsort(cost[scored], kind="stable")[:count]].tolist()
        return rows + [row for row in best if row not in rows][: max(0, count - len(rows))]


def letter_of(run: dict[Hashable, Any]) -> tuple[int, int]:
    """Of a run that asked for such an architecture as sm_90a: its number, and the letter's code."""
    words = run.get("arch") or "".join(run["command"].partition("--arch")[1:])
    found = re.search(r"sm_(\d{1,6})([a-z]?)", words)
    return (int(found[1]), ord(found[2] or "\0")) if found else (0, 0)


def archs(number: Array, run: Array, runs: pd.DataFrame) -> Array:
    """Each row's architecture as one number, which tells sm_90a from sm_90; 0 if unknown."""
    asked = np.array([*map(letter_of, runs.to_dict("records")), (0, 0)], np.int32)
    known: Array = np.maximum(number, 0) << 8 | asked[run, 1] * (asked[run, 0] == number)
    return known


def arch_name(arch: int) -> str:
    return f"sm_{arch >> 8}{chr(arch & 255)}".rstrip("\0") if arch else ""


def rank_finalists(finals: pd.DataFrame, workload: Array, model: Array) -> dict[Any, list[int]]:
    """By workload and model."""
    rows = finals.index.to_numpy(np.intp)
    columns = [finals[name].tolist() for name in ("winner", "tied", "score")]
    entries = defaultdict(list)
    for row, *entry in zip(rows.tolist(), *columns, strict=True):
        entries[int(workload[row]), int(model[row])].append((*entry, row))
    ranked = {}
    for key, own in entries.items():
        # A winner's score is the best, so the distance from it orders either kind of objective.
        if winners := [score for winner, _, score, _ in own if winner]:
            gaps = [abs(score - winners[0]) for _, _, score, _ in own]
            order = np.lexsort([gaps, [not e[1] for e in own], [not e[0] for e in own]])
            ranked[key] = [own[k][-1] for k in order]
    return ranked


class Grouping:
    """A row that met no device, such as a compile error, counts for each model whose own rows have
    its architecture. One that is not known agrees with any."""

    def __init__(self, device: Array, devices: pd.DataFrame, arch: Array) -> None:
        first: dict[tuple[str, str], int] = {}
        models = zip(devices["kind"], devices["name"], strict=True)
        self.model = np.array([*(first.setdefault(m, k) for k, m in enumerate(models)), -1])[device]
        self.arch = arch
        self.archs_of = {k: np.unique(arch[(self.model == k) & (arch > 0)]) for k in first.values()}

    def counts_for(self, model: int, rows: Array) -> Array:
        own = self.model[rows]
        counts: Array = own == model
        if (own < 0).any():
            arch, known = self.arch[rows], self.archs_of[model]
            counts |= (own < 0) & ((arch == 0) | np.isin(arch, known) | (len(known) == 0))
        return counts

    def parts(self, rows: Array) -> Iterator[tuple[int, int, Array]]:
        """Of one workload: each model, then each architecture that is left, with its rows."""
        own, arch = self.model[rows], self.arch[rows]
        left = own < 0
        for model in np.unique(own[own >= 0]).tolist():
            counts = self.counts_for(model, rows)
            left &= ~counts
            yield model, 0, rows[counts]
        if left.any():
            for each in np.unique(arch[left & (arch > 0)]).tolist() or [0]:
                yield -1, each, rows[left & ((arch == each) | (arch == 0))]

    def split(self, workload: Array, finals: pd.DataFrame) -> list[Group]:
        finalists = rank_finalists(finals, workload, self.model)
        order = np.argsort(workload, kind="stable")
        groups = []
        for rows in filter(len, np.split(order, np.flatnonzero(np.diff(workload[order])) + 1)):
            number = int(workload[rows[0]])
            parts = list(self.parts(rows))
            for model, arch, own in parts:
                name = arch_name(arch) if len(parts) > 1 else ""
                groups.append(Group(number, model, name, own, finalists.get((number, model), [])))
        return groups
