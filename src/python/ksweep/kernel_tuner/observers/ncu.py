"""Hardware counters, by Nsight Compute's names."""

from collections.abc import Iterable
from typing import Any

from ksweep.kernel_tuner.observers.observer import PrologueObserver, number


class NCUObserver(PrologueObserver):
    def __init__(self, metrics: Iterable[str] | None = None, device: int = 0) -> None:
        self.metrics = list(metrics or ())

    def job_needs(self) -> dict[str, Any]:
        return {"timing": {"counters": self.metrics}}

    def get_results(self) -> dict[str, Any]:
        return {name: number(self.dev.row["metrics"][name]) for name in self.metrics}
