"""A resume appends to a large file. Here every file counts as large."""

import json
import os
import random
import signal
import subprocess
from pathlib import Path

import h5py
import made_up
import pytest
from disk_faults import after_power_cut, restore, traced_calls, watch_fixture  # noqa: F401
from harness import command, ksweep, read_rows, read_table
from scripted_store import COMMAND, bytes_of, device, finals, job, row, store

LOG_MAGIC = b"ksweepR\n"


@pytest.fixture(autouse=True)
def all_are_large(monkeypatch):
    monkeypatch.setenv("KSWEEP_APPEND_BYTES", "1")


def noise(seed, size=3000):
    return random.Random(seed).randbytes(size // 2).hex()


def rows(tiles, time_ms=1, size=3000):
    return [
        row(i, time_ms=time_ms + i, samples_ms=[i] * (i % 3), source=noise(i, size), entry="k")
        for i in tiles
    ]


def inode():
    return Path("a.h5").stat().st_ino


def address(path):
    """Of a dataset's first chunk, which is new once the dataset has been written again."""
    with h5py.File("a.h5") as file:
        return inode(), file[path].id.get_chunk_info(0).byte_offset


def everything(path):
    """All but indexes into /texts, and what tells one run of the test from another."""
    found = {"rows": read_rows(path)}
    for table in ("launches", "finals", "devices", "ranks", "variants/objectives", "job/metrics"):
        found[table] = read_table(path, table)
    found["constants"] = read_table(path, "workloads/constants")
    found["shown"] = json.loads(ksweep("show", path, "--json", "--where", "True").stdout)
    return repr(found)


def test_appending_gives_what_rewriting_gives(monkeypatch):
    rng = random.Random(1)
    loads, metrics = [{"name": "a", "n": 1}], {"m": "time_ms * n"}
    appends = 0
    for opening in range(12):
        if opening == 3:
            loads.append({"name": "b", "n": 2})
        if opening == 5:
            metrics["m"] += " + 1"
        job(workloads=loads, metrics=metrics)
        steps = [device(), device(uuid=str(opening)), {"rank": {"run": -1, "programs": opening}}]
        fresh = [100 + opening] if opening else list(range(40))
        fresh += {2: [39], 6: [0.5], 7: [True], 8: ["float"], 10: ["long " * 9]}.get(opening, [])
        for tile in fresh:
            launches = [{"kernel": "k" * (9 if opening == 4 else 1), "count": opening}] * 2
            extras = {"launches": rng.choice([[], launches]), "grid": [opening, 1, 1]}
            extras |= {"samples_ms": [opening] * rng.randrange(3), "time_ms": rng.random()}
            extras |= {"ptx": noise(rng.randrange(9), 70000), "log": noise(rng.random(), 20)}
            steps.append(row(tile, workload=rng.randrange(len(loads)), **extras))
        steps.append(finals(([tile], 1.0, True), workload=steps[-1]["row"]["workload"]))
        before = opening and inode()
        for name, least in (("b.h5", 2**40), ("a.h5", 1)):
            monkeypatch.setenv("KSWEEP_APPEND_BYTES", str(least))
            store(name, steps)
        appends += inode() == before
        assert everything("a.h5") == everything("b.h5"), opening
    assert appends >= 9


def test_new_rows_leave_columns_and_texts_where_they_are():
    job()
    store("a.h5", [device(), *rows(range(100))])
    before = address("variants/time_ms"), address("texts/bytes")
    size = Path("a.h5").stat().st_size
    store("a.h5", rows(range(100, 110)))
    assert (address("variants/time_ms"), address("texts/bytes")) == before
    assert Path("a.h5").stat().st_size < size + 60000
    assert [r["source"] for r in read_rows("a.h5")] == [noise(i) for i in range(110)]


def test_replaced_rows_keep_their_texts_until_a_third_of_the_file_is_unused():
    job()
    store("a.h5", [device(), row(-1, samples_ms=[1] * 40000), *rows(range(20))])
    texts = address("texts/bytes")
    sizes = []
    for time_ms in range(2, 20):
        store("a.h5", rows([3], time_ms))
        sizes.append(Path("a.h5").stat().st_size)
        if sizes[-1] < max(sizes):
            break
        assert address("texts/bytes") == texts
    assert 2 < len(sizes) < 18
    assert [r["time_ms"] for r in read_rows("a.h5")][-2:] == [20, time_ms + 3]
    with h5py.File("a.h5") as file:
        assert len(file["texts/offset"]) == 21


def test_chunks_of_a_tiny_file_are_not_kept_for_a_large_one():
    job()
    store("a.h5", [device(), row(0)])
    store("a.h5", rows(range(1, 500), size=10))
    with h5py.File("a.h5") as file:
        assert min(file[name].chunks[0] for name in ("variants/run", "texts/offset")) >= 500


def test_another_name_of_the_file_keeps_what_it_had():
    job()
    store("a.h5", [device(), *rows(range(9))])
    os.link("a.h5", "backup.h5")
    before = Path("backup.h5").read_bytes()
    store("a.h5", rows([9]))
    assert Path("backup.h5").read_bytes() == before
    assert len(read_rows("a.h5")) == 10


@pytest.mark.parametrize("reader", ["h5py", "ksweep"])
def test_a_file_never_changes_under_a_reader(reader):
    job()
    store("a.h5", [device(), *rows(range(9), size=300000)])
    before = Path("a.h5").read_bytes()
    with Path("a.h5").open("rb") as old:
        if reader == "h5py":
            with h5py.File("a.h5"):
                store("a.h5", rows([9]))
        else:
            show = command("show", "a.h5", "--row", 8, "--source")
            with subprocess.Popen(show, stdout=subprocess.PIPE) as showing:
                start = showing.stdout.read(1)  # the rest does not fit into the pipe
                store("a.h5", rows([9]))
                assert (start + showing.stdout.read()).decode() == noise(8, 300000)
        assert old.read() == before
    assert len(read_rows("a.h5")) == 10


def start_gathering(env):
    Path("steps").write_text(json.dumps({"close": True}))
    with Path("steps").open() as steps:
        return subprocess.Popen(
            [*COMMAND, "job.yaml", "a.h5", "resume"],
            stdin=steps,
            stderr=subprocess.PIPE,
            env={**os.environ, **env},
            text=True,
        )


def outcome(process):
    error = process.communicate()[1]
    return process.returncode, error


def gather(env):
    return outcome(start_gathering(env))


def frozen_in_an_append(watch):
    job()
    store("a.h5", [device(), *rows(range(9))])
    store("a.h5", rows([9]), end="killed")
    process = start_gathering(watch("a.h5", "freeze"))
    assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
    return process


def test_a_reader_that_comes_during_an_append_keeps_its_file(watch):
    process = frozen_in_an_append(watch)
    with h5py.File("a.h5") as held:
        process.send_signal(signal.SIGCONT)
        assert outcome(process) == (0, "")
        assert held["variants/params/tile"][:].tolist() == list(range(9))
    assert len(read_rows("a.h5")) == 10


def test_a_run_that_was_taken_for_dead_commits_nothing(watch):
    process = frozen_in_an_append(watch)
    before = Path("a.h5").read_bytes()
    Path("a.h5.owner").unlink()
    process.send_signal(signal.SIGCONT)
    status, error = outcome(process)
    assert (status, "taken over" in error) == (2, True)
    assert Path("a.h5").read_bytes().startswith(before)


@pytest.fixture(params=["adds", "replaces"], name="commit")
def commit_fixture(request, watch):
    """A file and its journal, the calls that append the one to the other, and the times then."""
    job()
    store("a.h5", [device(), *rows(range(30))])
    tiles = range(30 if request.param == "adds" else 25, 40)
    store("a.h5", rows(tiles, 100), end="killed")
    saved = bytes_of("a.h5")
    assert gather(watch("a.h5")) == (0, "")
    return saved, traced_calls(), [i + (100 if i in tiles else 1) for i in range(40)]


def moments(calls, count, rng):
    """Around each sync, and some others: mostly after the first, where the commit starts."""
    syncs = [i for i, call in enumerate(calls) if call[0] == "s"]
    assert len(syncs) == 4
    others = [rng.randrange(rng.choice([0, syncs[0], syncs[1]]), len(calls)) for _ in range(count)]
    return sorted({*syncs, *(i + 1 for i in syncs[:-1]), *others})


def check_nothing_is_lost(times):
    shown = json.loads(ksweep("show", "a.h5", "--json", "--where", "True").stdout)
    assert sorted(r["time_ms"] for r in shown) == times
    store("a.h5", [])
    found = read_rows("a.h5")
    assert [(r["time_ms"], r["source"]) for r in found] == [
        (time, noise(i)) for i, time in enumerate(times)
    ]
    assert not Path("a.h5").read_bytes().endswith(LOG_MAGIC)


@pytest.mark.parametrize("fault", ["kill", "full"])
def test_a_fault_at_any_moment_of_an_append_loses_nothing(commit, watch, fault):
    saved, calls, times = commit
    for at in moments(calls, 2, random.Random(1)):
        restore("a.h5", saved)
        status, error = gather(watch("a.h5", fault, at))
        assert status == (-signal.SIGKILL if fault == "kill" else 1), error
        if fault == "full":
            assert "No space left" in error
            after = Path("a.h5").read_bytes()
            assert after == saved[Path("a.h5")] or after.endswith(LOG_MAGIC) or at >= len(calls) - 2
        check_nothing_is_lost(times)


def test_a_power_cut_at_any_moment_of_an_append_loses_nothing(commit):
    saved, calls, times = commit
    rng = random.Random(2)
    for at in moments(calls, 5, rng):
        cut = after_power_cut(saved[Path("a.h5")], calls[:at], rng)
        restore("a.h5", saved | {Path("a.h5"): cut})
        check_nothing_is_lost(times)


def test_a_commit_that_was_cut_short_is_whole_in_a_copy_and_refused_by_python(commit, watch):
    saved, calls, times = commit
    restore("a.h5", saved)
    gather(watch("a.h5", "kill", len(calls) - 5))
    Path("copy.h5").write_bytes(Path("a.h5").read_bytes())
    package = made_up.import_package()
    with pytest.raises(package.FormatError, match=r"ksweep merge copy\.h5 -o copy\.h5"):
        package.open("copy.h5")
    ksweep("merge", "copy.h5", "-o", "copy.h5")
    with package.open("copy.h5") as results:
        assert results.frame()["time_ms"].tolist() == times


@pytest.mark.parametrize("odd", ["tile", "kernel"])
def test_one_row_of_a_long_journal_widens_its_column(odd):
    """A build guesses the columns' types from a sample, which misses row 38 of each journal."""
    job()
    for first, word in ((0, "long" * 9), (10000, "longer" * 9)):
        steps = [row(first + i, launches=[{"kernel": "k"}]) for i in range(10000)]
        tile, kernel = (word, "k") if odd == "tile" else (first + 38, word)
        steps[38] = row(tile, launches=[{"kernel": kernel}])
        store("a.h5", [device(), *steps])
        assert read_table("a.h5", "variants/params")[first + 38]["tile"] == tile
        assert read_table("a.h5", "launches")[first + 38]["kernel"] == kernel
