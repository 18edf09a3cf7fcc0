"""Times the variants of a Triton example again with Triton's own launcher and benchmark.

    ksweep run jobs/triton/softmax.yaml --device cuda
    python3 tests/gpu/triton_reference.py output/triton_softmax.h5

Needs an otherwise idle GPU, Triton and PyTorch. Fails if a variant is not verified, or if the two
times differ by more than the tolerance. Both flush L2 before each launch, and take the median.
"""

import argparse
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
import triton.testing

BUILD = Path(os.environ.get("KSWEEP_BUILD", Path(__file__).resolve().parents[2] / "build"))
ROUNDS = 3


def normal(count, dtype):
    return torch.randn(count, dtype=dtype, device="cuda")


def bias_relu(rows, columns):
    y, x = (normal(rows * columns, torch.float32) for _ in range(2))
    return [y, x, normal(columns, torch.float32), rows * columns, columns]


def softmax(rows, columns):
    y, x = (normal(rows * columns, torch.float32) for _ in range(2))
    return [y, x, rows, columns]


def matmul(m, n, k):
    return [*(normal(count, torch.float16) for count in (m * n, m * k, k * n)), m, n, k]


ARGUMENTS = {make.__name__: make for make in (bias_relu, softmax, matmul)}


def read_rows(path):
    command = [BUILD / "ksweep", "export", path, "--format", "jsonl", "--texts", "source,ptx"]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def load(source, path):
    path.write_text(source)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def instructions(ptx):
    """Without what depends on the file's name."""
    lines = (line.partition("//")[0].strip() for line in ptx.partition("\t.file")[0].splitlines())
    return [line for line in lines if line and not line.startswith(".loc\t")]


def measure(row, path):
    """Triton's time, and whether its JIT made the same code."""
    module = load(row["source"], path)
    variant = module.KSWEEP_VARIANT
    arguments = ARGUMENTS[variant["kernel"]](**row["constants"])
    kernel = getattr(module, variant["kernel"])[row["grid_x"], row["grid_y"], row["grid_z"]]

    def launch():
        return kernel(*arguments, **variant["settings"])

    same_code = instructions(launch().asm["ptx"]) == instructions(row["ptx"])
    times_ms = [triton.testing.do_bench(launch, return_mode="median") for _ in range(ROUNDS)]
    return statistics.median(times_ms), same_code


def compare(path, tolerance, folder):
    """Prints a table, and returns the number of faults."""
    rows = read_rows(path)
    print(f"\n{path}: {len(rows)} variants\nksweep ms  Triton ms  ratio  same PTX  parameters")
    ratios = []
    for row in rows:
        params = " ".join(f"{name}={value}" for name, value in row["params"].items())
        if (row["status"], row["verified"], row["device_kind"]) != ("ok", 1, "cuda"):
            print(f"FAILED: {params}: {row['status']}, verified = {row['verified']}")
            continue
        time_ms, same_code = measure(row, folder / f"variant_{row['variant']}.py")
        ratios.append(row["time_ms"] / time_ms)
        mark = "" if abs(ratios[-1] - 1) <= tolerance else "  FAILED"
        cells = f"{row['time_ms']:9.4f}  {time_ms:9.4f}  {ratios[-1]:5.3f}  {same_code!s:8}"
        print(f"{cells}  {params}{mark}", flush=True)
    if ratios:
        print(
            f"ratio: {min(ratios):.3f} to {max(ratios):.3f}, median {statistics.median(ratios):.3f}"
        )
    return max(len(rows), 1) - sum(abs(ratio - 1) <= tolerance for ratio in ratios)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("results", nargs="+", help="results files of jobs in jobs/triton/")
    parser.add_argument("--tolerance", type=float, default=0.05)
    args = parser.parse_args()
    print(f"{torch.cuda.get_device_name()}, Triton {triton.__version__}")
    with tempfile.TemporaryDirectory() as folder:
        faults = sum(compare(path, args.tolerance, Path(folder)) for path in args.results)
    print(f"\n{faults} variants failed" if faults else f"\nAll agree within {args.tolerance:.0%}")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
