"""`ksweep merge`, on made-up rows."""

import random
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import h5py
import pytest
from disk_faults import restore, traced_calls, watch_fixture  # noqa: F401
from harness import command, ksweep, read_rows, read_table
from scripted_store import KERNEL, bytes_of, device, finals, job, row, store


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


def noise(seed, size=9000):
    return random.Random(seed).randbytes(size // 2).hex()


def made_up(tile, stamp, size=9000):
    launches = [{"kernel": "k" * (1 + stamp % 7), "count": stamp}] * (stamp % 3)
    texts = {"source": noise(stamp, size), "entry": "k"}
    samples = [stamp] * (stamp % 4)
    return row(tile, timestamp_s=stamp, samples_ms=samples, launches=launches, **texts)


def check_made_up(path, stamps, size=9000):
    found, launches = read_rows(path), read_table(path, "launches")
    assert [r["timestamp_s"] for r in found] == stamps
    for index, (one, stamp) in enumerate(zip(found, stamps, strict=True)):
        assert (one["source"], one["entry"]) == (noise(stamp, size), "k")
        assert one["samples_ms"] == [stamp] * (stamp % 4)
        own = launches[one["launch_offset"] :][: one["launch_count"]]
        assert [(step["row"], step["kernel"], step["count"]) for step in own] == [
            (index, "k" * (1 + stamp % 7), stamp)
        ] * (stamp % 3)


def test_rows_of_files_and_journals_cross_chunks_with_all_that_is_theirs():
    job()
    rng = random.Random(1)
    stamps = rng.sample(range(10**6), 21000)
    latest, order = {}, []
    for name, first in (("a.h5", 0), ("b.h5", 8000)):
        for tiles, end in ((range(10000), "complete"), (range(9750, 10250), "killed")):
            pairs = [(first + tile, stamps.pop()) for tile in tiles]
            store(name, [device(), *(made_up(*pair, 40) for pair in pairs)], end=end)
            order += [(name, *pair) for pair in pairs]
            latest |= {(name, tile): stamp for tile, stamp in pairs}
    ksweep("merge", "a.h5", "b.h5", "-o", "all.h5")
    winners = {max(latest.get((name, t), -1) for name in ("a.h5", "b.h5")) for _, t in latest}
    check_made_up("all.h5", [stamp for *_, stamp in order if stamp in winners], 40)


def test_only_the_texts_of_kept_rows_are_copied_and_equal_ones_once():
    job()
    for name, first in (("a.h5", 0), ("b.h5", 1000)):
        store(name, [device(), *(made_up(i, first + i) for i in range(first // 50, 100))])
    sizes = []
    for _ in range(2):
        ksweep("merge", "a.h5", "b.h5", "-o", "all.h5")
        check_made_up("all.h5", [*range(20), *range(1020, 1100)])
        sizes.append(Path("all.h5").stat().st_size)
    assert sizes[1] < sizes[0] + 1000  # a few bytes vary, but a text has 9,000
    assert sizes[0] < Path("a.h5").stat().st_size + 50000
    with h5py.File("all.h5") as file:
        assert len(file["texts/offset"]) == 101


@pytest.mark.skipif(not shutil.which("h5repack"), reason="no h5repack")
@pytest.mark.parametrize(
    "how", [["-f", "NONE"], ["-f", "texts/bytes:GZIP=9"], ["-l", "texts/bytes:CHUNK=1000"]]
)
def test_a_repacked_input_merges(how):
    job()
    store("a.h5", [device(), *(made_up(i, i) for i in range(30))])
    subprocess.run(["h5repack", *how, "a.h5", "b.h5"], check=True)
    ksweep("merge", "b.h5", "-o", "all.h5")
    check_made_up("all.h5", list(range(30)))


def test_more_inputs_than_descriptors_merge():
    job()
    for i in range(24):
        store(f"{i}.h5", [device(), made_up(i, i)], end="complete" if i % 10 else "killed")
    subprocess.run(
        command("merge", *(f"{i}.h5" for i in range(24)), "-o", "all.h5"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (20, 20)),
        check=True,
    )
    check_made_up("all.h5", list(range(24)))


@pytest.mark.parametrize("inputs", [["a.h5", "b.h5", "c.h5"], ["c.h5", "b.h5", "a.h5"]])
def test_rows_compiled_for_other_architectures_stay(inputs):
    def compiled(tile, arch, stamp, status="compiled"):
        return row(tile, device=-1, arch=arch, timestamp_s=stamp, status=status)

    job()
    store("a.h5", [compiled(1, 80, 1), compiled(2, 80, 2, "compile_error"), compiled(3, -1, 3)])
    store("b.h5", [compiled(1, 90, 4), compiled(2, 90, 5), compiled(3, 80, 6)])
    on_gpu = [row(1, arch=90, timestamp_s=0), row(3, arch=90, timestamp_s=7)]
    store("c.h5", [device(), *on_gpu, compiled(2, 90, 8)])
    for _ in range(2):
        ksweep("merge", *inputs, "-o", "all.h5")
        assert sorted(r["timestamp_s"] for r in read_rows("all.h5")) == [0, 1, 2, 6, 7, 8]


def an_output_with_a_journal():
    job()
    store("all.h5", [device(), made_up(100, 100)])
    store("all.h5", [made_up(101, 101)], end="killed")
    store("a.h5", [device(), *(made_up(i, i) for i in range(30))])
    return bytes_of("all.h5")


@pytest.mark.parametrize(
    "dataset", ["texts/bytes", "texts/sha256", "samples_ms", "variants/grid", "launches/count"]
)
def test_a_damaged_input_is_named_and_the_output_stays(dataset):
    before = an_output_with_a_journal()
    with h5py.File("a.h5") as file:
        chunk = file[dataset].id.get_chunk_info(0)
    data = bytearray(Path("a.h5").read_bytes())
    data[chunk.byte_offset + chunk.size // 2] ^= 16
    Path("a.h5").write_bytes(data)
    for more in ([], ["--overwrite"]):
        assert "a.h5 is damaged" in ksweep("merge", "a.h5", "-o", "all.h5", *more, status=2).stderr
        assert bytes_of("all.h5") == before


@pytest.mark.parametrize("more", [[], ["--overwrite"]])
def test_a_full_disk_or_a_kill_leaves_the_output_as_it_was(more, watch):
    before = an_output_with_a_journal()
    merge = ("merge", "a.h5", "-o", "all.h5", *more)
    ksweep(*merge, env=watch(".building"))
    count = len(traced_calls()) - 5  # two threads share the writes, so their number varies
    for at in (0, *random.Random(1).sample(range(count), 2), count - 1):
        restore("all.h5", before)
        failure = ksweep(*merge, env=watch(".building", "full", at), status=1)
        assert "cannot write all.h5: No space left" in failure.stderr
        assert bytes_of("all.h5") == before
        ksweep(*merge, env=watch(".building", "kill", at), status=-signal.SIGKILL)
        assert bytes_of("all.h5").items() >= before.items()
    ksweep(*merge)
    assert list(bytes_of("all.h5")) == [Path("all.h5")]
    stamps = [*([] if more else [100, 101]), *range(30)]
    check_made_up("all.h5", stamps)

    # As after a kill between the rename and the journal's removal.
    Path("all.h5.journal").write_bytes(before[Path("all.h5.journal")])
    store("all.h5", [made_up(102, 102)])
    check_made_up("all.h5", [*stamps, 102])
