"""The points that no other beats on every count."""

import numpy as np

from ksweep._hdf5 import Array


def front(costs: Array) -> Array:
    """Indices of the undominated rows of an N x K array, by their first cost; lower is better.

    Rows with a NaN are left out, and equal rows stand or fall together.
    """
    known = np.flatnonzero(~np.isnan(costs).any(axis=1))
    order = known[np.argsort(costs[known, 0], kind="stable")]
    if costs.shape[1] <= 2:
        # A cheap pass first: sorting whole rows is too slow for a million of them.
        last = costs[order, -1]
        order = order[last <= np.minimum.accumulate(last)]
    points, which = np.unique(costs[order], axis=0, return_inverse=True)

    # The points are distinct and sorted, so only an earlier one can dominate a later one.
    kept = np.zeros(len(points), bool)
    if costs.shape[1] <= 2:
        kept[:1] = True
        kept[1:] = points[1:, -1] < np.minimum.accumulate(points[:-1, -1])
    else:
        left = np.arange(len(points))
        while len(left):
            kept[left[0]] = True
            left = left[(points[left] < points[left[0]]).any(axis=1)]
    result: Array = order[kept[which.ravel()]]
    return result
