"""Results files of PyTorch problems with made-up rows, written by the real store."""

import json
import subprocess
from pathlib import Path

import yaml
from harness import BUILD
from scripted_store import STATUSES

GPU = {"kind": "cuda", "name": "Test GPU", "arch": 90, "driver": "580.1"}
CPU = {"kind": "host", "name": "Test CPU"}


def problem_source(number):
    return f"class Model: ...  # {number}\n"


def row(problem, name, time_ms=None, *, status=None, meta=None, **columns):
    """Right if it has a time. Eager PyTorch takes 1 ms."""
    usual = {"workload": problem, "params": [str(name)], "device": 0, "candidate_key": 1}
    usual |= {"status": STATUSES.index(status or ("ok" if time_ms else "wrong_result"))}
    usual |= {"verified": 1, "source": f"# {name}\n", "compiler": "torch 2.11.0", "run": 0}
    timed = {"time_ms": time_ms, "reference_ms": 1.0} if time_ms else {}
    return {"row": {**usual, **timed, "meta": json.dumps(meta) if meta else "", **columns}}


def write(rows, path="made.h5", problems=1, devices=(GPU,), complete=True, **keys):
    lines = [json.dumps({"id": f"p{k}", "source": problem_source(k)}) for k in range(problems)]
    Path("problems.jsonl").write_text("\n".join(lines))
    job = {"problems": "problems.jsonl", "torch_compile": ["solution"], **keys}
    Path("job.yaml").write_text(yaml.safe_dump(job))
    steps = [{"run": {"command": "made up"}}, *({"device": device} for device in devices), *rows]
    done = subprocess.run(
        [BUILD / "tests" / "store_script", "job.yaml", path, "overwrite"],
        input="\n".join(map(json.dumps, [*steps, {"close": complete}])),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return path
