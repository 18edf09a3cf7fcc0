"""`ksweep merge`, on made-up rows."""

from pathlib import Path

import h5py
from harness import ksweep, read_rows, read_table
from scripted_store import KERNEL, device, finals, job, row, store


def shard(index, count, *steps, end="complete"):
    run = {"run": {"command": f"shard {index}", "shard_index": index, "shard_count": count}}
    rank = {"rank": {"run": 0, "device": 0, "programs": index}}
    store(f"{index}.h5", [run, device(uuid=f"gpu {index}"), rank, *steps], end=end)


def is_complete(path):
    with h5py.File(path) as file:
        return file.attrs["complete"] == 1


def test_shards_keep_their_rows_runs_devices_and_ranks():
    loads = [{"name": "a", "n": 1}, {"name": "b", "n": 2}]
    job(params={"tile": [1], "u": [1]}, workloads=loads, metrics={"old": "1"})
    shard(0, 2, row(1, "x", run=0, time_ms=1, ptx="same", samples_ms=[1, 2]))
    job(params={"u": [1], "tile": [1]}, workloads=loads[::-1], metrics={"m": "n * time_ms"})
    shard(1, 2, row("y", 2, run=0, time_ms=3, ptx="same", log="note"))
    for again in (False, True):
        done = ksweep("merge", "0.h5", "1.h5", "-o", "all.h5")
        assert "'old'" in done.stderr
        assert ("copies of one measurement, kept once: 2" in done.stdout) == again
        keys = ("tile", "u", "workload", "device", "run", "m", "ptx", "log", "samples_ms")
        assert [tuple(r[key] for key in keys) for r in read_rows("all.h5")] == [
            (1, "x", 0, 0, 0, 1, "same", None, [1, 2]),
            (2, "y", 1, 1, 1, 6, "same", "note", []),
        ]
        assert [d["uuid"] for d in read_table("all.h5", "devices")] == ["gpu 0", "gpu 1"]
        assert [r["command"] for r in read_table("all.h5", "runs")] == ["shard 0", "shard 1"]
        assert [(r["run"], r["device"]) for r in read_table("all.h5", "ranks")] == [(0, 0), (1, 1)]
        assert is_complete("all.h5")


def test_duplicates_are_counted_and_the_later_stays_in_either_order():
    job()
    early = [row(1, time_ms=1, timestamp_s=10), row(2, time_ms=2, timestamp_s=10)]
    store("a.h5", [device(), *early, row(3, status="compiled", device=-1, timestamp_s=99)])
    late = [row(1, time_ms=5, timestamp_s=20), row(2, status="wrong_result", timestamp_s=20)]
    on_b = row(1, device=1, time_ms=7, timestamp_s=1)
    store("b.h5", [device(), device("GPU B"), *late, row(3, time_ms=6, timestamp_s=20), on_b])
    for inputs in (["a.h5", "b.h5"], ["b.h5", "a.h5"]):
        done = ksweep("merge", *inputs, "-o", "all.h5", "--overwrite")
        assert "all.h5: 4 rows" in done.stdout
        assert "same variant and model: 3" in done.stdout
        assert "1 of the duplicates had another status" in done.stderr
        found = sorted((r["tile"], r["device"], r["timestamp_s"]) for r in read_rows("all.h5"))
        assert found == [(1, 0, 20), (1, 1, 1), (2, 0, 20), (3, 0, 20)]


def test_finals_stay_only_while_they_cover_the_leaders():
    job()
    shard(0, 3, row(1, time_ms=1), row(2, time_ms=2), finals(([2], 1, True), ([1], 1, True)))
    shard(1, 3, row(3, time_ms=3), finals(([3], 3, True)))
    shard(2, 3, row(4, time_ms=1.5))
    for _ in range(2):
        assert "Finals kept: 1." in ksweep("merge", "1.h5", "0.h5", "-o", "all.h5").stdout
        assert [final["row"] for final in read_table("all.h5", "finals")] == [2, 1]
    assert "leading variants: 1" in ksweep("merge", "2.h5", "-o", "all.h5").stdout
    assert read_table("all.h5", "finals") == []


def test_missing_and_unfinished_shards_are_named():
    job()
    shard(0, 3, row(1))
    shard(2, 3, row(3), end="killed")
    warning = ksweep("merge", "0.h5", "2.h5", "-o", "all.h5").stderr
    assert "2.h5, shard 1/3 (missing)" in warning
    assert len(read_rows("all.h5")) == 2
    shard(1, 3, row(2))
    ksweep("merge", "1.h5", "-o", "all.h5")
    assert not is_complete("all.h5")
    store("2.h5", [row(4)])
    assert not ksweep("merge", *sorted(Path().glob("*.h5")), "-o", "all.h5").stderr
    assert is_complete("all.h5")
    assert len(read_rows("all.h5")) == 4


def test_different_jobs_are_refused_by_name():
    job()
    shard(0, 3, row(1))
    job(KERNEL + "// other\n")
    shard(1, 3, row(2))
    job(constants={"n": 5})
    shard(2, 3, row(3))
    assert "differ in: source" in ksweep("merge", "0.h5", "1.h5", "-o", "all.h5", status=2).stderr
    assert "constant 'n'" in ksweep("merge", "0.h5", "2.h5", "-o", "all.h5", status=2).stderr
    assert "absent.h5" in ksweep("merge", "0.h5", "absent.h5", "-o", "all.h5", status=2).stderr
    assert not list(Path().glob("all.h5*"))
    before = Path("1.h5").read_bytes()
    ksweep("merge", "0.h5", "-o", "1.h5", status=2)
    assert Path("1.h5").read_bytes() == before


def test_an_input_is_never_lost():
    job()
    shard(0, 2, row(1), end="killed")
    shard(1, 2, row(2))
    Path("link.h5").symlink_to("0.h5")
    for name in ("./0.h5", "link.h5"):
        refusal = ksweep("merge", "0.h5", "1.h5", "-o", name, "--overwrite", status=2)
        assert "would lose" in refusal.stderr
    ksweep("merge", "0.h5", "1.h5", "-o", "0.h5")
    assert [r["tile"] for r in read_rows("0.h5")] == [1, 2]
