"""How soon ksweep's search and Kernel Tuner's strategies reach 95% of the best, on a GPU and cold.

    python3 tests/bench/race.py T1_JOB STRATEGY... [--seeds N] [--seconds OURS THEIRS]

Kernel Tuner compiles on one core, so its searches run side by side, and take turns on the GPU;
those waits are not counted. One of them is first run alone, to show what sharing the machine costs
them. ksweep's run one after another, each with all cores. ksweep then times every promising variant
of all the searches in one run, and only those times decide who got there. The best is the best that
any search found. ksweep's clock starts with its process, and Kernel Tuner's with the call of
tune_kernel.
"""

import argparse
import contextlib
import fcntl
import itertools
import json
import math
import multiprocessing
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import KSWEEP, read_rows, read_table

GOAL = 0.95
PROMISING = 1.15  # a variant is timed again if a search read at most so many times the best
SAMPLES = 7
SHORT_BUDGET = 32
ALONE_S = 60


def report_refused_launches():
    """Kernel Tuner 1.5.0 overlooks them with NVRTC, and its search is drawn to their tiny times."""
    from cuda.bindings import driver

    launch = driver.cuLaunchKernel

    def launch_or_raise(*args):
        result = launch(*args)
        if result[0] != driver.CUresult.CUDA_SUCCESS:
            raise RuntimeError("too many resources requested for launch")  # which it skips
        return result

    driver.cuLaunchKernel = launch_or_raise


def their_search(job, strategy, seed, seconds):
    """Adds a line to its file for each variant: the seconds so far, its values, and its time."""
    os.environ["CUDA_CACHE_DISABLE"] = "1"
    from kernel_tuner import core, interface

    report_refused_launches()
    clock = {}
    tune, benchmark = interface.tune_kernel, core.DeviceInterface.benchmark

    def tune_with_nvrtc(*args, **options):
        clock["start"] = time.perf_counter()
        return tune(*args, **{**options, "lang": "nvcuda"})

    def benchmark_in_turn(self, func, gpu_args, instance, *args, **options):
        with open("gpu.lock", "w") as lock:
            asked = time.perf_counter()
            fcntl.flock(lock, fcntl.LOCK_EX)
            clock["start"] += time.perf_counter() - asked
            result = benchmark(self, func, gpu_args, instance, *args, **options)
        line = [time.perf_counter() - clock["start"], instance.params, result.get("time")]
        with open(f"{strategy}-{seed}.jsonl", "a") as trace:
            print(json.dumps(line, default=lambda value: value.item()), file=trace)
        return result

    interface.tune_kernel, core.DeviceInterface.benchmark = tune_with_nvrtc, benchmark_in_turn
    random.seed(seed)
    np.random.seed(seed)
    interface.tune_kernel_T1(
        job, output_T4=False, iterations=SAMPLES, device=0, strategy=strategy,
        strategy_options={"time_limit": seconds},
    )  # fmt: skip


def their_traces(job, strategies, seeds, seconds):
    runs = [(strategy, seed) for strategy in strategies for seed in seeds]
    assert len(runs) <= len(os.sched_getaffinity(0)), "each of Kernel Tuner's searches needs a core"
    searches = [
        multiprocessing.Process(target=their_search, args=(job, *run, seconds)) for run in runs
    ]
    end = time.monotonic() + seconds
    for search in searches:
        search.start()
    for search in searches:
        search.join(max(end - time.monotonic(), 0))
    for run, search in zip(runs, searches, strict=True):
        if search.exitcode:
            print(f"{run} failed, and its trace ends early")
        search.kill()
    traces = {strategy: [] for strategy in strategies}
    for strategy, seed in runs:
        path = Path(f"{strategy}-{seed}.jsonl")
        lines = path.read_text().splitlines() if path.exists() else []
        traces[strategy].append([json.loads(line) for line in lines])
    return traces


def their_trace_alone(job, strategy, seed):
    Path("alone").mkdir()
    with contextlib.chdir("alone"):
        return their_traces(job, [strategy], [seed], ALONE_S)[strategy][0]


