"""What each parameter, and each pair of the strongest, does to the objective."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from ksweep._hdf5 import Array

MAX_LEVELS = 24
PAIRED_PARAMS = 4


def spell(value: Any) -> str:
    """A parameter's value as a job file has it; nothing for one that a candidate lacks."""
    if pd.isna(value):
        return ""
    return str(value).lower() if isinstance(value, bool | np.bool_) else str(value)


@dataclass(frozen=True)
class Factor:
    name: str
    labels: list[str]
    level: Array
    """For each row, its place in labels."""


def factor_of(name: str, values: "pd.Series[Any]") -> Factor | None:
    """Many numbers are gathered in ranges. Many strings are ids, which have no effect to show."""
    codes, distinct = pd.factorize(values, sort=True, use_na_sentinel=False)
    count = len(distinct)
    if count < 2 or (count > MAX_LEVELS and isinstance(values.dtype, pd.CategoricalDtype)):
        return None
    levels = min(count, MAX_LEVELS)
    level = np.arange(count) * levels // count
    labels = []
    for k in range(levels):
        first, last = distinct[np.flatnonzero(level == k)[[0, -1]]]
        first, last = (spell(value) or "none" for value in (first, last))
        labels.append(first if first == last else f"{first} to {last}")
    return Factor(name, labels, level.astype(np.int16)[codes])


def share_of_variance(level: Array, response: Array) -> float:
    """Omega squared: the share that the levels' means explain, less what chance alone would."""
    counts = np.bincount(level)
    used = counts > 0
    centred = response - response.mean()
    total = float(centred @ centred)
    freedom = len(response) - used.sum()
    if total == 0:
        return 0.0
    between = float((np.bincount(level, centred)[used] ** 2 / counts[used]).sum())
    noise = (total - between) / freedom if freedom else 0.0
    return float(max(0.0, (between - (used.sum() - 1) * noise) / (total + noise)))


def effect_of(factor: Factor, ranked: Array, scores: Array, response: Array) -> dict[str, Any]:
    level = factor.level[ranked]
    counts = np.bincount(level, minlength=len(factor.labels))
    parts = np.split(scores[np.argsort(level, kind="stable")], np.cumsum(counts)[:-1])
    return {
        "name": factor.name,
        "share": share_of_variance(level, response),
        "labels": factor.labels,
        "counts": counts,
        "tried": np.bincount(factor.level, minlength=len(factor.labels)),
        "best": [part[0] if len(part) else None for part in parts],
        "quartiles": [
            np.quantile(part, [0.25, 0.5, 0.75]) if len(part) else None for part in parts
        ],
    }


def heat_map(x: Factor, y: Factor, ranked: Array, scores: Array) -> dict[str, Any]:
    shape = len(y.labels), len(x.labels)
    cell = y.level * shape[1] + x.level
    best = np.full(shape[0] * shape[1], np.nan)
    cells, first = np.unique(cell[ranked], return_index=True)
    best[cells] = scores[first]
    return {
        "x": {"name": x.name, "labels": x.labels},
        "y": {"name": y.name, "labels": y.labels},
        "best": best.reshape(shape),
        "tried": np.bincount(cell, minlength=best.size).reshape(shape),
    }


def analyse(params: pd.DataFrame, ranked: Array, scores: Array) -> dict[str, Any]:
    """ranked holds the places of the scored rows in params, best first; scores is in that order."""
    factors = [f for name in params if (f := factor_of(str(name), params[name]))]
    # Times differ by factors: without the logarithm, a few slow variants would decide the order.
    response = np.log(scores) if scores.min() > 0 else scores
    effects = [(effect_of(factor, ranked, scores, response), factor) for factor in factors]
    effects.sort(key=lambda pair: -pair[0]["share"])
    strongest = [factor for _, factor in effects[:PAIRED_PARAMS]]
    return {
        "effects": [effect for effect, _ in effects],
        "heat_maps": [heat_map(x, y, ranked, scores) for x, y in combinations(strongest, 2)],
    }
