"""What a forked process does: it builds one solution, or runs one problem or one solution."""

import importlib
import os
import sys
from typing import Any
from unittest import mock

import torch

from . import build, extensions, failures, triton_kernels, wire
from .probe import Probe
from .problem import ProblemHost
from .solution import SolutionHost
from .wire import Request, Tag

# Most processes need these, and each takes long to import.
HEAVY_MODULES = ("torch.utils.cpp_extension", "torch._dynamo", "torch._subclasses.fake_tensor")


def warm_up(backend: str) -> None:
    """A process that has started the driver cannot hand the GPU on to those that it forks, and
    PyTorch starts it to answer whether there is one."""
    with mock.patch("torch._C._cuda_getDeviceCount", lambda: int(backend != "host"), create=True):
        for name in HEAVY_MODULES:
            importlib.import_module(name)
    triton_kernels.warm_up(backend)


def identify(request: Request, backend: str) -> None:
    lines = [
        build.compiler_name(),
        f"Python {sys.version_info.major}.{sys.version_info.minor}",
        *triton_kernels.identity(backend),
        extensions.identity(),
        build.nvcc_version(request.keys["nvcc"]),
    ]
    wire.reply("".join(f"{line}\n" for line in lines))


def open_device(request: Request, backend: str) -> Probe:
    if request.keys["setting"]:
        os.environ.update([request.keys["setting"].split("=", 1)])
    if backend != "host":
        torch.cuda.init()
    probe = Probe(backend)
    timer, why_not = probe.open(request.keys["uuid"], request.parts[0], request.keys["timer"])
    triton_kernels.start_driver(backend)
    wire.reply(why_not, timer=timer)
    return probe


def serve(backend: str) -> None:
    torch.set_grad_enabled(False)
    requests = wire.requests()
    with failures.reported():
        first = next(requests)
        if first.tag != Tag.OPEN:
            (identify if first.tag == Tag.IDENTIFY else build.build)(first, backend)
            return
        probe = open_device(first, backend)
        load = next(requests)
        kind: Any = SolutionHost if len(load.parts) > 2 else ProblemHost
        host = kind(probe, build.tools_of(first, backend), *load.parts)
        wire.reply()
        for request in requests:
            getattr(host, request.tag.name.lower())(request)
