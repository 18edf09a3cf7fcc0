"""A problem's inputs: drawing them, changing them, and laying them out in shared memory."""

import base64
import contextlib
import enum
import functools
import io
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from .failures import Unloadable
from .models import Problem, seed_all

GUARD_BYTES = 4096
RESCALING = 128


class Change(enum.IntEnum):
    """As ks_change in variant/plan.h."""

    AS_FILLED = 0
    NARROWED = 1
    MIXED_SIGNS = 3
    NEGATIVE = 4
    LARGE = 5
    SMALL = 6


CHANGES: dict[int, Callable[[Any], Any]] = {
    Change.MIXED_SIGNS: lambda x: (
        x * torch.empty_like(x, dtype=torch.int8).random_(2).mul_(2).sub_(1)
    ),
    Change.NEGATIVE: lambda x: x.abs().neg_(),
    Change.LARGE: lambda x: x * RESCALING,
    Change.SMALL: lambda x: x / RESCALING,
}


class Narrowing(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Narrows numbers as they are drawn, so whatever is made of them stays in the domain."""

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = function(*args, **(kwargs or {}))
        is_draw = function in (torch.rand, torch.randn, torch.rand_like, torch.randn_like)
        return result.mul_(0.75) if is_draw else result


@dataclass
class Inputs:
    """`layout` is their pickle, in which each tensor is its place in shared memory."""

    tensors: list[Any]
    offsets: list[int]
    size: int
    layout: str

    def with_tensors(self, tensors: list[Any]) -> list[Any]:
        by_offset = dict(zip(self.offsets, tensors, strict=True))
        return rebuild(self.layout, lambda offset, *_: by_offset[offset])


# Classes made inside a function would keep its gigabytes until a collection.
class Writer(pickle.Pickler):
    def __init__(self, data: io.BytesIO, place: Callable[[Any], Any]) -> None:
        super().__init__(data)
        self.place = place

    def persistent_id(self, item: Any) -> Any:
        return self.place(item)


class Reader(pickle.Unpickler):
    def __init__(self, data: io.BytesIO, tensor_at: Callable[..., Any]) -> None:
        super().__init__(data)
        self.tensor_at = functools.cache(
            lambda place: tensor_at(*place[:-1]).detach().requires_grad_(place[-1])
        )

    def persistent_load(self, place: Any) -> Any:
        return self.tensor_at(place)


def draw(problem: Problem, seed: int, change: int, device: torch.device) -> list[Any]:
    def get() -> list[Any]:
        seed_all(seed)
        with Narrowing() if change == Change.NARROWED else contextlib.nullcontext():
            inputs = problem.module.get_inputs()
        return list(inputs) if isinstance(inputs, (list, tuple)) else [inputs]

    # A GPU draws gigabytes in milliseconds, but some code can only work on the CPU.
    with contextlib.suppress(TypeError, RuntimeError), device:
        return get()
    return get()


def lay_out(problem: Problem, given: list[Any], change: int, device: torch.device) -> Inputs:
    inputs = Inputs([], [], GUARD_BYTES, "")
    places: dict[int, Any] = {}
    seen = []  # so that no id is used again

    def place(item: Any) -> Any:
        if not torch.is_tensor(item) or id(item) in places:
            return places.get(id(item))
        if item.layout != torch.strided:
            raise Unloadable(f"an input has the layout {item.layout}, and only dense ones are run")
        tensor = problem.place(item.detach(), device)
        if change in CHANGES and tensor.is_floating_point():
            tensor = CHANGES[change](tensor)
        dense = torch.empty_like(tensor, device="meta").stride()
        tensor = tensor if tensor.stride() == dense else tensor.clone()
        places[id(item)] = (
            inputs.size,
            tensor.dtype,
            tuple(tensor.shape),
            tensor.stride(),
            item.requires_grad,
        )
        seen.append(item)
        inputs.tensors.append(tensor)
        inputs.offsets.append(inputs.size)
        inputs.size += (tensor.nbytes // GUARD_BYTES + 2) * GUARD_BYTES
        return places[id(item)]

    data = io.BytesIO()
    Writer(data, place).dump(given)
    inputs.layout = base64.b64encode(data.getvalue()).decode()
    return inputs


def rebuild(layout: str | bytes, tensor_at: Callable[..., Any]) -> list[Any]:
    """tensor_at takes an offset, a type, a shape and strides."""
    return list(Reader(io.BytesIO(base64.b64decode(layout)), tensor_at).load())


def own(problem: Problem, device: torch.device) -> list[Any]:
    """The problem's own inputs, in this process's memory."""
    made = lay_out(problem, draw(problem, problem.seed_of(0), 0, device), 0, device)
    return made.with_tensors(made.tensors)


def in_shared_memory(layout: bytes, address: int, device: torch.device) -> list[Any]:
    def tensor_at(offset: int, dtype: Any, shape: Any, strides: Any) -> Any:
        size = torch.Size(shape).numel() * dtype.itemsize
        storage = torch._C._construct_storage_from_data_pointer(address + offset, device, size)
        return torch.empty(0, dtype=dtype, device=device).set_(storage, 0, shape, strides)

    return rebuild(layout, tensor_at)
