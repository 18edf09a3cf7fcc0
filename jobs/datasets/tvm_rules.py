"""Draws a set of MetaSchedule's rules, and one sketch from their design space.

The rules are those that TVM uses for CUDA, in its order. With their default options, a stage that
reuses no data has only a thread count and an unrolling depth to choose, which makes a handful of
programs. So the options are drawn too, and tiling is offered to those stages as well.
"""

import random
from collections.abc import Callable
from typing import Any

import tvm
from tvm import s_tir
from tvm.s_tir import meta_schedule as ms
from tvm.s_tir.meta_schedule import schedule_rule as rules
from tvm_lowering import TARGET

BINDS = ["blockIdx.x", "vthread.x", "threadIdx.x"]
# The levels of a tiling, outermost first: S splits the spatial loops and R the reduced ones. The
# first three are bound to BINDS.
REDUCTION_STRUCTURES = ["SSSRRSRS", "SSSRRSRS", "SSSRSRS", "SSSRRS"]
ELEMENTWISE_STRUCTURES = ["SSSS", "SSSSS"]
VECTOR_LENGTHS = [1, 2, 3, 4]
# TVM also tries 512 and 1024, which take seconds to lower and to compile.
UNROLL_STEPS = [0, 16, 32, 64, 128, 256]
ROW_THREADS = [4, 8, 16, 32, 64, 128, 256, 512]


def among(stages: set[str]) -> Callable[[s_tir.Schedule, Any], bool]:
    return lambda schedule, block: schedule.get(block).name_hint in stages


def reduction_tiling(draw: random.Random, stages: set[str]) -> ms.ScheduleRule:
    """Keeps sums in registers, and stages the inputs in shared memory."""
    return rules.MultiLevelTiling(
        structure=draw.choice(REDUCTION_STRUCTURES),
        tile_binds=BINDS,
        max_innermost_factor=64,
        vector_load_lens=VECTOR_LENGTHS,
        reuse_read=rules.ReuseType("must", [4], "shared"),
        reuse_write=rules.ReuseType("must", [3], "local"),
        filter_fn=among(stages),
    )


def elementwise_tiling(draw: random.Random, stages: set[str]) -> ms.ScheduleRule:
    """Reads the inputs where they lie, or first copies a tile to registers or shared memory."""
    scope = draw.choice([None, "local", "shared", "shared"])
    return rules.MultiLevelTiling(
        structure=draw.choice(ELEMENTWISE_STRUCTURES),
        tile_binds=BINDS,
        max_innermost_factor=64,
        vector_load_lens=VECTOR_LENGTHS if scope == "shared" else None,
        reuse_read=rules.ReuseType("must", [3], scope) if scope else None,
        reuse_write=draw.choice([None, rules.ReuseType("must", [3], "local")]),
        filter_fn=among(stages),
    )


def draw_tilings(draw: random.Random, module: tvm.IRModule) -> list[ms.ScheduleRule]:
    schedule = s_tir.Schedule(module)
    stages = [schedule.get(b) for b in schedule.get_child_blocks(schedule.get_sblock("root"))]
    reductions = [stage for stage in stages if stage.init is not None]
    last = stages[-1]
    # The last stage follows the tiles of a reduction of its own shape. A normalisation has none,
    # and each of its stages is as likely to be left to the other rules, which can fuse them.
    stands_alone = all(len(r.writes[0].region) < len(last.writes[0].region) for r in reductions)
    share = 0.5 if stands_alone and reductions else 0.98
    tiled = {stage.name_hint for stage in reductions if draw.random() < share}
    tile_last = stands_alone and draw.random() < share
    return [
        reduction_tiling(draw, tiled),
        elementwise_tiling(draw, {last.name_hint} if tile_last else set()),
    ]


def draw_rules(draw: random.Random, module: tvm.IRModule) -> list[ms.ScheduleRule]:
    return [
        *draw_tilings(draw, module),
        rules.AutoInline(
            into_producer=True,
            into_consumer=True,
            inline_const_tensor=True,
            disallow_if_then_else=draw.random() < 0.15,  # pads in a kernel of its own
            require_injective=False,
            require_ordered=False,
        ),
        rules.CrossThreadReduction(ROW_THREADS),
        rules.ParallelizeVectorizeUnroll(
            max_jobs_per_core=-1,
            max_vectorize_extent=-1,
            unroll_max_steps=UNROLL_STEPS,
            unroll_explicit=draw.random() < 0.75,  # otherwise by #pragma unroll
        ),
        rules.AutoBind(),
    ]


def draw_seed(draw: random.Random) -> int:
    return draw.randrange(1, 2**31 - 1)


def without_asynchronous_copies(sketch: s_tir.Trace) -> s_tir.Trace:
    """Without this one mark a software pipeline is plain CUDA; with it, it needs inline PTX."""
    steps = [
        step
        for step in sketch.insts
        if step.kind.name != "Annotate" or step.attrs[0] != "software_pipeline_async_stages"
    ]
    return s_tir.Trace(steps, sketch.decisions)


def draw_sketch(draw: random.Random, module: tvm.IRModule) -> tuple[s_tir.Trace, list[ms.Postproc]]:
    """A sketch, and the post-processors that finish and check a sample of it."""
    generator = ms.space_generator.PostOrderApply(
        sch_rules=draw_rules(draw, module), postprocs="cuda", mutator_probs={}
    )
    # TuneContext's Python constructor first parses every tensor-core intrinsic, which takes over
    # ten seconds in each process. None is used here.
    threads, seed = 1, draw_seed(draw)
    context = ms._ffi_api.TuneContext(module, TARGET, generator, None, "main", threads, seed, None)
    ms._ffi_api.TuneContextInitialize(context)
    sketch = draw.choice(context.generate_design_space()).trace.simplified(remove_postproc=True)
    return without_asynchronous_copies(sketch), list(generator.postprocs)
