"""Resumes of large files, which go on from a bookmark in the cache and read no rows."""

import shutil
import signal

import h5py
import pytest
from fake_gpus import Act, FakeGpus, scripted_job
from harness import ksweep, read_rows, read_table
from launches import OUTPUT, Launch, send, shown_rows

RUN = ["run", "job.yaml"]


def write(**keys):
    scripted_job(
        {"a": "range(90)", "b": "range(70)"},
        restrictions=["(a + b) % 3"],
        time_ms="0.001 + abs(a - 9) / 1e4 + b / 1e6",
        act=f"{Act.REFUSED:d} if (a, b) == (1, 1) else 0",
        timing={"samples": 1, "finalists": 3},
        **keys,
    )


def spoil(path):
    """Makes every row seem a failure, so that a resume shows whether it has read them."""
    with h5py.File(path, "r+") as file:
        file["variants/status"][:] = 6


def outcome(path):
    rows = read_rows(path)
    finals = [(rows[f["row"]]["a"], rows[f["row"]]["b"]) for f in read_table(path, "finals")]
    return sorted((row["proposal"], row["a"], row["b"], row["status"]) for row in rows), finals


@pytest.mark.parametrize("flags", [["exhaustive"], ["random", "--shard", "1/2"]])
def test_a_larger_budget_goes_on_from_a_bookmark_as_it_would_from_the_rows(flags):
    write()
    env = FakeGpus().env
    run = [*RUN, "-o", OUTPUT, "--strategy", *flags]
    ksweep(*run, "--budget", 2100, env=env)
    for copy in ("read.h5", "spoilt.h5"):
        shutil.copy(OUTPUT, copy)
    spoil("spoilt.h5")
    assert (
        "no variant succeeded"
        in ksweep(*run, "--budget", 2100, "-o", "spoilt.h5", "--no-cache", env=env, status=1).stderr
    )
    ksweep(*run, "--budget", 2100, "-o", "spoilt.h5", env=env)
    for budget in (2300, 2500):
        marked = ksweep(*run, "--budget", budget, env=env)
        read = ksweep(*run, "--budget", budget, "-o", "read.h5", "--no-cache", env=env)
        assert outcome(OUTPUT) == outcome("read.h5")
        assert marked.stderr.replace(OUTPUT, "read.h5") == read.stderr


@pytest.mark.parametrize("change", ["retry", "seed", "model", "job", "merge"])
def test_a_bookmark_is_passed_over_when_other_rows_may_stand(change):
    write()
    run = [*RUN, "--strategy", "random", "--budget"]
    ksweep(*run, 1000, env=FakeGpus().env)
    flags = {"retry": ["--retry", "failed"], "seed": ["--seed", "5"]}.get(change, [])
    if change == "job":
        write(metrics={"twice": "2 * time_ms"})
    if change == "merge":
        ksweep(*run, 20, "--seed", "7", "-o", "other.h5", env=FakeGpus().env)
        ksweep("merge", "other.h5", "-o", OUTPUT)
    env = FakeGpus("A" if change == "model" else "H").env
    shutil.copy(OUTPUT, "read.h5")
    ksweep(*run, 1100, *flags, env=env)
    ksweep(*run, 1100, *flags, "-o", "read.h5", "--no-cache", env=env)
    assert outcome(OUTPUT) == outcome("read.h5")


def test_what_was_in_flight_at_a_stop_is_measured_after_a_bookmark():
    write()
    env = FakeGpus("HHH").env
    for least in (1000, 1500):
        slowly = FakeGpus("HHH", host_delay_ms=1).env
        with Launch(*RUN, "--team-size", "2", ranks=3, env=slowly) as run:
            run.until_rows(least)
            send([run.rank()], signal.SIGUSR1)
            run.finish(3)
    assert len(shown_rows()) < 4200
    ksweep(*RUN, env=env)
    points = sorted((row["a"], row["b"]) for row in read_rows(OUTPUT))
    assert points == [(a, b) for a in range(90) for b in range(70) if (a + b) % 3]
