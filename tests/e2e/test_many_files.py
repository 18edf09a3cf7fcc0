"""Many results files as one table: in Python, and as Parquet from `ksweep export`."""

import json
import sys
from pathlib import Path

import harness
import made_up
import pandas as pd
import pyarrow.parquet
import pytest
from made_up import COMPILE_ERROR, row, write

ksweep = made_up.import_package()
WITH_PYARROW = {"KSWEEP_PYTHON": sys.executable}
ODD = [1, 2.0, 1e-7, 1e22, -0.0, 0.0, True, "1", 'é"\\\n\x01\u2028', "nan", None]


def two_jobs():
    constants = {"n": 4, "shape": [2, 0.5, "x"], "idle": 1}
    first = write(
        [
            row([value, k % 2 == 0, [3, 0.5, True][k % 3]], 1.0 + k, workload=k % 2, source=f"s{k}")
            for k, value in enumerate(ODD)
        ],
        "out/first.h5",
        name="first",
        params={"odd": [1], "flag": [True], "tile": [1]},
        constants=constants,
        defines={"N": "n + len(shape)"},
        workloads=[{"name": "small"}, {"name": "large", "n": 0.5}],
    )
    rows = [row([4, 7], 0.5, candidate_key=2**62 + 1), row([8, 7], status=COMPILE_ERROR, device=-1)]
    keys = {"params": {"tile": [1], "job": [7]}, "metrics": {"speedup": "2 / time_ms"}}
    return first, write(rows, "out/second.h5", name="second", **keys)


def exported(*args):
    lines = harness.ksweep("export", *args).stdout.split("\n")
    return [json.loads(line) for line in lines if line]


def test_many_files_are_one_frame_with_the_exports_variants():
    paths = two_jobs()
    expected = exported(*paths, "--format", "jsonl")
    with ksweep.open(paths) as results:
        frame = results.frame()
    assert len(results) == len(frame) == len(ODD) + 2
    for name in ("job", "variant", "workload", "status"):
        assert frame[name].tolist() == [line[name] for line in expected]
    assert frame["tile"].tolist()[-5:] == [1, 3, 0.5, 4, 8]
    assert frame["flag"].isna().tolist() == [False] * len(ODD) + [True] * 2
    last = frame.iloc[-2][["file", "row", "params/job", "metrics/speedup"]]
    assert last.tolist() == [paths[1], 0, 7, 4]
    assert frame["speedup"].isna().all()
    assert results.best()["time_ms"].tolist() == [1, 2, 0.5]


def test_a_folder_a_pattern_and_several_paths_open_alike():
    paths = two_jobs()
    frame = ksweep.open(paths).frame(["time_ms", "source"])
    assert list(frame) == ["job", "variant", "file", "row", "time_ms", "source"]
    for given in (["out"], ["out/*.h5"], paths, [[*paths, paths[0]]]):
        pd.testing.assert_frame_equal(ksweep.open(*given).frame(["time_ms", "source"]), frame)
    with pytest.raises(FileNotFoundError, match="No results file matches"):
        ksweep.open("none/*.h5")
    with pytest.raises(KeyError, match="no column 'tiel'"):
        ksweep.open(paths).frame("tiel")
    Path(paths[0]).rename("a[1].h5")
    assert ksweep.open("a[1].h5").name == "first"


def test_many_files_go_into_one_parquet_file():
    results = ksweep.open([*two_jobs(), write([], "empty.h5")])
    columns = [*results.columns, "source"]
    results.to_parquet("all.parquet", columns)
    back = pd.read_parquet("all.parquet")
    pd.testing.assert_frame_equal(back.astype("string"), results.frame(columns).astype("string"))


@pytest.mark.parametrize("flags", [[], ["--format", "csv"], ["--format", "jsonl"]])
def test_export_by_the_name_parquet_is_a_flat_table(flags):
    args = [*two_jobs(), "--texts", "source", "--samples"]
    harness.ksweep("export", *args, *flags, "-o", "x.parquet", env=WITH_PYARROW)
    table = pyarrow.parquet.read_table("x.parquet").to_pydict()
    expected = exported(*args, "--format", "jsonl")
    for name in ("job", "variant", "time_ms", "registers", "source", "samples_ms"):
        assert table[name] == [line[name] for line in expected]
    assert table["tile"] == [line["params"]["tile"] for line in expected]
    assert table["odd"][:2] + table["odd"][6:] == ["1", "2.0", "true", *ODD[7:], None, None]
    assert table["param.job"][-3:] == [None, 7, 7]


@pytest.mark.parametrize("form", ["ptx-pairs", "chat"])
def test_both_sides_of_a_data_set_are_the_json_lines_as_parquet(form):
    job = harness.write_job(
        "__global__ void k(int *y) { y[0] = N; }",
        **{"kernel": "k", "block": 1, "grid": 1, "task": "Write N.", "defines": {"N": "n"}},
        workloads=[{"name": "a", "n": 1}, {"name": "b", "n": 2}],
        arguments=[{"name": "y", "type": "int32", "size": 1, "access": "out", "expect": "n"}],
        timing={"finalists": 0, "samples": 1},
        params={"block_size_x": [1]},
    )
    harness.ksweep("run", job, "--device", "host", "-o", "r.h5")
    for suffix in ("jsonl", "parquet"):
        sides = ["-o", f"train.{suffix}", "--test-output", f"test.{suffix}", "--test-fraction", 0.5]
        harness.ksweep("export", "r.h5", "--format", form, *sides, env=WITH_PYARROW)
    tables = [pyarrow.parquet.read_table(f"{side}.parquet") for side in ("train", "test")]
    lines = (Path("train.jsonl").read_text() + Path("test.jsonl").read_text()).splitlines()
    assert len(lines) == 2
    assert pyarrow.concat_tables(tables).to_pylist() == [json.loads(line) for line in lines]


def test_what_cannot_be_parquet_is_refused_and_replaces_nothing():
    path = two_jobs()[1]
    Path("x.parquet").write_text("old")
    Path("broken").mkdir()
    Path("broken/pyarrow.py").write_text("raise ImportError('no pyarrow here')")
    for env in ({"KSWEEP_PYTHON": "./no-python"}, {**WITH_PYARROW, "PYTHONPATH": "broken"}):
        done = harness.ksweep("export", path, "-o", "x.parquet", env=env, status=1)
        assert "pip install pyarrow" in done.stderr
    for flags in (["--format", "card"], ["--test-output", "y.csv"], ["--test-output", "x.parquet"]):
        harness.ksweep("export", path, "-o", "x.parquet", *flags, env=WITH_PYARROW, status=2)
    harness.ksweep("export", path, "-o", "x.parquet.gz", env=WITH_PYARROW, status=2)
    assert [file.read_text() for file in Path().glob("[xy].*")] == ["old"]
