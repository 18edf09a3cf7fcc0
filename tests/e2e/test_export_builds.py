"""Exports of rows from nvcc, with tuned options or sm_90a, of several steps, or of a function."""

import csv
import io
import json
import re
import subprocess
from pathlib import Path

from harness import ksweep, needs_nvcc, read_rows
from made_up import row, step, write
from records import exported
from test_datasets import check_pair, cmake_value, compile_job, lines_of, small_job

WITH_HOST_CODE = """
#include <stdint.h>
#include <vector>
#ifdef __CUDACC_RTC__
#error the wrong compiler
#endif
__global__ void k(float *y) { y[threadIdx.x] = sinf(y[0]) * SCALE; }
int main() { std::vector<float> y(64); k<<<1, 32>>>(y.data()); }
"""
TUNED = """
__global__ void k(float *y)
{
    asm volatile("wgmma.fence.sync.aligned;");
    y[threadIdx.x] = sinf(y[0]);
}
"""
SHAPE = {"grid": [4, 1, 1], "block": [32, 1, 1], "dynamic_shared_bytes": 0}
TEXTS = {"source": "__global__ void k() {}\n", "entry": "_Z1kv", "run": 0, "arch": 90}
TEXTS |= {"ptx": ".target sm_90\n.visible .entry _Z1kv()\n{\n}\n"}


@needs_nvcc
def test_a_pair_of_nvccs_compiles_with_nvcc():
    path = compile_job(small_job(WITH_HOST_CODE, params={"SCALE": [3]}))
    [pair] = exported(path, format="ptx-pairs")
    assert pair["compiler"] == read_rows(path)[0]["compiler"]
    name, version = pair["compiler"].split()
    assert name == "nvcc"
    Path("alone.cu").write_text(pair["output"])
    nvcc = Path(cmake_value("KSWEEP_CUDA_INCLUDE_DIR")).parent / "bin/nvcc"
    subprocess.run([nvcc, "-ptx", f"-arch={pair['arch']}", "alone.cu"], check=True)
    module = Path("alone.ptx").read_text().split(".address_size 64")[1]
    assert lines_of(pair["input"]) == lines_of(module)
    assert f"|  | {version} |  |" in ksweep("export", path, "--format", "card").stdout


def test_a_pair_has_its_own_architecture_and_tuned_options():
    job = small_job(
        TUNED, params={"fast": [False, True]}, tuned_options={"--use_fast_math": "fast"}
    )
    path = compile_job(job)
    pairs = sorted(exported(path, "--recompile", format="ptx-pairs"), key=lambda p: p["params"])
    assert [(p["arch"], p["options"]) for p in pairs] == [
        ("sm_90a", ""),
        ("sm_90a", "--use_fast_math"),
    ]
    assert ["sin.approx" in pair["input"] for pair in pairs] == [False, True]
    for pair in pairs:
        check_pair(pair)
    card = ksweep("export", path, "--format", "card").stdout
    assert "| sm_90a |" in card
    assert "| --use_fast_math (tuned) |" in card


def every_kind():
    function = step("call", 0, 3.0, grid=[-1] * 3, block=[-1] * 3)
    built = {"compiler": "nvcc 13.0.88", "options": "-arch=sm_90a\n--maxrregcount=32"}
    rows = [
        row([1], 1.0, **SHAPE, **TEXTS),
        row([2], 2.0, launches=[step("k", 0, 0.5, count=3), step("b", 1, 1.5)], **SHAPE, **TEXTS),
        row([3], 3.0, launches=[function], **TEXTS, **built),
        row(
            [4],
            4.0,
            launches=[step("k", 0, 4.0, cluster=[2, 1, 1], cooperative=1)],
            **SHAPE,
            **TEXTS,
        ),
    ]
    return write(rows, params={"x": [1]}, task="Do nothing.")


def test_tables_give_steps_and_no_one_geometry_for_several():
    path = every_kind()
    lines = exported(path)
    assert [line["grid_x"] for line in lines] == [4, None, None, 4]
    assert "launches" not in lines[0]
    steps = [(s["kernel"], s["count"], s["grid_x"], s["time_ms"]) for s in lines[1]["launches"]]
    assert steps == [("k", 3, 4, 0.5), ("b", 1, 4, 1.5)]
    assert lines[2]["launches"][0]["block_x"] is None
    table = list(csv.DictReader(io.StringIO(ksweep("export", path).stdout)))
    assert [json.loads(r["launches"] or "null") for r in table] == [
        r.get("launches") for r in lines
    ]
    assert [r["grid_x"] for r in table] == ["4", "", "", "4"]


def test_data_sets_leave_out_what_they_cannot_describe():
    path = every_kind()
    done = ksweep("export", path, "--format", "chat", "--top", 0)
    assert re.search(r"\b1\b.*several steps", done.stderr)
    chats = [json.loads(line)["messages"] for line in done.stdout.splitlines()]
    assert [chat[2]["content"].splitlines()[-1] for chat in chats] == [
        "Launch it on a grid of (4, 1, 1) blocks of (32, 1, 1) threads.",
        "Call the host function `call`, which makes the launches.",
        "Launch it cooperatively on a grid of (4, 1, 1) blocks of (32, 1, 1) threads, in clusters "
        "of (2, 1, 1) blocks.",
    ]
    assert "nvcc 13.0.88 for sm_90a with the options --maxrregcount=32." in chats[1][0]["content"]
    done = ksweep("export", path, "--format", "ptx-pairs")
    times_ms = [json.loads(line)["time_ms"] for line in done.stdout.splitlines()]
    assert times_ms == [1.0, 0.5, None, 4.0]
    assert "1 row: it has no PTX" in done.stderr  # the step whose kernel was made up


def test_a_parameter_that_a_row_lacks_is_no_part_of_it():
    [narrow] = exported(write([row([1], 1.0)], params={"x": [1]}))
    [wide] = exported(write([row([1, None], 1.0)], params={"x": [1], "y": [1]}))
    assert (wide["params"], wide["variant"]) == ({"x": 1}, narrow["variant"])


def test_a_parameter_keeps_a_name_that_a_text_took_later():
    path = write([row([7], 1.0, options="-arch=sm_90")], params={"options": [7]})
    assert ",elapsed_s,options," in ksweep("export", path).stdout
    assert ",param.options,options," in ksweep("export", path, "--texts", "options").stdout
