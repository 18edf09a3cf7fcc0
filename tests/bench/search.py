"""Scores the search strategies by replay, and prints the tables of docs/search.md.

    python3 tests/bench/search.py [--build DIR] [--seeds N] [--first-seed N] [RECORD...]

A score is a space's best time over the best time found, as a mean over seeds. The records are
Kernel Tuner caches or T4 files: by default, those in ../shared/data/recorded.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path

from synthetic_spaces import LANDSCAPES, make_cache

ROOT = Path(__file__).resolve().parents[2]
STRATEGIES = ["random", "genetic", "annealing", "local", "pso", "bayes", "auto"]


def output_of(*command):
    return subprocess.run(
        [*map(str, command)], stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def import_record(options, record, folder):
    path = folder / (record.name.split(".")[0] + ".h5")
    output_of(options.build / "ksweep", "import", record, "-o", path)
    return path


def print_table(options, title, names, files, runs):
    print(f"\n{title}\n")
    print("| Strategy | Budget | In flight |", " | ".join(names), "| Mean | ms a proposal |")
    print("|---" * (len(names) + 5) + "|")
    for strategy, budget, in_flight in runs:
        program = options.build / "tests" / "bench_search"
        plan = [strategy, budget, in_flight, options.first_seed, options.seeds]
        rows = [json.loads(line) for line in output_of(program, *plan, *files).splitlines()]
        mean = sum(row["score"] for row in rows) / len(rows)
        error = math.hypot(*(row["error"] for row in rows)) / len(rows)
        cells = [f"`{strategy}`", budget, in_flight, *(f"{row['score']:.3f}" for row in rows)]
        cells += [f"{mean:.3f} ± {error:.3f}", f"{max(row['proposal_ms'] for row in rows):.3f}"]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


def score_recorded(options, folder):
    files = [import_record(options, record, folder) for record in options.records]
    runs = [(strategy, 100, 1) for strategy in STRATEGIES]
    runs += [("auto", 25, 1), ("auto", 50, 1), ("auto", 100, 16), ("auto", 200, 16)]
    print_table(options, "Recorded spaces", [file.stem for file in files], files, runs)
    # Records whose names differ only after a dash are one kernel on several GPUs.
    pairs = [
        (file, hint)
        for file in files
        for hint in files
        if file != hint and file.stem.split("-")[0] == hint.stem.split("-")[0]
    ]
    if pairs:
        names = [f"{file.stem} from {hint.stem.split('-')[-1]}" for file, hint in pairs]
        hinted = [f"{file}={hint}" for file, hint in pairs]
        print_table(options, "With hints", names, hinted, [("auto", 25, 1), ("auto", 100, 1)])


def score_synthetic(options, folder):
    files = []
    for landscape in LANDSCAPES:
        record = folder / f"{landscape.__name__}.json"
        record.write_text(json.dumps(make_cache(landscape, options.first_seed)))
        files.append(import_record(options, record, folder))
    runs = [(strategy, 100, 1) for strategy in STRATEGIES]
    print_table(options, "Synthetic spaces", [file.stem for file in files], files, runs)


def main():
    recorded = ROOT.parent / "shared" / "data" / "recorded"
    usual = [path for path in sorted(recorded.glob("*.json.gz")) if ".t4." not in path.name]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", nargs="*", type=Path, default=usual)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.records:
            score_recorded(options, Path(folder))
        else:
            print(f"No records given, and none in {recorded}", file=sys.stderr)
        score_synthetic(options, Path(folder))
    print("\nCost on a large space\n", flush=True)
    print(output_of(options.build / "tests" / "bench_proposals"), end="")


if __name__ == "__main__":
    main()
