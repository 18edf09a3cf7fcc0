"""Checks on a real GPU what only a real GPU can show. Each check prints what it measured.

    python3 tests/gpu/acceptance.py [--keep FOLDER] [CHECK...]

It needs CuPy and PyTorch, for timings that owe nothing to ksweep. Some checks need Triton or ncu.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

import numpy as np
import yaml
from gpu_sweeps import JOBS, SCALE, VECTOR, all_good, run, saved, shipped
from harness import BUILD, ROOT, command, ksweep, read_rows, read_table, write_job
from trust import counters, honest, order, profiler, watched


def independent_ms(job, row):
    """The stored source, compiled and timed by CuPy on its own data: a mean of 20 launches."""
    import cupy

    def evaluate(text):
        return eval(str(text), {}, constants)

    constants = {}
    for name, text in job["constants"].items():
        constants[name] = evaluate(text)
    kernel = cupy.RawKernel(row["source"], row["entry"], options=("-std=c++17",))
    arguments = [
        (cupy.random.random(evaluate(a["size"]), dtype="f4") * 99).astype(
            a["type"].replace("float", "f4")
        )
        if "size" in a
        else np.int32(evaluate(a["value"]))
        for a in job["arguments"]
    ]
    start, end = cupy.cuda.Event(), cupy.cuda.Event()
    for launch in range(23):
        if launch == 3:
            start.record()
        kernel(tuple(row["grid"]), tuple(row["block"]), tuple(arguments))
    end.record()
    end.synchronize()
    return cupy.cuda.get_elapsed_time(start, end) / 20


def jobs():
    """The four main jobs on one rank and on two, and their times against CuPy's."""
    best = {}
    for name in "vector_add", "matmul", "convolution", "reduction":
        for ranks in 2, 1:
            rows = run(JOBS / f"{name}.yaml", *(["--no-cache"] if ranks == 1 else []), ranks=ranks)
            all_good(rows)
        best[name] = min((r for r in rows if r["status"] == "ok"), key=lambda r: r["time_ms"])
        if name == "matmul":
            print("   ", next(row["log"] for row in rows if row["status"] == "launch_error"))
    gaps = []
    for name, row in best.items():
        theirs = independent_ms(yaml.safe_load((JOBS / f"{name}.yaml").read_text()), row)
        gaps.append(row["time_ms"] / theirs - 1)
        print(f"  {name}: ksweep {row['time_ms']:.4f} ms, CuPy {theirs:.4f} ms, {gaps[-1]:+.1%}")
    assert max(map(abs, gaps)) < 0.03


def faults():
    """What a crash, a hang and a wrong answer cost, beyond the timeout."""
    code = (
        SCALE
        % """if (fault == 1) *(volatile float *)8 = 0;
    if (fault == 3) while (((volatile const float *)x)[0] == 0) {}
    if (fault == 5 && i == 7) return;"""
    )
    job = write_job(
        code,
        "faults.yaml",
        constants={"n": 10**6},
        params={"fault": "range(7)"},
        timing={"timeout": 1},
        **VECTOR,
    )
    run(job)
    rows = run(job, "--compilers", "1")  # from the cache, so in order and with no wait
    wanted = ["ok", "runtime_error", "ok", "timeout", "ok", "wrong_result", "ok"]
    assert [row["status"] for row in rows] == wanted
    for before, row, after in zip(rows[::2], rows[1::2], rows[2::2], strict=False):
        cost_s = after["timestamp_s"] - before["timestamp_s"] - (row["status"] == "timeout")
        print(f"  {row['status']}: {cost_s:.2f} s; next {after['time_ms']:.4f} ms; {row['log']}")
        assert cost_s < 1


