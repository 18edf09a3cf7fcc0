"""Lets code that was written for a GPU run where it has none."""

import contextlib
import types
from collections.abc import Callable
from typing import Any

import torch

FAKE_ADDRESS = 1 << 32


def nothing(*args: Any, **keywords: Any) -> None:
    return None


def stand_in_for_cuda(arch: int, device: str) -> None:
    """The facts are an H100's, which a kernel seldom depends on."""
    facts = types.SimpleNamespace(
        name="GPU",
        major=arch // 10,
        minor=arch % 10,
        multi_processor_count=132,
        total_memory=80 << 30,
        warp_size=32,
    )
    stream = types.SimpleNamespace(cuda_stream=0, synchronize=nothing, wait_stream=nothing)
    for name in ("synchronize", "set_device", "empty_cache"):
        setattr(torch.cuda, name, nothing)
    for name in ("device", "_DeviceGuard", "stream"):
        setattr(torch.cuda, name, lambda *args: contextlib.nullcontext())
    torch.cuda.current_device = lambda: 0
    torch.cuda.current_stream = torch.cuda.Stream = lambda *args, **keywords: stream
    torch.cuda.get_device_properties = lambda device=None: facts
    torch.cuda.get_device_capability = lambda device=None: (facts.major, facts.minor)
    # What the code of torch.compile calls.
    torch._C._cuda_getCurrentRawStream = lambda index: 0
    torch._C._dynamo.guards._empty_strided_cuda = lambda shape, strides, dtype: torch.empty_strided(
        shape, strides, dtype=dtype, device=device
    )


class OnTheCpu(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        def moved(item: Any) -> Any:
            names_gpu = isinstance(item, (str, torch.device)) and str(item).startswith("cuda")
            return torch.device("cpu") if names_gpu else item

        return function(*map(moved, args), **{k: moved(v) for k, v in (kwargs or {}).items()})


def that_the_cpu_is_a_gpu(source: bytes) -> None:
    """It slows each of PyTorch's calls, so a source that never mentions CUDA is spared."""
    if b"cuda" not in source:
        return
    stand_in_for_cuda(80, "cpu")
    torch.Tensor.is_cuda = property(lambda tensor: True)
    torch.Tensor.cuda = lambda tensor, *args, **keywords: tensor
    OnTheCpu().__enter__()


def replace_weights(module: Any, change: Callable[[Any], Any], recurse: bool = True) -> Any:
    """PyTorch would change them in place, which tensors without numbers do not allow."""
    for part in module.modules():
        for weights in (part._parameters, part._buffers):
            weights.update({name: change(x) for name, x in weights.items() if x is not None})
    return module


def that_there_is_a_gpu(arch: int) -> Any:
    """Gives a mode under which tensors have shapes and types, but no numbers."""
    fakes = torch._subclasses.fake_tensor
    stand_in_for_cuda(arch, "cuda")
    torch.cuda.is_available = lambda: True
    torch.cuda.device_count = lambda: 1
    torch.cuda._lazy_init = fakes.init_gpu_context = nothing
    torch.nn.Module._apply = replace_weights
    fakes.FakeTensorMode.avoid_device_init = property(lambda mode: True)
    fakes.FakeTensor.data_ptr = lambda x: FAKE_ADDRESS + x.storage_offset() * x.element_size()
    return fakes.FakeTensorMode(allow_non_fake_inputs=True)
