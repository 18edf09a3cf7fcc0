"""`ksweep run JOB... -o DIR`."""

import os
import signal
from pathlib import Path

import pytest
from fake_gpus import SCRIPTED, Act, FakeGpus, scripted_job
from harness import ksweep, read_rows, read_table
from launches import Launch, each_once, send, shown_rows
from paced import endless_job, paced_job


def job(name, count=6, **keys):
    scripted_job({"k": f"range({count})"}, job_file=f"{name}.yaml", **keys)
    return f"{name}.yaml"


@pytest.mark.parametrize("ranks", [None, 3])
def test_each_job_gets_its_file_and_its_own_settings_from_the_same_runners(ranks):
    jobs = [
        job("few", timing={"samples": 2}),
        job("many", timing={"samples": 9}, time_ms="0.02 + k / 100"),
        job("hangs", 2, act=f"{Act.HANG:d} * k", timing={"timeout": 1, "finalists": 0}),
        job("per_gpu", grid=["multiprocessors"]),
    ]
    gpus = FakeGpus("HHH")
    done = ksweep("run", *jobs, "-o", "all", ranks=ranks, env=gpus.env)
    assert sorted(os.listdir("all")) == ["few.h5", "hangs.h5", "many.h5", "per_gpu.h5"]
    assert {row["sample_count"] for row in each_once(range(6), "all/few.h5")} == {2}
    assert {row["sample_count"] for row in each_once(range(6), "all/many.h5")} == {9}
    assert {row["grid"][0] for row in each_once(range(6), "all/per_gpu.h5")} == {4}
    assert "ran for over 1 s" in each_once(range(2), "all/hangs.h5")[1]["log"]
    assert "hangs: first timeout" in done.stderr
    assert sum(final["winner"] for final in read_table("all/many.h5", "finals")) == 1
    assert "All jobs: 20 rows" in done.stdout
    if not ranks:
        assert len(gpus.events("context")) == 2, "one, and another after the hang"

    before = {path: path.read_bytes() for path in Path("all").iterdir()}
    assert "All jobs: 0 rows" in ksweep("run", *jobs, "-o", "all", env=gpus.env).stdout
    assert before == {path: path.read_bytes() for path in Path("all").iterdir()}


def test_a_job_does_not_wait_for_the_end_of_the_one_before():
    endless_job(job_file="long.yaml", search={"strategy": "genetic", "budget": 100_000})
    paced_job("range(3)", job_file="short.yaml")
    with Launch("run", "long.yaml", "short.yaml", "--device", "host") as run:
        run.until(lambda: "short: done" in run.said())
        send([run.rank()], signal.SIGUSR1)
        said = run.finish(3)
    assert said.count("stopped by SIGUSR1") == 1
    assert {row["status"] for row in each_once(range(3), "output/short.h5")} == {"ok"}
    assert shown_rows("output/long.h5")


@pytest.mark.parametrize("ranks", [None, 2])
def test_jobs_that_need_other_compilers_follow_and_a_failure_spares_the_rest(ranks):
    jobs = [
        job("broken", code=SCRIPTED + "nonsense"),
        job("patient", timing={"compile_timeout": 500}),
        job("for_another_gpu", arch="sm_80"),
        job("plain"),
    ]
    done = ksweep("run", *jobs, ranks=ranks, env=FakeGpus("HH").env, status=2)
    assert "broken.yaml: no variant succeeded" in done.stderr
    assert "cannot run code for sm_80" in done.stderr
    assert "2 of the 4 jobs did not succeed" in done.stderr
    for name in ("patient", "plain"):
        assert {row["status"] for row in each_once(range(6), f"output/{name}.h5")} == {"ok"}


def test_a_refused_resume_spares_its_file_and_the_other_jobs():
    env = FakeGpus().env
    ksweep("run", job("first"), env=env)
    before = Path("output/first.h5").read_bytes()
    done = ksweep("run", job("first", n=32), job("second"), env=env, status=2)
    assert "cannot resume output/first.h5" in done.stderr
    assert Path("output/first.h5").read_bytes() == before
    each_once(range(6), "output/second.h5")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["a.yaml", "b.yaml", "-o", "all.h5"], "-o takes a folder"),
        (["a.yaml", "b.yaml", "-o", "a.cu"], "-o takes a folder"),
        (["a.yaml", "twin.yaml"], "a.yaml and twin.yaml would both write output/a.h5"),
        (["a.yaml", "missing.yaml"], "missing.yaml"),
    ],
)
def test_a_bad_list_is_refused_before_any_job_starts(words, said):
    job("a"), job("b")
    scripted_job({"k": [1]}, job_file="twin.yaml", name="a")
    assert said in ksweep("run", *words, env=FakeGpus().env, status=2).stderr
    assert not list(Path().glob("**/*.h5*"))


def test_one_job_may_name_a_folder_and_shards_keep_their_names():
    env = FakeGpus().env
    ksweep("run", job("a"), "-o", "new/", env=env)
    ksweep("compile", "a.yaml", job("b"), "-o", "new", "--shard", "1/2", "--arch", "sm_90")
    assert sorted(os.listdir("new")) == ["a.h5", "a.shard-1-of-2.h5", "b.shard-1-of-2.h5"]
    assert [row["k"] for row in read_rows("new/b.shard-1-of-2.h5")] == [1, 3, 5]
