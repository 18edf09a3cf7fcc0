"""Draws the tile sizes of a sketch.

MetaSchedule draws each loop's sizes without regard to the others, and leaves it to a search to find
the few that suit a GPU. Most give a thread thousands of values, which is slow to lower, compile and
run. Here the loops of a stage share one allowance of threads and one of values.
"""

import math
import random
from collections.abc import Iterator
from typing import Any

from tvm import s_tir

WARP = 32
THREADS = [64, 128, 256, 512, 1024]
VALUES_PER_THREAD = [2, 4, 8, 16, 16, 32, 32, 64]
TERMS_PER_STEP = [4, 8, 16, 32, 64]
# A spatial loop has at least four levels, of which the third is bound to threads. A reduced loop
# has at most three.
SPATIAL_LEVELS, THREAD_LEVEL = 4, 2
TRIES = 20


def prime_factors(number: int) -> Iterator[int]:
    factor = 2
    while number > 1:
        if number % factor:
            factor += 1
        else:
            number //= factor
            yield factor


def allowance_for(level: int, levels: int) -> str:
    if level == 0:
        return "outermost"
    if levels < SPATIAL_LEVELS:
        return "terms"
    return "threads" if level == THREAD_LEVEL else "values"


def deal(draw: random.Random, loops: list[list[int]]) -> list[list[int]]:
    """Gives each prime factor of each loop to a random level that has room for it."""
    room = {
        "outermost": math.inf,
        "threads": draw.choice(THREADS),
        "values": draw.choice(VALUES_PER_THREAD),
        "terms": draw.choice(TERMS_PER_STEP),
    }
    tiles = [[1] * len(loop) for loop in loops]
    factors = [
        (tile, factor)
        for tile, loop in zip(tiles, loops, strict=True)
        for factor in prime_factors(math.prod(loop))
    ]
    draw.shuffle(factors)
    for tile, factor in factors:
        uses = [allowance_for(level, len(tile)) for level in range(len(tile))]
        level = draw.choice([level for level, use in enumerate(uses) if factor <= room[use]])
        tile[level] *= factor
        room[uses[level]] /= factor
    return tiles


def tile_stage(draw: random.Random, loops: list[list[int]]) -> list[list[int]]:
    """A tiling with at least a warp in each block, where one can be found."""
    for _ in range(TRIES):
        tiles = deal(draw, loops)
        if math.prod(tile[THREAD_LEVEL] for tile in tiles if len(tile) >= SPATIAL_LEVELS) >= WARP:
            break
    return tiles


def draw_tiles(draw: random.Random, sketch: s_tir.Trace) -> dict[Any, list[int]]:
    """A decision for each of the sketch's instructions that samples a tile."""
    decisions: dict[Any, list[int]] = {}
    stage = []
    for instruction in sketch.insts:
        if instruction.kind.name == "SamplePerfectTile":
            stage.append(instruction)
        elif instruction.kind.name == "Reorder" and stage:  # ends the tiling of one stage
            loops = [[int(size) for size in sketch.get_decision(each)] for each in stage]
            decisions.update(zip(stage, tile_stage(draw, loops), strict=True))
            stage = []
    return decisions
