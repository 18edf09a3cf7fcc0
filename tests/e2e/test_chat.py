"""Exports of PyTorch solutions, and dialogues of attempts that name their parents."""

import csv
import json
import sys
from pathlib import Path

import pytest
from harness import ksweep, read_rows
from made_up_attempts import GPU, problem_source, row, write


def export(path, *args):
    done = ksweep("export", path, "--format", "chat", *args)
    chats = [json.loads(line) for line in done.stdout.splitlines()]
    for chat in chats:
        roles = [message["role"] for message in chat["messages"]]
        assert roles == ["system", *["user", "assistant"] * (len(roles) // 2)]
    return [[message["content"] for message in chat["messages"]] for chat in chats], done.stderr


def attempts_of(chat):
    """The ids, which made-up sources have as their only comment."""
    return [answer.splitlines()[1][2:] for answer in chat[2::2]]


def child(name, parent, time_ms=None, problem=0, **columns):
    return row(problem, name, time_ms, meta={"parent": parent}, **columns)


def test_the_setting_is_that_of_the_job():
    solution = row(0, "a", 0.5, arch=90, options="-arch=sm_90a\n", source='"""```` ```"""\n')
    keys = {"precision": "half", "verify": {"tolerance": "kernelbench", "rtol": 0.25}}
    ((system, task, answer),), _ = export(write([solution], timing={"l2": "warm"}, **keys))
    for words in (
        "Hardware: Test GPU, compute capability 9.0",
        "PyTorch 2.11.0; kernels are compiled for sm_90a; driver 580.1",
        "cast to half",
        "rtol is 0.25, and atol is 1e-4 (1e-2 for 16-bit types)",
        "Caches stay warm between calls",
    ):
        assert words in system
    assert task.endswith(f"```python\n{problem_source(0)}```")
    assert answer == '`````python\n"""```` ```"""\n`````'
    ((system, *_),), _ = export(write([solution], verify={"atol": 0.5}))
    assert "uses TF32), and atol is 0.5." in system
    assert "flushed" in system
    assert "cast" not in system


@pytest.mark.parametrize(
    ("columns", "option"),
    [
        ({"own_share": 0.0}, "--allow-no-kernel"),
        ({"robust": 0}, "--allow-fragile"),
        ({"problem_flaws": 2}, "--allow-flawed"),
    ],
)
def test_a_doubtful_solution_is_an_answer_only_on_request(columns, option):
    path = write([row(0, "fast", 0.5, **columns), row(0, "slow", 2.0, own_share=0.5)])
    (chat,), said = export(path)
    assert attempts_of(chat) == ["slow"]
    assert f"({option} keeps it)" in said
    assert attempts_of(export(path, option)[0][0]) == ["fast"]
    assert option in ksweep("export", path, option, status=2).stderr


def test_each_attempt_is_followed_by_its_verdict():
    log = "".join(f"line {k}\n" for k in range(30))
    rows = [
        child("d", "c", 0.25),
        child("c", "b", 4.0, robust=0, own_share=0.0, torch_compile_ms=2.0),
        child("b", 1, log="x" + "é" * 2000),
        row(0, 1, status="compile_error", device=-1, log=log),
    ]
    (chat,), said = export(write(rows))
    assert attempts_of(chat) == ["1", "b", "c", "d"]
    assert chat[3::2] == [
        f"Status: compile_error.\nThe log begins:\n```\n{log[:70]}```",
        f"Status: wrong_result.\nThe log begins:\n```\nx{'é' * 999}\n```",
        "Status: ok, and verified.\n"
        "Time: 4 ms, a speed-up of 0.25 over eager PyTorch, and of 0.5 over torch.compile.\n"
        "It is wrong on inputs of other signs or scales.\nIt runs no kernel of its own.",
    ]
    assert "earliest" not in said


def test_branches_give_a_dialogue_for_each_verified_end():
    rows = [row(0, "root"), child("a", "root", 1.0), child("b", "root", 0.5), child("c", "b")]
    path = write(rows)
    assert [attempts_of(chat) for chat in export(path)[0]] == [["root", "b"]]
    chats, _ = export(path, "--top", 0)
    assert [attempts_of(chat) for chat in chats] == [["root", "a"], ["root", "b"]]


def test_a_broken_chain_starts_where_it_is_known():
    rows = [
        *(child("a", "lost"), child("b", "a", 1.0), child("self", "self", 1.0)),
        *(child("x", "y"), child("y", "x"), child("z", "y", 1.0)),
        *(row(0, "idle", status="compiled", device=-1), child("after", "idle", 1.0)),
        child("null", None, 1.0),
    ]
    chats, said = export(write(rows), "--top", 0)
    expected = [["a", "b"], ["self"], ["x", "y", "z"], ["after"], ["null"]]
    assert [attempts_of(chat) for chat in chats] == expected
    assert "earliest attempts of 4 dialogues" in said


def test_a_parent_is_of_the_same_problem_and_device_model():
    places = [(problem, device) for problem in (0, 1) for device in (0, 1)]
    rows = [row(p, "a", device=d, log=f"{p} {d}") for p, d in places]
    rows += [child("b", "a", 1.0, p, device=d) for p, d in places]
    chats, _ = export(write(rows, problems=2, devices=[GPU, {**GPU, "name": "Other"}]))
    assert [chat[3].splitlines()[3] for chat in chats] == [f"{p} {d}" for p, d in places]


def test_cuda_candidates_make_dialogues_too():
    def line(name, value, **own):
        source = f"// {name}\n__global__ void k(int *y) {{ y[threadIdx.x] = {value}; }}\n"
        return {"id": name, "source": source, "ksweep": own}

    lines = [line(1, "oops"), line(2, "Q", parent=1, params={"Q": [0, 1]}), line(3, 1, parent=2)]
    Path("c.jsonl").write_text("\n".join(map(json.dumps, lines)))
    job = {
        "candidates": "c.jsonl",
        "task": "Write ones.",
        "kernel": "k",
        "block": [32],
        "grid": [1],
    }
    job["arguments"] = [{"name": "y", "type": "int32", "size": 32, "access": "out", "expect": 1}]
    Path("job.json").write_text(json.dumps(job))
    ksweep("run", "job.json", "--device", "host", "-o", "out.h5")
    ((_, task, first, error, second, verdict, last),), _ = export("out.h5", "--where", "id == '3'")
    launch = "\n\nLaunch it on a grid of (1, 1, 1) blocks of (32, 1, 1) threads."
    assert (task, first) == ("Write ones.", f"```cuda\n{lines[0]['source']}```{launch}")
    assert '(2): error: identifier "oops"' in error
    assert "#define Q 1\n" in second
    assert verdict.startswith("Status: ok, and verified.\nTime: ")
    assert "(CPU times)" in verdict
    assert last == f"```cuda\n{lines[2]['source']}```{launch}"


def test_other_formats_say_nothing_false_of_a_solution():
    shape = {"grid": [1, 1, 1], "block": [32, 1, 1], "cluster": [0, 0, 0], "shared_bytes": 0}
    launches = [{"kernel": "k", "step": 0, "count": 1, "own": 1, **shape}]
    built = {"ptx": ".visible .entry k()\n{\n}\n", "entry": "k", "launches": launches}
    path = write([row(p, "a", 0.5, own_share=1.0, **built) for p in (0, 1)], problems=2)
    assert "PyTorch solution" in ksweep("export", path, "--format", "ptx-pairs", status=1).stderr
    card = ksweep("export", path, "--format", "card").stdout
    assert "| the problem's model |" in card
    assert "| 2.11.0 | yes |" in card
    table = list(csv.DictReader(ksweep("export", path).stdout.splitlines()))
    assert len({line["variant"] for line in table}) == 2
    for name in ("t4", "kernel-tuner"):
        assert "--workload" in ksweep("export", path, "--format", name, status=2).stderr
        assert json.loads(ksweep("export", path, "--format", name, "--workload", "p1").stdout)


PROBLEM = """import torch
class Model(torch.nn.Module):
    def forward(self, x):
        return x * FACTOR
def get_inputs():
    return [torch.randn(256)]
"""
SOLUTION = """import torch
class ModelNew(torch.nn.Module):
    def forward(self, x):
        return x * {}
"""


def test_a_real_run_is_scored_and_becomes_dialogues():
    pytest.importorskip("torch")
    factors = {"double": "2", "fails": "missing"}
    problems = [{"id": k, "source": PROBLEM.replace("FACTOR", v)} for k, v in factors.items()]
    tries = [
        {"id": "a", "source": SOLUTION.format(3), "model": "m"},
        {"id": "b", "source": SOLUTION.format(2), "model": "m", "ksweep": {"parent": "a"}},
    ]
    solutions = [{"problem": name, **one} for name in factors for one in tries]
    Path("p.jsonl").write_text("\n".join(map(json.dumps, problems)))
    Path("s.jsonl").write_text("\n".join(map(json.dumps, solutions)))
    Path("job.yaml").write_text("problems: p.jsonl\ncandidates: s.jsonl\n")
    env = {"KSWEEP_PYTHON": sys.executable}
    summary = ksweep("run", "job.yaml", "--device", "host", "-o", "out.h5", env=env).stdout
    for words in (
        "Eager PyTorch takes",
        "(CPU times), against eager",
        "2 rows: the problem itself",
    ):
        assert words in summary
    found = json.loads(ksweep("score", "out.h5", "--by", "model", "--format", "json").stdout)
    (group,) = found["devices"][0]["groups"]
    assert (group["by"], group["attempts"], group["at"][0]["pass"]) == ({"model": "m"}, 2, 0.5)

    ((system, task, first, verdict, last),), _ = export("out.h5", "--allow-no-kernel")
    assert "no GPU" in system
    assert problems[0]["source"] in task
    assert [first, last] == [f"```python\n{one['source']}```" for one in tries]
    (wrong,) = (one for one in read_rows("out.h5") if one["status"] == "wrong_result")
    assert verdict == f"Status: wrong_result.\nLog:\n```\n{wrong['log']}\n```"
