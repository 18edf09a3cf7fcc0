"""Triton jobs through `ksweep compile`, against Triton's own JIT. No GPU is needed."""

import json
import os
import re
import signal
import subprocess
import time
from importlib.metadata import version
from pathlib import Path

import pytest
import yaml
from fake_gpus import FakeGpus
from harness import ROOT, command, ksweep, read_rows, read_table
from triton_cases import instructions, load_kernel, this_python  # noqa: F401

SCALE = """\
import triton
import triton.language as tl

@triton.jit
def scale(y, x, n, stride, factor, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, tl.load(x + at * stride, mask=at < n) * factor, mask=at < n)
"""


def write_scale(code=SCALE, **keys):
    Path("scale.py").write_text(code)
    job = {
        "source": "scale.py",
        "kernel": "scale",
        "constants": {"n": 4096, "stride": 2},
        "params": {"BLOCK": [512]},
        "grid": ["ceil(n / BLOCK)"],
        "arguments": [
            {"name": "y", "type": "float", "size": "n", "access": "out"},
            {"name": "x", "type": "float", "size": "n * stride", "fill": "random"},
            {"name": "n", "type": "int32", "value": "n"},
            {"name": "stride", "type": "int32", "value": "stride"},
            {"name": "factor", "type": "float", "value": 1},
        ],
    }
    Path("job.yaml").write_text(yaml.safe_dump(job | keys, sort_keys=False))


def compile_words(job="job.yaml"):
    return ["compile", job, "--arch", "sm_90", "--compilers", 1, "-o", "out.h5"]


def compile_rows(*more, job="job.yaml", status=0):
    ksweep(*compile_words(job), *more, status=status)
    return read_rows("out.h5")


class Tensor:
    def __init__(self, dtype="float32"):
        self.dtype = dtype

    def data_ptr(self):
        return 1 << 20


def jit(path, name, *arguments, **settings):
    return load_kernel(path, name).run(*arguments, grid=None, warmup=True, **settings)


def test_arguments_are_specialised_as_by_the_jit():
    sizes = {"w0": (4096, 1), "w1": (4096, 2), "w2": (4099, 1), "w3": (1, 16)}
    write_scale(workloads=[{"name": w, "n": n, "stride": s} for w, (n, s) in sizes.items()])
    rows = compile_rows()
    assert len({row["ptx"] for row in rows}) == len(sizes)
    for row in rows:
        n, stride = sizes[f"w{row['workload']}"]
        theirs = jit("scale.py", "scale", Tensor(), Tensor(), n, stride, 1.0, BLOCK=512)
        assert instructions(row["ptx"]) == instructions(theirs.asm["ptx"])
        # Whatever was folded in, the entry takes the job's arguments, then Triton's two pointers.
        kinds = re.findall(r"\.param \.(\w+)", row["ptx"].partition(")")[0])
        assert kinds == ["u64", "u64", "u32", "u32", "f32", "u64", "u64"]


def test_decorators_defaults_and_types_as_constexprs():
    code = SCALE.replace(
        "@triton.jit",
        '@triton.heuristics({"BLOCK": lambda args: 1})\n@triton.jit(do_not_specialize=["stride"])',
    ).replace(
        "BLOCK: tl.constexpr", "BLOCK: tl.constexpr, T: tl.constexpr, SHIFT: tl.constexpr = 3"
    )
    write_scale(
        code.replace("* factor,", "* factor.to(T) + SHIFT,"),
        constants={"n": 64, "stride": 1},
        params={"BLOCK": [64], "T": ["tl.float16"], "num_warps": [2]},
    )
    [row] = compile_rows()
    assert "unused_param" not in row["ptx"]
    assert "cvt.rn.f16.f32" in row["ptx"]
    assert row["block"] == [64, 1, 1]


@pytest.mark.parametrize(
    ("test", "keys", "counts"),
    [
        ("MODE is None", {"params": {"BLOCK": [64], "MODE": ["None", 3]}}, [True, False]),
        ("MODE is None", {"defines": {"MODE": "None"}}, [True]),
        ('MODE == "None"', {"params": {"BLOCK": [64], "MODE": ["None", "relu"]}}, [True, False]),
    ],
)
def test_none_is_a_constexpr_unless_the_kernel_compares_with_the_word(test, keys, counts):
    code = SCALE.replace("BLOCK: tl.constexpr", "BLOCK: tl.constexpr, MODE: tl.constexpr")
    write_scale(f"{code}    if {test}:\n        tl.atomic_add(y, 1.0)\n", **keys)
    rows = compile_rows()
    rows.sort(key=lambda row: row.get("MODE") != "None")
    assert ["atom." in row["ptx"] for row in rows] == counts


