"""Kernel sources go to the compiler as bytes, and all that reads the results copes with them."""

import csv
import json
import subprocess
from pathlib import Path

import h5py
import made_up
import pytest
from harness import command, ksweep, read_table
from job_reader import job_file, load, refusal, write
from records import exported

SHIFT_JIS = "テスト。".encode("shift_jis")
HEADER = b"// " + SHIFT_JIS + b'\n#define TEXT "\xe9"\n'
# The sizes are 3 and 2 only if nothing was converted.
KERNEL = (
    b"""#include "k.h"
// caf\xe9 %s
__global__ void k(float *y) { y[0] = 10 * sizeof "\xc3\xa9" + sizeof TEXT + (TEXT[0] & 1); }
__global__ void naive(float *y) { y[0] = 33; }
#if x == 2
not \xe9 code
#endif
"""
    % SHIFT_JIS
)
Y = {"name": "y", "type": "float", "size": 1, "access": "out"}
KEYS = {"block": 1, "problem_size": 1, "arguments": [Y]}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bytes")
    write(folder / "k.cu", KERNEL)
    write(folder / "k.h", HEADER)
    job = {"source": "k.cu", "kernel": "k", "params": {"x": [1, 2]}, "verify": {"kernel": "naive"}}
    path = write(folder / "job.json", json.dumps(job | KEYS))
    ksweep("run", path, "--device", "host", "--no-cache", "-o", folder / "out.h5")
    return folder / "out.h5"


def row_of(results, status):
    return [row["status"] for row in read_table(results, "variants")].index(status)


def test_the_file_and_show_keep_the_bytes(results):
    good, bad = row_of(results, "ok"), row_of(results, "compile_error")
    show = command("show", results, "--row", good, "--source")
    assert subprocess.run(show, capture_output=True, check=True).stdout.endswith(KERNEL)
    with h5py.File(results) as file:
        assert KERNEL in file["texts/bytes"][:].tobytes()
        assert list(file["job/headers/text"]) == [HEADER]
        assert file["job/reference_source"][()].startswith(KERNEL)
    for more in ([], ["--row", bad]):
        assert ksweep("show", results, *more).stdout
        assert json.loads(ksweep("show", results, *more, "--json").stdout)


def test_exports_are_utf8(results):
    rows = exported(results, "--texts", "source,log")
    assert [row["source"].count("caf\ufffd") for row in rows] == [1, 1]
    for name in ("csv", "card", "kernel-tuner", "t4"):
        texts = ["--texts", "source,log"] if name == "csv" else []
        ksweep("export", results, "--format", name, *texts, "-o", name)
        assert Path(name).read_text(encoding="utf-8")
    with open("csv", newline="", encoding="utf-8") as file:
        assert [row["source"] for row in csv.DictReader(file)] == [row["source"] for row in rows]


def test_a_rewritten_source_has_escapes_for_such_bytes(results):
    (pair,) = exported(results, format="ptx-pairs")
    assert 'sizeof "é" + sizeof "\\351"' in pair["output"]
    (chat,) = exported(results, format="chat")
    assert pair["output"] in chat["messages"][2]["content"]


def test_the_package_and_the_report_read_them(results):
    with made_up.import_package("ksweep").open(results) as opened:
        assert "caf\ufffd" in opened.source(0)
        assert "\ufffd" in opened.log(row_of(results, "compile_error"))
    assert made_up.import_package("ksweep.report.cli").main([str(results)]) == 0


TEXT = "// café €\n__global__ void k(float *y) {}\n"
SAVED = {
    "bom-crlf": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": TEXT.replace("\n", "\r").encode(),
    "utf-16-le": ("\ufeff" + TEXT.replace("\n", "\r\n")).encode("utf-16-le"),
    "utf-16-be": ("\ufeff" + TEXT).encode("utf-16-be"),
    "cp1252": TEXT.encode("cp1252"),
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_sweep_resumes_however_its_sources_are_saved_again(saved):
    for data in (TEXT, SAVED[saved]):
        write("set/a.cu", data)
        write("k.h", data)
        write("k.cu", data)
        for name, keys in (
            ("kernel", {}),
            ("header", {"source": write("main.cu", '#include "k.h"\n').name}),
            ("candidate", {"source": None, "candidates": "set"}),
        ):
            ksweep("compile", job_file(**KEYS, **keys), "--arch", "sm_90", "-o", f"{name}.h5")
            assert [row["status"] for row in read_table(f"{name}.h5", "variants")] == ["compiled"]


def test_what_is_not_text_is_refused():
    for data in (TEXT.encode("utf-16-le"), TEXT.encode("utf-16")[:-1]):
        write("k.cu", data)
        assert "k.cu: this is not a text file" in refusal(job_file())


def test_candidates_in_windows_1252_keep_their_letters():
    line = {"id": "é", "source": TEXT}
    write("set.jsonl", json.dumps(line, ensure_ascii=False).encode("cp1252"))
    assert "é" in json.dumps(
        load(job_file(source=None, candidates="set.jsonl")), ensure_ascii=False
    )
