"""Loads jobs through the real reader, by way of tests/tools/job_dump.c."""

import json
import subprocess
from pathlib import Path

import yaml
from harness import BUILD

BASE = {"source": "k.cu", "kernel": "k", "block": 32, "problem_size": 64}
OUTPUT = {"name": "c", "type": "float", "size": 64, "access": "out"}


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def job_file(text="", **keys):
    """Writes `text`, then the keys, then what a job needs besides. None leaves a key out."""
    if not Path("k.cu").exists():
        write("k.cu", "__global__ void k() {}\n")
    given = {line.split(":")[0] for line in text.splitlines()}
    rest = {k: v for k, v in {**BASE, **keys}.items() if v is not None and k not in given}
    return write("job.yaml", text + "\n" + yaml.safe_dump(rest, sort_keys=False))


def dump(path, *args):
    command = [BUILD / "tests" / "job_dump", path, *args]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)


def load(path, *args):
    done = dump(path, *args)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def refusal(path, *args):
    done = dump(path, *args)
    assert done.returncode == 2, done.stderr
    return done.stderr


def values(job, workload="default"):
    return job["workloads"][workload]["values"]