def noise():
    """A kernel of a few microseconds, timed while every core compiles."""
    job = write_job(
        SCALE % "",
        "tiny.yaml",
        constants={"n": 200_000},
        params={"copy": "range(200)"},
        timing={"samples": 100},
        **VECTOR,
    )
    run(job)
    load = command("compile", JOBS / "datasets/conv2d.yaml", "--arch", "sm_90", "--no-cache", "-q")
    with subprocess.Popen(load, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as compiling:
        time.sleep(2)
        rows = run(job)
        assert compiling.poll() is None
        compiling.terminate()
    spreads = [np.percentile(r["samples_ms"], 90) / r["time_ms"] - 1 for r in rows]
    median_us = np.median([row["time_ms"] for row in rows]) * 1e3
    print(
        f"  median {median_us:.2f} us; 90th percentile above it by {np.median(spreads):.1%} "
        f"typically, {max(spreads):.1%} at worst, over {len(rows)} variants"
    )
    assert max(spreads) < 0.15


def repeats():
    """Five runs of one sweep each name a winner that the others call tied."""
    for name in "matmul", "reduction":
        params = list(yaml.safe_load((JOBS / f"{name}.yaml").read_text())["params"])
        winners, ties = [], []
        for _ in range(5):
            rows = run(JOBS / f"{name}.yaml", output="repeat.h5")
            finals = read_table("repeat.h5", "finals")
            points = [tuple(rows[final["row"]][p] for p in params) for final in finals]
            winners += [p for p, final in zip(points, finals, strict=True) if final["winner"]]
            ties.append({p for p, final in zip(points, finals, strict=True) if final["tied"]})
        print(f"  {len(set(winners))} different winners; tied sets of {[len(tie) for tie in ties]}")
        assert all(winner in tie for winner in winners for tie in ties)


def session():
    """How long a session takes to answer a candidate whose program is in the cache."""
    sys.path.insert(0, str(ROOT / "src/python"))
    from ksweep import Session

    os.environ["PATH"] = f"{BUILD}:{os.environ['PATH']}"
    write_job(SCALE % "", "plain.yaml")
    y, x, n = VECTOR["arguments"]
    keys = {
        **VECTOR,
        "constants": {"n": 10**6},
        "arguments": [{key: y[key] for key in y if key != "expect"}, {**x, "fill": "random"}, n],
        "verify": {"source": "plain.cu", "kernel": "scale"},
    }
    job, waits_ms = saved("served", keys), {}
    for turn, kind in enumerate(["cold", "cached", "from the file"]):
        with Session(job, "served.h5", options=["--overwrite"] * (turn < 2)) as served:
            served.describe()
            for k in range(31):
                start = time.perf_counter()
                served.submit({"id": k, "source": SCALE % f"// {k}"})
                assert [answer["status"] for answer in served.results()] == ["ok"]
                waits_ms.setdefault(kind, []).append((time.perf_counter() - start) * 1e3)
        first, *rest = waits_ms[kind]
        print(
            f"  {kind}: first {first:.0f} ms, then {np.median(rest):.1f}, at worst {max(rest):.1f}"
        )
    assert np.median(waits_ms["cached"]) < 100


def flush():
    """Arrays that fit in L2 are read more slowly after a flush."""
    times = {}
    for l2 in "warm", "flush":
        job = write_job(
            SCALE % "",
            "l2.yaml",
            constants={"n": 2 * 2**20},
            timing={"l2": l2, "samples": 50},
            **VECTOR,
        )
        times[l2] = run(job)[0]["time_ms"]
    print(f"  warm {times['warm'] * 1e3:.1f} us, flushed {times['flush'] * 1e3:.1f} us")
    assert times["flush"] > 1.1 * times["warm"]


def energy():
    """The GPU's energy counter against its power readings."""
    keys = {**VECTOR, "block": ["block_size_x"], "params": {"block_size_x": [32, 64, 256, 1024]}}
    timing = {"energy": True, "finalists": 0}
    rows = run(write_job(SCALE % "", "energy.yaml", constants={"n": 2**26}, timing=timing, **keys))
    gaps = [r["energy_j"] / (r["power_w"] * r["time_ms"] / 1e3) - 1 for r in rows]
    print("  energy over power x time:", " ".join(f"{gap:+.1%}" for gap in gaps))
    print(
        "  ",
        {key: rows[0][key] for key in ("power_w", "sm_clock_mhz", "temperature_c", "occupancy")},
    )
    assert max(map(abs, gaps)) < 0.1


def tutorial():
    """Every tutorial job at full size."""
    for folder in "jobs", "kernels":
        shutil.copytree(ROOT / folder, folder, dirs_exist_ok=True)
    subprocess.run([sys.executable, "jobs/tutorial/make_matrices.py"], check=True)
    for job in sorted(Path("jobs/tutorial").glob("*.yaml")):
        all_good(run(job))


def search():
    """Budgeted searches beside the whole space."""
    keys = shipped("tutorial/4_tiled_matmul")
    for unwanted in "search", "metrics", "objective":
        del keys[unwanted]
    saved("space", {**keys, "constants": {"n": 2048}})
    rows = run("space.yaml", "--strategy", "exhaustive", output="whole.h5")
    whole = {tuple(r[p] for p in keys["params"]): r["time_ms"] for r in rows if r["status"] == "ok"}
    for strategy, seed in [(s, seed) for s in ("auto", "random") for seed in (1, 2, 3)]:
        cold = ["--no-cache"] if (strategy, seed) == ("auto", 1) else []
        found = run("space.yaml", "--strategy", strategy, "--budget", 100, "--seed", seed, *cold)
        best = min(whole.get(tuple(r[p] for p in keys["params"]), np.inf) for r in found)
        print(f"    {strategy}, seed {seed}: {best:.4f} ms, of {min(whole.values()):.4f} in all")


def datasets():
    """The kernel families, sampled as shipped where it matters most."""
    sampled = []
    for name in "conv2d", "max_pool":
        sampled += run(JOBS / f"datasets/{name}.yaml")
    all_good(sampled)
    assert sum(row["status"] == "ok" for row in sampled) >= 1000
    for name in "gemm", "softmax", "layer_norm":
        all_good(run(JOBS / f"datasets/{name}.yaml", "--budget", 24))


def tvm():
    """TVM's schedules. With --keep, a tvm.h5 that `ksweep compile` left there spares it TVM."""
    start = time.perf_counter()
    print(ksweep("run", JOBS / "datasets/tvm.yaml", "--device", "cuda", "-o", "tvm.h5").stdout)
    minutes = (time.perf_counter() - start) / 60
    rows = read_rows("tvm.h5")
    good = [row for row in rows if row["status"] == "ok" and row["verified"]]
    print(f"  {len(good)} of {len(rows)} verified and timed, {len(good) / minutes:.0f} a minute")
    for row in rows:
        if row["status"] != "ok" or not row["verified"]:
            print(f"  {row['workload']}/{row['id']}: {row['status']}: {(row['log'] or '')[:200]}")
    assert len(good) >= 2000
    assert {row["workload"] for row in good} == {row["workload"] for row in rows}


def examples():
    """The examples of several launches and of tensor cores, against CUB and cuBLAS."""
    shares = {}
    for name in "histogram", "two_pass_sum", "hopper_matmul":
        rows = run(JOBS / f"{name}.yaml")
        all_good(rows)
        winner = next(final for final in read_table(f"{name}.h5", "finals") if final["winner"])
        row = rows[winner["row"]]
        shares[name] = [row["reference_ms"] / of["time_ms"] for of in (row, winner)]
        print(
            f"    winner {row['time_ms']:.4f} ms, in the finals {winner['time_ms']:.4f} ms; "
            f"reference {row['reference_ms']:.4f} ms"
        )
    assert min(shares["hopper_matmul"]) >= 0.8


def triton():
    """The Triton examples, against Triton's own benchmark."""
    outputs = []
    for job in sorted((JOBS / "triton").glob("*.yaml")):
        output = f"triton_{job.stem}.h5"
        keys = shipped(f"triton/{job.stem}")
        keys["timing"] = {**keys.get("timing", {}), "timer": "events"}  # as that benchmark has it
        all_good(run(saved(job.stem, keys), output=output))
        outputs.append(output)
    subprocess.run([sys.executable, ROOT / "tests/gpu/triton_reference.py", *outputs], check=True)


def main():
    every = (
        jobs,
        profiler,
        order,
        honest,
        counters,
        watched,
        session,
        faults,
        noise,
        repeats,
        flush,
        energy,
        tutorial,
        search,
        datasets,
        tvm,
        examples,
        triton,
    )
    checks = {check.__name__: check for check in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="CHECK", help=", ".join(checks))
    parser.add_argument("--keep", type=Path, help="work in this folder, and keep the results")
    args = parser.parse_args()
    failed = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        os.chdir(folder)
        os.environ["KSWEEP_CACHE"] = str(Path.cwd() / "cache")
        for name in args.names or checks:
            print(f"{name}: {checks[name].__doc__}")
            try:
                checks[name]()
            except Exception:
                failed.append(name)
                print(traceback.format_exc(limit=-2)[-1500:])
    print("failed:", ", ".join(failed) or "none")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
