"""Files and journals of every release, and of builds with fewer or more columns than this one.

The files in tests/data stay as they are for good: see its README.md.
"""

import json
import math
import re
import shutil
import signal
import struct
import zlib
from pathlib import Path

import h5py
import made_up
import numpy as np
import pytest
from harness import ROOT, ksweep, read_rows, read_table
from launches import OUTPUT, Launch, send, shown_rows
from scripted_store import bytes_of, device, finals, job, row, store

DATA = ROOT / "tests/data"
VERSIONS = [1, 2]
RUN = ["run", "sweep.yaml", "--device", "host", "--strategy", "exhaustive", "-o", OUTPUT]
HEAD = struct.Struct("<8sIQQI")
CATALOG, ITEM, ROW, SCHEMA = 1, 2, 4, 6


def test_format_version_1_opens_whole():
    for path in DATA.glob("version-1.h5*"):
        shutil.copy(path, ".")
    overview = json.loads(ksweep("show", "version-1.h5", "--json").stdout)
    assert (overview["rows"], overview["complete"]) == (4, False)
    ksweep("merge", "version-1.h5", "-o", "whole.h5")
    rows = read_rows("whole.h5")
    assert [(r["tile"], r["status"], r["ptx"]) for r in rows] == [
        ("1", "ok", "ptx of 1"),
        ("half", "compile_error", None),
        ("2.5", "ok", "ptx of 2.5"),
        ("true", "ok", "x" * 70000),
    ]
    assert rows[2]["samples_ms"] == [2, 3, 4]
    assert rows[2]["GB/s"] == pytest.approx(64 / 3)
    assert (rows[3]["grid"], rows[3]["energy_j"], rows[3]["candidate_key"]) == ([1, 2, 3], 0.5, 7)
    assert math.isnan(rows[1]["time_ms"])
    assert [(f["row"], f["time_ms"]) for f in read_table("whole.h5", "finals")] == [(0, 1), (3, 5)]
    assert [d["name"] for d in read_table("whole.h5", "devices")] == ["made-up A", "made-up B"]
    assert [r["command"] for r in read_table("whole.h5", "runs")] == ["first", "second"]
    assert [r["programs"] for r in read_table("whole.h5", "ranks")] == [3, 2]


def copy_sweep(version, to=OUTPUT, journal=True):
    Path(to).parent.mkdir(exist_ok=True)
    for suffix in ["", ".journal"][: 1 + journal]:
        shutil.copy(DATA / f"sweep-version-{version}.h5{suffix}", to + suffix)


def copy_job(count=40):
    shutil.copy(DATA / "sweep.cu", ".")
    text = (DATA / "sweep.yaml").read_text()
    Path("sweep.yaml").write_text(text.replace("range(40)", f"range({count})"))


def measurements(path=OUTPUT):
    """By variant and model. The files' CPU is usually another model than the one at hand."""
    rows = shown_rows(path)
    found = {(r["params"]["k"], r["device_name"]): (r["timestamp_s"], r["time_ms"]) for r in rows}
    assert len(found) == len(rows) > 0
    return found


def assert_finished(count, before):
    assert before.items() <= measurements().items()
    rows = read_rows(OUTPUT)
    models = [d["name"] for d in read_table(OUTPUT, "devices")]
    here = [r["k"] for r in rows if models[r["device"]] == models[-1]]
    assert set(range(count)) <= set(here)
    for r in rows:
        assert r["status"] == ("wrong_result" if r["k"] == 2 else "ok")
        assert "__global__ void slow" in r["source"]
        assert len(r["samples_ms"]) == (0 if r["k"] == 2 else 2)
    with h5py.File(OUTPUT) as file:
        assert (file.attrs["format_version"], file.attrs["complete"]) == (2, 1)


@pytest.mark.parametrize("version", VERSIONS)
def test_a_kept_sweep_opens_in_the_program_and_in_python(version):
    copy_sweep(version)
    with h5py.File(OUTPUT) as file:
        assert file.attrs["format_version"] == version
    assert len(measurements()) > 4
    assert "1 wrong_result" in ksweep("show", OUTPUT).stdout
    package = made_up.import_package()
    with pytest.warns(package.JournalWarning), package.open(OUTPUT) as results:
        assert results.frame()["time_ms"].tolist() == [r["time_ms"] for r in shown_rows()[:4]]
        assert results.source(0) == ksweep("show", OUTPUT, "--row", 0, "--source").stdout
        assert len(results.best()) == 1


