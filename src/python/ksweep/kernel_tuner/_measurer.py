"""Has a session measure configurations, and runs the script's functions on what comes back."""

import numbers
import statistics
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from ksweep._program import Json, SessionError
from ksweep._session import Session
from ksweep.kernel_tuner import util
from ksweep.kernel_tuner._expressions import job_value
from ksweep.kernel_tuner._log import logger
from ksweep.kernel_tuner._problem import Problem
from ksweep.kernel_tuner.observers.observer import (
    BenchmarkObserver,
    Device,
    OutputObserver,
    has_hooks,
)

ERRORS = {
    "invalid_launch": util.InvalidConfig,
    "compile_error": util.CompilationFailedConfig,
    "compile_timeout": util.CompilationFailedConfig,
}
DURING_S = 1e-3


@dataclass
class Judging:
    """What Python has to say of each configuration."""

    answer: Sequence[Any] | None = None
    verify: Callable[[Any, Any], Any] | None = None
    observers: Sequence[BenchmarkObserver] = ()
    metrics: Mapping[str, Any] = field(default_factory=dict)

    @property
    def needs_outputs(self) -> bool:
        return bool(self.verify) or any(isinstance(one, OutputObserver) for one in self.observers)

    @property
    def stored_names(self) -> list[str]:
        own = [name for one in self.observers for name in one.job_needs().get("metrics", ())]
        return [*own, *self.metrics]


@dataclass
class Trial:
    params: dict[str, Any]
    line: Json
    result: util.Result | None = None
    status: str = ""
    log: str = ""
    has_turn: bool = False


def first_result(params: Mapping[str, Any], answer: Json) -> util.Result:
    times = answer["samples_ms"]
    error = ERRORS.get(answer["status"], util.RuntimeFailedConfig)()
    return {
        **params,
        **({"time": statistics.fmean(times), "times": times} if times else {"__error__": error}),
        "compile_time": 0 if answer["reused"] else answer["compile_ms"] or 0,
        "verification_time": 0,
        "benchmark_time": answer["run_ms"] or 0,
        "strategy_time": 0,
        "framework_time": 0,
        "timestamp": str(datetime.now(timezone.utc)),
    }


class Measurer:
    """Outputs are large, and hooks must see one configuration at a time. Where there are either,
    configurations are compiled first, and then take turns."""

    def __init__(
        self,
        session: Session,
        problem: Problem | None,
        judging: Judging,
        folder: Path,
        iterations: int,
    ) -> None:
        self.session, self.problem, self.judging, self.folder = session, problem, judging, folder
        facts = session.describe()
        self.model: Json = facts["models"][0]
        if len(facts["models"]) > 1:
            raise ValueError(
                "Kernel Tuner's results are of one model of GPU, but the ranks have several"
            )
        label = "host CPU, not a GPU: " * (self.model["kind"] == "host")
        self.dev = Device(
            label + self.model["name"], self.model["max_threads_per_block"], iterations
        )
        self.hands: int = max(facts["compilers"], facts["devices"])
        for observer in judging.observers:
            observer.register_device(self.dev)
        self._hooked = [one for one in judging.observers if has_hooks(one)]
        self._takes_turns = bool(self._hooked) or judging.needs_outputs
        self._free_turns = 1 if self._hooked else 2 * facts["devices"]
        self._trials: dict[int, Trial] = {}
        self._compiled: deque[int] = deque()
        self._is_observed = False

    def start(self, number: int, params: dict[str, Any]) -> None:
        values = {name: job_value(value) for name, value in params.items()}
        line = {
            "id": number,
            "params": values,
            **(self.problem.line_keys(params) if self.problem else {}),
        }
        self._trials[number] = Trial(params, line)
        if self._takes_turns:
            self.session.submit({**line, "serve": {"compile_only": True}})
        else:
            self._submit(number)

    def _submit(self, number: int) -> None:
        judging = self.judging
        wishes: Json = {"review": bool(judging.observers or judging.metrics or judging.verify)}
        if judging.needs_outputs:
            wishes["outputs"] = self.folder
        for observer in self._hooked:
            observer.register_configuration(self._trials[number].params)
            observer.before_start()
        self.session.submit({**self._trials[number].line, "serve": wishes})
        self._is_observed = bool(self._hooked)
        for observer in self._hooked:
            observer.after_start()

    def _next_answer(self) -> Json:
        while self._free_turns and self._compiled:
            self._free_turns -= 1
            self._trials[self._compiled[0]].has_turn = True
            self._submit(self._compiled.popleft())
        while not (answer := self.session.next_result(DURING_S if self._is_observed else None)):
            if not self._is_observed:
                raise SessionError("ksweep has ended before its last answer")
            for observer in self._hooked:
                observer.during()
        logger.debug("%s", answer)
        if answer["status"] == "error":
            raise RuntimeError(answer["error"])
        return answer

    def _is_right(self, trial: Trial, answer: Json) -> bool:
        judging = self.judging
        if not (judging.needs_outputs and self.problem):
            return True
        wanted = judging.answer and [one is not None for one in judging.answer]
        outputs = self.problem.outputs(answer, trial.params, wanted)
        for observer in judging.observers:
            if isinstance(observer, OutputObserver):
                observer.process_output(judging.answer, outputs)
        return not judging.verify or bool(judging.verify(judging.answer, outputs))

    def _review(self, trial: Trial, answer: Json) -> None:
        judging = self.judging
        self.dev.row = answer
        start_s = time.perf_counter()
        is_right = self._is_right(trial, answer)
        result = first_result(trial.params, answer)
        result["verification_time"] = (time.perf_counter() - start_s) * 1e3
        if not is_right:
            self.session.review(
                answer, wrong="the script's verify function has refused its outputs"
            )
            return
        for observer in judging.observers:
            if not has_hooks(observer):
                observer.register_configuration(trial.params)
            result.update(observer.get_results())
        trial.result = util.process_metrics(result, judging.metrics)
        values = {name: result[name] for name in judging.stored_names}
        metrics = {
            name: float(value) for name, value in values.items() if isinstance(value, numbers.Real)
        }
        self.session.review(answer, verified=bool(judging.verify), metrics=metrics)

    def next_finished(self) -> tuple[int, Trial]:
        while True:
            answer = self._next_answer()
            number = answer["id"]
            trial = self._trials[number]
            if answer["status"] == "compiled":
                self._compiled.append(number)
                continue
            if trial.has_turn:
                self._is_observed = False
            if "review" in answer:
                for observer in self._hooked:
                    observer.after_finish()
                self._review(trial, answer)
                continue
            self._free_turns += trial.has_turn
            trial.result = trial.result or first_result(trial.params, answer)
            trial.status, trial.log = answer["status"], answer["log"]
            return number, self._trials.pop(number)
