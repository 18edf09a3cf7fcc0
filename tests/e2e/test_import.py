import gzip
import json
import math
from datetime import datetime
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import SHARED_DATA, ksweep, needs_shared_data, read_rows, read_table
from records import cache_text, entry, imported


def import_bytes(data, *args, status=0):
    Path("record.json").write_bytes(data.encode() if isinstance(data, str) else data)
    return ksweep("import", "record.json", "-o", "out.h5", "--overwrite", *args, status=status)


def test_a_cache_keeps_times_samples_metrics_and_readings():
    stamp = "2024-03-01 12:00:00.250000+02:00"
    fields = {"GFLOP/s": 7.5, "nvml_energy": 0.25, "registers": 40, "note": "text"}
    good = entry(2.0, x=1, timestamp=stamp, verification_time=3.0, **fields)
    rows = read_rows(imported([good, entry(4.0, x=2)], objective="GFLOP/s"))
    row = rows[0]
    assert (row["status"], row["time_ms"], row["samples_ms"]) == ("ok", 2.0, good["times"])
    assert row["time_min_ms"] == 1.0
    assert row["time_std_ms"] == pytest.approx(np.std(good["times"]))
    assert (row["GFLOP/s"], row["energy_j"], row["recorded_registers"]) == (7.5, 0.25, 40)
    assert row["timestamp_s"] == datetime.fromisoformat(stamp).timestamp()
    assert [r["verified"] for r in rows] == [1, 0]
    assert [r["elapsed_s"] for r in rows] == pytest.approx([0.029, 0.055])
    assert math.isnan(rows[1]["GFLOP/s"])
    [device] = read_table("add.h5", "devices")
    assert (device["kind"], device["name"]) == ("recorded", "GPU A")
    assert read_table("add.h5", "job/objectives") == [{"expression": "GFLOP/s", "maximize": 1}]


def test_every_way_of_marking_a_failure_gives_no_time():
    marks = [
        ({"time": "InvalidConfig"}, "invalid_launch"),
        ({"time": "CompilationFailedConfig"}, "compile_error"),
        ({"time": "RuntimeFailedConfig"}, "runtime_error"),
        ({"time": 0.5, "__error__": "CompilationFailedConfig"}, "compile_error"),
        ({"time": 0.5, "GFLOP/s": "InvalidConfig"}, "invalid_launch"),
        ({"time": 0.5, "__error__": "SomethingNew"}, "runtime_error"),
        *(({"time": t}, "runtime_error") for t in (1e20, math.nan, math.inf, -1.0, None, "oops")),
    ]
    rows = read_rows(imported([{"x": i, **mark} for i, (mark, _) in enumerate(marks)]))
    assert [row["status"] for row in rows] == [status for _, status in marks]
    assert all(math.isnan(row["time_ms"]) and row["log"].startswith("recorded") for row in rows)


def test_parameters_keep_their_types():
    values = {"i": -3, "f": 1e-07, "b": True, "s": 'NaN, "}" é', "t": [1, 2], "n": None}
    [row] = read_rows(imported([entry(**values)], params=list(values)))
    assert {name: row[name] for name in values} == values | {"t": "[1, 2]", "n": "None"}


def test_an_interrupted_cache_keeps_every_whole_entry():
    text = cache_text([entry(x=x) for x in range(3)], closed=False)
    last = text.rindex("\n")
    for cut in [*range(last - 1, last + 16), len(text) - 30, len(text) - 2, len(text) - 1, None]:
        done = import_bytes(text[:cut])
        whole = 3 if cut in (None, len(text) - 1) else 2
        assert [row["x"] for row in read_rows("out.h5")] == list(range(whole)), cut
        assert "interrupted" in done.stderr
    with h5py.File("out.h5") as file:
        assert file.attrs["complete"] == 0


CLEAN = cache_text([entry(1.0, x=1), entry(2.0, x=2), entry("InvalidConfig", x=3)])


@pytest.mark.parametrize(
    "data",
    [
        gzip.compress(CLEAN.encode(), mtime=0),
        b"\xef\xbb\xbf" + CLEAN.replace("\n", "\r\n").encode(),
        json.dumps(json.loads(CLEAN), sort_keys=True, indent="\t"),
        CLEAN.encode() + bytes(100),
    ],
    ids=["gzip", "windows", "sorted", "zeros"],
)
def test_how_a_file_was_saved_does_not_matter(data):
    assert import_bytes(data).stderr == ""
    rows = read_rows("out.h5")
    assert [(row["x"], row["status"]) for row in rows] == [
        (1, "ok"),
        (2, "ok"),
        (3, "invalid_launch"),
    ]