@pytest.mark.parametrize("version", VERSIONS)
def test_a_kept_file_resumes(version):
    copy_sweep(version, journal=False)
    copy_job(8)
    before = measurements()
    ksweep(*RUN)
    assert_finished(8, before)


@pytest.mark.parametrize("version", VERSIONS)
def test_a_kept_journal_is_resumed_killed_again_and_resumed(version):
    copy_sweep(version)
    copy_job(10000)
    before = measurements()
    for _ in range(2):
        with Launch(*RUN) as run:
            run.until_rows(len(before) + 2)
            send([run.rank()], signal.SIGKILL)
            run.finish(tidy=False)
        assert before.items() <= measurements().items()
        before = measurements()
        # So the first release refuses it, and does not advise cutting off "damage".
        assert HEAD.unpack_from(Path(OUTPUT + ".journal").read_bytes())[1] == 2
    copy_job(12)
    ksweep(*RUN)
    assert_finished(12, before)


@pytest.mark.parametrize("order", [["1.h5", "2.h5"], ["2.h5", "1.h5"]])
@pytest.mark.parametrize("output", ["new.h5", "1.h5"])
def test_versions_merge(order, output):
    for version in VERSIONS:
        copy_sweep(version, f"{version}.h5")
    expected = measurements("1.h5") | measurements("2.h5")
    ksweep("merge", *order, "-o", output)
    assert measurements(output) == expected
    assert len(read_table(output, "runs")) == 4


def test_version_2_keeps_every_path_of_version_1():
    def everything(path):
        found = {}
        with h5py.File(path) as file:
            file.visititems(lambda name, item: found.update({name: getattr(item, "dtype", None)}))
        return found

    copy_sweep(1, "1.h5", journal=False)
    ksweep("merge", "1.h5", "-o", "2.h5")
    assert everything("1.h5").items() <= everything("2.h5").items()
    for old, new in zip(read_rows("1.h5"), read_rows("2.h5"), strict=True):
        np.testing.assert_equal({name: new[name] for name in old}, old)


STEPS = [
    device(driver="570"),
    {"run": {"command": "first", "start_s": 5}},
    row(1, status="timeout", log="late"),
    row(2, time_ms=2, registers=20, power_w=7, ptx="p", log="fine"),
    finals(([2], 2.0, True)),
]


def edit_schema(path, *changes):
    with h5py.File(path, "r+") as file:
        text = file["schema"].asstr()[()]
        for old, new in changes:
            text, count = re.subn(old, new, text, count=1)
            assert count == 1
        del file["schema"]
        file["schema"] = np.array(text.encode(), h5py.string_dtype(length=len(text)))


def edit_journal(path, edit):
    """`edit` takes a record's type and payload, and gives the records that replace it."""
    data = Path(path + ".journal").read_bytes()
    seed = HEAD.unpack_from(data)[2] & 0xFFFFFFFF
    out, at = data[: HEAD.size], HEAD.size
    while at < len(data):
        size, kind = struct.unpack_from("<4xIB", data, at)
        for new_kind, payload in edit(kind, data[at + 9 : at + 9 + size]):
            body = struct.pack("<IB", len(payload), new_kind) + payload
            out += struct.pack("<I", zlib.crc32(body, seed)) + body
        at += 9 + size
    Path(path + ".journal").write_bytes(out)


def counted(data):
    return struct.pack("<I", len(data)) + data


def in_schema(old, new):
    def edit(kind, payload):
        if kind != SCHEMA:
            return [(kind, payload)]
        assert old.encode() in payload
        return [(kind, counted(payload[4:].replace(old.encode(), new.encode(), 1)))]

    return edit


@pytest.mark.parametrize("more", [row(3), row(1)], ids=["added", "replaced"])
def test_columns_that_a_file_lacks_are_unknown(more):
    job()
    store("a.h5", STEPS)
    words = [" registers:4", " power_w:8", " ptx", " driver", " start_s"]
    edit_schema("a.h5", *((word, "") for word in words), ("table:ranks .*\n", ""))
    with h5py.File("a.h5", "r+") as file:
        for name in ("registers", "power_w", "ptx"):
            del file["variants"][name]
        del file["devices/driver"], file["runs/start_s"], file["ranks"]
    assert [(r["time_ms"], r["registers"]) for r in shown_rows("a.h5")] == [(None, None), (2, None)]
    store("a.h5", [more])
    [old] = [r for r in read_rows("a.h5") if r["tile"] == 2]
    assert (old["time_ms"], old["log"], old["registers"], old["ptx"]) == (2, "fine", -1, None)
    assert math.isnan(old["power_w"])
    assert read_table("a.h5", "devices")[0]["driver"] == ""
    assert math.isnan(read_table("a.h5", "runs")[0]["start_s"])


