"""Scores the search strategies by replay, and prints the tables of docs/search.md.

    python3 tests/bench/search.py [RECORD...] [--held-out RECORD...] [--optuna PYTHON]

A score is a space's best time over the best time found, as a mean over seeds. The records are
results files, Kernel Tuner caches or T4 files: by default, those in ../shared/data/recorded.
Kernel Tuner's strategies are scored too, so it must be installed; and Optuna's TPE, given a Python
that has it.
"""

import argparse
import json
import math
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from synthetic_spaces import LANDSCAPES, make_cache

ROOT = Path(__file__).resolve().parents[2]
TABLES = ["held-out", "recorded", "waiting", "stopping", "help", "synthetic", "cost"]
OTHERS = ["random", "genetic", "annealing", "local", "pso"]
KERNEL_TUNER = ["hybrid_vndx", "adaptive_tabu_greywolf", "simulated_annealing", "genetic_algorithm"]

Run = tuple[str, object, int]  # a strategy, its limit as bench_search takes it, and in flight
Row = dict[str, Any]


def output_of(*command: object) -> str:
    return subprocess.run(
        [*map(str, command)], stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def mean_of(rows: list[Row], key: str) -> float:
    return statistics.mean(row[key] for row in rows)


def print_cells(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(title: str, *cells: str) -> None:
    print(f"\n{title}\n")
    print_cells(*cells)
    print("|---" * len(cells) + "|")


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder

    def load(self, record: Path) -> Path:
        if record.suffix == ".h5":
            return record
        path = self.folder / (record.name.split(".")[0] + ".h5")
        output_of(self.options.build / "ksweep", "import", record, "-o", path)
        return path

    def as_cache(self, file: Path) -> Path:
        path = self.folder / f"{file.stem}.cache.json"
        if not path.exists():
            ksweep = self.options.build / "ksweep"
            output_of(ksweep, "export", file, "--format", "kernel-tuner", "-o", path)
        return path

    def play(self, run: Run, files: list[Path] | list[str]) -> list[Row]:
        strategy, limit, in_flight = run
        seeds = [self.options.first_seed, self.options.seeds]
        if strategy in [*KERNEL_TUNER, "tpe"]:
            python = self.options.optuna if strategy == "tpe" else sys.executable
            caches = [self.as_cache(Path(file)) for file in files]
            script = Path(__file__).with_name("rivals.py")
            text = output_of(python, script, strategy, limit, *seeds, *caches)
        else:
            program = self.options.build / "tests" / "bench_search"
            text = output_of(program, strategy, limit, in_flight, *seeds, *files)
        return [json.loads(line) for line in text.splitlines()]

    def print_scores(
        self, title: str, names: list[str], files: list[Path] | list[str], runs: list[Run]
    ) -> None:
        print_head(title, "Strategy", "Limit", "In flight", *names, "Mean", "ms a proposal")
        for strategy, limit, in_flight in runs:
            rows = self.play((strategy, limit, in_flight), files)
            error = math.hypot(*(row["error"] for row in rows)) / len(rows)
            print_cells(
                ("Kernel Tuner " if strategy in KERNEL_TUNER else "Optuna " * (strategy == "tpe"))
                + f"`{strategy}`",
                limit,
                in_flight,
                *(f"{row['score']:.3f}" for row in rows),
                f"{mean_of(rows, 'score'):.3f} ± {error:.3f}",
                f"{max(row['proposal_ms'] for row in rows):.3f}",
            )

    def compare(self, title: str, files: list[Path]) -> None:
        runs: list[Run] = [("auto", 100, 1), ("auto", 100, 16), ("auto", 100, 50)]
        runs += [("auto", 50, 1), ("auto", 25, 1), ("auto", "4t", 16)]
        rivals = KERNEL_TUNER + ["tpe"] * bool(self.options.optuna)
        runs += [(strategy, 100, 1) for strategy in OTHERS + rivals]
        self.print_scores(title, [file.stem for file in files], files, runs)

    def score_waiting(self, files: list[Path]) -> None:
        print_head("Waiting", "Strategy", "Budget", "In flight", "Score", "Simulated time")
        for budget, in_flight in [(32, 16), (100, 50), (100, 100)]:
            for strategy in "auto", "random":
                rows = self.play((strategy, budget, in_flight), files)
                figures = f"{mean_of(rows, 'score'):.3f}", f"{mean_of(rows, 'wall'):.1f}"
                print_cells(f"`{strategy}`", budget, in_flight, *figures)

    def score_stopping(self, groups: dict[str, list[Path]]) -> None:
        figures = ["Variants tried", "Score", "Chance stated", "Share that gained"]
        print_head("Stopping", "Spaces", "Confidence", "In flight", *figures)
        for name, files in groups.items():
            for confidence, in_flight in [(0.8, 1), (0.9, 1), (0.9, 16)] if files else []:
                rows = self.play(("auto", confidence, in_flight), files)
                shares = [f"{mean_of(rows, key):.3f}" for key in ("score", "stated", "gained")]
                print_cells(name, confidence, in_flight, f"{mean_of(rows, 'tried'):.0f}", *shares)

    def score_help(self, files: list[Path]) -> None:
        """Records whose names differ only after a dash are one kernel on several GPUs."""
        pairs = [
            (file, other)
            for file in files
            for other in files
            if file != other and file.stem.split("-")[0] == other.stem.split("-")[0]
        ]
        names = [f"{file.stem} from {other.stem.split('-')[-1]}" for file, other in pairs]
        for title, mark in [("With a hint", "="), ("After a peer", "+")] if pairs else []:
            joined = [f"{file}{mark}{other}" for file, other in pairs]
            self.print_scores(title, names, joined, [("auto", 25, 1), ("auto", 100, 1)])

    def load_synthetic(self) -> list[Path]:
        files = []
        for landscape in LANDSCAPES:
            record = self.folder / f"{landscape.__name__}.json"
            record.write_text(json.dumps(make_cache(landscape, self.options.first_seed)))
            files.append(self.load(record))
        return files

    def score_synthetic(self) -> None:
        files = self.load_synthetic()
        runs: list[Run] = [(strategy, 100, 1) for strategy in ["auto", *OTHERS]]
        self.print_scores("Synthetic spaces", [file.stem for file in files], files, runs)


def read_options() -> argparse.Namespace:
    recorded = ROOT.parent / "shared" / "data" / "recorded"
    usual = [path for path in sorted(recorded.glob("*.json.gz")) if ".t4." not in path.name]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", nargs="*", type=Path, default=usual)
    parser.add_argument("--held-out", nargs="+", type=Path, default=[], help="reported apart")
    parser.add_argument("--optuna", metavar="PYTHON")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=1)
    options = parser.parse_args()
    if not options.records:
        print(f"No records given, and none in {recorded}", file=sys.stderr)
    return options


def main() -> None:
    options = read_options()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options, Path(folder))
        groups = {
            "held-out": [bench.load(record) for record in options.held_out],
            "recorded": [bench.load(record) for record in options.records],
        }
        for name, files in groups.items():
            if files and name in options.tables:
                bench.compare(f"{name.capitalize()} spaces", files)
        if "waiting" in options.tables and groups["recorded"]:
            bench.score_waiting(groups["recorded"])
        if "stopping" in options.tables:
            bench.score_stopping(groups)
        if "help" in options.tables:
            bench.score_help(groups["recorded"])
        if "synthetic" in options.tables:
            bench.score_synthetic()
    if "cost" in options.tables:
        print("\nCost on a large space\n", flush=True)
        print(output_of(options.build / "tests" / "bench_proposals"), end="")


if __name__ == "__main__":
    main()
