"""Replays other tuners' strategies on a Kernel Tuner cache, for search.py to compare with.

    python3 tests/bench/rivals.py STRATEGY BUDGET FIRST_SEED SEEDS CACHE...

STRATEGY is one of Kernel Tuner's, with its default options, or `tpe` for Optuna's. As with ksweep,
only distinct valid variants spend the budget, failures among them. For each cache it prints a line
of JSON like bench_search's.
"""

import contextlib
import copy
import gzip
import json
import math
import random
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Point = tuple[Any, ...]
Player = Callable[[int, int], list[Point]]  # from a budget and a seed to the variants tried


class Record:
    def __init__(self, path: Path) -> None:
        data = path.read_bytes()
        cache = json.loads(gzip.decompress(data) if path.suffix == ".gz" else data)
        rows = [  # Kernel Tuner's neighbour search fails on booleans
            {key: int(value) if isinstance(value, bool) else value for key, value in row.items()}
            for row in cache["cache"].values()
        ]
        values = {name: sorted({row[name] for row in rows}) for name in cache["tune_params_keys"]}
        self.params = {name: each for name, each in values.items() if len(each) > 1}
        self.times: dict[Point, float] = {}
        for row in rows:
            failed = not isinstance(row.get("time"), int | float) or "__error__" in row
            self.times[self.point_of(row)] = math.inf if failed else row["time"]

    def point_of(self, row: dict[str, Any]) -> Point:
        return tuple(row[name] for name in self.params)


def kernel_tuner_player(record: Record, strategy: str) -> Player:
    """As tune_kernel in simulation mode, but the space is built once for all seeds."""
    from kernel_tuner import interface, util
    from kernel_tuner.runners.simulation import SimulationRunner
    from kernel_tuner.searchspace import Searchspace

    def is_recorded(**row: Any) -> bool:
        return record.point_of(row) in record.times

    space = Searchspace(record.params, is_recorded, sys.maxsize, framework="bruteforce")
    cache = {
        ",".join(map(str, point)): dict(zip(record.params, point, strict=True))
        | ({"time": ms} if ms < math.inf else {"__error__": util.RuntimeFailedConfig()})
        for point, ms in record.times.items()
    }

    def play(budget: int, seed: int) -> list[Point]:
        random.seed(seed)
        np.random.seed(seed)
        options = interface.Options(dict.fromkeys(interface._tuning_options))
        options.update(
            tune_params=record.params,
            restrictions=is_recorded,
            objective=["time"],
            objective_higher_is_better=[False],
            strategy_options=interface.Options(max_fevals=budget),
            max_fevals=budget,
            budget=util.TuningBudget(None, budget),
            cache=cache,
            cachefile=None,
            seed=seed,
        )
        kernel, device = interface.Options(kernel_name=""), interface.Options(quiet=True)
        runner = SimulationRunner(None, kernel, device, 1, None)
        fresh = copy.copy(space)  # without the neighbours that earlier seeds have cached
        for name in "_Searchspace__neighbor_cache", "_Searchspace__neighbor_partial_cache":
            setattr(fresh, name, copy.deepcopy(getattr(space, name)))
        interface.strategy_map[strategy].tune(fresh, runner, options)
        return [point_of_key[key] for key in runner.visited_results]

    point_of_key = dict(zip(cache, record.times, strict=True))
    return play


def tpe_player(record: Record) -> Player:
    """TPE knows no restrictions and repeats itself, so it gets the nearest untried variant."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    points, lists = list(record.times), list(record.params.values())
    places = np.array([[each.index(x) for each, x in zip(lists, p, strict=True)] for p in points])
    spans = np.array([len(each) - 1 for each in lists])
    ranges = {
        name: optuna.distributions.CategoricalDistribution(range(len(each)))
        if isinstance(each[0], str) or len(each) == 2
        else optuna.distributions.IntDistribution(0, len(each) - 1)
        for name, each in record.params.items()
    }

    def play(budget: int, seed: int) -> list[Point]:
        study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
        handicap = np.random.default_rng(seed).random(len(points)) * 1e-6  # breaks ties
        tried = []
        for _ in range(min(budget, len(points))):
            trial = study.ask(ranges)
            wanted = np.array([trial.params[name] for name in ranges])
            at = int(np.argmin(np.abs(places - wanted) @ (1 / spans) + handicap))
            handicap[at] = math.inf
            tried.append(points[at])
            study.tell(trial, state=optuna.trial.TrialState.FAIL)  # which TPE passes over
            taken = dict(zip(ranges, places[at].tolist(), strict=True))
            cost = record.times[points[at]]
            study.add_trial(optuna.create_trial(params=taken, distributions=ranges, value=cost))
        return tried

    return play


def score(record: Record, play: Player, budget: int, seeds: range) -> dict[str, float]:
    best = min(record.times.values())
    start_s = time.process_time()
    runs = [play(budget, seed) for seed in seeds]
    cpu_s = time.process_time() - start_s
    scores = [best / min(record.times[point] for point in tried) for tried in runs]
    return {
        "score": statistics.mean(scores),
        "error": statistics.stdev(scores) / math.sqrt(len(scores)) if len(scores) > 1 else 0,
        "proposal_ms": 1000 * cpu_s / sum(map(len, runs)),
        "tried": statistics.mean(map(len, runs)),
    }


def main() -> None:
    warnings.simplefilter("ignore")
    strategy = sys.argv[1]
    budget, first_seed, seeds = map(int, sys.argv[2:5])
    for path in sys.argv[5:]:
        record = Record(Path(path))
        with contextlib.redirect_stdout(None):
            is_tpe = strategy == "tpe"
            play = tpe_player(record) if is_tpe else kernel_tuner_player(record, strategy)
            result = score(record, play, budget, range(first_seed, first_seed + seeds))
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
