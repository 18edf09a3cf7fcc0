"""Power, energy, clocks and temperature, which the sweep reads from NVML."""

import subprocess
import time
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ksweep.kernel_tuner._errors import NotOffered, refuse_others
from ksweep.kernel_tuner.observers.observer import BenchmarkObserver, number

COLUMNS = {
    "nvml_energy": "energy_j",
    "nvml_power": "power_w",
    "core_freq": "sm_clock_mhz",
    "mem_freq": "memory_clock_mhz",
    "temperature": "temperature_c",
}
POWER_STEP_W = 5
__getattr__ = refuse_others(__name__, "nvml")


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
        if save_all:
            raise NotOffered("NVMLObserver's save_all")
        if nvidia_smi_fallback:
            warnings.warn("ksweep sets clocks as root, not by nvidia_smi_fallback", stacklevel=2)

    def job_needs(self) -> dict[str, Any]:
        if not {"nvml_energy", "nvml_power"} & {*self.observables}:
            return {}
        return {"timing": {"energy": True, "energy_time": self.continuous_duration}}

    def get_results(self) -> dict[str, Any]:
        return {name: number(self.dev.row[COLUMNS[name]]) for name in self.observables}


def query(device: int, option: str) -> list[list[float]]:
    words = ["nvidia-smi", f"--id={device}", option, "--format=csv,noheader,nounits"]
    lines = subprocess.check_output(words, text=True).splitlines()
    return [[*map(float, line.split(","))] for line in lines]


def as_param(name: str, values: Sequence[int], n: int | None, quiet: bool) -> dict[str, list[int]]:
    """At most n of the values, evenly spread."""
    places = np.linspace(0, len(values) - 1, min(n or len(values), len(values)))
    chosen = [values[int(k)] for k in np.ceil(places)]
    if not quiet:
        print(f"Using {name}: {chosen}")
    return {name: chosen}


def get_nvml_gr_clocks(device: int, n: int | None = None, quiet: bool = False) -> dict[str, Any]:
    """Those that go with the fastest memory clock."""
    pairs = query(device, "--query-supported-clocks=memory,graphics")
    fastest = max(memory for memory, _ in pairs)
    clocks = [int(graphics) for memory, graphics in pairs if memory == fastest]
    return as_param("nvml_gr_clock", clocks, n, quiet)


def get_nvml_mem_clocks(device: int, n: int | None = None, quiet: bool = False) -> dict[str, Any]:
    pairs = query(device, "--query-supported-clocks=memory,graphics")
    return as_param("nvml_mem_clock", [*dict.fromkeys(int(pair[0]) for pair in pairs)], n, quiet)


def get_nvml_pwr_limits(device: int, n: int | None = None, quiet: bool = False) -> dict[str, Any]:
    [(least, most)] = query(device, "--query-gpu=power.min_limit,power.max_limit")
    limits = [watts for watts in range(0, int(most) + 1, POWER_STEP_W) if watts >= least]
    return as_param("nvml_pwr_limit", limits, n, quiet)


def get_idle_power(device: int, n: int = 5, sleep_s: float = 0.1) -> float:
    total_w = 0.0
    for _ in range(n):
        time.sleep(sleep_s)
        total_w += query(device, "--query-gpu=power.draw")[0][0]
    return total_w / n
