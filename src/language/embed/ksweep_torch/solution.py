"""The process of a solution. It is given inputs, and never the right answers."""

import contextlib
import ctypes
import re
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch

from . import build, calls, extensions, pretend, triton_kernels, wire
from .models import Problem, weights_of
from .probe import Probe
from .wire import Request

M_PERTURB = -6
FILL_WITH_ONES = 0x100  # glibc fills new memory with the complement of this number's low byte


@contextlib.contextmanager
def poisoning_free_memory(probe: Probe) -> Iterator[None]:
    """What a solution leaves unwritten must not be right by luck, or from an earlier call."""
    for segment in [] if probe.is_host else torch.cuda.memory_snapshot():
        address = segment["address"]
        for block in segment["blocks"]:
            if block["state"] == "inactive" and not any(segment["segment_pool_id"]):
                probe.do("poison", address, block["size"])
            address += block["size"]
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(M_PERTURB, FILL_WITH_ONES * probe.is_host)
    yield
    mallopt(M_PERTURB, 0)


def as_kernel(probe: Probe, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def run(*args: Any, **keywords: Any) -> Any:
        probe.do("enter_kernel", name.encode(), -1, -1, -1)
        try:
            return function(*args, **keywords)
        finally:
            probe.do("leave_kernel")

    return run


def names_that_differ(own: dict[str, Any], theirs: dict[str, Any]) -> list[str]:
    return [
        name
        for name in own.keys() & theirs.keys()
        if own[name].shape == theirs[name].shape
        and not torch.equal(own[name], theirs[name].to(own[name]))
    ]


class SolutionHost:
    """Each public method answers the request of its name."""

    def __init__(
        self,
        probe: Probe,
        tools: extensions.Tools,
        settings: bytes,
        problem: bytes,
        source: bytes,
        built: bytes,
    ) -> None:
        self.probe = probe
        self.source = source.decode(errors="replace")
        self.folder = build.unpack(built)
        self.triton = triton_kernels.Watcher(probe.do if probe.is_host else None)
        extensions.intercept(tools, self.folder / build.EXTENSIONS, self._load_extension)
        build.announce_builds(wire.say_busy)
        if probe.is_host:
            pretend.that_the_cpu_is_a_gpu(problem + source)
        self.problem = Problem(settings, problem)
        self.kind = self.problem.load_solution(self.source)
        self.model = self.problem.build(self.kind, probe.device)

    def _load_extension(self, name: str, path: Path, is_module: bool) -> Any:
        loaded = extensions.import_extension(name, path, is_module)
        for key, item in list(vars(loaded).items()) if self.probe.is_host and is_module else []:
            if isinstance(item, types.BuiltinFunctionType):
                setattr(loaded, key, as_kernel(self.probe, key, item))
        return loaded

    def call(self, request: Request) -> None:
        with contextlib.ExitStack() as stack:
            if request.keys["is_watched"]:
                stack.enter_context(poisoning_free_memory(self.probe))
                stack.enter_context(self.triton.noting_launches())
            calls.call(self.probe, self.problem, self.model, request)
        wire.reply()

    def adopt(self, request: Request) -> None:
        theirs = weights_of(self.problem.build(self.problem.module.Model, self.probe.device))
        if differing := names_that_differ(weights_of(self.model), theirs):
            # Its first call may have moved a running mean, or kept something made of its weights.
            self.model = self.problem.build(self.kind, self.probe.device)
            own = weights_of(self.model)
            for name in (differing := names_that_differ(own, theirs)):
                own[name].copy_(theirs[name])
        wire.reply(changed=bool(differing))

    def describe(self, request: Request) -> None:
        """A kernel is its own if its source has it, or if one of its extensions does."""
        modules = [path.read_text() for path in sorted(self.folder.glob(build.EXTENSION_PTX))]
        entries = {name: ptx for ptx in modules for name in re.findall(r"\.entry\s+([\w$]+)", ptx)}
        own, texts = [], []
        for name in request.keys["kernels"]:
            is_written = re.search(rf"\b(def|void)\s+{re.escape(name)}\s*\(", self.source)
            own.append(self.probe.is_host or name in entries or is_written is not None)
            if own[-1]:
                texts += [entries[name]] if name in entries else self.triton.ptx_of(name)
        wire.reply("\n".join(dict.fromkeys(texts)), own=own)
