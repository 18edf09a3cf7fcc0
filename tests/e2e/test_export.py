"""Tables, other tuners' formats, filters and outputs. test_datasets.py has the data sets."""

import csv
import gzip
import io
import json
import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest
import yaml
from harness import command, ksweep, read_rows, write_job
from records import entry, exported, imported
from scripted_store import device, finals, job, store
from scripted_store import row as made_row

PARAMS = ("x", "flag", "kind")
ENTRIES = [
    entry(4.0, x=64, flag=False, kind="unsigned int", **{"GB/s": 2.0}),
    entry(1.0, x=64, flag=True, kind="unsigned int", **{"GB/s": 8.0}),
    entry("CompilationFailedConfig", x=128, flag=False, kind="unsigned int"),
    entry(2.0, x=128, flag=True, kind="unsigned int", **{"GB/s": 4.0}),
]


def table(*args):
    ksweep("export", *args, "--format", "csv", "-o", "table.csv")
    with open("table.csv", newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, strict=True))


def test_jsonl_and_csv_agree_with_the_file():
    path = imported(ENTRIES, params=PARAMS)
    more = ["--samples", "--texts", "log"]
    for row, line, cells in zip(
        read_rows(path), exported(path, *more), table(path, *more), strict=True
    ):
        ok = row["status"] == "ok"
        assert line["params"] == {name: row[name] for name in PARAMS}
        assert line["time_ms"] == (row["time_ms"] if ok else None)
        assert line["metrics"] == {"GB/s": row["GB/s"] if ok else None}
        assert line["samples_ms"] == json.loads(cells["samples_ms"]) == row["samples_ms"]
        assert line["log"] == cells["log"] == (row["log"] or "")
        assert (line["device"], line["device_kind"]) == ("GPU A", "recorded")
        assert (line["registers"], cells["registers"]) == (None, "")
        assert cells["time_ms"] == (repr(row["time_ms"]) if ok else "")
        assert (cells["x"], cells["status"]) == (str(row["x"]), row["status"])


def test_csv_of_many_jobs_has_every_column_once():
    first = imported([entry(x=1, status="mine")], params=("x", "status"))
    second = imported([entry(y=2, x=3)], "other", params=("y", "x"), kernel_name="other")
    rows = table(first, second)
    assert [(r["job"], r["x"], r["y"], r["status"], r["param.status"]) for r in rows] == [
        ("add", "1", "", "ok", "mine"),
        ("other", "3", "2", "ok", ""),
    ]


def test_csv_cells_are_never_formulas():
    formulas = ["=1+1", "+1", "-x", "@SUM(A1)", "\tx", "\rx", " =1"]
    plain = ['a,"b"\nc', "é;=1", "1-1"]
    entries = [entry(x=text, y=-5, **{"=m": -1.5}) for text in formulas + plain]
    rows = table(imported(entries, params=("x", "y")))
    assert [row["x"] for row in rows] == ["'" + text for text in formulas] + plain
    assert (rows[0]["y"], rows[0]["'=m"]) == ("-5", "-1.5")


def test_awkward_characters_stay_on_their_line():
    text = 'a\x01\x1b\x7f\x85\u2028\u2029\r\n\\" \U0001f642'
    [line] = exported(imported([entry(x=text)]))
    assert line["params"] == {"x": text}


def test_bytes_that_are_not_utf8_never_reach_an_output():
    path = imported(ENTRIES, params=PARAMS)
    name = os.fsdecode(b"caf\xe9 \x95\x5c")  # Latin-1, then Shift-JIS that ends in a backslash
    [record] = Path().glob("*.json")
    ksweep("import", record, "-o", path, "--overwrite", "--device-name", name)
    for kind in ("csv", "jsonl", "t4", "kernel-tuner", "card"):
        assert "caf\ufffd \ufffd\\" in ksweep("export", path, "--format", kind).stdout
    [shown] = json.loads(ksweep("show", path, "--json").stdout)["devices"]
    assert shown["name"] == "caf\\xe9 \\x95\\"


def test_filters():
    path = imported(ENTRIES, params=PARAMS)

    def times(*args):
        return [line["time_ms"] for line in exported(path, *args)]

    assert times("--status", "ok") == [4, 1, 2]
    assert times("--status", "timeout,compile_error") == [None]
    assert times("--where", "GB/s > 2", "--where", "x == 64 and device_name == 'GPU A'") == [1]
    assert times("--top", 2) == [1, 2]
    assert times("--top", 1, "--where", "not flag") == [4]
    assert times("--workload", "add/default") == times("--workload", "default") == times()
    assert times(path, "--unique", "variant") == times("--unique", "ptx") == times()
    assert len(times(path)) == 8
    assert "no row" in ksweep("export", path, "--where", "x < 0").stderr


