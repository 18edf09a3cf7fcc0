"""The process of a problem. It makes inputs and right answers, and is the baseline."""

import contextlib
import copy
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from . import calls, extensions, inductor, inputs, pretend, wire
from .failures import Unloadable
from .models import Problem, seed_all, weights_of
from .probe import Probe
from .wire import Request

LARGE_BYTES = 1 << 30


@contextlib.contextmanager
def without_tf32() -> Iterator[None]:
    switches = (torch.backends.cudnn, torch.backends.cuda.matmul)
    before = [switch.allow_tf32 for switch in switches]
    for switch in switches:
        switch.allow_tf32 = False
    yield
    for switch, allowed in zip(switches, before, strict=True):
        switch.allow_tf32 = allowed


def is_same(a: Any, b: Any) -> bool:
    return a.shape == b.shape and bool(torch.equal(a, b) or torch.allclose(a, b, 0, 0, True))


def as_type_of(part: Any, other: Any) -> Any:
    return part if isinstance(part, str) else part.to(other.dtype)


class ProblemHost:
    """Each public method answers the request of its name."""

    def __init__(
        self, probe: Probe, tools: extensions.Tools, settings: bytes, source: bytes
    ) -> None:
        if probe.is_host:
            pretend.that_the_cpu_is_a_gpu(source)
        extensions.intercept(tools, Path("extensions").resolve())
        self.probe = probe
        self.problem = Problem(settings, source)
        self.model = self.problem.build(self.problem.module.Model, probe.device)
        self.compiled: Any = None
        self.changes_inputs: bool | None = None
        self.is_frugal = False
        self.made: tuple[inputs.Inputs, list[Any]] | None = None

    def make(self, request: Request) -> None:
        is_first = self.changes_inputs is None
        self.is_frugal = request.keys["is_frugal"]
        if not self._run(request.keys):
            self._run(request.keys)
        assert self.made
        made = self.made[0]
        floats = [
            tensor.dtype
            for tensor in (*made.tensors, *weights_of(self.model).values())
            if tensor.is_floating_point()
        ]
        coarsest = max(floats, key=lambda kind: torch.finfo(kind).eps, default=torch.double)
        if not self.probe.is_host:
            torch.cuda.synchronize()
        self._release_memory(is_first or self.is_frugal)
        self.probe.do("report")
        wire.reply(
            made.layout,
            input_bytes=made.size,
            coarsest=str(coarsest).removeprefix("torch."),
            is_varied=any(tensor.is_floating_point() for tensor in made.tensors),
            changes_inputs=self.changes_inputs,
        )

    def _run(self, keys: dict[str, Any]) -> bool:
        """The model gets copies of its inputs until it is seen to leave them alone. False if it has
        then changed them after all."""
        problem, device = self.problem, self.probe.device
        seed, change = problem.seed_of(keys["draw"]), keys["change"]
        made = inputs.lay_out(problem, inputs.draw(problem, seed, change, device), change, device)
        gets_copies = self.changes_inputs is not False
        given = [x.clone() for x in made.tensors] if gets_copies else made.tensors
        versions = [x._version for x in given]
        seed_all(problem.seed_of(-1) if keys["other_dice"] else seed)
        with without_tf32() if keys["without_tf32"] else contextlib.nullcontext():
            output = self.model(*made.with_tensors(given))
        self.changes_inputs = (
            self.changes_inputs
            or versions != [x._version for x in given]
            or (gets_copies and not all(map(is_same, made.tensors, given)))
        )
        if self.changes_inputs and not gets_copies:
            return False
        parts = list(calls.parts_of(output))
        if keys["in_double"]:
            parts = list(map(as_type_of, self._parts_in_double(made, seed), parts))
        self.made = made, calls.note_outputs(self.probe, parts)
        if not self.made[1]:
            raise Unloadable("its model returns no tensor")
        return True

    def _parts_in_double(self, made: inputs.Inputs, seed: int) -> Iterator[Any]:
        given = [x.double() if x.is_floating_point() else x.clone() for x in made.tensors]
        model = copy.deepcopy(self.model).double()
        seed_all(seed)
        return calls.parts_of(model(*made.with_tensors(given)))

    def deliver(self, request: Request) -> None:
        self._copy_out(self.probe.attach(request.keys["memory"]))
        self.probe.attach(None)
        self.made = None
        self._release_memory(self.is_frugal)
        wire.reply()

    def _copy_out(self, address: int) -> None:
        assert self.made
        made = self.made[0]
        for offset, tensor in zip(made.offsets, made.tensors, strict=True):
            self.probe.do("copy", address + offset, tensor.data_ptr(), tensor.nbytes)
        self.probe.do("deliver", address + made.size)

    def call(self, request: Request) -> None:
        if request.keys["is_compiled"] and self.compiled is None:
            self.compiled = torch.compile(self.model)
        model = self.compiled if request.keys["is_compiled"] else self.model
        calls.call(self.probe, self.problem, model, request)
        wire.reply()

    def compile(self, request: Request) -> None:
        given = inputs.own(self.problem, self.probe.device)
        wire.reply(inductor.write_solution(self.problem.source, self.model, given))

    def rest(self, request: Request) -> None:
        self.probe.attach(None)
        self._release_memory(True)
        wire.reply(is_large=sum(x.nbytes for x in weights_of(self.model).values()) > LARGE_BYTES)

    def _release_memory(self, is_wanted: bool) -> None:
        """The driver wipes what is given back, which slows whatever is timed meanwhile."""
        if is_wanted and not self.probe.is_host:
            torch.cuda.empty_cache()
