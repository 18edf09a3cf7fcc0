"""The Python package, against plain h5py, brute force and the ksweep program."""

import json
import random
import re
from pathlib import Path

import h5py
import harness
import made_up
import numpy as np
import pandas as pd
import pytest
from made_up import COMPILE_ERROR, GPU, final, landscape, row, step, write

ksweep = made_up.import_package()


def test_frame_texts_and_samples_equal_what_plain_h5py_reads():
    failure = row([9, True, 1, "a b"], status=COMPILE_ERROR, device=-1, log="why\nmore")
    path = write([*landscape(), failure], metrics={"GB/s": "3 / time_ms", "A": "1"})
    with ksweep.open(path) as results:
        frame = results.frame()
        assert results.params == ("weak", "idle", "strong", "T")
        assert results.metrics == ("GB/s", "A")
        assert len(results) == len(frame) == 49
        for k, expected in enumerate(harness.read_rows(path)):
            for name in (*results.params, "status"):
                assert frame[name][k] == expected[name]
            np.testing.assert_equal(frame["GB/s"][k], expected["GB/s"])
            np.testing.assert_equal(frame["time_ms"][k], expected["time_ms"])
            assert results.source(k) == expected["source"]
            assert results.ptx(k) == expected["ptx"]
            assert results.log(k) == expected["log"]
            assert results.samples(k).tolist() == expected["samples_ms"]
    assert (frame["idle"].dtype, frame["verified"].dtype, frame["weak"].dtype) == (bool, bool, int)
    assert frame["device"][0] == "Test GPU"
    assert frame.loc[48, ["device", "device_kind", "registers"]].isna().all()
    assert frame["registers"].min() == 9


def test_texts_are_read_only_when_asked_for():
    path = write(landscape())
    with h5py.File(path, "r+") as file:
        file["texts/bytes"].id.write_direct_chunk((0,), b"not deflated")
    with ksweep.open(path) as results:
        assert len(results.frame()) == 48
        with pytest.raises(OSError):
            results.source(0)


def test_a_parameter_named_like_a_column_hides_nothing():
    path = write([row([7, 8], 2.0, rank=3)], params={"rank": [7], "log": [8]})
    with ksweep.open(path) as results:
        assert results.params == ("params/rank", "params/log")
        assert results.frame().loc[0, ["params/rank", "params/log", "rank"]].tolist() == [7, 8, 3]


def test_a_parameter_keeps_a_name_that_a_text_took_later():
    path = write([row([7], 2.0, options="-arch=sm_90")], params={"options": [7]})
    with ksweep.open(path) as results:
        assert results.params == ("options",)
        assert results.frame(["options", "variants/options"]).loc[0].tolist() == [7, "-arch=sm_90"]


def test_a_parameter_that_a_row_lacks_is_missing():
    rows = [row(values, 1.0) for values in ([4, "nan"], [None, "b"], [8, None])]
    with ksweep.open(write(rows, params={"n": [4], "word": ["b"]})) as results:
        missing = results.frame(results.params).isna().to_numpy().tolist()
    assert missing == [[False, False], [True, False], [False, True]]


def test_launches_compiler_and_options():
    built = {"compiler": "nvcc 13.0.88", "options": "-arch=sm_90a\n--use_fast_math"}
    function = step("call", 0, 3.0, grid=[-1] * 3, block=[-1] * 3)
    rows = [
        row([1], 2.0, grid=[8, 1, 1], block=[64, 1, 1]),
        row([2], status=COMPILE_ERROR),
        row([3], 2.0, launches=[step("a", 0, 0.5, count=3), step("b", 1, 1.5)], **built),
        row([4], 3.0, launches=[function]),
    ]
    with ksweep.open(write(rows, params={"x": [1]})) as results:
        launches = results.launches
        assert launches.index.tolist() == [0, 2, 2, 3]
        assert launches["kernel"].tolist() == ["k", "a", "b", "call"]
        assert launches["count"].tolist() == [1, 3, 1, 1]
        assert launches["time_ms"].tolist() == [2, 0.5, 1.5, 3]
        assert launches["grid_x"].tolist() == [8, 4, 4, pd.NA]
        assert [results.compiler(k) for k in (0, 2)] == [None, "nvcc 13.0.88"]
        assert results.options(2) == ["-arch=sm_90a", "--use_fast_math"]
        assert "compiler" not in results.frame()


