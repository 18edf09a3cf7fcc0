"""The generator of tvm.yaml: each variant is one random schedule from TVM's MetaSchedule."""

import os
import random
from typing import Any

# ksweep already runs one of these processes on each core.
os.environ["TVM_NUM_THREADS"] = "1"
os.environ["OPENBLAS_NUM_THREADS"] = "1"
# Where PyTorch is installed, importing TVM would otherwise build an extension for it.
os.environ["TVM_FFI_DISABLE_TORCH_C_DLPACK"] = "1"

try:
    import tvm
except ImportError as error:
    raise ImportError(
        f"this job needs TVM ({error}): run `python3 -m pip install -r "
        "packaging/requirements/tvm.txt`, or set KSWEEP_PYTHON to a Python that has it"
    ) from None

from tvm import s_tir
from tvm_lowering import candidate_of
from tvm_operators import define
from tvm_rules import draw_seed, draw_sketch
from tvm_tiles import draw_tiles

ATTEMPTS = 100
# Longer sources are only unrolled further, and take seconds to compile.
MAX_SOURCE_BYTES = 64 * 1024


def draw_schedule(draw: random.Random, module: tvm.IRModule) -> s_tir.Schedule:
    """Raises if MetaSchedule cannot apply the sample, or finds that a GPU cannot run it."""
    sketch, postprocs = draw_sketch(draw, module)
    schedule = s_tir.Schedule(module, seed=draw_seed(draw), error_render_level="none")
    trace = s_tir.Trace(sketch.insts, draw_tiles(draw, sketch))
    trace.apply_to_schedule(schedule, remove_postproc=True)
    schedule.enter_postproc()
    for postproc in postprocs:
        if not postproc.apply(schedule):
            raise ValueError(f"{type(postproc).__name__} refused it")
    return schedule


def draw_candidate(draw: random.Random, module: tvm.IRModule) -> dict[str, Any]:
    schedule = draw_schedule(draw, module)
    candidate = candidate_of(schedule.mod)
    if len(candidate["source"]) > MAX_SOURCE_BYTES:
        raise ValueError(f"its source has more than {MAX_SOURCE_BYTES} bytes")
    return candidate | {"trace": "\n".join(schedule.trace.as_python())}


def generate(workload: str, constants: dict[str, Any], k: int, seed: int) -> dict[str, Any]:
    """Draws schedules until one is valid. The result depends only on constants and seed."""
    module = define(constants)
    draw = random.Random(seed)
    for _ in range(ATTEMPTS):
        try:
            return draw_candidate(draw, module) | {"operator": constants["operator"]}
        except Exception as error:  # TVM refuses a sample with errors of many classes
            refusal = error
    raise RuntimeError(
        f"none of {ATTEMPTS} schedules of {workload} was valid; the last: {refusal}"
    ) from refusal
