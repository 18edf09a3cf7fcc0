"""Running the same command again, files that must be left alone, and shards, on `host`."""

import os
import shutil
import subprocess
from pathlib import Path

import h5py
import pytest
from harness import command, ksweep, read_rows, read_table
from launches import OUTPUT, Launch, each_once, shown_rows
from paced import CODE, CRASH, RUN, WRONG, paced_job


@pytest.fixture(autouse=True)
def one_compile(tmp_path_factory, monkeypatch, own_folder):
    monkeypatch.setenv("KSWEEP_CACHE", str(tmp_path_factory.getbasetemp() / "shared-cache"))


def runs_by_value():
    return {row["k"]: row["run"] for row in read_rows(OUTPUT)}


def test_a_longer_list_costs_only_its_new_values_with_any_ranks():
    for values, ranks in [([32, 64], 3), ([128, 64, 32], None), ([64], 2), ([32, 64, 128], 2)]:
        paced_job(values)
        ksweep(*RUN, ranks=ranks)
    assert runs_by_value() == {32: 0, 64: 0, 128: 1}
    assert [run["ranks"] for run in read_table(OUTPUT, "runs")] == [3, 1, 2, 2]


def test_metrics_restrictions_and_the_search_may_change():
    paced_job("range(8)", restrictions=["k < 4"], metrics={"score": "k"})
    ksweep(*RUN)
    paced_job("range(8)", metrics={"score": "2 * k", "more": "-k"}, objective={"maximize": "score"})
    ksweep(*RUN, "--strategy", "random", "--seed", 5)
    rows = each_once(range(8))
    assert [(r["run"], r["score"], r["more"]) for r in rows] == [
        (k // 4, 2 * k, -k) for k in range(8)
    ]
    [winner] = [final for final in read_table(OUTPUT, "finals") if final["winner"]]
    assert read_rows(OUTPUT)[winner["row"]]["k"] == 7


def test_a_change_of_meaning_is_refused_by_name_until_overwrite():
    paced_job([1, 2])
    ksweep(*RUN)
    before = Path(OUTPUT).read_bytes()
    changes = {
        "source": {"code": CODE.replace("number + act", "act + number")},
        "compiler_options": {"compiler_options": ["-DUNUSED"]},
        "launch": {"block": [2]},
        "timing": {"timing": {"samples": 5}},
        "arguments": {"pause_us": 1},
    }
    for name, change in changes.items():
        paced_job([1, 2], **change)
        said = ksweep(*RUN, status=2, ranks=2 if name == "launch" else None).stderr
        assert said.count(f"changed since: {name}.") == 1
        assert Path(OUTPUT).read_bytes() == before
    paced_job([2, 3], pause_us=1)
    ksweep(*RUN, "--overwrite")
    assert runs_by_value() == {2: 0, 3: 0}
    assert os.listdir("output") == ["job.h5"]


def test_retry_measures_only_the_statuses_that_it_names():
    paced_job([0, WRONG, CRASH], act="k")
    for words, runs in [
        ([], [0, 0, 0]),
        ([], [0, 0, 0]),
        (["--retry", "runtime_error,timeout"], [0, 0, 1]),
        (["--retry", "failed"], [0, 2, 2]),
    ]:
        ksweep(*RUN, *words)
        assert [row["run"] for row in each_once(range(3))] == runs


def write_other_hdf5(path):
    with h5py.File(path, "w") as file:
        file["thesis"] = [1, 2, 3]


def write_newer(path):
    ksweep(*RUN, "-o", path)
    with h5py.File(path, "r+") as file:
        file.attrs.modify("format_version", 3)


@pytest.mark.parametrize(
    "write", [lambda path: path.write_text("notes"), write_other_hdf5, write_newer]
)
def test_a_file_that_is_not_ours_to_write_is_left_alone(write):
    paced_job([1])
    path = Path("other.h5")
    write(path)
    before = path.read_bytes()
    for more, ranks in [([], 2), (["--overwrite"], None)]:
        assert "left as it is" in ksweep(*RUN, "-o", path, *more, ranks=ranks, status=2).stderr
    assert path.read_bytes() == before
    assert list(Path().glob("other*")) == [path]


def test_a_damaged_file_is_refused_and_kept():
    paced_job("range(50)")
    ksweep(*RUN)
    half = Path(OUTPUT).read_bytes()[: Path(OUTPUT).stat().st_size // 2]
    Path(OUTPUT).write_bytes(half)
    done = ksweep(*RUN, status=None)
    assert done.returncode in (1, 2)
    assert OUTPUT in done.stderr
    assert Path(OUTPUT).read_bytes() == half


def can_mount():
    words = ["unshare", "--mount", "mount", "-t", "tmpfs", "none", "."]
    return (
        shutil.which("unshare")
        and subprocess.run(words, capture_output=True, check=False).returncode == 0
    )


@pytest.mark.parametrize("ranks", [None, 2])
def test_a_full_disk_is_a_clear_error_and_keeps_what_was_recorded(ranks):
    if not can_mount():
        pytest.skip("cannot mount a small file system")
    paced_job("range(3000)")
    script = """mkdir output kept && mount -t tmpfs -o size=400k none output || exit 99
                "$@"; status=$?; cp output/* kept; exit $status"""
    words = ["unshare", "--mount", "sh", "-c", script, "sh", *command(*RUN, ranks=ranks)]
    with Launch(words=words) as run:
        said = run.finish(1)
    assert "No space left on device" in said
    assert "rows recorded so far are kept" in said
    Path("kept").replace("output")
    kept = len(shown_rows())
    assert 0 < kept < 3000
    ksweep(*RUN)
    assert sum(row["run"] == 0 for row in each_once(range(3000))) == kept


@pytest.mark.parametrize("search", [[], ["--strategy", "random", "--budget", "20", "--seed", "3"]])
def test_merged_shards_hold_the_variants_of_one_whole_run(search):
    paced_job("range(50)", restrictions=["k % 7 != 0"])
    ksweep(*RUN, *search, "-o", "whole.h5")
    for shard, ranks in enumerate([None, 2, None]):
        ksweep(*RUN, *search, "--shard", f"{shard}/3", ranks=ranks)
    shards = sorted(Path("output").glob("job.shard-?-of-3.h5"))
    whole = sorted(row["k"] for row in read_rows("whole.h5"))
    assert len(whole) == (20 if search else 42)
    assert sum(len(read_rows(shard)) for shard in shards) == len(whole)
    ksweep("merge", *shards, "-o", OUTPUT)
    ksweep(*RUN, *search)
    assert {row["run"] for row in each_once(whole)} == {0, 1, 2}


def test_a_shard_with_nothing_to_do_succeeds_and_merges():
    paced_job([5])
    for shard in range(2):
        ksweep(*RUN, "--shard", f"{shard}/2", "-o", f"{shard}.h5")
    ksweep("merge", "0.h5", "1.h5", "-o", OUTPUT)
    each_once([5])
