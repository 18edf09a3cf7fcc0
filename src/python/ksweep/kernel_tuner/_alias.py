"""Makes `import kernel_tuner` give this package."""

import importlib
import importlib.abc
import importlib.machinery
import sys
from types import ModuleType
from typing import Any

NAME = "kernel_tuner"


class Alias(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, name: str, *_: Any, **__: Any) -> importlib.machinery.ModuleSpec | None:
        return importlib.machinery.ModuleSpec(name, self) if name.split(".")[0] == NAME else None

    def exec_module(self, module: ModuleType) -> None:
        """An import gives whatever this leaves in sys.modules."""
        name = module.__name__
        try:
            sys.modules[name] = importlib.import_module(f"ksweep.{name}")
        except ModuleNotFoundError:
            raise ModuleNotFoundError(f"ksweep does not offer {name}", name=name) from None


def take_name() -> None:
    for name in [name for name in sys.modules if name.split(".")[0] == NAME]:
        del sys.modules[name]
    sys.meta_path.insert(0, Alias())
