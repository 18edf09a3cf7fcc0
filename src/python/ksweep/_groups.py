"""Rows whose times may be compared: those of one workload on one device model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ksweep._hdf5 import Array


@dataclass(frozen=True)
class Group:
    workload: int
    device: int
    """The first device of the model, or -1 where no row of the workload met a device."""
    rows: Array

    def leaders(self, cost: Array, finals: pd.DataFrame, count: int) -> list[int]:
        """The winner, its ties and the other finalists; then the next best, up to count in all."""
        own = finals[finals.index.isin(self.rows)] if len(finals) else finals
        # A winner's score is the best, so the distance from it orders either kind of objective.
        winners = own["score"][own["winner"]]
        own = own.assign(gap=(own["score"] - (winners.iloc[0] if len(winners) else 0)).abs())
        ranked = own.sort_values(["winner", "tied", "gap"], ascending=[False, False, True])
        rows: list[int] = ranked.index.tolist() if len(winners) else []

        scored = self.rows[~np.isnan(cost[self.rows])]
        if len(scored) > count:
            scored = scored[cost[scored] <= np.partition(cost[scored], count)[count]]
        best = scored[np.argsort(cost[scored], kind="stable")[:count]].tolist()
        return rows + [row for row in best if row not in rows][: max(0, count - len(rows))]


def split(workload: Array, device: Array, devices: pd.DataFrame) -> list[Group]:
    """A row that met no device, such as a compile error, counts for every model of its workload."""
    first: dict[tuple[str, str], int] = {}
    models = zip(devices["kind"], devices["name"], strict=True)
    model = np.array([*(first.setdefault(key, k) for k, key in enumerate(models)), -1])[device]

    order = np.argsort(workload, kind="stable")
    groups = []
    for rows in np.split(order, np.flatnonzero(np.diff(workload[order])) + 1):
        if len(rows):
            own = model[rows]
            for k in np.unique(own[own >= 0]).tolist() or [-1]:
                groups.append(Group(int(workload[rows[0]]), k, rows[(own == k) | (own < 0)]))
    return groups
