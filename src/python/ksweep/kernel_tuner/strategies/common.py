"""What a strategy of the script's own builds on."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ksweep.kernel_tuner import util
from ksweep.kernel_tuner._cache import key_of
from ksweep.kernel_tuner._runner import Runner
from ksweep.kernel_tuner.searchspace import Searchspace
from ksweep.kernel_tuner.strategies._built_in import COMMON_OPTIONS


def get_options(
    strategy_options: Mapping[str, Any],
    options: Mapping[str, tuple[str, Any]],
    unsupported: Iterable[str] | None = None,
) -> list[Any]:
    """`options` has a description and a default for each. Gives their values, in that order."""
    if unknown := set(strategy_options) - ({*options, *COMMON_OPTIONS} - {*(unsupported or ())}):
        raise ValueError(f"the strategy has no option {unknown.pop()!r}")
    return [strategy_options.get(name, default) for name, (_, default) in options.items()]


def snap_to_nearest_config(x: Iterable[Any], tune_params: Mapping[str, Sequence[Any]]) -> list[Any]:
    def nearest(wanted: Any, values: Sequence[Any]) -> Any:
        return (
            values[values.index(wanted)]
            if wanted in values
            else min(values, key=lambda value: abs(value - wanted))
        )

    return [nearest(*pair) for pair in zip(x, tune_params.values(), strict=True)]


def unscale_and_snap_to_nearest(
    x: Iterable[float], tune_params: Mapping[str, Sequence[Any]], eps: float
) -> list[Any]:
    """On each axis, each value has a stretch of length eps."""
    return [
        values[min(max(int(at / eps), 0), len(values) - 1)]
        for at, values in zip(x, tune_params.values(), strict=True)
    ]


def scale_from_params(
    params: Iterable[Any], tune_params: Mapping[str, Sequence[Any]], eps: float
) -> list[float]:
    return [
        (values.index(one) + 0.5) * eps
        for one, values in zip(params, tune_params.values(), strict=True)
    ]


class CostFunc:
    """Gives a configuration's cost, and raises StopCriterionReached once the budget is spent."""

    def __init__(
        self,
        searchspace: Searchspace,
        tuning_options: util.Options,
        runner: Runner,
        *,
        scaling: bool = False,
        snap: bool = True,
        return_invalid: bool = False,
        invalid_value: float = sys.float_info.max,
    ) -> None:
        self.searchspace, self.tuning_options, self.runner = searchspace, tuning_options, runner
        self.scaling, self.snap, self.invalid_value = scaling, snap, invalid_value
        self.results: list[util.Result] = []
        self.unique_results: dict[str, util.Result] = {}
        self.eps = 1 / max(map(len, searchspace.params_values)) if scaling else 1

    @property
    def budget_spent_fraction(self) -> float:
        return float(self.tuning_options.budget.get_fraction_consumed())

    def _config(self, x: Iterable[Any]) -> tuple[Any, ...]:
        values = self.searchspace.tune_params
        if self.snap:
            x = (
                unscale_and_snap_to_nearest(x, values, self.eps)
                if self.scaling
                else snap_to_nearest_config(x, values)
            )
        return tuple(x)

    def _cost(self, result: util.Result | None) -> Any:
        options = self.tuning_options
        costs = util.get_result_cost(
            result or {"__error__": util.InvalidConfig()},
            options.objective,
            options.objective_higher_is_better,
        )
        costs = [self.invalid_value if cost == sys.float_info.max else cost for cost in costs]
        return costs if len(costs) > 1 else costs[0]

    def eval_all(self, xs: Iterable[Iterable[Any]], check_restrictions: bool = True) -> list[Any]:
        """These are compiled side by side."""
        self.tuning_options.budget.raise_exception_if_done()
        places = [*map(self.searchspace.get_param_config_index, map(self._config, xs))]
        valid = [place for place in places if place is not None]
        configs = self.searchspace.get_param_configs_at_indices(valid)
        results = self.runner.run(configs)
        for config, result in zip(configs, results, strict=True):
            if result:
                self.results.append(result)
                self.unique_results.setdefault(key_of(config), result)
        self.tuning_options.budget.raise_exception_if_done()
        found: dict[int | None, Any] = dict(zip(valid, results, strict=True))
        return [self._cost(found.get(place)) for place in places]

    def eval(self, x: Iterable[Any], check_restrictions: bool = True) -> Any:
        return self.eval_all([x], check_restrictions)[0]

    __call__ = eval

    def get_results(self) -> list[util.Result]:
        return self.results

    def get_num_unique_results(self) -> int:
        return len(self.unique_results)

    def get_bounds(self) -> list[tuple[Any, Any]]:
        return [(min(values), max(values)) for values in self.searchspace.params_values]

    def get_start_pos(self) -> list[Any]:
        space = self.searchspace
        start = list(
            self.tuning_options.strategy_options.get("x0") or space.get_random_sample(1)[0]
        )
        return scale_from_params(start, space.tune_params, self.eps) if self.scaling else start

    def get_bounds_x0_eps(self) -> tuple[list[tuple[Any, Any]], list[Any], float]:
        self.tuning_options.eps = self.eps
        scaled = [(0, self.eps * len(values)) for values in self.searchspace.params_values]
        return scaled if self.scaling else self.get_bounds(), self.get_start_pos(), self.eps
