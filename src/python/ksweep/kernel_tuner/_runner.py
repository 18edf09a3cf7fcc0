"""What strategies get their results from: the cache, or else measurements, many at a time."""

from collections import deque
from collections.abc import Iterable, Mapping
from datetime import datetime, timezone
from typing import Any

from ksweep.kernel_tuner import util
from ksweep.kernel_tuner._cache import Cache, key_of
from ksweep.kernel_tuner._measurer import Measurer, Trial
from ksweep.kernel_tuner._notebook import Bar
from ksweep.kernel_tuner._space import Config, Space
from ksweep.kernel_tuner.observers.observer import Device

DURATIONS = "compile_time", "verification_time", "benchmark_time", "strategy_time", "framework_time"
UNITS = {"time": "ms"}
AHEAD_PER_HAND = 16


class Runner:
    """Without a measurer it only replays `known`. `options` are the tuning options."""

    def __init__(
        self,
        space: Space,
        options: util.Options,
        dev: Device,
        known: Mapping[str, util.Result],
        measurer: Measurer | None = None,
        cache: Cache | None = None,
    ) -> None:
        self.space, self.options, self.dev = space, options, dev
        self.known, self.measurer, self.cache = dict(known), measurer, cache
        self.simulation_mode = measurer is None
        self.units = UNITS
        self.hands = measurer.hands if measurer else 1
        self.ahead = (
            AHEAD_PER_HAND * self.hands
            if measurer and not options.budget.time_limit
            else self.hands
        )
        self.bar: Bar | None = None
        self.results: dict[int, util.Result] = {}  # by the order in which they were started
        self.simulated_ms = 0.0
        self.first_failure: Trial | None = None
        self._started = 0
        self._ready: deque[tuple[int, util.Result]] = deque()

    @property
    def in_flight(self) -> int:
        return self._started - len(self.results)

    def _recall(self, config: Config) -> util.Result:
        if key_of(config) not in self.known:
            words = util.get_config_string(self.space.params_of(config))
            raise ValueError(f"simulation_mode has only the cache, which lacks {words}")
        entry = self.known[key_of(config)]
        result = {
            **entry,
            **self.space.params_of(config),
            "timestamp": str(datetime.now(timezone.utc)),
        }
        if self.simulation_mode:
            spent_ms = sum(entry.get(name, 0) for name in DURATIONS[:3])
            self.simulated_ms += spent_ms
            self.options.budget.add_time(milliseconds=spent_ms)
        else:
            result.update(dict.fromkeys(DURATIONS, 0))
        return (
            result if "__error__" in result else util.process_metrics(result, self.options.metrics)
        )

    def start(self, config: Config) -> int:
        """Returns its number."""
        self.options.budget.add_evaluations()
        if self.measurer and key_of(config) not in self.known:
            self.measurer.start(self._started, self.space.params_of(config))
        else:
            self._ready.append((self._started, self._recall(config)))
        self._started += 1
        return self._started - 1

    def _take_measured(self, trial: Trial, result: util.Result) -> None:
        words = util.get_config_string(trial.params)
        if trial.status == "wrong_result" and (self.options.answer or self.options.verify):
            raise RuntimeError(f"Kernel result verification failed for: {words}\n{trial.log}")
        if "__error__" in result:
            self.first_failure = self.first_failure or trial
        key = key_of(trial.params.values())
        self.known[key] = dict(result)
        if self.cache:
            self.cache.add(key, result)
        if self.options.quiet:
            return
        if "__error__" not in result:
            print(
                util.get_config_string(
                    result, [*trial.params, "time", *self.options.metrics], UNITS
                )
            )
        elif self.options.verbose:
            print(f"skipping {words}: {trial.status}: {trial.log.partition(chr(10))[0]}")

    def next_result(self) -> util.Result:
        """Waits for any one that was started."""
        if self._ready or not self.measurer:
            number, result = self._ready.popleft()
        else:
            number, trial = self.measurer.next_finished()
            result = trial.result or {}
            self._take_measured(trial, result)
        self.results[number] = result
        if self.bar:
            self.bar.draw(len(self.results))
        return result

    def run(
        self, parameter_space: Iterable[Iterable[Any]], tuning_options: Any = None
    ) -> list[util.Result | None]:
        """For a strategy of the script's own. A configuration past the budget gives None."""
        numbers: list[int | None] = []
        in_batch: set[str] = set()
        for config in map(tuple, parameter_space):
            while self.in_flight >= (1 if key_of(config) in in_batch else self.ahead):
                self.next_result()
            in_batch.add(key_of(config))
            numbers.append(None if self.options.budget.is_done() else self.start(config))
        while self.in_flight:
            self.next_result()
        return [None if number is None else self.results[number] for number in numbers]

    def get_device_info(self) -> Device:
        return self.dev

    def add_strategy_time(self, seconds: float) -> None:
        """A search overlaps its measurements here, so its time is not counted apart."""
