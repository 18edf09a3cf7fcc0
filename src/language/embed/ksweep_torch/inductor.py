"""Writes the code that torch.compile generates for a model as a solution that stands alone."""

import ast
import dataclasses
import importlib
import re
from typing import Any

import torch

from .failures import Unloadable
from .models import weights_of

WRAPPER = """

class ModelNew(Model):
    def forward(self, *inputs):
        weights = {{**dict(self.named_parameters()), **dict(self.named_buffers())}}
        leaves = torch.utils._pytree.tree_leaves(inputs)
        outputs = call([*weights.values(), *filter(torch.is_tensor, leaves)])
        return {result}
"""


def spelt(output: Any, tensors: list[Any]) -> str:
    """An expression for it in terms of `outputs`, the list that its tensors are added to."""
    if dataclasses.is_dataclass(output):
        output = vars(output)
    if isinstance(output, dict):
        return "{" + ", ".join(f"{k!r}: {spelt(x, tensors)}" for k, x in output.items()) + "}"
    if isinstance(output, (list, tuple)):
        return "(" + "".join(f"{spelt(x, tensors)}, " for x in output).rstrip() + ")"
    if not torch.is_tensor(output):
        return repr(output)
    tensors.append(output)
    return f"outputs[{len(tensors) - 1}]"


def without_harness(code: str) -> str:
    """Drops its benchmark, and the comments that name files of this run."""
    harness = ("get_args", "benchmark_compiled_module")
    lines = code.splitlines(keepends=True)
    for node in reversed(ast.parse(code).body):
        if isinstance(node, ast.If) or getattr(node, "name", "") in harness:
            del lines[node.lineno - 1 : node.end_lineno]
    kept = [line for line in lines if not re.match(r"# (kernel path|AOT ID):", line)]
    return "".join(kept).strip() + "\n"


def write_solution(problem_source: str, model: Any, inputs: list[Any]) -> str:
    pytree = torch.utils._pytree
    weights = weights_of(model)
    leaves, structure = pytree.tree_flatten(inputs)
    results = []

    def flat(*tensors: Any) -> Any:
        rest = iter(tensors[len(weights) :])
        given = [next(rest) if torch.is_tensor(leaf) else leaf for leaf in leaves]
        output = torch.func.functional_call(
            model,
            dict(zip(weights, tensors, strict=False)),
            tuple(pytree.tree_unflatten(given, structure)),
        )
        outputs: list[Any] = []

        results.append(spelt(output, outputs))
        return outputs

    tensors = [x.detach() for x in (*weights.values(), *filter(torch.is_tensor, leaves))]
    tracer = importlib.import_module("torch.fx.experimental.proxy_tensor")
    graph = tracer.make_fx(flat, tracing_mode="fake", _allow_non_fake_inputs=True)(*tensors)
    utilities = importlib.import_module("torch._inductor.utils")
    with importlib.import_module("torch._inductor.config").patch(force_disable_caches=True):
        codes = utilities.run_and_get_code(torch._inductor.compile, graph, tensors)[1]
    if len(codes) != 1:
        raise Unloadable(f"torch.compile gives {len(codes)} graphs, and a solution needs one")
    wrapper = WRAPPER.format(result=results[-1])
    return f"{problem_source.rstrip()}\n\n\n{without_harness(codes[0])}{wrapper}"
