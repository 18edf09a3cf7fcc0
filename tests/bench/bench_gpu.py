"""Times ksweep beside Kernel Tuner on one GPU: the same kernels, variants and samples, cold caches.

    python3 tests/bench/bench_gpu.py [--alone] [BENCHMARK...]

It needs kernel_tuner and cuda-python. ksweep's time is its whole process; Kernel Tuner's is the
tune_kernel call alone, without Python's start or the making of its arrays.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import yaml

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import KSWEEP, ROOT, SHARED_DATA, read_rows, read_table

SAMPLES = 7
IMAGE, FILTER = 2048, 17
HEAVY = {
    "block_size_x": [16, 32, 64],
    "block_size_y": [4, 8, 16],
    "tile_x": [1, 2],
    "tile_y": [1, 2, 4],
    "use_shared": [0, 1],
}
LENGTH = 10**7
LIGHT = {
    "block_size_x": list(range(32, 1025, 32)),
    "tile": list(range(1, 9)),
    "vector_width": [1, 2],
}


def shipped_job(name, **changes):
    job = yaml.safe_load((ROOT / "jobs" / f"{name}.yaml").read_text())
    for part in (job, job["verify"]):
        part["source"] = str(ROOT / "jobs" / part["source"])
    return {key: value for key, value in {**job, **changes}.items() if value is not None}


def heavy_job(**timing):
    constants = {"width": IMAGE, "height": IMAGE, "side": FILTER}
    timing = {"samples": SAMPLES, **timing}
    return shipped_job("convolution", constants=constants, params=HEAVY, verify=None, timing=timing)


def ksweep(command, job, *flags):
    """Runs in the current folder, and gives the wall time and the rows."""
    Path("job.json").write_text(json.dumps(job))
    line = [KSWEEP, command, "job.json", "-o", "out.h5", "--overwrite", "--quiet", *flags]
    start = time.perf_counter()
    done = subprocess.run(line, stdout=subprocess.PIPE, text=True, check=True)
    wall_s = time.perf_counter() - start
    print(done.stdout[done.stdout.index("This run") :], end="", file=sys.stderr)
    return wall_s, read_rows("out.h5")


def precompile(job):
    ksweep("run", {**job, "search": {"strategy": "random", "budget": 1}}, "--no-cache")
    arch = read_table("out.h5", "devices")[0]["arch"]
    ksweep("compile", job, "--arch", f"sm_{arch}", "--cache", "cache")


def tune(kernel, problem_size, arguments, params, **options):
    os.environ["CUDA_CACHE_DISABLE"] = "1"  # the driver's and NVRTC's own caches
    from kernel_tuner import tune_kernel

    source = (ROOT / "kernels" / f"{kernel}.cu").read_text()
    start = time.perf_counter()
    results, _ = tune_kernel(
        kernel, source, problem_size, arguments, params, lang="nvcuda", iterations=SAMPLES,
        quiet=True, compiler_options=["-std=c++17"], **options,
    )  # fmt: skip
    wall_s = time.perf_counter() - start
    del os.environ["CUDA_CACHE_DISABLE"]
    return wall_s, [result["time"] for result in results]


def compare(title, ours, theirs):
    wall_s, rows = ours
    times = [row["time_ms"] for row in rows if row["status"] == "ok"]
    line = f"{title}: ksweep {wall_s:.2f} s, {len(times)} ok, best {min(times):.4f} ms"
    if theirs:
        assert len(theirs[1]) == len(times), "the two did not measure the same variants"
        line += f"; Kernel Tuner {theirs[0]:.1f} s, best {min(theirs[1]):.4f} ms"
        line += f"; {theirs[0] / wall_s:.1f}x"
    print(line)


def heavy(alone):
    rng = np.random.default_rng(0)
    image = rng.standard_normal((IMAGE + FILTER - 1) ** 2, dtype=np.float32)
    defines = {"WIDTH": IMAGE, "HEIGHT": IMAGE, "FILTER": FILTER}
    defines |= {name: (lambda point, name=name: point[name]) for name in HEAVY}
    theirs = not alone and tune(
        "convolution", (IMAGE, IMAGE), [np.zeros(IMAGE * IMAGE, np.float32), image], HEAVY,
        grid_div_x=["block_size_x", "tile_x"], grid_div_y=["block_size_y", "tile_y"],
        cmem_args={"filter": rng.standard_normal(FILTER**2, dtype=np.float32)}, defines=defines,
    )  # fmt: skip
    compare("compile-heavy, cold", ksweep("run", heavy_job(), "--cache", "cold"), theirs)
    precompile(heavy_job())
    for title, job in ("", heavy_job()), (", no finals", heavy_job(finalists=0)):
        runs = sorted(
            (ksweep("run", job, "--cache", "cache") for _ in range(3)), key=lambda r: r[0]
        )
        compare(f"compile-heavy, precompiled{title} (median of 3)", runs[1], theirs)


def light(alone):
    a, b = np.random.default_rng(0).random((2, LENGTH), dtype=np.float32)
    theirs = not alone and tune(
        "vector_add", LENGTH, [np.zeros_like(a), a, b, np.int32(LENGTH)], LIGHT,
        grid_div_x=list(LIGHT), answer=[a + b, None, None, None],
    )  # fmt: skip
    job = shipped_job(
        "vector_add", constants={"n": LENGTH}, params=LIGHT, timing={"samples": SAMPLES}
    )
    compare("light and verified, cold", ksweep("run", job, "--cache", "cold"), theirs)


def busy(_alone):
    """Verified matrix products. Workloads that differ only in name make the sweep long enough."""
    precompile(shipped_job("matmul"))
    for n, copies, timing in (4096, 2, {}), (2048, 12, {}), (2048, 4, {"samples": 32}):
        workloads = [{"name": f"copy{i}"} for i in range(copies)]
        job = shipped_job("matmul", constants={"n": n}, workloads=workloads, timing=timing)
        job["restrictions"] = ["block_size_x * block_size_y < 1024"]
        wall_s, rows = ksweep("run", job, "--cache", "cache")
        kernel_s = read_table("out.h5", "ranks")[0]["kernel_s"]
        times = [row["time_ms"] for row in rows]
        samples = np.mean([row["sample_count"] for row in rows])
        print(
            f"precompiled, {len(rows)} variants of {min(times):.2f} to {max(times):.2f} ms, "
            f"{samples:.1f} samples each: in kernels for {kernel_s / wall_s:.1%} of {wall_s:.1f} s"
        )


def count(alone):
    t1 = Path(os.environ.get("KSWEEP_T1", SHARED_DATA / "t1" / "bat-hotspot.json"))
    if not t1.exists():
        print(f"counting: skipped, no {t1}")
        return
    times = []
    for _ in range(5):
        start = time.perf_counter()
        size = int(subprocess.check_output([KSWEEP, "space", t1, "--count"]))
        times.append(time.perf_counter() - start)
    line = f"counting {size} points (median of 5): ksweep {np.median(times) * 1e3:.1f} ms"
    if not alone:
        from kernel_tuner.searchspace import Searchspace

        space = json.loads(t1.read_text())["ConfigurationSpace"]
        params = {p["Name"]: eval(p["Values"]) for p in space["TuningParameters"]}
        start = time.perf_counter()
        built = Searchspace(params, [c["Expression"] for c in space["Conditions"]], 1024)
        theirs_s = time.perf_counter() - start
        assert built.size == size
        line += f"; Kernel Tuner {theirs_s:.2f} s; {theirs_s / np.median(times):.0f}x"
    print(line)


def main():
    benchmarks = {run.__name__: run for run in (count, heavy, light, busy)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="BENCHMARK", help=", ".join(benchmarks))
    parser.add_argument("--alone", action="store_true", help="leave Kernel Tuner out")
    args = parser.parse_args()
    subprocess.run([KSWEEP, "doctor"], check=True)
    if not args.alone:
        import kernel_tuner

        print("Kernel Tuner", kernel_tuner.__version__)
    for name in args.names or benchmarks:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            benchmarks[name](args.alone)
            os.chdir(ROOT)


if __name__ == "__main__":
    main()
