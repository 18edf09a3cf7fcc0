"""Calls a model under the probe, and tells the probe where its outputs are."""

import dataclasses
import numbers
from collections.abc import Iterator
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


def tensors_in(output: Any) -> Iterator[Any]:
    if isinstance(output, Base):
        yield output
    elif isinstance(output, (list, tuple)):
        for item in output:
            yield from tensors_in(item)
    elif isinstance(output, dict):
        yield from tensors_in([output[key] for key in sorted(output, key=str)])
    elif dataclasses.is_dataclass(output):
        yield from tensors_in([getattr(output, field.name) for field in dataclasses.fields(output)])
    elif isinstance(output, numbers.Number) or type(output).__module__ == "numpy":
        yield torch.as_tensor(output)
    elif output is not None:
        raise WrongOutput(f"it returns a {type(output).__name__}, which cannot be compared")


def note_outputs(probe: Probe, output: Any) -> list[Any]:
    """Gives the tensors, which must live until they are delivered."""
    kept = []
    for tensor in tensors_in(output):
        if type(tensor) not in PLAIN:
            raise WrongOutput(
                f"it returns a {type(tensor).__name__}, a subclass of Tensor, which could put off "
                "its work; return plain tensors"
            )
        with torch._C.DisableTorchFunction():
            tensor = Base.resolve_neg(
                Base.resolve_conj(Base.to(Base.to_dense(tensor), probe.device))
            )
            tensor = (
                torch._C._VariableFunctions.view_as_real(tensor)
                if Base.is_complex(tensor)
                else tensor
            )
            kind = str(Base.dtype.__get__(tensor)).removeprefix("torch.")
            probe.note_output(Base.data_ptr(tensor), kind, Base.size(tensor), Base.stride(tensor))
        kept.append(tensor)
    return kept


def call(probe: Probe, problem: Problem, model: Any, request: Request) -> None:
    keys = request.keys
    address = probe.attach(keys["memory"])
    arguments = inputs.in_shared_memory(request.parts[0], address + keys["inputs_at"], probe.device)
    kept = []
    seed_all(problem.seed_of(keys["draw"]))
    probe.call(
        lambda: kept.extend(note_outputs(probe, model(*arguments))),
        address + keys["inputs_at"],
        keys["input_bytes"],
        keys["outputs_at"] and address + keys["outputs_at"],
        keys["is_timed"],
        keys["flush_l2"],
    )
