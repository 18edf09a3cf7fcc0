"""Calls one solution once, in a Python of its own, for compute-sanitizer to watch."""

import io
import os
import shutil
import sys
from pathlib import Path

import torch

from . import build, extensions, failures, inputs, triton_kernels, wire
from .models import Problem


def call_once(folder: Path, ready_line: str, tool_output: io.FileIO) -> None:
    request = wire.decode(wire.Tag.LOAD, (folder / "request").read_bytes())
    settings, problem_source, source, built = request.parts
    device = torch.device("cuda", 0)
    torch.set_grad_enabled(False)
    extensions.intercept(build.tools_of(request, "cuda"), build.unpack(built) / build.EXTENSIONS)
    problem = Problem(settings, problem_source)
    model = problem.build(problem.load_solution(source.decode(errors="replace")), device)
    given = inputs.own(problem, device)
    torch.cuda.synchronize()
    triton_kernels.try_each_configuration_once()
    tool_output.write(ready_line.encode())
    model(*given)
    torch.cuda.synchronize()


def main() -> None:
    folder, (ready_line, failure_mark) = Path(sys.argv[1]).resolve(), sys.argv[2:]
    os.environ["PYTORCH_NO_CUDA_MEMORY_CACHING"] = "1"  # its pool would hide an overrun
    os.chdir(folder)
    with io.FileIO(os.dup(2), "w") as tool_output:
        os.dup2(1, 2)
        try:
            call_once(folder, ready_line, tool_output)
        except Exception as error:
            tool_output.write(f"{failure_mark}{failures.explain(error)}\n".encode())
    shutil.rmtree(folder, ignore_errors=True)