@pytest.mark.parametrize("version", [1, 2])
def test_an_earlier_file_has_the_launches_that_it_gets_when_written_again(version):
    old = harness.ROOT / f"tests/data/sweep-version-{version}.h5"
    Path("old.h5").write_bytes(old.read_bytes())
    harness.ksweep("merge", "old.h5", "-o", "new.h5")
    with ksweep.open("old.h5") as before, ksweep.open("new.h5") as after:
        assert len(before.launches) == 4
        pd.testing.assert_frame_equal(before.launches, after.launches, check_categorical=False)
        assert (before.compiler(0), before.options(0)) == (None, [])
        assert before.frame("compiler")["compiler"].isna().all()


@pytest.mark.parametrize(
    ("objective", "cost"),
    [
        ({"minimize": "time_ms"}, lambda r: r["time_ms"]),
        ({"maximize": "rate"}, lambda r: -r["params"][0] / r["time_ms"]),
        ({"minimize": "time_ms * registers + n"}, lambda r: r["time_ms"] * r["registers"]),
    ],
)
def test_best_is_the_winner_of_each_workload_and_model(objective, cost):
    rng = random.Random(1)
    devices = [GPU, {**GPU, "uuid": "GPU-1"}, {**GPU, "name": "Other", "uuid": "GPU-2"}]
    steps = [
        row([x], rng.uniform(1, 2), workload=w, device=d or x % 2, registers=rng.randint(1, 99))
        for x in range(1, 20)
        for w in range(3)
        for d in (0, 2)
    ]
    path = write(
        steps,
        devices=devices,
        params={"x": "range(1, 20)"},
        constants={"n": 1},
        workloads=[{"name": name, "n": 2} for name in "abc"],
        metrics={"rate": "x / time_ms"},
        objective=objective,
    )
    expected = [min(range(k, len(steps), 6), key=lambda n: cost(steps[n]["row"])) for k in range(6)]
    with ksweep.open(path) as results:
        assert results.best().index.tolist() == expected
        assert results.best()["workload"].tolist() == list("aabbcc")
        with pytest.raises(ValueError, match="6 rows"):
            results.ptx(results.best())
    named = harness.ksweep("best", path, "--format", "json").stdout
    assert [int(number) for number in re.findall(r'"row": (\d+)', named)] == expected


def test_the_final_round_decides_the_winner_and_its_ties():
    finals = [final([1], 3.0), final([2], 2.01, tied=1), final([3], 2.0, winner=1)]
    rows = [row([x], float(x), ptx=f"ptx {x}") for x in (1, 2, 3, 4)]
    with ksweep.open(write([*rows, {"finals": finals}], params={"x": [1, 2, 3, 4]})) as results:
        assert results.best()["x"].tolist() == [3]
        assert results.best(ties=True)["x"].tolist() == [3, 2]
        assert results.ptx(results.best()) == results.ptx(results.best().iloc[0]) == "ptx 3"
        assert results.finals.loc[2, "time_ms"] == 2.0


@pytest.mark.parametrize("count", [1, 2, 3])
def test_pareto_set_equals_brute_force(count):
    rng = random.Random(count)
    points = [[rng.randint(1, 9) for _ in range(3)] for _ in range(150)]
    steps = [row([x], float(a), registers=b, occupancy=1 / c) for x, (a, b, c) in enumerate(points)]
    objectives = [{"minimize": "time_ms"}, {"minimize": "registers"}, {"maximize": "occupancy"}]
    path = write(steps, params={"x": "range(150)"}, objective=objectives[:count])
    costs = [point[:count] for point in points]
    expected = [
        k
        for k, mine in enumerate(costs)
        if not any(other != mine and all(np.less_equal(other, mine)) for other in costs)
    ]
    with ksweep.open(path) as results:
        assert sorted(results.pareto().index) == expected


