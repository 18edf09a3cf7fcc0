"""Small PyTorch problems and solutions, and jobs of them."""

import importlib.util
import json
import sys
import textwrap
from pathlib import Path

import pytest
import yaml
from harness import ksweep, read_rows, read_table

needs_torch = pytest.mark.skipif(
    not all(map(importlib.util.find_spec, ("torch", "triton"))), reason="no Python package torch"
)
ENVIRONMENT = {"KSWEEP_PYTHON": sys.executable}
HEAD = "import os, threading, time\nimport torch\nfrom torch import nn\n"
GAIN = "self.gain = nn.Parameter(torch.randn(width))"
RIGHT = "return torch.relu(x) * self.gain"


def module(name, forward, init=GAIN, before="", arguments="x"):
    def indented(text):
        return textwrap.indent(textwrap.dedent(text).strip(), " " * 8)

    return f"""{HEAD}{textwrap.dedent(before)}

class {name}(nn.Module):
    def __init__(self, width):
        super().__init__()
{indented(init)}

    def forward(self, {arguments}):
{indented(forward)}
"""


def problem(forward=RIGHT, inputs="[torch.rand(8, 256)]", width=256, **more):
    return f"""{module("Model", forward, **more)}

def get_inputs():
    return {inputs}

def get_init_inputs():
    return [{width}]
"""


def solution(forward=RIGHT, **more):
    return module("ModelNew", forward, **more)


TRITON_KERNEL = """
import triton
import triton.language as tl

@triton.autotune([triton.Config({}, num_warps=w) for w in (2, 4)], key=[])
@triton.jit
def row(y, x, gain, W: tl.constexpr):
    i = tl.arange(0, W)
    at = tl.program_id(0) * W + i
    tl.store(y + at, tl.maximum(tl.load(x + at), 0) * tl.load(gain + i))
"""
TRITON = solution(
    """
    assert x.is_cuda
    y = torch.empty(x.shape, device="cuda")
    row[(x.shape[0],)](y, x.cuda(), self.gain, x.shape[1])
    return y
    """,
    before=TRITON_KERNEL,
)


def write_lines(path, lines):
    Path(path).write_text("".join(json.dumps(line) + "\n" for line in lines))


def write_job(problems, solutions, folder=".", **keys):
    """solutions gives, for each problem's name, its solutions' sources by id."""
    folder = Path(folder)
    write_lines(folder / "problems.jsonl", [{"id": k, "source": v} for k, v in problems.items()])
    write_lines(
        folder / "solutions.jsonl",
        [
            {"id": id, "problem": name, "source": source}
            for name, sources in solutions.items()
            for id, source in sources.items()
        ],
    )
    job = {"problems": "problems.jsonl", "candidates": "solutions.jsonl", **keys}
    (folder / "job.yaml").write_text(yaml.safe_dump(job))
    return folder / "job.yaml"


def rows_of(path):
    """By the names of their problems and their ids, each with its launches."""
    names = [workload["name"] for workload in read_table(path, "workloads")]
    launches = read_table(path, "launches")
    return {
        (names[row["workload"]], row["id"]): {
            **row,
            "launches": [launch for launch in launches if launch["row"] == index],
        }
        for index, row in enumerate(read_rows(path))
    }


def judge(job, device, *options, **more):
    output = Path(job).with_suffix(".h5")
    cache = ("--cache", output.with_name("cache"))
    done = ksweep(
        "run", job, "--device", device, "-o", output, *cache, *options, env=ENVIRONMENT, **more
    )
    return rows_of(output), done
