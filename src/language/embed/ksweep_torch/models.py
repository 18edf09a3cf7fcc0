"""Runs a problem's or a solution's source, and makes its model."""

import json
import linecache
import random
import sys
import types
import zlib
from pathlib import Path
from typing import Any

import torch

from .failures import Unloadable

PRECISIONS = {"own": None, "float": torch.float32, "half": torch.half, "bfloat16": torch.bfloat16}


def seed_all(seed: int) -> None:
    random.seed(seed)
    torch.manual_seed(seed)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(seed)


def run_source(name: str, source: str, given: dict[str, Any]) -> types.ModuleType:
    """Its file's name is relative, so that no scratch folder gets into a log or PTX."""
    file = f"{name}.py"
    Path(file).write_text(source, encoding="utf-8")
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    module = sys.modules[name] = types.ModuleType(name)
    vars(module).update(given, __file__=str(Path(file).resolve()))
    exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    return module


class Problem:
    def __init__(self, settings: bytes, source: bytes) -> None:
        keys = json.loads(settings)
        self.seed: int = keys["seed"]
        self.precision = PRECISIONS[keys["precision"]]
        self.source = source.decode(errors="replace")
        seed_all(self.seed)
        self.module = run_source("problem", self.source, {})
        for name in ("Model", "get_inputs"):
            if not hasattr(self.module, name):
                raise Unloadable(f"the problem defines no `{name}`")

    def seed_of(self, draw: int) -> int:
        return zlib.crc32(f"{self.seed} {draw}".encode())

    def build(self, kind: Any, device: torch.device) -> Any:
        """One seed gives the same weights to models that make them in the same order."""
        seed_all(self.seed)
        arguments, keywords = list(getattr(self.module, "get_init_inputs", list)()), {}
        if [type(item) for item in arguments] == [list, dict]:  # KernelBook's form
            arguments, keywords = arguments
        arguments = [self.place(x, device) if torch.is_tensor(x) else x for x in arguments]
        seed_all(self.seed)
        model = kind(*arguments, **keywords)
        if not isinstance(model, torch.nn.Module):
            return model
        model = model.to(device)
        return model._apply(lambda tensor: self.place(tensor, device)) if self.precision else model

    def place(self, tensor: Any, device: torch.device) -> Any:
        return tensor.to(device, self.precision if tensor.is_floating_point() else None)

    def load_solution(self, source: str) -> Any:
        """Gives its class. As under KernelBench, it may use the problem's names."""
        names = {key: item for key, item in vars(self.module).items() if not key.startswith("__")}
        names.pop("ModelNew", None)
        seed_all(self.seed)
        module = run_source("solution", source, names)
        for name in ("ModelNew", f"{self.module.Model.__name__}New"):
            if hasattr(module, name):
                return getattr(module, name)
        raise Unloadable("the solution defines no `ModelNew`")


def weights_of(model: Any) -> dict[str, Any]:
    if not isinstance(model, torch.nn.Module):
        return {}
    return {**dict(model.named_parameters()), **dict(model.named_buffers())}
