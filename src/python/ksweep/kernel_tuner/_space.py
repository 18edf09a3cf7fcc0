"""A script's space and restrictions, and `ksweep search` on them."""

import inspect
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ksweep._program import Conversation, Json, find_program
from ksweep.kernel_tuner._errors import NotOffered
from ksweep.kernel_tuner._expressions import fits_job, job_value

Config = tuple[Any, ...]
Test = Callable[[dict[str, Any]], Any]
MAX_THREADS = 1024
LISTED_AT_ONCE = 100_000


def params_keys(tune_params: Mapping[str, Sequence[Any]], macros: Collection[str]) -> Json:
    """As one expression, so that a text is never taken for an expression of its own."""
    return {
        "params": {
            name: {"values": repr([*map(job_value, values)]), "define": name in macros}
            for name, values in tune_params.items()
        }
    }


def as_test(restriction: Any, names: Sequence[str]) -> Test:
    if isinstance(restriction, str):
        code = compile(restriction.strip(), "<restriction>", "eval")
        return lambda params: eval(code, {"np": np, "math": math, **params})
    if isinstance(restriction, tuple) and callable(restriction[0]):
        return lambda params: restriction[0](*(params[name] for name in restriction[1]))
    if type(restriction).__module__.startswith("constraint") or not callable(restriction):
        raise NotOffered(
            f"a restriction of the type {type(restriction).__name__}",
            "write it as a text or a function",
        )
    own = list(inspect.signature(restriction).parameters)
    if {*own} <= {*names}:
        return lambda params: restriction(*(params[name] for name in own))
    return restriction if len(own) == 1 else lambda params: restriction(*params.values())


def as_rules(restrictions: Any) -> list[Any]:
    if restrictions is None:
        return []
    return (
        [restrictions]
        if isinstance(restrictions, str) or callable(restrictions)
        else [*restrictions]
    )


def sort_restrictions(
    given: Any, tune_params: Mapping[str, Sequence[Any]], block_names: Sequence[str]
) -> tuple[list[str], list[Test]]:
    """Those for the job, and those that only Python can judge."""
    rules = as_rules(given)
    if threads := " * ".join(name for name in block_names if name in tune_params):
        rules.append(f"{threads} <= {MAX_THREADS}")
    return (
        [rule.strip() for rule in rules if fits_job(rule, tune_params)],
        [as_test(rule, list(tune_params)) for rule in rules if not fits_job(rule, tune_params)],
    )


class Space:
    """A configuration is a tuple of the script's own values."""

    def __init__(
        self, job: Path, tune_params: Mapping[str, Sequence[Any]], tests: Sequence[Test] = ()
    ) -> None:
        self.job, self.tune_params, self.tests = job, tune_params, tests
        # 1, 1.0 and True are one key to Python, but three values to a kernel.
        self._own = [
            {repr(job_value(value)): value for value in values} for values in tune_params.values()
        ]

    def config_of(self, values: Iterable[Any]) -> Config:
        return tuple(own[repr(value)] for own, value in zip(self._own, values, strict=True))

    def params_of(self, config: Iterable[Any]) -> dict[str, Any]:
        return dict(zip(self.tune_params, config, strict=True))

    @cached_property
    def configs(self) -> list[Config]:
        every = map(self.config_of, list_variants(self.job))
        kept = [one for one in every if all(test(self.params_of(one)) for test in self.tests)]
        if not kept:
            raise ValueError("the restrictions leave no configuration")
        return kept

    def search(
        self, strategy: str = "exhaustive", budget: int | None = None, seed: int = 0
    ) -> "Search":
        return Search(
            self.job,
            [f"--strategy={strategy}", f"--seed={seed}", *[f"--budget={budget}"] * bool(budget)],
            self.configs if self.tests else None,
        )


class Search:
    def __init__(
        self, job: Path, options: Sequence[str], only: Sequence[Config] | None = None
    ) -> None:
        command = [find_program(), "search", *options, "--", str(job)]
        self._program = Conversation(command, on_message=lambda _: None)
        self._costs: list[Any] = []
        facts = self._say({"only": [[*map(job_value, one)] for one in only]} if only else {})
        self.size, self.total = int(facts["size"]), int(facts["total"])
        self.learns: bool = facts["learns"]
        self.is_done = False

    def _say(self, line: Json) -> Json:
        self._program.send(line)
        reply = self._program.receive() or {}
        if "error" in reply:
            raise ValueError(reply["error"])
        return reply

    def tell(self, config: Config, cost: float | None) -> None:
        self._costs.append([[*map(job_value, config)], cost])

    def ask(self, count: int) -> list[list[Any]]:
        reply = self._say({"tell": self._costs, "ask": count})
        self._costs, self.is_done = [], reply["done"]
        return list(reply["variants"])

    def close(self) -> None:
        self._program.stop()


def list_variants(job: Path) -> Iterable[list[Any]]:
    with closing(Search(job, ["--strategy=exhaustive"])) as search:
        while not search.is_done:
            yield from search.ask(LISTED_AT_ONCE)
