"""One call that tunes: its runner, its strategy, and what it returns."""

import random
import subprocess
import time
import warnings
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from ksweep._program import Json, find_program
from ksweep.kernel_tuner import _cache, _notebook, util
from ksweep.kernel_tuner._measurer import Judging, Measurer
from ksweep.kernel_tuner._place import Place
from ksweep.kernel_tuner._problem import Problem
from ksweep.kernel_tuner._runner import DURATIONS, UNITS, Runner
from ksweep.kernel_tuner._space import MAX_THREADS, Space
from ksweep.kernel_tuner.observers.observer import Device
from ksweep.kernel_tuner.searchspace import Searchspace
from ksweep.kernel_tuner.strategies._built_in import STRATEGIES, BuiltIn


def choose_strategy(strategy: Any, options: dict[str, Any]) -> Any:
    chosen = (
        STRATEGIES.get(strategy or "brute_force") if isinstance(strategy or "", str) else strategy
    )
    if not callable(getattr(chosen, "tune", None)):
        raise ValueError(
            f"there is no strategy {strategy!r}; give one that has a `tune`, "
            f"or one of {', '.join(STRATEGIES)}"
        )
    if isinstance(chosen, BuiltIn):
        chosen.check(options)
    return chosen


class Tuning:
    """`options` are the tuning options that strategies see, under Kernel Tuner's names."""

    def __init__(
        self, kernel_name: str, problem_size: Any, options: util.Options, place: Place
    ) -> None:
        self.kernel_name, self.problem_size = kernel_name, problem_size
        self.options, self.place = options, place
        self.strategy = choose_strategy(options.strategy, options.strategy_options)
        self.cache_path = _cache.cache_path(options.cache) if options.cache else None
        self.env: Json = {"iterations": options.iterations, "ksweep_file": str(place.output)}
        self._start_s = time.perf_counter()
        limits = options.strategy_options
        options.budget = util.TuningBudget(limits.get("time_limit"), limits.get("max_fevals"))

    def _head(self, device_name: str) -> Json:
        return _cache.head_of(
            device_name,
            self.kernel_name,
            self.problem_size,
            self.options.tune_params,
            self.options.objective,
        )

    def _replaying(self, space: Space) -> Runner:
        if not self.cache_path or not self.cache_path.exists():
            raise ValueError(
                f"simulation_mode needs a cache, and there is no file {self.cache_path}"
            )
        cache = util.read_cache(self.cache_path)
        _cache.check_head(self.cache_path, cache, self._head(cache["device_name"]))
        return Runner(
            space,
            self.options,
            Device(cache["device_name"], MAX_THREADS, self.options.iterations),
            cache["cache"],
        )

    def _measuring(
        self, space: Space, job: Path, problem: Problem | None, judging: Judging, stack: ExitStack
    ) -> Runner:
        words = [f"--samples={self.options.iterations}"]
        words += ["--allow-clock-control"] * any(
            name.startswith("nvml_") for name in space.tune_params
        )
        session = stack.enter_context(self.place.serve(job, words))
        measurer = Measurer(session, problem, judging, self.place.folder, self.options.iterations)
        self.env |= {
            "compute_capability": str(measurer.model["arch"]),
            "device_properties": measurer.model,
        }
        if not self.options.quiet:
            print(f"Using: {measurer.dev.name}")
        cache = None
        if self.cache_path:
            cache = stack.enter_context(
                closing(_cache.Cache(self.cache_path, self._head(measurer.dev.name)))
            )
        return Runner(
            space, self.options, measurer.dev, cache.entries if cache else {}, measurer, cache
        )

    def _record_replay(self, runner: Runner) -> None:
        path = self.place.folder / "replayed.json"
        directions = {"objective_higher_is_better": self.options.objective_higher_is_better}
        with closing(_cache.Cache(path, self._head(runner.dev.name) | directions)) as cache:
            keys = {
                _cache.key_of(one[name] for name in self.options.tune_params): one
                for one in runner.results.values()
            }
            for key, result in keys.items():
                cache.add(key, result)
        if keys:
            subprocess.run(
                [find_program(), "import", path, "-o", self.place.output],
                check=True,
                stdout=subprocess.DEVNULL,
            )
        self.env |= {"simulation": True, "simulated_time": runner.simulated_ms}

    def run(
        self,
        space: Space,
        make_job: Callable[[dict[str, Any]], Path],
        problem: Problem | None = None,
        judging: Judging | None = None,
    ) -> tuple[list[util.Result], Json]:
        """make_job gets the first configuration."""
        options = self.options
        with closing(space.search()) as search:
            options.space_size, [first] = search.size, search.ask(1)
        budget = options.budget
        budget.max_fevals = min(budget.max_fevals or search.size, search.size)
        if options.verbose:
            print(f"Searchspace has {search.size} configurations after restrictions.")
        if options.seed is not None:
            random.seed(options.seed)
            np.random.seed(options.seed)
        runner = None
        try:
            with ExitStack() as stack:
                if options.simulation_mode:
                    runner = self._replaying(space)
                else:
                    job = make_job(space.params_of(space.config_of(first)))
                    runner = self._measuring(space, job, problem, judging or Judging(), stack)
                if _notebook.is_notebook() and not options.quiet:
                    runner.bar = _notebook.Bar(self.kernel_name)
                    runner.bar.total = int(budget.max_fevals)
                results = self.strategy.tune(Searchspace(space), runner, options)
        except KeyboardInterrupt:
            if not (runner and runner.results and _notebook.is_notebook()):
                raise
            results = [result for _, result in sorted(runner.results.items())]
            warnings.warn(
                f"interrupted after {len(results)} configurations, which are kept", stacklevel=1
            )
        if options.simulation_mode:
            self._record_replay(runner)
        return self._conclude(runner, results or [])

    def _conclude(
        self, runner: Runner, results: list[util.Result]
    ) -> tuple[list[util.Result], Json]:
        env = self.env
        if runner.first_failure and all("__error__" in one for one in results):
            failure = runner.first_failure
            words = util.get_config_string(failure.params)
            raise RuntimeError(f"no configuration works. With {words}:\n{failure.log}")
        env["device_name"] = runner.dev.name
        for name in DURATIONS:
            env[f"total_{name}"] = sum(one.get(name, 0) for one in results)
        env["overhead_time"] = max(
            (time.perf_counter() - self._start_s) * 1e3
            - sum(env[f"total_{name}"] for name in DURATIONS),
            0,
        )
        if results:
            self._name_best(results)
        if runner.bar:
            runner.bar.draw(len(runner.results), is_last=True)
            if self.place.output.exists():
                _notebook.show_report(self.place.output)
        return results, env

    def _name_best(self, results: list[util.Result]) -> None:
        options = self.options
        names, directions = options.objective, options.objective_higher_is_better
        if len(names) == 1:
            self.env["best_config"] = util.get_best_config(results, names[0], directions[0])
            leaders = [self.env["best_config"]]
        else:
            leaders = self.env["best_config"] = util.get_pareto_results(results, names, directions)
        if options.quiet:
            return
        print(f"\nThe best by {', '.join(names)}, of {len(results)} in {self.place.output}:")
        for one in leaders:
            shown = [*options.tune_params, *names, *options.metrics]
            print(util.get_config_string(one, shown, UNITS))
