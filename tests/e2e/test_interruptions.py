"""Kills, signals and frozen ranks, mostly on the `host` device."""

import csv
import io
import signal
import time
from pathlib import Path

import h5py
import pytest
from fake_gpus import HANG, FakeGpus, scripted_job
from harness import ksweep, read_rows
from launches import OUTPUT, Launch, Terminal, each_once, read_proc, send, shown_rows
from paced import CODE, CRASH, RUN, WRONG, end_in_sight, endless_job, paced_job
from soak import soak


@pytest.fixture(autouse=True)
def one_compile(tmp_path_factory, monkeypatch, own_folder):
    monkeypatch.setenv("KSWEEP_CACHE", str(tmp_path_factory.getbasetemp() / "shared-cache"))


def is_complete():
    with h5py.File(OUTPUT) as file:
        return bool(file.attrs["complete"])


def check_resume(ranks=None):
    before = shown_rows()
    count = end_in_sight(before)
    ksweep(*RUN, ranks=ranks)
    rows = each_once(range(count))
    assert {row["status"] for row in rows} == {"ok"}
    assert sum(row["run"] == 0 for row in rows) == len(before)
    assert is_complete()


def test_kill_9_loses_no_counted_row():
    assert soak(kills=6, seed=1).total() == 6


@pytest.mark.parametrize(
    ("name", "ranks", "target"),
    [
        ("SIGTERM", None, 0),
        ("SIGINT", None, "all"),
        ("SIGUSR1", None, "all"),
        ("SIGINT", 3, 0),
        ("SIGTERM", 3, 2),
        ("SIGTERM", 3, "all"),
        ("SIGUSR1", 3, "mpirun"),
    ],
)
def test_a_signal_stops_the_sweep_with_status_3(name, ranks, target):
    endless_job()
    with Launch(*RUN, ranks=ranks) as run:
        seen = len(run.until_rows(5))
        launcher = [run.process.pid] if ranks else []
        if target == "all":
            pids = [pid for pid in run.pids() if pid not in launcher]
        else:
            pids = launcher if target == "mpirun" else [run.rank(target)]
        send(pids * 2, signal.Signals[name])  # Slurm sometimes sends it twice
        said = run.finish(3)
    assert said.count(f"stopped by {name}") == 1
    assert len(read_rows(OUTPUT)) >= seen
    assert not Path(f"{OUTPUT}.journal").exists()
    assert not is_complete()
    check_resume(ranks=None if ranks else 2)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_ending_mpirun_itself_keeps_the_rows(number):
    endless_job()
    with Launch(*RUN, ranks=2) as run:
        seen = len(run.until_rows(5))
        send([run.process.pid], number)
        run.finish()
    assert len(shown_rows()) >= seen
    check_resume()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_no_child_outlives_its_rank_mid_compile_or_mid_kernel(number):
    """Variant 0 sleeps for half an hour, and the C++ compiler takes minutes over variant 1."""
    slow = """
    #if defined(__KSWEEP_HOST__) && k > 0
    template <int A, int B> constexpr long wide = wide<A - 1, 2 * B> + wide<A - 1, 2 * B + 1>;
    template <int B> constexpr long wide<0, B> = B;
    static_assert(wide<24, 0> > 0, "");
    #endif
    """
    paced_job([0, 1], pause_us=2 * 10**9, code=slow + CODE, timing={"timeout": 3600})
    with Launch(*RUN, "--compilers", "1") as run:

        def is_compiling_variant_1():
            return any(b"define k 1" in text for text in scratch_texts(run)) and any(
                word.endswith("cc1plus") or word == "-cc1"
                for pid in run.pids()
                for word in read_proc(pid, "cmdline")
            )

        run.until(is_compiling_variant_1)
        send([run.rank()], number)
        run.finish(3 if number == signal.SIGTERM else -number)


def scratch_texts(run):
    try:
        return [path.read_bytes() for path in run.scratch.rglob("*.c*") if path.is_file()]
    except OSError:
        return []


def test_the_next_run_removes_the_scratch_folders_of_a_killed_job_but_not_of_a_live_one():
    endless_job()
    with Launch(*RUN) as run:
        run.until_rows(1)
        folders = set(run.scratch.glob("ksweep-*"))
        assert folders
        ksweep("doctor", env={"TMPDIR": str(run.scratch)})
        send(pids := run.pids(), signal.SIGSTOP)
        send(pids, signal.SIGKILL)
        run.finish(tidy=False)
    assert folders <= set(run.scratch.glob("ksweep-*"))
    ksweep("doctor", env={"TMPDIR": str(run.scratch)})
    assert not list(run.scratch.glob("ksweep-*"))


