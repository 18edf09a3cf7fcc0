"""Measures every variant of the spaces in spaces.yaml on a GPU, for search.py to replay.

python3 tests/bench/record_spaces.py FOLDER [NAME...]
"""

import argparse
import subprocess
import sys
from pathlib import Path

import yaml

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import KSWEEP

HERE = Path(__file__).resolve().parent


def job_of(space):
    path = HERE.parents[1] / "jobs" / f"{space['job']}.yaml"
    job = yaml.safe_load(path.read_text())
    for part in job, job["verify"]:
        names = part["source"] if isinstance(part["source"], list) else [part["source"]]
        part["source"] = [str(path.parent / name) for name in names]
    for key in "constants", "params":
        job[key] |= space.get(key, {})
    if "restrictions" in space:
        job["restrictions"] = space["restrictions"]
    if "workload" in space:
        job["workloads"] = [each for each in job["workloads"] if each["name"] == space["workload"]]
    return job | {
        "objective": {"minimize": "time_ms"},
        "search": {"strategy": "exhaustive"},
        "timing": {"finalists": 0},
    }


def write_jobs(folder):
    paths = {}
    for group, spaces in yaml.safe_load((HERE / "spaces.yaml").read_text()).items():
        (folder / group).mkdir(parents=True, exist_ok=True)
        for name, space in spaces.items():
            paths[name] = folder / group / f"{name}.yaml"
            paths[name].write_text(yaml.safe_dump(job_of(space), sort_keys=False))
    return paths


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME")
    args = parser.parse_args()
    paths = write_jobs(args.folder)
    for job in [paths[name] for name in args.names or paths]:
        line = [KSWEEP, "run", job, "--device", "cuda", "--quiet", "-o", job.with_suffix(".h5")]
        subprocess.run(line, check=True)


if __name__ == "__main__":
    main()