def test_top_spans_files_and_keeps_models_apart():
    paths = [
        imported([entry(float(t), x=t) for t in range(40, 10, -1)], "a1"),
        imported([entry(5.0, x=5), entry(50.0, x=50)], "a2"),
        imported([entry(90.0, x=5)], "b", device_name="GPU B"),
    ]
    lines = exported(*paths, "--top", 2)
    assert [line["time_ms"] for line in lines] == [11, 5, 90]
    assert lines[1]["variant"] == lines[2]["variant"] != lines[0]["variant"]


def test_top_prefers_the_winner_of_the_finals_only_within_one_file():
    job()
    rows = [made_row(tile, time_ms=float(tile)) for tile in range(1, 9)]
    store("a.h5", [device(), *rows, finals(([2], 1.5, True), ([1], 1.6, True))])
    store("b.h5", [device(), made_row(9, time_ms=9.0)])
    for paths, tile in [(["a.h5"], 2), (["a.h5", "b.h5"], 1), (["b.h5", "a.h5"], 1)]:
        assert [line["params"]["tile"] for line in exported(*paths, "--top", 1)] == [tile]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--format", "jsnl"], "did you mean 'jsonl'"),
        (["--status", "compile_eror"], "did you mean 'compile_error'"),
        (["--workload", "defalt"], "did you mean 'default'"),
        (["--where", "time_m < 1"], "did you mean 'time_ms'"),
        (["--where", "1 // (x - 128)"], "row 2"),
        (["--format", "t4", "--texts", "ptx"], "takes neither"),
        (["--seed", "1"], "need --test-output"),
        (["--test-output", "test.csv"], "at least 2 workloads"),
        (["missing.h5"], "missing.h5"),
    ],
)
def test_a_refused_export_leaves_the_old_output(args, message):
    path = imported(ENTRIES, params=PARAMS)
    Path("out.txt").write_text("old")
    assert message in ksweep("export", path, *args, "-o", "out.txt", status=2).stderr
    assert Path("out.txt").read_text() == "old"
    assert sorted(os.listdir()) == ["add.h5", "add.json", "out.txt"]


def test_results_are_never_replaced():
    path = imported(ENTRIES, params=PARAMS)
    before = Path(path).read_bytes()
    os.symlink(path, "link.csv")
    os.link(path, "twin.csv")
    for output in (path, f"./{path}", "link.csv", "twin.csv", f"{path}.journal", "."):
        ksweep("export", path, "-o", output, status=2)
    assert Path(path).read_bytes() == before


def test_a_failed_write_leaves_no_half_file():
    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    words = command("export", imported(ENTRIES, params=PARAMS), "-o", "out.csv")
    done = subprocess.run(words, preexec_fn=small_disk, capture_output=True, text=True, check=False)
    assert (done.returncode, "cannot write out.csv" in done.stderr) == (1, True)
    assert sorted(os.listdir()) == ["add.h5", "add.json"]


def test_the_name_chooses_jsonl_and_gzip():
    path = imported(ENTRIES, params=PARAMS)
    ksweep("export", path, "-o", "new/rows.jsonl.gz")
    with gzip.open("new/rows.jsonl.gz") as file:
        assert [json.loads(line) for line in file] == exported(path)


def test_a_split_is_seeded_and_keeps_workloads_whole():
    names = [f"job{i}" for i in range(5)]
    paths = [imported([entry(x=1), entry(x=2)], name, kernel_name=name) for name in names]

    def test_jobs(seed, files=paths, fraction=0.4):
        split = ["--test-output", "test.csv", "--test-fraction", fraction, "--seed", seed]
        train = [row["job"] for row in table(*files, *split)]
        test = [row["job"] for row in csv.DictReader(io.StringIO(Path("test.csv").read_text()))]
        assert sorted(train + test) == sorted(names * 2)
        assert not set(train) & set(test)
        return frozenset(test)

    choices = [test_jobs(seed) for seed in range(5)]
    assert {len(choice) for choice in choices} == {2}
    assert len(set(choices)) > 1
    assert test_jobs(3, paths[::-1]) == choices[3]
    assert (len(test_jobs(0, fraction=0.01)), len(test_jobs(0, fraction=1))) == (1, 4)
    ksweep("export", *paths, "-o", "same.csv", "--test-output", "./same.csv", status=2)


