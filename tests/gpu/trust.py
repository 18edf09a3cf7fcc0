"""Checks for acceptance.py: times against profilers, and verdicts on honest kernels."""

import json
import subprocess
from pathlib import Path

import numpy as np
from gpu_sweeps import SCALE, VECTOR, all_good, run, saved, shipped
from harness import command, read_rows, read_table, write_job

OWN_KEYS = "source", "params", "restrictions", "grid", "grid_div", "problem_size", "search"


def as_candidates(name, keys, rows):
    """A job whose candidates are these variants of `keys`, numbered from 0."""
    with Path(f"{name}.jsonl").open("w") as file:
        for k, row in enumerate(rows):
            launch = {key: row[key] for key in ("source", "grid", "block")}
            place = {"workload": keys["workloads"][row["workload"]]["name"]}
            print(json.dumps({"id": k, **launch, "ksweep": place}), file=file)
    kept = {key: value for key, value in keys.items() if key not in OWN_KEYS}
    return saved(name, {**kept, "candidates": f"{name}.jsonl"})


def profiled_us(row, arguments, flushes):
    """The median of PyTorch's profiler, for the stored source as CuPy compiles and launches it."""
    import cupy
    import torch

    kernel = cupy.RawKernel(row["source"], row["entry"], options=("-std=c++17",))
    kernel.compile()
    other = torch.zeros(2**26, device="cuda")
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        torch.cuda._sleep(10**7)  # so that the launches are queued before they run
        for _ in range(31):
            if flushes:
                other.sum()
            kernel(tuple(row["grid"]), tuple(row["block"]), arguments)
        torch.cuda.synchronize()
    own = [event for event in profile.events() if event.name.split("(")[0] in row["entry"]]
    return np.median([event.device_time for event in own[1:]])


def profiler():
    """Variants and candidates from 1 us up, warm and flushed, against PyTorch's profiler."""
    import cupy

    def ones(count):
        return cupy.ones(count, dtype="f4")

    sizes = [1000 * 4**k for k in range(9)]
    write_job(SCALE % "", "scale.yaml")
    plain = {"source": "scale.cu", "kernel": "scale", "block": [256], "problem_size": ["n"]}
    arguments = [dict(VECTOR["arguments"][0]), {**VECTOR["arguments"][1], "fill": "random"}]
    del arguments[0]["expect"]
    scale = {
        **plain,
        "constants": {"n": 1},
        "workloads": [{"name": f"n{n}", "n": n} for n in sizes],
        "arguments": [*arguments, VECTOR["arguments"][2]],
        "verify": plain,
    }
    pool = {**shipped("datasets/max_pool"), "search": {"strategy": "random", "budget": 12}}
    passed = {
        "scale": lambda row: (*map(ones, [n := sizes[row["workload"]]] * 2), np.int32(n)),
        "pool": lambda row: (ones(512 * 13 * 13), ones(512 * 27 * 27)),
    }
    worst = 0
    for name, keys, l2 in [
        (*job, l2) for job in (("scale", scale), ("pool", pool)) for l2 in ("warm", "flush")
    ]:
        keys["timing"] = {"l2": l2, "finalists": 0}
        rows = sorted(run(saved(name, keys)), key=lambda row: row["time_ms"])
        outside = {int(row["id"]): row for row in run(as_candidates("outside", keys, rows))}
        for k, row in enumerate(rows):
            theirs = profiled_us(row, passed[name](row), l2 == "flush")
            ours = [one["time_ms"] * 1e3 for one in (row, outside[k])]
            print(f"    {l2}: {theirs:.2f} us; variant {ours[0]:.2f}, candidate {ours[1]:.2f}")
            worst = max(worst, *(abs(us - theirs) / max(0.03 * theirs, 0.1) for us in ours))
    print(f"  the largest gap is {worst:.2f} of the allowance: 3% or 0.1 us")
    assert worst <= 1