EXAMPLES = {
    "bias_relu": lambda rows, columns: [*[Tensor()] * 3, rows * columns, columns],
    "softmax": lambda rows, columns: [Tensor(), Tensor(), rows, columns],
    "matmul": lambda m, n, k: [*[Tensor("float16")] * 3, m, n, k],
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples_compile_to_what_the_jit_makes(name):
    job = ROOT / "jobs" / "triton" / f"{name}.yaml"
    keys = yaml.safe_load(job.read_text())
    [row] = compile_rows("--strategy", "random", "--budget", 1, job=job)
    settings = {param: row[param] for param in keys["params"]}
    settings |= {"WIDTH": 2048} if name == "softmax" else {}
    arguments = EXAMPLES[name](**keys["constants"])
    theirs = jit(job.parent / keys["source"], name, *arguments, **settings)
    assert instructions(row["ptx"]) == instructions(theirs.asm["ptx"])
    assert (row["status"], row["entry"]) == ("compiled", name)
    assert row["block"] == [32 * row["num_warps"], 1, 1]
    assert row["dynamic_shared_bytes"] == theirs.metadata.shared
    assert 0 < row["registers"] <= 255

    pair = json.loads(ksweep("export", "out.h5", "--format", "ptx-pairs").stdout)
    assert (pair["language"], pair["output"]) == ("triton", row["source"])
    assert f".visible .entry {name}(" in pair["input"]
    assert pair["input"].endswith("}\n")
    assert ".loc\t" not in pair["input"]


def test_a_variant_is_launched_with_tritons_block_and_becomes_a_chat():
    """A fake GPU runs no code, so the array is one that already holds its answer."""
    write_scale(params={"BLOCK": [512], "num_warps": [2, 8]}, task="Scale it.")
    job = yaml.safe_load(Path("job.yaml").read_text())
    job["arguments"][0] |= {"access": "inout", "fill": 1, "expect": 1}
    Path("job.yaml").write_text(yaml.safe_dump(job))
    ksweep("run", "job.yaml", "--device", "cuda", "-o", "out.h5", env=FakeGpus().env)
    times_ms = {row["num_warps"]: row["time_ms"] for row in read_rows("out.h5")}
    assert times_ms == pytest.approx({2: 0.064, 8: 0.256}, rel=0.1)

    chat = json.loads(ksweep("export", "out.h5", "--format", "chat").stdout)
    system, _, answer = (message["content"] for message in chat["messages"])
    assert (chat["kind"], chat["meta"]["params"]["num_warps"]) == ("triton", 2)
    assert "Fake H100, compute capability 9.0" in system
    assert re.search(rf"Triton {re.escape(version('triton'))} with ptxas [\d.]+ for sm_90", system)
    assert "CPU" not in system
    assert SCALE in answer


def test_a_fault_costs_one_variant_and_leaves_no_files(tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    code = SCALE + (
        "\nimport os, sys, time\n"
        "print('noise ' * 100000)\n"
        "os.write(1, b'\\xff more noise')\n"
        "import linecache\n"
        "text = ''.join(linecache.getlines(__file__))\n"
        "def block_is(size): return f'\"BLOCK\": {size},' in text\n"
        "if block_is(64): os.abort()\n"
        "if block_is(128): sys.exit('goodbye')\n"
        "while block_is(256): time.sleep(1)\n"
    )
    blocks = [32, 64, 100, 128, 256, 512]
    write_scale(code, params={"BLOCK": blocks}, timing={"compile_timeout": 15})
    ksweep(*compile_words())
    lines = ksweep("export", "out.h5", "--format", "jsonl", "--texts", "log").stdout.splitlines()
    rows = {row["params"]["BLOCK"]: row for row in map(json.loads, lines)}
    assert [rows[block]["status"] for block in blocks] == [
        "compiled",
        *["compile_error"] * 3,
        "compile_timeout",
        "compiled",
    ]
    assert "signal 6" in rows[64]["log"]
    assert rows[100]["log"].startswith("scale.py:6: ValueError: arange's range must be a power")
    assert "goodbye" in rows[128]["log"]
    assert rows[512]["registers"] > 0
    assert not list(scratch.rglob("*.cubin"))
    assert not (tmp_path / "triton-cache").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kernel": "scal"}, "no @triton.jit function 'scal'; it has scale"),
        ({"params": {"BLOCK": [64], "TILE": [2]}}, "'TILE' is no constexpr of scale (BLOCK)"),
        ({"params": {"num_warps": [4]}, "grid": [1]}, "constexpr 'BLOCK' has no value"),
        ({"code": SCALE.replace("n, stride, ", "n, ")}, "takes 4 arguments (y, x, n, factor)"),
        ({"code": SCALE.replace("n, stride", "n: tl.int64, stride")}, "annotated as i64"),
        ({"code": "import no_such_module\n" + SCALE}, "scale.py:1: ModuleNotFoundError"),
    ],
)
def test_what_cannot_work_is_refused_with_the_reason(change, message):
    write_scale(**change)
    assert message in ksweep(*compile_words(), status=1).stderr


def test_a_missing_triton_is_named_with_the_cure(tmp_path):
    write_scale()
    (tmp_path / "triton.py").write_text("raise ImportError('No module named triton')")
    for env in ({"PYTHONPATH": str(tmp_path)}, {"KSWEEP_PYTHON": "./no-python"}):
        assert "pip install triton" in ksweep(*compile_words(), env=env, status=1).stderr
        assert not Path("out.h5").exists()


def wait_until(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_python_dies_with_ksweep(tmp_path):
    hang = "import os, time\nopen('new', 'w').write(str(os.getpid()))\nos.rename('new', 'pid')\n"
    write_scale(hang + "time.sleep(100)\n" + SCALE)
    env = {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen(command(*compile_words()), env=env) as run:
        try:
            wait_until(Path("pid").exists)
        finally:
            run.send_signal(signal.SIGKILL)
    wait_until(lambda: not is_running(Path("pid").read_text()), timeout_s=20)


def test_a_comment_need_not_be_utf8():
    write_scale()
    Path("scale.py").write_bytes(b"# caf\xe9 \x83\x65\x81\x42\n" + SCALE.encode())
    ksweep(*compile_words())
    assert [row["status"] for row in read_table("out.h5", "variants")] == ["compiled"]
