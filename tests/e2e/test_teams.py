"""Sweeps whose ranks form teams, on the test-only driver and on `host`."""

import shutil
import signal
from pathlib import Path

import pytest
from fake_gpus import SCRIPTED, Act, FakeGpus, scripted_job
from harness import KSWEEP, ksweep, read_rows, read_table
from launches import OUTPUT, Launch, each_once, send, shown_rows
from paced import RUN, end_in_sight, endless_job

TEAMS = ["--team-size", "2"]
FORMED = "going on in 2 teams"
ACT = f"{Act.WRONG:d} if k % 40 == 39 else {Act.REFUSED:d} if k % 150 == 149 else 0"
# Each eighth variant has a program of its own.
CODE = SCRIPTED.replace("+ 1;", "+ 1 + 0 * group;")


def many_variants(count=400, **keys):
    params = {"group": "range(8)", "k": f"range({count})"}
    restrictions = [f"group == k * 8 // {count}"]
    keys = {"time_ms": "0.01 + k / 1e4", "act": ACT, "code": CODE, **keys}
    scripted_job(params, restrictions=restrictions, **keys)


def facts(path):
    names = ("status", "verified", "source", "ptx", "entry", "compiler", "log", "grid", "registers")
    return [
        [*(row[name] for name in names), [round(ms, 5) for ms in row["samples_ms"]]]
        for row in each_once(range(400), path)
    ]


def test_teams_give_the_rows_and_the_winner_that_rank_0_gives():
    many_variants(constants={"unused": 1})
    gpus = FakeGpus("HHHH").env
    ksweep("run", "job.yaml", "-o", "alone.h5", "--no-cache", "--samples", "3", env=gpus)
    flags = ["--cache", "cache", "--samples", "3", "--set", "unused=2"]
    done = ksweep("run", "job.yaml", *TEAMS, *flags, ranks=5, env=gpus)
    assert FORMED in done.stderr
    assert "without teams" not in done.stderr
    assert done.stderr.count("first launch_error") == 1
    assert facts(OUTPUT) == facts("alone.h5")
    rows = read_rows(OUTPUT)
    assert sorted(row["proposal"] for row in rows) == list(range(400))
    assert [rows[f["row"]]["k"] for f in read_table(OUTPUT, "finals") if f["winner"]] == [0]
    ranks = read_table(OUTPUT, "ranks")
    assert sum(rank["variants"] for rank in ranks) == 400
    assert sum(rank["runner_s"] for rank in ranks) * 1e3 >= sum(row["run_ms"] for row in rows)
    assert len(list(Path("cache").glob("*.kspack"))) > 1, "the leads keep their own programs"
    assert [path.name for path in Path("output").iterdir()] == ["job.h5"]


def test_each_model_has_teams_of_its_own_and_its_own_count_of_multiprocessors():
    many_variants(200, grid=["multiprocessors"])
    done = ksweep("run", "job.yaml", *TEAMS, ranks=4, env=FakeGpus("HAHA").env)
    assert FORMED in done.stderr
    devices = read_table(OUTPUT, "devices")
    found = [
        (devices[row["device"]]["name"], row["grid"][0], row["k"]) for row in read_rows(OUTPUT)
    ]
    models = [("Fake A100", 3), ("Fake H100", 4)]
    assert sorted(found) == [(*model, k) for model in models for k in range(200)]


def test_the_work_of_a_team_whose_gpus_fail_goes_to_the_other():
    many_variants(act="0")
    gpus = FakeGpus("HHHH").fail("cuLaunchKernel", gpu=2, first=40)
    gpus.fail("cuLaunchKernel", gpu=3, first=40)
    done = ksweep("run", "job.yaml", *TEAMS, ranks=4, env=gpus.env)
    assert {row["status"] for row in each_once(range(400))} == {"ok"}
    assert done.stderr.count("retiring") == 2


def test_teams_compile_without_a_gpu_into_a_cache_that_a_run_finds():
    many_variants()
    done = ksweep("compile", "job.yaml", "--arch", "sm_90", *TEAMS, ranks=4)
    assert {row["status"] for row in each_once(range(400))} == {"compiled"}
    assert "without teams" not in done.stderr
    assert "0 programs compiled" in ksweep("run", "job.yaml", env=FakeGpus().env).stdout


def test_a_time_limit_ends_the_teams_work():
    many_variants(100_000, act="0", time_ms="1")
    flags = ["--time-limit", "4", "--strategy", "exhaustive"]
    done = ksweep("run", "job.yaml", *TEAMS, *flags, ranks=4, env=FakeGpus("HHHH").env)
    assert "time limit of 4 s is spent" in done.stderr
    numbers = [row["k"] for row in read_rows(OUTPUT)]
    assert 0 < len(set(numbers)) == len(numbers) < 100_000


@pytest.mark.parametrize(
    ("lacks", "said"), [("output", "output/job.h5"), ("job", "is not there as rank 0 read it")]
)
def test_rank_0_does_the_work_if_a_lead_has_another_disk(lacks, said):
    many_variants()
    other = Path("other")
    other.mkdir()
    shutil.copy("job.yaml", other)
    (other / "job.cu").write_text(CODE.replace("+ 1 +", "+ 2 +") if lacks == "job" else CODE)
    if lacks == "job":
        Path("output").mkdir()
        (other / "output").symlink_to("../output")
    words = [str(KSWEEP), "run", "job.yaml", *TEAMS]
    words = ["mpirun", "--oversubscribe", "-n", "2", *words, ":", "-n", "2", "-wdir", other, *words]
    with Launch(words=words, env=FakeGpus("HHHH").env) as run:
        output = run.finish(0)
    assert output.count("going on without teams") == 1
    assert said in output
    assert not any("+ 2 +" in row["source"] for row in each_once(range(400)))


def test_a_frozen_lead_is_replaced_and_a_stop_keeps_every_row():
    endless_job()
    with Launch(*RUN, *TEAMS, "--rank-timeout", "2", ranks=4) as run:
        run.until(lambda: len(list(Path(f"{OUTPUT}.parts").glob("*"))) == 2)
        send([lead := run.rank(2)], signal.SIGSTOP)
        run.until(lambda: len(list(Path(f"{OUTPUT}.parts").glob("*"))) >= 3)
        before = len(shown_rows())
        run.until(lambda: any(row["rank"] == 3 for row in shown_rows()[before:]))
        send([lead], signal.SIGCONT)
        run.until(lambda: "rank 2 is answering again" in run.said())
        seen = shown_rows()
        send([run.rank(3)], signal.SIGUSR1)
        run.finish(3)
    assert len(read_rows(OUTPUT)) >= len(seen)
    count = end_in_sight(shown_rows())
    ksweep(*RUN)
    assert all("paced" in row["source"] for row in each_once(range(count)))
