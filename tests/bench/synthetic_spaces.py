"""Made-up spaces, as Kernel Tuner caches. Their times come from formulas, not from any device.

They show whether a strategy's settings carry over to landscapes unlike the recorded ones.
"""

import itertools
import math
import random


def bowl(rng):
    """Smooth, with one optimum, and with parameters that act together."""
    params = {f"p{i}": list(range(1, 8)) for i in range(5)}
    centre = [rng.uniform(1, 7) for _ in params]
    mix = [[rng.gauss(0, 0.12) for _ in params] for _ in params]

    def time(point):
        offset = [x - c for x, c in zip(point, centre, strict=True)]
        return 1 + sum(sum(m * x for m, x in zip(row, offset, strict=True)) ** 2 for row in mix)

    return params, time


def labels(rng):
    """Rugged: values have no order, and act in pairs."""
    params = {f"p{i}": list("abcd")[: 2 + i % 3] for i in range(9)}
    singles = [{v: rng.gauss(0, 0.3 / (1 + i / 2)) for v in "abcd"} for i in range(9)]
    pairs = {
        tuple(rng.sample(range(9), 2)): {
            both: rng.gauss(0, 0.1) for both in itertools.product("abcd", repeat=2)
        }
        for _ in range(8)
    }

    def time(point):
        alone = sum(table[x] for table, x in zip(singles, point, strict=True))
        return math.exp(alone + sum(table[point[i], point[j]] for (i, j), table in pairs.items()))

    return params, time


def cliff(rng):
    """Larger tiles are faster until they no longer fit, so the optimum borders on failures."""
    params = {
        "x": [8, 16, 24, 32, 48, 64, 96, 128],
        "y": [1, 2, 4, 8, 16],
        "tile_x": [1, 2, 3, 4, 6, 8],
        "tile_y": [1, 2, 3, 4, 6, 8],
        "depth": [1, 2, 3, 4, 5, 6],
        "staged": [0, 1],
    }
    room = rng.uniform(8000, 16000)

    def time(point):
        x, y, tile_x, tile_y, depth, staged = point
        width, height = x * tile_x, y * tile_y
        area = (width + 2 * depth) * (height + 2 * depth)
        if x * y > 1024 or area * (1 + staged) > room:
            return None
        idle = math.ceil(x * y / 32) * 32 / (x * y) * max(1, 256 / (x * y)) ** 0.5
        spills = 1 + max(0, tile_x * tile_y - 16) / 20
        return area / (width * height) * (0.3 + (1 - 0.3 * staged) / depth) * idle * spills

    return params, time


def pockets(rng):
    """Smooth, but half of it fails, by a label and by sizes that do not divide."""
    params = {f"p{i}": list(range(1, 9)) for i in range(4)} | {"kind": list("abcde")}
    centre = [rng.uniform(1, 8) for _ in range(4)]
    speeds = {kind: rng.uniform(1, 1.5) for kind in "abcde"}

    def time(point):
        *sizes, kind = point
        if kind == "c" or sizes[0] in (3, 6) or sizes[1] * sizes[2] % 2:
            return None
        return speeds[kind] * (
            1 + sum((x - c) ** 2 for x, c in zip(sizes, centre, strict=True)) / 9
        )

    return params, time


def make_cache(landscape, seed):
    rng = random.Random(seed)
    params, time = landscape(rng)
    cache = {}
    for point in itertools.product(*params.values()):
        value = time(point)
        noisy = "RuntimeFailedConfig" if value is None else value * math.exp(rng.gauss(0, 0.01))
        cache[",".join(map(str, point))] = dict(zip(params, point, strict=True), time=noisy)
    return {
        "device_name": "synthetic",
        "kernel_name": landscape.__name__,
        "tune_params_keys": list(params),
        "tune_params": params,
        "objective": "time",
        "cache": cache,
    }


LANDSCAPES = [bowl, labels, cliff, pockets]
