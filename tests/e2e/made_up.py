"""Results files with made-up rows, written by the real store, for the Python package's tests."""

import importlib
import itertools
import json
import subprocess
import sys

from harness import BUILD, ROOT, write_job

PACKAGE = ROOT / "src" / "python"

OK, COMPILED, INVALID_LAUNCH, COMPILE_ERROR, WRONG_RESULT = 0, 1, 2, 3, 8
GPU = {"kind": "cuda", "name": "Test GPU", "uuid": "GPU-0"}
SPACE = {"weak": [1, 2, 3], "idle": [False, True], "strong": [1, 2, 4, 8], "T": ["float", "half"]}


def import_package(name="ksweep"):
    """The checkout's package, whatever is installed."""
    sys.path.insert(0, str(PACKAGE))
    return importlib.import_module(name)


def row(params, time_ms=None, **columns):
    timed = (
        {"time_ms": time_ms, "verified": 1, "samples_ms": [time_ms * 0.5, time_ms]}
        if time_ms
        else {}
    )
    return {"row": {"params": params, "workload": 0, "device": 0, "status": OK, **timed, **columns}}


def step(kernel, number, time_ms, **more):
    shape = {"grid": [4, 1, 1], "block": [32, 1, 1], "cluster": [0, 0, 0], "shared_bytes": 0}
    return {"kernel": kernel, "step": number, "count": 1, "time_ms": time_ms, **shape, **more}


def final(params, time_ms, winner=0, tied=0):
    times = {"time_ms": time_ms, "time_low_ms": time_ms * 0.99, "time_high_ms": time_ms * 1.01}
    scores = {"score": time_ms, "score_low": time_ms * 0.99, "score_high": time_ms * 1.01}
    flags = {"winner": winner, "tied": max(winner, tied)}
    return {"params": params, "workload": 0, "device": 0, **flags, **times, **scores}


def write(steps, path="made.h5", devices=(GPU,), complete=True, mode="overwrite", **job):
    """With complete=None the writer ends as if killed, and leaves its journal."""
    job = {"kernel": "k", "params": SPACE, "block": [1], "grid": [1], **job}
    start = [{"run": {"command": "made up"}}, *({"device": device} for device in devices)]
    end = {"sync": True} if complete is None else {"close": complete}
    done = subprocess.run(
        [BUILD / "tests" / "store_script", write_job("__global__ void k() {}", **job), path, mode],
        input="\n".join(map(json.dumps, [*start, *steps, end])),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == (3 if complete is None else 0), done.stderr
    return path


def landscape():
    """48 rows. `strong` sets the time most, then `T`, then `weak`; `idle` changes nothing."""
    return [
        row(
            [weak, idle, strong, kind],
            16 / strong * (2 if kind == "float" else 1) * (1 + weak / 10),
            registers=8 * strong + weak,
            source=f"#define strong {strong}\n// é {weak} {idle} {kind}\n",
            ptx=f".visible .entry k_{strong}()\n",
        )
        for weak, idle, strong, kind in itertools.product(*SPACE.values())
    ]
