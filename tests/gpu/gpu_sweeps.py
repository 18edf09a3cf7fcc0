"""What the checks on a real GPU share."""

import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
import yaml

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import ROOT, ksweep, read_rows

JOBS = ROOT / "jobs"
VECTOR = {
    "kernel": "scale",
    "problem_size": ["n"],
    "block": [256],
    "arguments": [
        {"name": "y", "type": "float", "size": "n", "access": "out", "expect": "2 * (i % 1000)"},
        {"name": "x", "type": "float", "size": "n", "fill": "i % 1000"},
        {"name": "n", "type": "int32", "value": "n"},
    ],
}
SCALE = """extern "C" __global__ void scale(float *y, const float *x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    %s
    if (i < n) y[i] = 2 * x[i];
}"""


def run(job, *flags, ranks=None, output=None, env=None):
    output = output or f"{Path(job).stem}.h5"
    start = time.perf_counter()
    done = ksweep(
        "run", job, "--device", "cuda", "--overwrite", "-o", output, *flags, ranks=ranks, env=env
    )
    Path(output).with_suffix(".txt").write_text(done.stderr + done.stdout)
    rows = read_rows(output)
    statuses = dict(Counter(row["status"] for row in rows))
    wall_s = time.perf_counter() - start
    print(f"  {Path(job).stem}, {ranks or 1} rank(s): {statuses} in {wall_s:.1f} s")
    return rows


def all_good(rows):
    for row in rows:
        assert row["status"] in ("ok", "launch_error", "invalid_launch"), row["log"]
        assert row["verified"] if row["status"] == "ok" else np.isnan(row["time_ms"])


def shipped(name):
    """The keys of a shipped job, for a copy in any folder."""
    path = JOBS / f"{name}.yaml"
    keys = yaml.safe_load(path.read_text())
    for part in keys, keys.get("verify", {}):
        if "source" in part:
            part["source"] = [str(path.parent / name) for name in np.atleast_1d(part["source"])]
    return keys


def saved(name, keys):
    Path(f"{name}.yaml").write_text(yaml.safe_dump(keys, sort_keys=False))
    return f"{name}.yaml"