@pytest.mark.parametrize("format", ["t4", "kernel-tuner"])
def test_other_tuners_formats_come_back_the_same(format):
    stamp = "2024-03-01 10:00:00.250000+00:00"
    path = imported([e | {"timestamp": stamp} for e in ENTRIES], params=PARAMS, objective="GB/s")
    ksweep("export", path, "--format", format, "-o", "again.json")
    assert stamp in Path("again.json").read_text()
    ksweep("import", "again.json", "-o", "again.h5")
    for old, new in zip(*(exported(p, "--samples") for p in (path, "again.h5")), strict=True):
        assert old | {"elapsed_s": 0} == new | {"elapsed_s": 0}


@pytest.mark.parametrize("format", ["t4", "kernel-tuner"])
def test_other_tuners_formats_never_mix_devices_or_problems(format):
    path = imported([entry(x=1)])
    others = {
        "one device model": imported([entry(x=1)], "b", device_name="GPU B"),
        "one workload": imported([entry(x=1)], "c", kernel_name="other"),
        "one sweep": imported([entry(x=1)], "d", problem_size=7),
    }
    for message, other in others.items():
        assert message in ksweep("export", path, other, "--format", format, status=2).stderr


FILL = """
__global__ void fill(int *y, int n) {
#if block_size_x == 2 && wrong
#error unsupported
#endif
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = i + wrong;
}
"""
FILL_PARAMS = {"block_size_x": [2, 16], "wrong": [False, True], "unused": [0.5]}


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """A real sweep with good, wrong and uncompilable variants."""
    folder = tmp_path_factory.mktemp("sweep")
    arguments = [
        {"name": "y", "type": "int32", "size": "n", "access": "out", "expect": "i"},
        {"name": "n", "type": "int32", "value": "n"},
    ]
    keys = {"kernel": "fill", "licence": "MIT", "constants": {"n": 64}, "problem_size": ["n"]}
    job = write_job(FILL, folder / "fill.yaml", params=FILL_PARAMS, arguments=arguments, **keys)
    ksweep("run", job, "--device", "host", "--no-cache", "-o", folder / "fill.h5")
    return folder / "fill.h5"


def test_t4_passes_its_schema(sweep):
    tuner = pytest.importorskip("kernel_tuner.file_utils")
    jsonschema = pytest.importorskip("jsonschema")
    record = json.loads(ksweep("export", sweep, "--format", "t4").stdout)
    jsonschema.validate(record, tuner.output_file_schema("results")[1])
    verdicts = sorted(result["invalidity"] for result in record["results"])
    assert verdicts == ["compile", "correct", "correct", "correctness"]
    assert "CPU" in record["metadata"]["device_name"]


@pytest.mark.filterwarnings("ignore")
def test_kernel_tuner_replays_a_sweep(sweep):
    tuner = pytest.importorskip("kernel_tuner")
    ksweep("export", sweep, "--format", "kernel-tuner", "-o", "cache.json")
    results, env = tuner.tune_kernel(
        "fill", FILL, 64, [], FILL_PARAMS, cache="cache.json", simulation_mode=True, quiet=True
    )
    good = {row["block_size_x"]: row["time_ms"] for row in read_rows(sweep) if not row["wrong"]}
    assert len(results) == 4
    assert {r["block_size_x"]: r["time"] for r in results if "__error__" not in r} == good
    assert env["best_config"]["time"] == min(good.values())
    assert "CPU" in env["device_name"]

    results, _ = tuner.interface.tune_cache("cache.json", lang="CUDA", quiet=True)
    assert sorted(result["time"] for result in results) == sorted(good.values())
    reopened = tuner.util.read_cache("cache.json")
    tuner.util.store_cache("4,False,0.5", {"time": 1.0}, "cache.json", reopened["cache"])
    tuner.util.close_cache("cache.json")
    assert len(json.loads(Path("cache.json").read_text())["cache"]) == 5


def test_the_card_counts_and_labels(sweep):
    card = ksweep("export", sweep, imported(ENTRIES, params=PARAMS), "--format", "card").stdout
    assert yaml.safe_load(card.split("---\n")[1])["license"] == ["mit", "unknown"]
    for line in (
        "| ok | 5 |",
        "| compile_error | 2 |",
        "| wrong_result | 1 |",
        "| fill | MIT | 4 |",
    ):
        assert line in card
    assert "8 variants" in card
    assert "2 of them ran and gave the right answer" in card
    assert "CPU times" in card
    assert "GPU times" not in card
