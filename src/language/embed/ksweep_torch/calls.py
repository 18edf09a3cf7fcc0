"""Calls a model under the probe, and tells the probe where its outputs are."""

import dataclasses
import numbers
from collections.abc import Iterable, Iterator
from typing import Any

import torch

from . import inputs
from .failures import WrongOutput
from .models import Problem, seed_all
from .probe import Probe
from .wire import Request

# A type of C's, so a solution cannot replace its methods.
Base = torch._C.TensorBase
PLAIN = (torch.Tensor, torch.nn.Parameter)


def parts_of(output: Any) -> Iterator[Any]:
    """Its tensors, with the text that shows how they are nested. Lists and tuples are alike."""
    if dataclasses.is_dataclass(output):
        output = {field.name: getattr(output, field.name) for field in dataclasses.fields(output)}
    if isinstance(output, Base):
        yield output
    elif isinstance(output, (list, tuple, dict)):
        is_dict = isinstance(output, dict)
        yield "{" if is_dict else "("
        for count, key in enumerate(sorted(output, key=str) if is_dict else range(len(output))):
            yield ", " * (count > 0) + f"{key}: " * is_dict
            yield from parts_of(output[key])
        yield "}" if is_dict else ")"
    elif isinstance(output, numbers.Number) or type(output).__module__ == "numpy":
        yield torch.as_tensor(output)
    elif output is None:
        yield "None"
    else:
        raise WrongOutput(f"it returns a {type(output).__name__}, which cannot be compared")


def note_tensor(probe: Probe, tensor: Any) -> Any:
    if type(tensor) not in PLAIN:
        raise WrongOutput(
            f"it returns a {type(tensor).__name__}, a subclass of Tensor, which could put off its "
            "work; return plain tensors"
        )
    with torch._C.DisableTorchFunction():
        tensor = Base.to(Base.to_dense(tensor), probe.device)
        tensor = Base.resolve_neg(Base.resolve_conj(tensor))
        if Base.is_complex(tensor):
            tensor = torch._C._VariableFunctions.view_as_real(tensor)
        kind = str(Base.dtype.__get__(tensor)).removeprefix("torch.")
        probe.note_output(Base.data_ptr(tensor), kind, Base.size(tensor), Base.stride(tensor))
    return tensor


def note_outputs(probe: Probe, parts: Iterable[Any]) -> list[Any]:
    """Gives the tensors, which must live until they are delivered."""
    kept = []
    for part in parts:
        if isinstance(part, str):
            probe.do("note_nesting", part.encode())
        else:
            kept.append(note_tensor(probe, part))
    return kept


def call(probe: Probe, problem: Problem, model: Any, request: Request) -> None:
    keys = request.keys
    address = probe.attach(keys["memory"])
    arguments = inputs.in_shared_memory(request.parts[0], address + keys["inputs_at"], probe.device)
    kept = []
    seed_all(problem.seed_of(keys["draw"]))
    probe.call(
        lambda: kept.extend(note_outputs(probe, parts_of(model(*arguments)))),
        address + keys["inputs_at"],
        keys["input_bytes"],
        keys["outputs_at"] and address + keys["outputs_at"],
        keys["is_timed"],
        keys["flush_l2"],
    )