def report_sharing(alone, shared):
    """With one seed, two searches try the same variants until their times lead them apart."""
    pairs = zip(alone, shared, strict=False)
    same = list(itertools.takewhile(lambda pair: pair[0][1] == pair[1][1], pairs))
    alone_s, shared_s = (line[0] for line in same[-1])
    print(f"the same {len(same)} variants: {alone_s:.1f} s alone, {shared_s:.1f} s side by side")


def our_search(job, seed, file, *limit):
    flags = [*limit, "--seed", seed, "--samples", SAMPLES, "--no-cache", "--overwrite", "-o", file]
    subprocess.run([KSWEEP, "run", job, *map(str, flags)], capture_output=True, check=True)


def our_trace(job, seed, seconds):
    start = time.time()
    our_search(job, seed, f"ours-{seed}.h5", "--time-limit", seconds)
    names = list(read_table(f"ours-{seed}.h5", "variants/params")[0])
    return [
        [row["timestamp_s"] - start, {name: row[name] for name in names}, row["time_ms"]]
        for row in read_rows(f"ours-{seed}.h5")
    ]


def short_search_s(job, seed):
    start = time.perf_counter()
    our_search(job, seed, "short.h5", "--budget", SHORT_BUDGET)
    return time.perf_counter() - start


def listed(seconds):
    each = ", ".join(f"{s:.1f}" for s in seconds)
    return f"median {statistics.median(seconds or [math.inf]):.1f} s of {each}"


def report_short_searches(job, traces, seeds):
    """Each tuner chooses its own variants."""
    for tuner, each in traces.items():
        times = (
            [short_search_s(job, seed) for seed in seeds]
            if tuner == "ksweep"
            else [trace[SHORT_BUDGET - 1][0] for trace in each if len(trace) >= SHORT_BUDGET]
        )
        print(f"{tuner}, {SHORT_BUDGET} variants: {listed(times)}")


def key_of(params, names):
    return tuple(params[name] for name in names)


def timed_again(job, traces, names):
    bar = PROMISING * np.nanmin([ms for trace in traces["ksweep"] for *_, ms in trace])
    points = {
        key_of(params, names)
        for each in traces.values()
        for trace in each
        for _, params, ms in trace
        if isinstance(ms, float) and ms <= bar
    }
    lines = [json.dumps({"params": dict(zip(names, point, strict=True))}) for point in points]
    line = [KSWEEP, "serve", job, "--overwrite", "-o", "again.h5", "--samples", "31", "--quiet"]
    subprocess.run(line, input="\n".join(lines), text=True, capture_output=True, check=True)
    rows = read_rows("again.h5")
    return {key_of(row, names): row["time_ms"] for row in rows if row["status"] == "ok"}


def report(traces, times, names):
    best = min(times.values())
    good = {point for point, ms in times.items() if best / ms >= GOAL}
    print(f"best {best:.4f} ms; {len(good)} of the {len(times)} timed again reach {GOAL:.0%} of it")
    for tuner, each in traces.items():
        reached = [
            min((s for s, params, _ in trace if key_of(params, names) in good), default=math.inf)
            for trace in each
        ]
        ends = [f"{len(trace)} in {trace[-1][0]:.0f} s" if trace else "none" for trace in each]
        print(f"{tuner}: {listed(reached)}; variants tried:", ", ".join(ends))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", type=lambda path: Path(path).resolve())
    parser.add_argument("strategies", nargs="+", metavar="STRATEGY")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--seconds", type=float, nargs=2, default=(30, 300))
    parser.add_argument("--keep", type=Path, help="work in this empty folder, and keep the traces")
    args = parser.parse_args()
    seeds = range(1, args.seeds + 1)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(args.keep or scratch)
        alone = their_trace_alone(args.job, args.strategies[0], seeds[0])
        traces = their_traces(args.job, args.strategies, seeds, args.seconds[1])
        traces["ksweep"] = [our_trace(args.job, seed, args.seconds[0]) for seed in seeds]
        Path("traces.json").write_text(json.dumps(traces))
        names = list(traces["ksweep"][0][0][1])
        report(traces, timed_again(args.job, traces, names), names)
        report_sharing(alone, traces[args.strategies[0]][0])
        report_short_searches(args.job, traces, seeds)


if __name__ == "__main__":
    main()
