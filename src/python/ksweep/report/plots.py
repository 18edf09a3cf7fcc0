"""Boils any number of rows down to the few hundred numbers that a plot needs."""

from typing import Any

import numpy as np

from ksweep._hdf5 import Array
from ksweep._pareto import front

MAX_DOTS = 1200
MAX_STEPS = 300


def thin(indices: Array, most: int) -> Array:
    """Evenly spaced, with both ends kept."""
    if len(indices) <= most:
        return indices
    return np.take(indices, np.linspace(0, len(indices) - 1, most).round().astype(np.intp))


def sample(count: int) -> Array:
    """At random, because even steps would keep meeting the same values of a parameter."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, MAX_DOTS), replace=False))


def spread(times_ms: Array) -> dict[str, Any] | None:
    """A histogram with bins of equal ratio."""
    times_ms = times_ms[np.isfinite(times_ms) & (times_ms > 0)]
    if not len(times_ms):
        return None
    low, high = times_ms.min(), times_ms.max()
    bins = int(np.clip(2 * np.sqrt(len(times_ms)), 8, 60))
    edges = np.geomspace(low, max(high, low * 1.01), bins + 1)
    return {
        "edges": edges,
        "counts": np.histogram(times_ms, edges)[0],
        "quantiles": np.quantile(times_ms, [0, 0.25, 0.5, 0.75, 1]),
        "near_best": int((times_ms <= low * 1.05).sum()),
    }


def progress(score: Array, sign: int) -> dict[str, Any]:
    """Each improvement, against the variants recorded so far, failures counted."""
    cost = np.where(np.isfinite(score), score * sign, np.inf)
    before = np.concatenate([[np.inf], np.minimum.accumulate(cost)[:-1]])
    steps = thin(np.flatnonzero(cost < before), MAX_STEPS)
    scored = np.flatnonzero(np.isfinite(score))
    dots = scored[sample(len(scored))]
    return {"x": steps + 1, "y": score[steps], "dots_x": dots + 1, "dots_y": score[dots]}


def can_trade(cost: Array, other: Array) -> bool:
    """Not when the other is constant, or ranks variants as cost does (time, for GFLOP/s)."""
    known = np.flatnonzero(np.isfinite(cost) & np.isfinite(other))
    if not len(known) or other[known].min() == other[known].max():
        return False
    some = known[sample(len(known))]
    by_cost, by_other = (np.argsort(values[some], kind="stable") for values in (cost, other))
    return not np.array_equal(by_cost, by_other)


def trade_off(values: Array, signs: list[int], rows: Array) -> dict[str, Any]:
    """The Pareto front of the N x K values, drawn on the first two, over a sample of the rest."""
    known = np.flatnonzero(np.isfinite(values).all(axis=1))
    best = known[front(values[known] * signs)]
    shown = thin(best, MAX_STEPS)
    dots = known[sample(len(known))]
    return {
        "size": len(best),
        "counts": len(signs),
        "rows": rows[shown],
        "x": values[shown, 1],
        "y": values[shown, 0],
        "dots_x": values[dots, 1],
        "dots_y": values[dots, 0],
    }
