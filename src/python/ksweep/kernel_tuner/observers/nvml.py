"""Power, energy, clocks and temperature, which the sweep reads from NVML."""

from collections.abc import Iterable
from typing import Any

from ksweep.kernel_tuner._errors import NotOffered, refuse_others
from ksweep.kernel_tuner.observers.observer import BenchmarkObserver, number

COLUMNS = {
    "nvml_energy": "energy_j",
    "nvml_power": "power_w",
    "core_freq": "sm_clock_mhz",
    "mem_freq": "memory_clock_mhz",
    "temperature": "temperature_c",
}
__getattr__ = refuse_others(
    __name__, "nvml get_nvml_pwr_limits get_nvml_gr_clocks get_nvml_mem_clocks get_idle_power"
)


class NVMLObserver(BenchmarkObserver):
    """It reads the GPU that ran the kernel. Tuned clocks are always locked."""

    def __init__(
        self,
        observables: Iterable[str],
        device: int | None = None,
        save_all: bool = False,
        nvidia_smi_fallback: str | None = None,
        use_locked_clocks: bool = False,
        continuous_duration: float = 1,
    ) -> None:
        self.observables, self.continuous_duration = list(observables), continuous_duration
        for name in self.observables:
            if name not in COLUMNS:
                raise NotOffered(f"the observable {name!r}", f"it has {', '.join(COLUMNS)}")
        if save_all or nvidia_smi_fallback:
            raise NotOffered(f"NVMLObserver's {'save_all' if save_all else 'nvidia_smi_fallback'}")

    def job_needs(self) -> dict[str, Any]:
        if not {"nvml_energy", "nvml_power"} & {*self.observables}:
            return {}
        return {"timing": {"energy": True, "energy_time": self.continuous_duration}}

    def get_results(self) -> dict[str, Any]:
        return {name: number(self.dev.row[COLUMNS[name]]) for name in self.observables}
