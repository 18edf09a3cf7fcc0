"""Budgeted searches through ksweep run, on the host device."""

import re

import pytest
from fake_gpus import FakeGpus
from harness import ksweep, read_rows, read_table, write_job

KERNEL = "__global__ void k(float *out) { out[0] = 1; }\n"


def write_timed_job(code, params, **keys):
    return write_job(
        code,
        kernel="k",
        params=params,
        grid=[1],
        block=[1],
        arguments=[{"name": "out", "type": "float", "size": 1, "access": "out"}],
        timing={"samples": 1, "finalists": 0, "compile_timeout": 500},
        **keys,
    )


def write_search_job(**keys):
    """Only `x` and `y` vary, and the source uses neither, so there is one program to compile."""
    return write_timed_job(
        KERNEL,
        {"x": "range(12)", "y": "range(12)"},
        constants={"goal": 3},
        metrics={"miss": "abs(x - goal) + abs(y - 8)"},
        objective={"minimize": "miss"},
        **keys,
    )


def run(job, *options, out="out.h5"):
    ksweep("run", job, "--device", "host", "--compilers", 1, "-o", out, *options)
    return read_rows(out)


def test_a_resumed_search_spends_what_is_left_in_each_workload():
    job = write_search_job(workloads=[{"name": "near"}, {"name": "far", "goal": 10}])
    assert len(run(job, "--budget", 10)) == 20
    rows = run(job, "--budget", "25%")
    for workload in (0, 1):
        own = [row for row in rows if row["workload"] == workload]
        assert len({(row["x"], row["y"]) for row in own}) == len(own) == 36
        assert min(row["miss"] for row in own) <= 1
    assert [launch["strategy"] for launch in read_table("out.h5", "runs")] == ["auto", "auto"]


def test_a_whole_sweep_serves_as_a_hint_and_replays_as_cpu_times():
    job = write_search_job(workloads=[{"name": "near"}, {"name": "far", "goal": 10}])
    assert len(run(job, "--budget", 1000, out="whole.h5")) == 288
    rows = run(job, "--budget", 1, "--hint", "whole.h5")
    assert sorted((row["workload"], row["x"], row["y"]) for row in rows) == [(0, 3, 8), (1, 10, 8)]

    ksweep("replay", "whole.h5", "--budget", 5, "-o", "replay.h5")
    rows = read_rows("replay.h5")
    assert sorted(row["workload"] for row in rows) == [0] * 5 + [1] * 5
    assert all(KERNEL in row["source"] and len(row["samples_ms"]) == 1 for row in rows)
    [device] = read_table("replay.h5", "devices")
    assert device["kind"] == "recorded"
    assert "not a GPU" in device["name"]
    assert "replay" in ksweep("run", job, "--device", "host", "-o", "replay.h5", status=2).stderr


def test_a_later_workload_starts_where_an_earlier_one_ended():
    job = write_search_job(workloads=[{"name": "first"}, {"name": "second"}])
    rows = run(job, "--budget", 30, "--time-limit", 500)
    first, second = ([row["miss"] for row in rows if row["workload"] == w] for w in (0, 1))
    assert min(first) == min(second[:3]) == 0 < min(first[:3])


def test_a_search_stops_when_it_is_sure_and_stays_stopped():
    job = write_search_job(search={"confidence": 0.8})
    for _ in range(2):
        said = ksweep("run", job, "--device", "host", "--compilers", 1, "-o", "out.h5").stderr
        assert int(re.search(r"would gain over 2% is about (\d+)%", said)[1]) <= 20
    rows = read_rows("out.h5")
    assert 20 <= len(rows) < 100
    assert {row["run"] for row in rows} == {0}
    assert min(row["miss"] for row in rows) == 0
    assert len(run(job, "--confidence", 0.9)) > len(rows)
    refusal = ksweep("run", job, "--device", "host", "--strategy", "random", status=2).stderr
    assert "cannot tell when to stop" in refusal
    ksweep("compile", job, "--arch", "sm_90", "--budget", 2, "-o", "compiled.h5")


def test_a_compile_that_never_ends_does_not_hold_the_end():
    params = {"x": "range(12)", "y": "range(12)"}
    [first] = run(write_timed_job(KERNEL, params), "--budget", 1, out="first.h5")
    tripling = "".join(f"#define A{k + 1} A{k} A{k} A{k}\n" for k in range(39))
    code = f"#define A0\n{tripling}#if x == {first['x']} && y == {first['y']}\nA39\n#endif\n"
    job = write_timed_job(code + KERNEL, params)
    done = ksweep("run", job, "--device", "host", "--compilers", 3, "--budget", 6, "-o", "out.h5")
    assert "another takes its place" in done.stderr
    rows = read_rows("out.h5")
    assert [row["status"] for row in rows] == ["ok"] * 6
    assert 0 not in [row["proposal"] for row in rows]


def test_variants_that_compile_to_one_binary_spend_the_budget_once():
    code = "__global__ void k(float *out) { out[0] = USED + 0 * UNUSED; }\n"
    job = write_timed_job(code, {"USED": [1, 2], "UNUSED": "range(4)"})
    proposals = [row["proposal"] for row in run(job, "--budget", 3)]
    assert len(proposals) == 3
    assert max(proposals) > 2
    ksweep("run", job, "--compilers", 1, "--budget", 3, "-o", "cuda.h5", env=FakeGpus("H").env)
    assert max(row["proposal"] for row in read_rows("cuda.h5")) > 2
    sample = run(job, "--budget", 3, "--strategy", "random", out="random.h5")
    assert sorted(row["proposal"] for row in sample) == [0, 1, 2]
    assert len(run(job, "--time-limit", 500, out="all.h5")) == 8


@pytest.mark.parametrize("budgets", [[40], range(4, 41, 4)], ids=["one run", "resumed"])
def test_a_search_learns_from_the_variants_that_fit_which_will_not(budgets):
    code = """__global__ void k(float *out) {
        __shared__ volatile float s[a * b * c * 170];
        out[0] = s[threadIdx.x];
    }"""
    job = write_timed_job(
        code,
        {"a": "range(1, 13)", "b": "range(1, 13)", "c": "range(1, 13)", "d": "range(12)"},
        metrics={"miss": "100 / (a * b * c) + abs(d - 5)"},
        objective={"minimize": "miss"},
    )
    env = FakeGpus("H").env
    statuses = []
    for seed in range(3):
        for budget in budgets:
            flags = ["--compilers", 1, "--budget", budget, "--seed", seed]
            ksweep("run", job, *flags, "-o", f"{seed}.h5", env=env)
        statuses += [row["status"] for row in read_rows(f"{seed}.h5")]
    assert 0 < statuses.count("compile_error") < 22  # from failures alone, it takes over 30
