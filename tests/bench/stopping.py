"""Fits the weights of src/search/outlook.c to replays of `auto`. search.py checks the result.

    python3 tests/bench/stopping.py [RECORD...]

Give it the six recorded spaces and those that spaces.yaml lists for choosing. It adds the synthetic
spaces, and uses other seeds than search.py does.
"""

import math
import tempfile
from pathlib import Path

import numpy as np

from search import Bench, read_options

FIRST_SEED = 1001
IN_FLIGHT = 16  # as in a real run; with fewer, a search has less left to gain
MOMENTS = [20, 25, 32, 40, 50, 64, 80, 100, 120]
WORTHY, NEAR, LEADERS, LARGEST_SPACE = 1.02, 1.1, 64, 1e5


def terms_of(costs: np.ndarray, size: float) -> list[float]:
    as_good, near = costs <= WORTHY * costs.min(), costs <= NEAR * costs.min()
    return [
        1,
        math.log(len(costs)),
        (as_good.argmax() + 1) / len(costs),
        math.log(min(as_good.sum(), LEADERS)),
        math.log(min(near.sum(), LEADERS)),
        math.log(min(size, LARGEST_SPACE)),
    ]


def fit(terms: np.ndarray, gained: np.ndarray) -> np.ndarray:
    weights = np.zeros(terms.shape[1])
    for _ in range(20):
        chance = 1 / (1 + np.exp(-terms @ weights))
        curvature = (terms.T * chance * (1 - chance)) @ terms
        weights += np.linalg.solve(curvature, terms.T @ (gained - chance))
    return weights


def main() -> None:
    options = read_options()
    options.first_seed = FIRST_SEED
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options, Path(folder))
        files = [bench.load(record) for record in options.records] + bench.load_synthetic()
        rows = bench.play(("auto", 2 * MOMENTS[-1], IN_FLIGHT), files)
    terms, gained = [], []
    for row in rows:
        for scores in row["courses"]:
            costs = np.array([1 / score if score else math.inf for score in scores])
            for n in MOMENTS:
                terms.append(terms_of(costs[:n], row["size"]))
                gained.append(WORTHY * costs[: 2 * n].min() < costs[:n].min())
    print(fit(np.array(terms), np.array(gained)).round(2).tolist())


if __name__ == "__main__":
    main()
