"""Writes the inputs and the answer of 3_shared_matmul.yaml beside it."""

import argparse
from pathlib import Path

import numpy as np


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("n", type=int, nargs="?", default=2048, help="the job's constant n")
    n = parser.parse_args().n
    a, b = np.random.default_rng(1).standard_normal((2, n, n), dtype=np.float32)
    for name, matrix in {"a": a, "b": b, "c": a.astype(np.float64) @ b}.items():
        np.save(Path(__file__).with_name(f"{name}.npy"), matrix)


if __name__ == "__main__":
    main()
