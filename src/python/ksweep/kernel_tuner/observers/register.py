"""The registers that a thread uses."""

from typing import Any

from ksweep.kernel_tuner.observers.observer import BenchmarkObserver


class RegisterObserver(BenchmarkObserver):
    def get_results(self) -> dict[str, Any]:
        return {"num_regs": self.dev.num_regs}