def kendall_tau(a, b):
    """Tau-b, which allows for ties."""
    x, y = (np.sign(np.subtract.outer(times, times)) for times in (a, b))
    return (x * y).sum() / np.sqrt((x * x).sum() * (y * y).sum())


def order():
    """Two sweeps of 400 pooling kernels put them in one order."""
    keys = shipped("datasets/max_pool")
    first, second = (
        {tuple(row[p] for p in keys["params"]): row["time_ms"] for row in rows}
        for rows in (run(saved("pool", keys), "--budget", 400) for _ in range(2))
    )
    tau = kendall_tau(list(first.values()), [second[point] for point in first])
    rows = read_rows("pool.h5")
    [winner] = [rows[final["row"]] for final in read_table("pool.h5", "finals") if final["winner"]]
    gap = first[tuple(winner[p] for p in keys["params"])] / min(first.values()) - 1
    print(
        f"  tau {tau:.3f}; in the first sweep the best takes {min(first.values()) * 1e3:.2f} us, "
        f"and the second's winner {gap:.1%} more"
    )
    assert tau >= 0.95


def honest():
    """A thousand variants of the kernel families are right, and still are as candidates."""
    count = 0
    budgets = {"max_pool": 400, "conv2d": 20, "gemm": 30, "softmax": 50, "layer_norm": 50}
    for name, budget in budgets.items():
        keys = shipped(f"datasets/{name}")
        rows = run(saved(name, keys), "--budget", budget)
        all_good(rows)
        rows = [row for row in rows if row["status"] == "ok"]
        outside = run(as_candidates(f"{name}_outside", keys, rows))
        verdicts = [(row["status"], row["verified"], row["robust"]) for row in outside]
        print(f"    {verdicts.count(('ok', 1, 1))} of {len(rows)} ok, verified and robust")
        count += verdicts.count(("ok", 1, 1))
        assert verdicts == [("ok", 1, 1)] * len(rows)
    assert count >= 1000


def small_job(**timing):
    return write_job(SCALE % "", "small.yaml", constants={"n": 2**24}, timing=timing, **VECTOR)


def counters():
    """Hardware counters against Nsight Compute's, and the times that go with them."""
    names = ["dram__bytes_read.sum", "smsp__inst_executed.sum", "sm__ctas_launched.sum"]
    [plain] = run(small_job(l2="flush"))
    [row] = run(small_job(l2="flush", counters=names))
    ncu = ["ncu", "--clock-control", "none", "--csv", "--print-units", "base", "--metrics"]
    launch = command("launch", "small.h5", "--row", 0)
    lines = subprocess.check_output([*ncu, ",".join(names), *launch], text=True).splitlines()
    for name in names:
        [theirs] = [float(line.split('"')[-2].replace(",", "")) for line in lines if name in line]
        print(f"  {name}: {row[name]:.0f}, ncu {theirs:.0f}")
        assert abs(row[name] / theirs - 1) < 0.01
    print(f"  {row['time_ms']:.4f} ms with counters, {plain['time_ms']:.4f} ms without")
    assert abs(row["time_ms"] / plain["time_ms"] - 1) < 0.03


def watched():
    """A sweep with blocking launches, and one under Nsight Compute."""
    [free] = run(small_job())
    [blocked] = run(small_job(), env={"CUDA_LAUNCH_BLOCKING": "1"})
    assert abs(blocked["time_ms"] / free["time_ms"] - 1) < 0.03
    ncu = ["ncu", "--clock-control", "none", "-k", "scale", "-c", "1"]
    sweep = command("run", small_job(), "-o", "watched.h5", "--overwrite")
    subprocess.run([*ncu, *sweep], check=True, stdout=subprocess.DEVNULL, timeout=100)
    [row] = read_rows("watched.h5")
    print(f"  {free['time_ms']:.4f} ms; under ncu, {row['time_ms']:.4f} ms")
    assert (free["timer"], blocked["timer"], row["timer"]) == ("cupti", "cupti", "events")
