"""Results files with made-up rows, written by the real store through tests/tools/store_script.c."""

import json
import subprocess
from pathlib import Path

from harness import BUILD, write_job

KERNEL = "__global__ void k(float *out) { out[0] = tile * WIDTH; }\n"
STATUSES = [
    "ok",
    "compiled",
    "invalid_launch",
    "compile_error",
    "compile_timeout",
    "launch_error",
    "runtime_error",
    "timeout",
    "wrong_result",
]
KILLED = 3
COMMAND = [str(BUILD / "tests" / "store_script")]


def job(code=KERNEL, **keys):
    usual = {
        "kernel": "k",
        "constants": {"n": 64},
        "defines": {"WIDTH": "n"},
        "params": {"tile": [1, 2]},
        "problem_size": ["n"],
        "block": [32],
        "arguments": [{"name": "out", "type": "float", "size": "n", "access": "out"}],
    }
    return write_job(code, **{**usual, **keys})


def device(name="GPU A", kind="cuda", **more):
    return {"device": {"kind": kind, "name": name, **more}}


def row(*params, status="ok", **columns):
    usual = {"workload": 0, "device": 0, "verified": 1}
    return {"row": {**usual, "params": params, "status": STATUSES.index(status), **columns}}


def finals(*entries, workload=0, device=0):
    """Each entry is (parameters, time, tied); the first is the winner."""
    return {
        "finals": [
            {"workload": workload, "device": device, "params": params, "rounds_ms": [time] * 3}
            | {"winner": i == 0, "tied": tied, "time_ms": time, "score": time}
            | {"time_low_ms": time - 0.25, "time_high_ms": time + 0.25}
            for i, (params, time, tied) in enumerate(entries)
        ]
    }


def store(path, steps, *, mode="resume", end="complete", status=None):
    """`end` is complete, stopped or killed."""
    last = {"sync": True} if end == "killed" else {"close": end == "complete"}
    done = subprocess.run(
        [*COMMAND, "job.yaml", path, mode],
        input="\n".join(json.dumps(step) for step in [*steps, last]),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == (status or (KILLED if end == "killed" else 0)), done.stderr
    return done


def bytes_of(output):
    """Of the output and what lies beside it. Any run clears away a dead owner's record."""
    return {
        path: path.read_bytes() for path in Path().glob(f"{output}*") if path.suffix != ".owner"
    }
