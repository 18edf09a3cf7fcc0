"""ksweep replay, on small made-up records."""

import itertools
import json
import re
from pathlib import Path

import pytest
from harness import SHARED_DATA, ksweep, needs_shared_data, read_rows, read_table


def time_of(x, y, mode):
    return 1 + abs(x - 5) + abs(y - 2) / 4 + (mode == "slow")


def record(name="full", scale=1, keys=("x", "y", "mode"), timed=True, slowest_s=8):
    """128 variants, of which those with x = 7 fail."""
    cache = {}
    for x, y, mode in itertools.product(range(8), range(8), ["slow", "fast"]):
        values = dict(zip(keys, (x, y, mode), strict=True))
        time = "RuntimeFailedConfig" if x == 7 else scale * time_of(x, y, mode)
        cache[f"{x},{y},{mode}"] = {**values, "time": time}
        if timed:
            cache[f"{x},{y},{mode}"]["compile_time"] = 1000 * (1 + y if y < 7 else slowest_s)
    head = {"device_name": name, "kernel_name": "k", "tune_params_keys": keys, "objective": "time"}
    Path("record.json").write_text(json.dumps({**head, "cache": cache}))
    ksweep("import", "record.json", "-o", f"{name}.h5")
    return f"{name}.h5"


def replay(source, *options):
    ksweep("replay", source, "-o", "out.h5", *options)
    return read_rows("out.h5")


def points(rows):
    return [(row["x"], row["y"], row["mode"]) for row in rows]


def refusal(*args):
    return ksweep("replay", *args, status=2).stderr


def test_the_output_is_a_results_file_of_recorded_rows():
    rows = replay(record(), "--budget", 40, "--seed", 3)
    assert len(set(points(rows))) == 40
    assert [row["proposal"] for row in rows] == list(range(40))
    for row, point in zip(rows, points(rows), strict=True):
        assert row["status"] != "ok" if row["x"] == 7 else row["time_ms"] == time_of(*point)
    assert [device["kind"] for device in read_table("out.h5", "devices")] == ["recorded"]
    assert [(run["strategy"], run["seed"]) for run in read_table("out.h5", "runs")] == [("auto", 3)]
    assert (5, 2, "fast") in points(rows)
    assert "recorded" in ksweep("show", "out.h5").stdout


def test_one_seed_gives_one_sequence_and_replaces_the_last_replay():
    source = record()
    first, other, again = (points(replay(source, "--budget", 30, "--seed", n)) for n in (1, 2, 1))
    assert first == again != other


def test_budgets_by_count_fraction_and_time():
    source = record()
    assert len(replay(source, "--budget", 1000, "--strategy", "genetic_algorithm")) == 128
    assert len(replay(source, "--budget", "25%")) == 32
    rows = replay(source, "--time-limit", 50)
    assert rows[-2]["elapsed_s"] < 50 <= rows[-1]["elapsed_s"]
    untimed = record("untimed", timed=False)
    assert "give --budget" in refusal(untimed, "--time-limit", 50, "-o", "out.h5")


def test_workers_take_as_long_as_the_record_says():
    rows = replay(record(), "--budget", 60, "--in-flight", 8, "--strategy", "random")
    assert len(set(points(rows))) == 60
    assert [row["proposal"] for row in rows] != list(range(60))
    assert sorted(row["elapsed_s"] for row in rows) == [row["elapsed_s"] for row in rows]
    for worker in range(8):
        own = [row for row in rows if row["rank"] == worker]
        assert own[-1]["elapsed_s"] == sum(1 + row["y"] for row in own)


def test_a_search_that_learns_does_not_wait_for_a_straggler():
    source = record(slowest_s=1000)
    options = ["--budget", 32, "--in-flight", 16]
    assert replay(source, *options, "--strategy", "random")[-1]["elapsed_s"] >= 1000
    rows = replay(source, *options)
    assert len(rows) == 32
    assert rows[-1]["elapsed_s"] < 100


def test_a_replay_stops_when_it_is_sure():
    source = record()
    said = ksweep("replay", source, "--confidence", 0.9, "-o", "out.h5").stdout
    assert int(re.search(r"would gain over 2% is about (\d+)%", said)[1]) <= 10
    rows = read_rows("out.h5")
    assert len(replay(source, "--confidence", 0.5)) <= len(rows) < 100
    assert (5, 2, "fast") in points(rows)


def test_another_objective_new_metrics_and_restrictions():
    options = ["--metric", "work/ms = x * y / time_ms", "--maximize", "work/ms"]
    options += ["--restrict", "x < 5", "--restrict", "mode == 'slow' or y < 3"]
    rows = replay(record(), "--budget", 30, *options)
    assert all(x < 5 and (mode == "slow" or y < 3) for x, y, mode in points(rows))
    assert max(row["work/ms"] for row in rows) == 4 * 7 / time_of(4, 7, "slow")
    assert '"y": 7' in ksweep("best", "out.h5", "--format", "json").stdout


def test_a_hint_is_matched_by_name_and_spends_nothing():
    source = record()
    rows = replay(source, "--budget", 5, "--hint", record("other", scale=30))
    assert len(rows) == 5
    assert points(rows)[0] == (5, 2, "fast")
    assert rows[0]["time_ms"] == 1
    swapped = record("swapped", keys=("y", "x", "mode"))
    assert points(replay(source, "--budget", 1, "--hint", swapped)) == [(2, 5, "fast")]
    stranger = record("stranger", keys=("p", "q", "r"))
    assert "none of this job's" in refusal(source, "--budget", 5, "--hint", stranger, "-o", "o.h5")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--strategy", "bays"], "did you mean 'bayes'?"),
        (["--minimize", "time_m"], "did you mean 'time_ms'?"),
        (["--restrict", "x > 99"], "passes the restrictions"),
        (["--restrict", "1 // x"], "division by zero, with x = 0"),
        (["--metric", "speed"], "NAME=EXPR"),
        (["--hint", "missing.h5"], "missing.h5"),
        (["--confidence", "90"], "from 0 to 0.99"),
        (["--confidence", "0.9", "--strategy", "pso"], "use auto or bayes"),
        (["--in-flight", "0"], "in-flight"),
    ],
)
def test_bad_options_leave_no_output(options, words):
    assert words in refusal(record(), "--budget", 5, "-o", "out.h5", *options)
    assert not Path("out.h5").exists()


def test_measurements_are_never_replaced_by_accident():
    source, other = record(), record("other")
    assert "is an input" in refusal(source, "--budget", 5, "-o", f"./{source}", "--overwrite")
    assert "--overwrite" in refusal(source, "--budget", 5, "-o", other)
    assert len(read_rows(source)) == len(read_rows(other)) == 128


@needs_shared_data
def test_auto_beats_random_on_a_recorded_space():
    ksweep("import", SHARED_DATA / "recorded" / "gemm-rtx3090.json.gz", "-o", "gemm.h5")
    best = {
        strategy: min(
            r["time_ms"] for r in replay("gemm.h5", "--budget=100", "--strategy", strategy)
        )
        for strategy in ("auto", "random")
    }
    assert best["auto"] < best["random"]


def test_help_lists_every_strategy():
    known = refusal("any.h5", "-o", "out.h5", "--strategy", "?????").split("known names: ")[1]
    for name in known.strip().split(", "):
        assert name in ksweep("replay", "--help").stdout
