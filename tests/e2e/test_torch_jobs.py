"""Jobs of PyTorch problems: their files, their settings, and their sweeps."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from harness import ROOT, command, ksweep, needs_nvcc, read_rows
from launches import wait_for
from sweeps import on_each_device, on_gpu
from torch_jobs import (
    ENVIRONMENT,
    RIGHT,
    TRITON,
    judge,
    needs_torch,
    problem,
    rows_of,
    solution,
    write_job,
    write_lines,
)

QUICK = {"timing": {"samples": 2, "timeout": 60}}


def write_files(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())


def job_of(**keys):
    Path("job.yaml").write_text(yaml.safe_dump(keys))
    return "job.yaml"


def statuses(rows):
    return {key: row["status"] for key, row in rows.items()}


def test_folders_give_each_problem_its_own_solutions():
    files = ["p/a.py", "p/b.py", "p/c.py", "p/idle.py", "p/__init__.py"]
    files += ["s/a/try.py", "s/a/more.py", "s/b/try.py", "s/c.py", "s/stray.py", "s/a/k.cu"]
    write_files(dict.fromkeys(files, ""))
    done = ksweep("space", job_of(problems="p", candidates="s"), "--list")
    assert [done.stdout.count(id) for id in ("try", "more", "stray")] == [2, 1, 0]
    for words in ("no such problem: 'stray.py'", "one .py file: 'a/k.cu'", "no solution: 'idle'"):
        assert words in done.stderr


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"problem": "none.py"}, "there is no file or folder"),
        ({"problem": "p"}, "name it with `problems`"),
        ({"problems": "p"}, "give `problem` or `problems`, not both"),
        ({"candidates": None}, "the job has no solutions"),
        ({"candidates": "empty"}, "holds no solution"),
        ({"candidates": "bare.jsonl"}, "bare.jsonl:1: a solution needs its text in `source`"),
        ({"precision": "fp8"}, "precision"),
        ({"kernel": "k"}, "kernel"),
        ({"verify": {"kernel": "k"}}, "kernel"),
        ({"timing": {"energy": True}}, "not measured for PyTorch solutions"),
        ({"torch_compile": "yes"}, "torch_compile"),
    ],
)
def test_a_mistake_in_the_job_is_refused(keys, words):
    write_files({"p/a.py": "", "s/x.py": "", "empty/README": ""})
    write_lines("bare.jsonl", [{"id": "x"}])
    job = job_of(**{"problem": "p/a.py", "candidates": "s", **keys})
    assert words in ksweep("check", job, status=2).stderr


def test_a_bad_line_is_one_solution_of_its_problem():
    good = {"id": "x", "problem": "a", "source": ""}
    lines = [good, good, {"id": "y", "problem": "b"}, {"id": "z", "source": ""}]
    cut = ['{"id": "x", "problem": "c", "sou', '{"problem": "elsewhere", "sou']
    write_files(dict.fromkeys(["p/a.py", "p/b.py", "p/c.py"], ""))
    write_files({"s.jsonl": "\n".join([*map(json.dumps, lines), *cut])})
    done = ksweep("space", job_of(problems="p", candidates="s.jsonl"), "--list")
    assert done.stdout.split("\n")[1:-1] == ["a,x", "a,x (line 2)", "b,y", "b,z", "c,x"]
    for words in ("2: the problem 'a' has two", "3: a solution needs its text", "5: bad JSON"):
        assert f"s.jsonl:{words}" in done.stderr


def test_a_python_file_among_kernels_is_pointed_out():
    write_files({"c/a.py": ""})
    job = job_of(candidates="c", kernel="k", block=1, grid=1)
    assert "need a job with a `problem`" in ksweep("space", job, status=2).stderr
    write_files({"c/b.cu": "__global__ void k() {}"})
    assert "a.py is left out" in ksweep("space", job).stderr


def test_thousands_of_problems_load():
    names = [f"p{i}" for i in range(5000)]
    job = write_job(dict.fromkeys(names, ""), {name: {"a": "", "b": ""} for name in names})
    assert "10,000" in ksweep("space", job).stdout.replace("10000", "10,000")


def test_a_python_without_pytorch_is_named():
    write_files({"hidden/torch.py": "raise ImportError('not here')"})
    job = write_job({"a": problem()}, {"a": {"x": solution()}})
    env = {**ENVIRONMENT, "PYTHONPATH": str(Path("hidden").resolve())}
    error = ksweep("run", job, "--device", "host", env=env, status=1).stderr
    assert f"cannot load PyTorch ({sys.executable}: not here)" in error
    error = ksweep("run", job, "--device", "host", env={"KSWEEP_PYTHON": "/no/such"}, status=1)
    assert "set KSWEEP_PYTHON" in error.stderr


@needs_torch
def test_a_sweep_over_ranks_resumes_and_refuses_what_has_changed():
    windows = b"\xef\xbb\xbf" + solution().replace("\n", "\r\n").encode()
    write_files({"p/a.py": problem(), "p/b.py": problem(), "s/a/x.py": windows})
    write_files({"s/b/x.py": solution("return -x"), "s/b/x.json": '{"model": "m"}'})
    write_files({"s/b/y.py": solution(), "s/b/y.json": '{"model'})
    job = job_of(problems="p", candidates="s", **QUICK)
    first, _ = judge(job, "host", ranks=2)
    assert statuses(first) == {
        ("a", "x"): "ok",
        ("b", "x"): "wrong_result",
        ("b", "y"): "compile_error",
    }
    assert "y.json:1: bad JSON" in first["b", "y"]["log"]
    assert json.loads(first["b", "x"]["meta"]) == {"model": "m"}
    write_files({"s/b/y.json": "{}"})
    second, done = judge(job, "host")
    assert "1 row in" in done.stdout and second["b", "y"]["status"] == "ok"
    assert second["a", "x"]["time_ms"] == first["a", "x"]["time_ms"]
    write_files({"p/b.py": problem("return x")})
    assert "problem_digest" in judge(job, "host", status=2)[1].stderr


@needs_torch
@on_each_device
def test_precision_and_kernelbenchs_tolerance_apply(device):
    check = "assert x.dtype == self.gain.dtype == torch.bfloat16 and n.dtype == torch.int64\n"
    keys = {"arguments": "x, n"}
    problems = {"a": problem(inputs="[torch.rand(8, 256) / 8, torch.ones(1).long()]", **keys)}
    solutions = {
        "near": solution(f"{check}{RIGHT} + 0.004", **keys),
        "far": solution(f"{check}{RIGHT} + 0.03", **keys),
    }
    verify = {"tolerance": "kernelbench"}
    job = write_job(problems, {"a": solutions}, precision="bf16", verify=verify, **QUICK)
    rows, _ = judge(job, device)
    assert statuses(rows) == {("a", "near"): "ok", ("a", "far"): "wrong_result"}
    assert "(rtol 0.01, atol 0.01)" in rows["a", "far"]["log"]


@needs_torch
def test_a_problem_in_kernelbooks_form_runs():
    text = problem().replace("Model", "Gain").replace("return [256]", "return [[], {'width': 256}]")
    write_lines("p.jsonl", [{"uuid": 7, "entry_point": "Gain", "python_code": text}])
    write_lines("s.jsonl", [{"id": 1, "source": solution().replace("ModelNew", "GainNew")}])
    rows, _ = judge(job_of(problems="p.jsonl", candidates="s.jsonl", **QUICK), "host")
    assert statuses(rows) == {("7", "1"): "ok"}


@needs_torch
def test_a_solution_that_takes_all_memory_does_not_condemn_its_problem():
    """A lock stands for the memory: a process has it, or not, until it dies."""
    memory = f"open({str(Path('memory').resolve())!r}, 'w')"
    needs_memory = (
        "import fcntl\n"
        f"try: fcntl.flock({memory}, fcntl.LOCK_SH | fcntl.LOCK_NB)\n"
        "except BlockingIOError: raise MemoryError from None\n"
    )
    hog = solution(before=f"import fcntl\nheld = {memory}\nfcntl.flock(held, fcntl.LOCK_EX)")
    job = write_job(
        {"a": problem(needs_memory + RIGHT)}, {"a": {"hog": hog, "x": solution()}}, **QUICK
    )
    rows, _ = judge(job, "host", "--compilers", 1)
    assert statuses(rows) == {("a", "hog"): "launch_error", ("a", "x"): "ok"}
    assert [row["problem_flaws"] for row in rows.values()] == [0, 0]


@needs_torch
def test_a_lone_problem_that_fails_is_the_jobs_fault():
    job = write_job({"a": problem("return 1 / 0")}, {"a": {"x": solution()}})
    error = ksweep("run", job, "--device", "host", env=ENVIRONMENT, status=2).stderr
    assert "the problem does not run: problem.py:12: ZeroDivisionError" in error


@needs_torch
def test_served_solutions_are_answered_and_pytorch_is_imported_once():
    write_files(
        {"site/sitecustomize.py": f"open({str(Path('starts').resolve())!r}, 'a').write('x')"}
    )
    write_lines("p.jsonl", [{"id": name, "source": problem()} for name in "ab"])
    lines = [
        {"id": "x", "problem": "a", "source": solution()},
        {"id": "x", "ksweep": {"workload": "b"}, "source": solution("return x")},
        {"id": "y", "problem": "c", "source": solution()},
    ]
    done = subprocess.run(
        command("serve", job_of(problems="p.jsonl", **QUICK), "--device", "host", "-o", "out.h5"),
        input="".join(json.dumps(line) + "\n" for line in lines),
        env={**os.environ, **ENVIRONMENT, "PYTHONPATH": str(Path("site").resolve())},
        capture_output=True,
        text=True,
        check=True,
    )
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    assert sorted(answer["status"] for answer in answers) == ["error", "ok", "wrong_result"]
    assert statuses(rows_of("out.h5")) == {("a", "x"): "ok", ("b", "x"): "wrong_result"}
    assert Path("starts").read_text() == "x"


@needs_torch
def test_nothing_outlives_a_sweep_that_is_killed():
    mark, scratch = Path("pid").resolve(), Path("scratch").resolve()
    scratch.mkdir()
    sleeper = f"open({str(mark)!r}, 'w').write(str(os.getpid()))\ntime.sleep(1000)"
    job = write_job({"a": problem()}, {"a": {"x": solution(sleeper)}})
    env = {**os.environ, **ENVIRONMENT, "TMPDIR": str(scratch)}
    with subprocess.Popen(command("run", job, "--device", "host"), env=env) as sweep:
        pid = wait_for(lambda: mark.exists() and mark.read_text(), "the solution")
        sweep.kill()
    wait_for(lambda: not Path("/proc", pid).exists(), "its end")
    wait_for(lambda: not list(scratch.glob("ksweep-*")), "the scratch folders to go")


@needs_torch
def test_triton_kernels_are_built_without_a_gpu():
    bad = TRITON.replace("tl.arange(0, W)", "tl.arange(0, W - 1)")
    reads = TRITON.replace("assert x.is_cuda", "assert x.sum().item() > 0")
    job = write_job({"a": problem()}, {"a": {"good": TRITON, "bad": bad, "reads": reads}})
    ksweep("compile", job, "--arch", "sm_90", "-o", "out.h5", env=ENVIRONMENT)
    rows = {row["id"]: row for row in read_rows("out.h5")}
    assert statuses(rows) == {"good": "compiled", "bad": "compile_error", "reads": "compiled"}
    assert rows["good"]["ptx"].count(".entry row") == 2, "one for each configuration"
    assert "power of 2" in rows["bad"]["log"].splitlines()[0]


@needs_torch
@on_each_device
def test_what_torch_compile_writes_is_a_solution(device, monkeypatch):
    # These spare the CPU's code most of its compiles.
    monkeypatch.setenv("ATEN_CPU_CAPABILITY", "default")
    monkeypatch.setenv("TORCHINDUCTOR_VEC_ISA_OK", "1")
    monkeypatch.setenv("TORCHINDUCTOR_CPP_CACHE_PRECOMPILE_HEADERS", "0")
    write_files(
        {
            "a.py": problem(
                "return {'y': torch.relu(x) * self.gain + k}",
                "[torch.rand(8, 256), 2]",
                arguments="x, k",
            )
        }
    )
    uses = ["solution", "baseline"] if device == "cuda" else ["solution"]
    rows, _ = judge(job_of(problem="a.py", torch_compile=uses, **QUICK), device)
    row = rows["a", "torch.compile"]
    assert (row["status"], row["robust"]) == ("ok", 1), row["log"]
    assert "class ModelNew" in row["source"] and "/tmp" not in row["source"]
    if device == "cuda":
        assert "@triton.jit" in row["source"] and ".entry triton_" in row["ptx"]
        assert row["own_share"] == 1
        assert row["torch_compile_speedup"] == row["torch_compile_ms"] / row["time_ms"]


@needs_torch
@needs_nvcc
@on_gpu
def test_the_shipped_solutions_get_their_verdicts(device):
    job = ROOT / "jobs/pytorch/solutions.yaml"
    ksweep("run", job, "--device", device, "-o", "out.h5", env=ENVIRONMENT)
    rows = {id: row for (_, id), row in rows_of("out.h5").items()}
    assert {id for id, row in rows.items() if row["status"] != "ok"} == {"first_try"}
    assert (rows["extension"]["own_share"], rows["only_pytorch"]["own_share"]) == (1, 0)
    assert "gated_silu_kernel" in rows["extension"]["ptx"]


@needs_torch
@on_gpu
@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="no compute-sanitizer")
def test_the_sanitizer_finds_a_stray_read_that_happens_to_work(device):
    strays = TRITON.replace(
        "gain + i))", "gain + i) + (tl.load(gain + i + 8) == 7).to(tl.float32))"
    )
    solutions = {"a": {"right": TRITON, "strays": strays}}
    job = write_job({"a": problem()}, solutions, verify={"sanitize": "memcheck"}, **QUICK)
    rows, done = judge(job, device)
    assert statuses(rows) == {("a", "right"): "ok", ("a", "strays"): "runtime_error"}, done.stderr
    assert "Invalid __global__ read" in rows["a", "strays"]["log"]
    assert "not checked" not in done.stderr


@needs_torch
@on_gpu
def test_a_problem_too_large_to_keep_its_examples_fits(device):
    inputs = "[torch.rand(torch.cuda.mem_get_info()[1] // (14 * 1024), 256)]"
    solutions = {"same": solution(), "wrong": solution("return -x"), "again": solution()}
    rows, _ = judge(write_job({"a": problem(inputs=inputs)}, {"a": solutions}, **QUICK), device)
    found = {
        id: (row["status"], row["robust"], row["problem_flaws"]) for (_, id), row in rows.items()
    }
    assert found == {"same": ("ok", 1, 0), "wrong": ("wrong_result", -1, 0), "again": ("ok", 1, 0)}