def test_a_column_that_the_schema_names_must_be_there():
    job()
    store("a.h5", STEPS)
    with h5py.File("a.h5", "r+") as file:
        del file["variants/power_w"]
    assert "damaged" in ksweep("show", "a.h5", status=2).stderr


def test_each_part_of_a_journal_is_read_by_its_own_schema():
    def without_verified(kind, payload):
        if kind != ROW:
            return in_schema(" verified:1", "")(kind, payload)
        [size] = struct.unpack_from("<I", payload)
        return [(kind, struct.pack("<I", size - 1) + payload[4:5] + payload[6:])]

    job()
    store("a.h5", STEPS, end="killed")
    edit_journal("a.h5", without_verified)
    edit_journal("a.h5", in_schema("source ptx log", "source log ptx"))
    edit_journal("a.h5", in_schema("host driver", "driver host"))
    store("a.h5", [row(3, time_ms=3, ptx="q")], end="killed")
    store("a.h5", [])
    assert [(r["verified"], r["time_ms"], r["ptx"]) for r in read_rows("a.h5")[1:]] == [
        (0, 2, "fine"),
        (1, 3, "q"),
    ]
    assert read_table("a.h5", "devices")[0]["host"] == "570"


def assert_read_but_never_written(name):
    before = bytes_of("a.h5")
    assert [r["time_ms"] for r in shown_rows("a.h5")] == [None, 2]
    assert ksweep("show", "a.h5", "--row", 1, "--log").stdout == "fine"
    store("b.h5", [device(), row(5)])
    for refusal in [
        store("a.h5", [], status=2),
        ksweep("merge", "b.h5", "-o", "a.h5", status=2),
        ksweep("merge", "b.h5", "a.h5", "-o", "c.h5", status=2),
    ]:
        assert f"a.h5 holds '{name}'" in refusal.stderr
        assert "newer ksweep" in refusal.stderr
    assert bytes_of("a.h5") == before
    assert not list(Path().glob("c.h5*"))


LATER = [
    ("power_w:8", "later:8"),
    (" ptx", " later"),
    (" driver", " later"),
    (" wrong_result", " wrong_result later"),
    ("statuses", "later step time_ms\nstatuses"),
]


@pytest.mark.parametrize("change", LATER)
def test_a_file_with_later_names_is_read_but_never_written(change):
    job()
    store("a.h5", STEPS)
    edit_schema("a.h5", change)
    assert_read_but_never_written("later")


@pytest.mark.parametrize("change", LATER)
def test_a_journal_with_later_names_is_read_but_never_written(change):
    job()
    store("a.h5", STEPS, end="killed")
    edit_journal("a.h5", in_schema(*change))
    assert_read_but_never_written("later")


def test_a_later_table_and_a_longer_row_are_passed_over():
    item = struct.pack("<IBq", 1, 0, 42)

    def with_table(kind, payload):
        if kind == CATALOG:
            return [(kind, struct.pack("<I", 1) + item + payload), (ITEM, b"\0" + item)]
        if kind == ITEM:
            return [(kind, bytes([payload[0] + 1]) + payload[1:])]
        if kind == ROW:
            return [(kind, payload + b"more")]
        return in_schema("table:job", "table:later count\ntable:job")(kind, payload)

    job()
    store("a.h5", STEPS, end="killed")
    edit_journal("a.h5", with_table)
    assert_read_but_never_written("table:later")


def test_a_later_kind_of_record_is_passed_over():
    job()
    store("a.h5", STEPS, end="killed")
    edit_journal("a.h5", lambda kind, payload: [(kind, payload), (99, b"new")])
    assert_read_but_never_written("record 99")


def test_a_row_with_a_later_status_is_not_taken_for_damage():
    def with_status(kind, payload):
        if kind == ROW:
            return [(kind, payload[:4] + bytes([200]) + payload[5:])]
        return in_schema(" wrong_result", " wrong_result later")(kind, payload)

    job()
    store("a.h5", STEPS, end="killed")
    edit_journal("a.h5", with_status)
    assert "newer ksweep" in ksweep("show", "a.h5", status=2).stderr


def test_datasets_of_the_users_own_do_not_stop_a_resume():
    job()
    store("a.h5", STEPS)
    with h5py.File("a.h5", "r+") as file:
        file["variants/mine"] = [1, 2]
    store("a.h5", [row(3)])
    assert len(read_rows("a.h5")) == 3