def test_a_start_that_hangs_in_the_driver_can_be_interrupted():
    scripted_job({"k": [1]})
    gpus = FakeGpus().fail("cuInit", HANG)
    with Launch("run", "job.yaml", env=gpus.env) as run:
        run.until(lambda: gpus.events("failed"))
        send([run.rank()], signal.SIGINT)
        assert "stopped before the sweep began" in run.finish(3, tidy=False)
    assert not Path("output").exists()


def test_children_killed_from_outside_cost_no_variant():
    endless_job()
    with Launch(*RUN) as run:
        rows = run.until_rows(5)
        for _ in range(5):
            send(run.children("runner") + run.children("compiler"), signal.SIGKILL)
            rows = run.until_rows(len(shown_rows()) + 30)
        send([run.rank()], signal.SIGTERM)
        run.finish(3)
    assert len(read_rows(OUTPUT)) >= len(rows)
    check_resume()


def test_a_frozen_rank_loses_its_work_and_the_file_is_completed():
    paced_job("range(300)", pause_us=3000)
    with Launch(*RUN, "--rank-timeout", "3", ranks=3) as run:
        frozen = run.rank(1)
        run.until(Path(f"{OUTPUT}.journal").exists)
        send([frozen], signal.SIGSTOP)
        said = run.finish(0, tidy=False)  # it may be frozen between making a folder and its child
    assert "rank 1 on" in said
    assert {row["status"] for row in each_once(range(300))} == {"ok"}
    assert is_complete()


def test_a_rank_that_thaws_works_again_and_doubles_no_row():
    endless_job()
    with Launch(*RUN, "--rank-timeout", "2", ranks=2) as run:
        run.until_rows(5)
        send([run.rank(1)], signal.SIGSTOP)
        run.until(lambda: "has not answered" in run.said())
        before = len(shown_rows())
        send([run.rank(1)], signal.SIGCONT)
        run.until(lambda: sum(row["rank"] for row in shown_rows()[before:]) >= 100, period_s=0.3)
        send([run.rank(0)], signal.SIGUSR1)
        said = run.finish(3)
    assert "rank 1 is answering again" in said
    assert f"This run: {len(read_rows(OUTPUT))} row" in said
    check_resume()


def test_a_suspended_job_blames_no_variant_and_no_rank():
    endless_job(timing={"samples": 2, "timeout": 3})
    with Launch(*RUN, "--rank-timeout", "4", ranks=2) as run:
        run.until_rows(5)
        send(pids := run.pids(), signal.SIGSTOP)
        time.sleep(5)
        send(pids, signal.SIGCONT)
        run.until_rows(len(shown_rows()) + 30)
        send([run.rank(0)], signal.SIGTERM)
        assert "has not answered" not in run.finish(3)
    assert {row["status"] for row in read_rows(OUTPUT)} == {"ok"}


def exported_values():
    text = ksweep("export", OUTPUT, "--format", "csv").stdout
    return {int(row["k"]) for row in csv.DictReader(io.StringIO(text))}


def test_a_running_sweep_can_be_read_but_not_taken_over():
    endless_job()
    with Launch(*RUN) as run:
        seen = {row["params"]["k"] for row in run.until_rows(5)}
        assert seen <= exported_values()
        for more in [[], ["--overwrite"]]:
            assert "another" in ksweep(*RUN, *more, status=2).stderr
        run.until(Path(OUTPUT).exists)

        def has_rows_in_the_journal_alone():
            send([run.rank()], signal.SIGSTOP)
            if len(shown_rows()) > len(read_rows(OUTPUT)):
                return True
            send([run.rank()], signal.SIGCONT)
            return False

        run.until(has_rows_in_the_journal_alone)
        send([run.rank()], signal.SIGKILL)
        run.finish()
    assert seen <= exported_values() == {row["params"]["k"] for row in shown_rows()}
    assert len(exported_values()) > len(read_rows(OUTPUT))
    check_resume()


def heap_kb(pid):
    return int(read_proc(pid, "status")[0].split("RssAnon:")[1].split()[0])


def test_memory_stays_flat_over_10000_variants():
    """Rank 0 builds the file, in memory that grows with its rows, so it gets an allowance."""
    paced_job("range(10**6)", act=f"{CRASH} if k % 500 == 7 else {WRONG} * (k % 5 == 0)")
    options = {"ASAN_OPTIONS": "quarantine_size_mb=1"}
    terminal = Terminal()
    with Launch(*RUN, ranks=2, env=options, terminal=terminal.theirs) as run:
        sizes = []
        for rows in [2000, 12000]:
            run.until(lambda rows=rows: terminal.counted() >= rows)
            sizes.append((terminal.counted(), heap_kb(run.rank(0)), heap_kb(run.rank(1))))
        send([run.rank(0)], signal.SIGTERM)
        run.finish(3)
    terminal.close()
    rows, first_kb, second_kb = (after - before for before, after in zip(*sizes, strict=True))
    assert second_kb < 2000
    assert first_kb < 8000 + rows
