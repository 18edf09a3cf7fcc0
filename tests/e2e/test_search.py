"""Budgeted searches through ksweep run, on the host device."""

from harness import ksweep, read_rows, read_table, write_job

KERNEL = "__global__ void k(float *out) { out[0] = 1; }\n"


def write_search_job(**keys):
    """Only `x` and `y` vary, and the source uses neither, so there is one program to compile."""
    return write_job(
        KERNEL,
        kernel="k",
        params={"x": "range(12)", "y": "range(12)"},
        grid=[1],
        block=[1],
        arguments=[{"name": "out", "type": "float", "size": 1, "access": "out"}],
        constants={"goal": 3},
        metrics={"miss": "abs(x - goal) + abs(y - 8)"},
        objective={"minimize": "miss"},
        timing={"samples": 1, "finalists": 0},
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