def test_parquet_holds_the_frame_and_texts_on_request():
    steps = [
        row([x, f"s{x // 1000}"], 1.0 + x, **({"ptx": f"p{x}", "registers": x} if x > 2100 else {}))
        for x in range(2200)
    ]
    path = write(steps, params={"x": "range(2200)", "s": ["s0", "s1", "s2"]})
    with ksweep.open(path) as results:
        results.to_parquet("plain.parquet")
        results.to_parquet("texts.parquet", ["s", "registers", "ptx"])
        frame = results.frame()
        with pytest.raises(FileExistsError):
            results.to_parquet(path)
    plain = pd.read_parquet("plain.parquet")
    pd.testing.assert_frame_equal(plain.astype(object), frame.astype(object))
    texts = pd.read_parquet("texts.parquet")
    assert texts.loc[2199].tolist() == ["s2", 2199, "p2199"]
    assert texts["ptx"].count() == texts["registers"].count() == 99


@pytest.mark.parametrize("steps", [[], [row([1, True, 1, "half"], status=COMPILE_ERROR)]])
def test_a_file_with_no_good_row_has_no_best(steps):
    with ksweep.open(write(steps)) as results:
        assert len(results.frame()) == len(steps)
        assert results.best().empty
        assert results.pareto().empty
        results.to_parquet("few.parquet")
    assert len(pd.read_parquet("few.parquet")) == len(steps)


def test_newer_rows_in_the_journal_are_announced():
    path = write(landscape()[:5], complete=False)
    with ksweep.open(path) as before:
        assert not before.complete
        assert not before.journal_is_newer
        write(landscape()[5:], complete=None, mode="resume")
        with pytest.warns(ksweep.JournalWarning, match="newer rows.*merge made.h5 -o made.h5"):
            ksweep.open(path).close()
        write([], mode="resume")
        assert len(before.frame()) == 5
        with ksweep.open(path) as after:
            assert (len(after), after.complete) == (48, True)


def test_files_that_cannot_be_read_say_why():
    with pytest.raises(FileNotFoundError):
        ksweep.open("missing.h5")
    Path("early.h5.journal").touch()
    with pytest.raises(FileNotFoundError, match="not published"):
        ksweep.open("early.h5")
    Path("text.h5").write_text("text")
    h5py.File("other.h5", "w").close()
    Path("cut.h5").write_bytes(Path(write(landscape())).read_bytes()[:5000])
    with h5py.File(write([], "new.h5"), "r+") as file:
        file.attrs["format_version"] = 3
    with h5py.File(write([], "part.h5"), "r+") as file:
        del file["workloads"]
    reasons = {"text": "not HDF5", "other": "not a ksweep", "new": "upgrade"}
    for name, reason in {**reasons, "cut": "damaged", "part": "damaged"}.items():
        with pytest.raises(ksweep.FormatError, match=reason):
            ksweep.open(f"{name}.h5")


def test_misuse_says_what_is_wrong():
    with ksweep.open(
        write([row([1], 1.0, meta=json.dumps({"a": 1}))], params={"x": [1]})
    ) as results:
        assert results.meta(0) == {"a": 1}
        with pytest.raises(IndexError, match="no row 1"):
            results.source(1)
        with pytest.raises(KeyError, match="time_ms"):
            results.frame(["time"])
    for use in (results.frame, results.best, lambda: results.ptx(0)):
        with pytest.raises(ValueError, match="closed"):
            use()


def test_version_is_the_program_s():
    assert harness.ksweep("--version").stdout.split()[1] == ksweep.__version__


def test_the_manual_s_examples_run(capsys):
    options = ["--device", "host", "--set", "n=32", "--strategy", "random", "--budget", "2"]
    harness.ksweep("run", harness.ROOT / "jobs" / "demo.yaml", *options)
    manual = (harness.ROOT / "docs" / "python.md").read_text()
    for example in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(example, {})
    printed = capsys.readouterr().out
    assert "NVIDIA NVVM Compiler" in printed
    assert "#define tile_x" in printed
    assert pd.read_parquet("demo.parquet")["device_kind"].tolist() == ["host"] * 2