def t4(*results, **metadata):
    return json.dumps({"results": list(results), "metadata": metadata, "schema_version": "1.0.0"})


def t4_result(x, invalidity="correct", time=2.0, unit="", **times):
    measured = [] if time is None else [{"name": "time", "value": time, "unit": unit}]
    return {
        "configuration": {"x": x},
        "times": times,
        "invalidity": invalidity,
        "correctness": int(invalidity == "correct"),
        "measurements": measured,
    }


def test_t4_units_spellings_and_failures():
    failures = ["constraints", "compile", "runtime", "timeout", "correctness"]
    results = [
        t4_result(0, time=2000, compilation=5000, runtimes=[1000, 3000]),
        t4_result(1, time=0.004, unit="s", compilation_time=6000),
        t4_result(2, time=None, runtimes=[1000, 9000, 3000]),
        *(t4_result(3 + i, word, time="failed") for i, word in enumerate(failures)),
    ]
    import_bytes(t4(*results, timeunit="microseconds"), "--device-name", "GPU B")
    rows = read_rows("out.h5")
    assert [row["time_ms"] for row in rows[:3]] == [2, 4, 3]
    assert [row["compile_ms"] for row in rows[:2]] == [5, 6]
    assert rows[0]["samples_ms"] == [1, 3]
    assert [row["status"] for row in rows[3:]] == [
        "invalid_launch",
        "compile_error",
        "runtime_error",
        "timeout",
        "wrong_result",
    ]
    assert read_table("out.h5", "devices")[0]["name"] == "GPU B"


SECOND_LINE = CLEAN.count("\n", 0, CLEAN.index('"2": ')) + 1
BAD = {
    "neither a Kernel Tuner cache": "x,time\n1,2\n",
    "it is a T1 job": '{"ConfigurationSpace": {}}',
    "holds no results": cache_text([]),
    "UTF-16": CLEAN.encode("utf-16"),
    "damaged or cut short": gzip.compress(CLEAN.encode(), mtime=0)[:-20],
    f"record.json:{SECOND_LINE}: not valid JSON": CLEAN.replace('"x": 2', '"x: 2'),
    f"record.json:{SECOND_LINE}: entry 2: it has no value": CLEAN.replace('"x": 2', '"y": 2'),
    "the end of the file": CLEAN + CLEAN,
    "sample 2 is not a number": cache_text([entry(x=1, times=[1.0, "fast"])]),
    "unknown unit of time 'fortnights'": t4(t4_result(0), timeunit="fortnights"),
    "'invalidity' must be": t4(t4_result(0, "fine")),
    "which the first lacks": t4(t4_result(0), t4_result(1) | {"configuration": {"x": 1, "y": 2}}),
    "maximum parsing depth": '{"cache": {"1": {"x": ' + "[" * 100000,
}


@pytest.mark.parametrize("message", BAD)
def test_a_bad_record_is_refused_and_writes_nothing(message):
    assert message in import_bytes(BAD[message], status=2).stderr
    assert [path.name for path in Path().iterdir()] == ["record.json"]


def test_existing_files_are_safe():
    before = Path(imported([entry(x=1)])).read_bytes()
    ksweep("import", "add.json", "-o", "add.h5", status=2)
    ksweep("import", "add.json", "-o", "add.json", "--overwrite", status=2)
    assert Path("add.h5").read_bytes() == before
    assert json.loads(Path("add.json").read_text())["kernel_name"] == "add"


def test_the_objective_can_be_chosen():
    text = cache_text([entry(x=1, accuracy=0.5)])
    assert "did you mean 'accuracy'" in import_bytes(text, "--maximize", "acuracy", status=2).stderr
    import_bytes(text, "--maximize", "accuracy")
    assert read_table("out.h5", "job/objectives") == [{"expression": "accuracy", "maximize": 1}]


@needs_shared_data
@pytest.mark.parametrize("name", ["convolution-a100.json.gz", "convolution-a100.t4.json.gz"])
def test_a_published_record_comes_through_whole(name):
    ksweep("import", SHARED_DATA / "recorded" / name)
    with gzip.open(SHARED_DATA / "recorded" / "convolution-a100.json.gz") as file:
        record = json.load(file)
    rows = read_rows("output/convolution-a100.h5")
    for row, (key, theirs) in zip(rows, record["cache"].items(), strict=True):
        assert ",".join(str(row[param]) for param in record["tune_params_keys"]) == key
        assert (row["time_ms"] if row["status"] == "ok" else row["log"].split()[-1]) in (
            theirs["time"],
            {"RuntimeFailedConfig": "runtime", "CompilationFailedConfig": "compile"}.get(
                theirs["time"]
            ),
        )
        assert row["samples_ms"] == theirs.get("times", [])
