"""Kernel Tuner's strategies by name. Each selects ksweep's own search of that family."""

import sys

from ksweep.kernel_tuner.strategies._built_in import STRATEGIES

# Scripts import them as modules.
for _name, _strategy in STRATEGIES.items():
    globals()[_name] = sys.modules[f"{__name__}.{_name}"] = _strategy
