"""Makes a strategy of an optimiser that takes a cost function and a space."""

import contextlib
from typing import Any

from ksweep.kernel_tuner import util
from ksweep.kernel_tuner._runner import Runner
from ksweep.kernel_tuner.searchspace import Searchspace
from ksweep.kernel_tuner.strategies.common import CostFunc


class OptAlg:
    def __init__(self) -> None:
        self.costfunc_kwargs = {"scaling": False, "snap": False}

    def __call__(self, func: CostFunc, searchspace: Searchspace) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no __call__")


class OptAlgWrapper:
    def __init__(self, optimizer: Any) -> None:
        self.optimizer = optimizer

    def tune(
        self, searchspace: Searchspace, runner: Runner, tuning_options: util.Options
    ) -> list[util.Result]:
        keys = getattr(self.optimizer, "costfunc_kwargs", OptAlg().costfunc_kwargs)
        cost = CostFunc(searchspace, tuning_options, runner, **keys)
        with contextlib.suppress(util.StopCriterionReached):
            self.optimizer(cost, searchspace)
        return cost.results
