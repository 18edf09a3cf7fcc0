import gzip
import json
import math
from datetime import datetime
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import SHARED_DATA, ksweep, needs_shared_data, read_rows, read_table
from records import cache_text, entry, import_bytes, imported, measurement, t4, t4_result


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
        *(({"time": t}, "runtime_error") for t in (0, 0.0, -0.0, "0")),
        ({"times": [0.0, 0.0]}, "runtime_error"),
        *(({"time": t}, "runtime_error") for t in (1e20, math.nan, math.inf, -1.0, None, "oops")),
    ]
    rows = read_rows(imported([{"x": i, **mark} for i, (mark, _) in enumerate(marks)]))
    assert [row["status"] for row in rows] == [status for _, status in marks]
    assert all(math.isnan(row["time_ms"]) and row["log"].startswith("recorded") for row in rows)


def test_parameters_keep_their_types():
    values = {"i": -3, "f": 1e-07, "b": True, "s": 'NaN, "}" é', "t": [1, 2], "n": None}
    [row] = read_rows(imported([entry(**values)], params=list(values)))
    assert {name: row[name] for name in values} == values | {"t": "[1, 2]", "n": "None"}


def test_numbers_in_quotes_are_numbers():
    numbers = {"8": 8, "-3": -3, "0.500000": 0.5, "1e3": 1000.0}
    texts = ["007", "0x10", "1.0f", "nan", "1e999", "+1", "1-2", " 8", "", "true", str(2**64 - 1)]
    values = numbers | {text: text for text in texts}
    params = {f"p{i}": text for i, text in enumerate(values)}
    one = entry("2.5", times=["2", "3"], compile_time="7", rate="1.5", **params)
    path = imported([one], params=params, problem_size=["100", "20"])
    [row] = read_rows(path)
    assert [repr(row[name]) for name in params] == [repr(value) for value in values.values()]
    assert [row[name] for name in ("time_ms", "compile_ms", "rate")] == [2.5, 7, 1.5]
    assert row["samples_ms"] == [2, 3]
    with h5py.File(path) as file:
        assert file["job/problem_size_y"].asstr()[()] == "20"


def test_two_spellings_of_one_number_stay_two_variants():
    entries = [entry(x="1.1", y="4"), entry(x="1.10", y="4"), entry(x="2", y=5)]
    rows = read_rows(imported(entries, params="xy"))
    assert [(row["x"], row["y"]) for row in rows] == [("1.1", 4), ("1.10", 4), ("2", 5)]


def test_the_last_entry_of_a_variant_is_its_row():
    done = import_bytes(t4(t4_result(1), t4_result(2), t4_result("1", "runtime"), t4_result(2)))
    assert "4 entries" in done.stdout
    assert "1 ok, 1 failed, 2 replaced" in done.stdout
    assert {r["x"]: r["status"] for r in read_rows("out.h5")} == {1: "runtime_error", 2: "ok"}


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


@pytest.mark.parametrize(
    ("unit", "ms"),
    [("Microseconds", 0.12), ("\u00b5s", 0.12), ("\u03bcs", 0.12), ("NS", 0.00012), ("sec", 120e3)],
)
def test_the_unit_of_the_time_holds_for_a_file_that_names_none(unit, ms):
    """As KTT's converter writes it."""
    good = t4_result("16", time=None, runtimes=[120.0], compilation_time=120, validation=1e-4)
    good |= {
        "objectives": ["TotalDuration"],
        "measurements": [measurement("TotalDuration", 120.0, unit)],
    }
    failed = t4_result("8", "compile", time=None, compilation_time=120)
    assert import_bytes(t4(failed, good, device="GPU B")).stderr == ""
    rows = read_rows("out.h5")
    assert [(row["x"], row["compile_ms"]) for row in rows] == [(8, ms), (16, ms)]
    assert (rows[1]["time_ms"], rows[1]["samples_ms"], rows[1]["verified"]) == (ms, [ms], 0)
    assert read_table("out.h5", "devices")[0]["name"] == "GPU B"
    assert read_table("out.h5", "job/objectives") == [{"expression": "time_ms", "maximize": 0}]


def test_an_objective_with_a_unit_of_time_is_the_time_if_there_is_no_other():
    result = t4_result(1) | {"objectives": ["runtime"]}
    import_bytes(t4(result | {"measurements": [measurement("runtime", 0.5, "s")]}))
    [row] = read_rows("out.h5")
    assert (row["time_ms"], row["runtime"]) == (500, 0.5)


def test_samples_without_a_unit_have_that_of_any_measured_duration():
    result = t4_result(1, runtimes=[250]) | {"measurements": [measurement("slowest", 300, "us")]}
    import_bytes(t4(result))
    [row] = read_rows("out.h5")
    assert (row["time_ms"], row["slowest"]) == (0.25, 300)


def test_a_measurement_keeps_its_first_unit_and_its_column_has_ours():
    results = [t4_result(1), t4_result(2)]
    results[0]["measurements"] += [
        measurement("nvml_energy", 900, "mJ"),
        measurement("power_usage", 75000, "mW"),
        measurement("sm_frequency", 1.5, "GHz"),
    ]
    results[1]["measurements"] += [
        measurement("nvml_energy", 2, "J"),
        measurement("power_usage", 80, "W"),
        measurement("sm_frequency", 1250, "MHz"),
    ]
    import_bytes(t4(*results))
    names = ("nvml_energy", "energy_j", "power_usage", "power_w", "sm_clock_mhz")
    assert [[row[name] for name in names] for row in read_rows("out.h5")] == [
        [900, 0.9, 75000, 75, 1500],
        [2000, 2, 80000, 80, 1250],
    ]


def test_a_failure_that_t4_calls_correct_is_a_failure():
    wrong = t4_result(1) | {"correctness": 0}
    import_bytes(t4(wrong, t4_result(2, time="InvalidConfig"), t4_result(3, time=0)))
    statuses = [row["status"] for row in read_rows("out.h5")]
    assert statuses == ["wrong_result", "invalid_launch", "runtime_error"]


SECOND_LINE = CLEAN.count("\n", 0, CLEAN.index('"2": ')) + 1
BAD = {
    "neither a Kernel Tuner cache": "x,time\n1,2\n",
    "it is a T1 job": '{"ConfigurationSpace": {}}',
    "OutputFormat::JSON": '<?xml version="1.0"?>\n<TuningOutput/>',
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
