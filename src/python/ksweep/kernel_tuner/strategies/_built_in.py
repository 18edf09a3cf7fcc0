"""Passes a search's proposals to a runner, and their costs back."""

import math
import random
import sys
import warnings
from contextlib import closing
from types import ModuleType
from typing import Any

from ksweep.kernel_tuner import util
from ksweep.kernel_tuner._runner import Runner
from ksweep.kernel_tuner._space import Config, Search
from ksweep.kernel_tuner.searchspace import Searchspace

USUAL_BUDGET = 100
COMMON_OPTIONS = {"max_fevals", "time_limit", "x0", "searchspace_construction_options"}


class BuiltIn(ModuleType):
    """`sizes` are the options that set the budget, with their defaults. `others` steer Kernel
    Tuner's own algorithm."""

    def __init__(self, name: str, family: str, others: str = "", **sizes: float) -> None:
        super().__init__(f"ksweep.kernel_tuner.strategies.{name}")
        self.name, self.family, self.others, self.sizes = name, family, others.split(), sizes

    def check(self, options: dict[str, Any]) -> None:
        if unknown := set(options) - COMMON_OPTIONS - {*self.sizes, *self.others}:
            raise ValueError(f"the strategy {self.name} has no option {unknown.pop()!r}")
        # It never proposes an invalid configuration, which is what constraint_aware asks for.
        if unused := [
            name for name in options if name in self.others and name != "constraint_aware"
        ]:
            warnings.warn(
                f"{self.name} is ksweep's {self.family} search, "
                f"which has no use for {', '.join(unused)}",
                stacklevel=1,
            )

    def _budget(self, options: dict[str, Any], space_size: int) -> int | None:
        sizes = {**self.sizes, **{name: options[name] for name in self.sizes if name in options}}
        if "max_fevals" in options:
            return math.ceil(float(options["max_fevals"]))
        if "fraction" in sizes:
            return max(math.ceil(sizes["fraction"] * space_size), 1)
        if self.family == "exhaustive" or ("time_limit" in options and not sizes):
            return None
        return int(min(math.prod(sizes.values()) if sizes else USUAL_BUDGET, space_size))

    def tune(
        self, searchspace: Searchspace, runner: Runner, tuning_options: util.Options
    ) -> list[util.Result]:
        options, space = tuning_options.strategy_options, searchspace.space
        budget = self._budget(options, tuning_options.space_size)
        first = len(runner.results)
        seed = random.randrange(2**31) if tuning_options.seed is None else tuning_options.seed
        with closing(space.search(self.family, budget, seed)) as search:
            if runner.bar:
                runner.bar.total = first + search.total
            if options.get("x0") is not None:
                start_at(tuple(options["x0"]), search, runner, tuning_options)
            follow(search, runner, tuning_options)
        return [runner.results[number] for number in range(first, len(runner.results))]


def cost_of(result: util.Result, options: util.Options) -> float | None:
    cost = util.get_result_cost(result, options.objective, options.objective_higher_is_better)[0]
    return cost if abs(cost) < sys.float_info.max else None


def start_at(config: Config, search: Search, runner: Runner, options: util.Options) -> None:
    if runner.space.tests and config not in runner.space.configs:
        raise ValueError(f"x0 is not in the space: {config}")
    [result] = runner.run([config])
    search.tell(config, cost_of(result, options) if result else None)


def follow(search: Search, runner: Runner, options: util.Options) -> None:
    # A search that learns keeps some of its budget for when it knows something.
    ahead = min(runner.hands, max(search.total // 4, 4)) if search.learns else runner.ahead
    refill_at = ahead - 1 if search.learns else ahead // 2
    while True:
        is_open = not search.is_done and not options.budget.is_done()
        if is_open and runner.in_flight <= refill_at:
            count = min(ahead - runner.in_flight, options.budget.get_evaluations_remaining())
            for values in search.ask(int(count)):
                runner.start(runner.space.config_of(values))
        if runner.in_flight:
            result = runner.next_result()
            if search.learns:
                search.tell(
                    tuple(result[name] for name in runner.space.tune_params),
                    cost_of(result, options),
                )
        elif not is_open:
            return


CLIMBING = "neighbor restart order randomize"
STRATEGIES = {
    one.name: one
    for one in (
        BuiltIn("brute_force", "exhaustive"),
        BuiltIn("random_sample", "random", fraction=0.1),
        BuiltIn("minimize", "local", "method"),
        BuiltIn("basinhopping", "local", "method T"),
        *(BuiltIn(name, "local", CLIMBING) for name in ("mls", "greedy_mls", "ordered_greedy_mls")),
        BuiltIn("greedy_ils", "local", "neighbor restart no_improvement random_walk"),
        BuiltIn(
            "genetic_algorithm",
            "genetic",
            "method mutation_chance constraint_aware",
            popsize=26,
            maxiter=90,
        ),
        BuiltIn(
            "diff_evo",
            "genetic",
            "popsize_times_dimensions F CR method constraint_aware",
            popsize=16,
            maxiter=1e15,
        ),
        *(
            BuiltIn(name, "genetic", "pop_size crossover_operator mutation_operator")
            for name in ("nsga2", "nsga3")
        ),
        BuiltIn("pso", "pso", "w c1 c2 constraint_aware", popsize=50, maxiter=190),
        BuiltIn(
            "firefly_algorithm", "pso", "B0 gamma alpha constraint_aware", popsize=20, maxiter=100
        ),
        BuiltIn("simulated_annealing", "annealing", "T T_min alpha maxiter constraint_aware"),
        BuiltIn("dual_annealing", "annealing", "method"),
        BuiltIn(
            "bayes_opt",
            "bayes",
            "covariancekernel covariancelengthscale method samplingmethod popsize",
        ),
        BuiltIn(
            "skopt",
            "bayes",
            "learner acq_func lie_strategy kappa num_initial batch_size skopt_kwargs",
        ),
        BuiltIn("pyatf_strategies", "auto", "searchtechnique use_searchspace_cache"),
        BuiltIn(
            "hybrid_vndx",
            "auto",
            "k cand_pool restart_iter tabu_size elite_size temp0 cooling constraint_aware",
            budget=USUAL_BUDGET,
        ),
        BuiltIn(
            "adaptive_tabu_greywolf",
            "auto",
            "pack_size tabu_factor shake_rate jump_rate stagn_limit restart_ratio t0 t_decay "
            "t_min constraint_aware",
            budget=USUAL_BUDGET,
        ),
        BuiltIn("auto", "auto"),
    )
}
