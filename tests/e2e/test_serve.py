"""`ksweep serve` and its Python client: variants that come as lines, and their answers."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import made_up
import numpy as np
import pytest
from fake_gpus import FakeGpus, scripted_job
from harness import BUILD, command, ksweep, read_rows
from launches import read_proc, shown_rows, wait_for
from sweeps import OUT, TIMING, N, array, each, output, run, value, write

package = made_up.import_package()
SIGNATURE = "float *c, const float *a"
GOOD = each(SIGNATURE, "c[i] = 2 * a[i];")


@pytest.fixture(autouse=True)
def program_on_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{BUILD}:{os.environ['PATH']}")


def write_open_job(**keys):
    arguments = [output("c", expect="2 * i"), array("a", fill="i")]
    job = {"kernel": "k", "block": 32, "problem_size": N, "arguments": arguments, "timing": TIMING}
    Path("job.yaml").write_text(json.dumps({**job, **keys}))


def serve(lines, *flags, status=0, ranks=None, env=None, device="host"):
    text = b"\n".join(one if isinstance(one, bytes) else json.dumps(one).encode() for one in lines)
    done = subprocess.run(
        command("serve", "job.yaml", "-o", OUT, "--device", device, *flags, ranks=ranks),
        input=text,
        capture_output=True,
        env={**os.environ, **(env or {})},
        timeout=600,
        check=False,
    )
    assert done.returncode == status, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def by_id(answers):
    assert len({answer["id"] for answer in answers}) == len(answers)
    return {answer["id"]: answer for answer in answers}


def session(**keys):
    return package.Session("job.yaml", OUT, **{"device": "host", **keys})


@pytest.mark.parametrize("ranks", [None, 2])
def test_each_candidate_gets_the_answer_that_its_row_has(ranks):
    write_open_job()
    sources = {
        "good": GOOD,
        7: GOOD,
        "wrong": each(SIGNATURE, "c[i] = a[i];"),
        "broken": each(SIGNATURE, "c[i] = é;"),
        "crashes": each(SIGNATURE, "((volatile float *)(size_t)blockIdx.y)[i] = 1;"),
    }
    lines = [{"id": name, "source": text, "model": "m"} for name, text in sources.items()]
    answers = by_id(serve(lines, ranks=ranks))
    statuses = ["ok", "ok", "wrong_result", "compile_error", "runtime_error"]
    assert [answers[name]["status"] for name in sources] == statuses
    for row in read_rows(OUT):
        answer = answers[7 if row["id"] == "7" else row["id"]]
        assert (answer["log"], answer["samples_ms"]) == (row["log"] or "", row["samples_ms"])
        assert answer["time_ms"] == (row["time_ms"] if row["status"] == "ok" else None)
        assert (answer["last"], answer["from_file"]) == (True, False)
        assert json.loads(row["meta"]) == {"model": "m"}


def test_a_bad_line_gets_an_error_and_the_rest_go_on():
    write_open_job()
    bad = {
        b'{"id": "cut", "sour': "stdin:1",
        b"[1, 2]": "must be a map",
        b'{"source": "x"}': "needs an `id`",
        b'{"id": "a", "source": "x", "ksweep": {"parms": {}}}': "did you mean 'params'",
        b'{"id": "b", "source": "x", "block": "2 +"}': "stdin:5",
        b'{"serve": {"reviewed": 4}}': "no row awaits",
        b'{"id": "c", "source": "' + b"x" * (17 << 20) + b'"}': "16 MiB",
        b'\xff\x00{"': "stdin:8",
    }
    good = b"\xef\xbb\xbf" + json.dumps({"id": "good", "source": GOOD}).encode() + b"\r"
    *errors, last = serve([*bad, b"", b" \r", good])
    assert [(one["status"], one["line"]) for one in errors] == [("error", k + 1) for k in range(8)]
    for answer, complaint in zip(errors, bad.values(), strict=True):
        assert complaint in answer["error"]
    assert (errors[3]["id"], last["status"], len(read_rows(OUT))) == ("a", "ok", 1)


def test_an_id_that_was_seen_is_answered_from_the_file_unless_it_has_changed():
    write_open_job(candidates="set.jsonl")
    old, new = ({"id": name, "source": GOOD} for name in ("old", "new"))
    Path("set.jsonl").write_text(json.dumps(old))
    [row] = run().rows
    first, again, changed, known = serve([new, new, {**old, "source": GOOD + " "}, old])
    assert again == {**first, "from_file": True}
    assert "that of another candidate" in changed["error"]
    assert (known["from_file"], known["time_ms"]) == (True, row["time_ms"])
    assert serve([new]) == [{**again, "metrics": {}}]
    assert len(read_rows(OUT)) == 2


def test_candidates_bring_parameters_and_choose_workloads():
    write_open_job(workloads=[{"name": "small"}, {"name": "large"}])
    tuned = {"params": {"block_size_x": [32, 64, 128]}, "restrictions": ["block_size_x != 64"]}
    scaled = {"params": {"factor": [2, 3], "kind": ["float"]}, "workload": "large"}
    lines = [
        {"id": "plain", "source": GOOD, "grid": "max(4, multiprocessors)"},
        {"id": "tuned", "source": GOOD, "ksweep": tuned},
        {
            "id": "scaled",
            "source": each(SIGNATURE, "c[i] = kind(factor) * a[i];"),
            "ksweep": scaled,
        },
    ]
    answers = serve(lines[:2]) + serve(lines[2:])
    assert [sum(a["id"] == one["id"] for a in answers) for one in lines] == [2, 4, 2]
    assert sorted(answer["id"] for answer in answers if answer["last"]) == [
        "plain",
        "scaled",
        "tuned",
    ]
    rows = read_rows(OUT)
    assert {(r["factor"], r["status"]) for r in rows if r["id"] == "scaled"} == {
        (2, "ok"),
        (3, "wrong_result"),
    }
    assert {(r["block_size_x"], r["block"][0]) for r in rows if r["id"] == "tuned"} == {
        (32, 32),
        (128, 128),
    }
    assert [answer["from_file"] for answer in serve(lines)] == [True] * 8


def write_scaling(**keys):
    arguments = [array("c", access="auto"), array("a", fill="i", access="auto"), value("by")]
    code = each("float *c, float *a, int by", "c[i] += by * a[i];")
    write(code, params={"by": [1, 2, 3]}, arguments=arguments, restrictions=["by < 3"], **keys)


def test_a_job_with_a_source_takes_values_and_texts_or_launches_of_their_own():
    write_scaling()
    other = each("float *c, float *a, int by", "c[i] = -by;")
    lines = [
        {"id": "own", "params": {"by": 1}, "serve": {"outputs": "."}},
        {"id": "other", "params": {"by": 2}, "source": other, "grid": 1, "serve": {"outputs": "."}},
        {"id": "ruled out", "params": {"by": 3}},
        {"id": "misspelt", "params": {"bye": 1}},
    ]
    answers = by_id(serve(lines))
    saved = {
        name: np.fromfile(answers[name]["outputs"] + "c.bin", "f4") for name in ("own", "other")
    }
    assert saved["own"].tolist() == list(range(N))
    assert saved["other"].tolist() == [-2] * 32 + [0] * (N - 32)
    assert not list(Path().glob("*-a.bin"))
    assert "no such variant" in answers["ruled out"]["error"]
    assert "did you mean 'by'" in answers["misspelt"]["error"]
    row = [row["by"] for row in read_rows(OUT)].index(2)
    assert "came through `ksweep serve`" in ksweep("launch", OUT, "--row", row, status=2).stderr


def test_a_review_decides_a_rows_verdict_and_its_given_metrics():
    metrics = {"score": {"given": True}, "twice": "2 * score"}
    write_scaling(metrics=metrics, objective={"maximize": "twice"})
    with session() as served:
        for by in 1, 2:
            served.submit({"params": {"by": by}, "serve": {"review": True}})
        for answer in served.results():
            if "review" in answer:
                wrong = "not so" if answer["params"]["by"] == 2 else None
                served.review(answer, wrong, verified=True, metrics={"score": 21})
    rows = {row["by"]: row for row in read_rows(OUT)}
    assert (rows[1]["status"], rows[1]["verified"], rows[1]["twice"]) == ("ok", 1, 42)
    assert (rows[2]["status"], rows[2]["log"]) == ("wrong_result", "not so")
    assert serve([{"params": {"by": 1}}])[0]["metrics"] == {"score": 21, "twice": 42}


def test_a_row_that_nobody_reviews_is_not_stored():
    write_scaling()
    asked, answer = serve([{"params": {"by": 1}, "serve": {"review": True}}], status=0)
    assert (asked["review"], answer["status"], answer["last"]) == (1, "error", True)
    assert "before its review" in answer["error"]
    assert read_rows(OUT) == []


def test_a_faulty_review_raises_and_can_be_given_again():
    write_scaling(metrics={"score": {"given": True}})
    with session() as served:
        served.submit({"params": {"by": 1}, "serve": {"review": True}})
        asked = served.next_result()
        served.review(asked, "not so", metrics={"scroe": 1})
        with pytest.raises(package.SessionError, match="scroe"):
            served.next_result()
        served.review(asked, "not so", metrics={"score": float("nan")})
        assert [answer["status"] for answer in served.results()] == ["wrong_result"]
    assert served.next_result() is None


def test_arguments_that_suit_no_line_so_far_do_not_end_the_session():
    write_scaling()
    doubles = each("float *c, double *a, int by", "c[0] = 1;")
    with session() as served:
        for line, status in ({"source": doubles}, "launch_error"), ({}, "ok"):
            served.submit({"params": {"by": 1}, **line})
            assert [answer["status"] for answer in served.results()] == [status]
        served.stop()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_does_not_keep_a_session_open():
    write_open_job()
    served = session(launcher="env -u NOTHING")
    served.submit({"id": 1, "source": GOOD})
    with multiprocessing.get_context("fork").Pool(1):
        served.close()
    assert len(read_rows(OUT)) == 1


def test_compiling_ahead_stores_no_row_and_saves_the_compile():
    write_scaling()
    line = {"params": {"by": 1}}
    compiled, measured = serve([{**line, "serve": {"compile_only": True}}, line])
    assert (compiled["status"], measured["status"]) == ("compiled", "ok")
    assert measured["compile_ms"] == compiled["compile_ms"] > 0
    assert len(read_rows(OUT)) == 1


def test_an_answer_comes_while_the_session_lasts_and_its_row_survives_a_kill():
    write_open_job()
    with pytest.raises(package.SessionError), session() as served:
        assert served.describe()["models"][0]["kind"] == "host"
        for turn in range(3):
            served.submit({"id": turn, "source": GOOD})
            assert [answer["id"] for answer in served.results()] == [turn]
        served._server.process.kill()
    assert len(shown_rows(OUT)) == 3


def test_a_broken_job_ends_the_session_with_its_reason():
    Path("plain.cu").write_text("__global__ void plain() { nonsense; }")
    arguments = [output("c"), array("a", fill="i")]
    write_open_job(arguments=arguments, verify={"source": "plain.cu", "kernel": "plain"})
    with pytest.raises(package.SessionError, match="nonsense"), session() as served:
        served.submit({"id": 1, "source": GOOD})
        list(served.results())


def test_a_client_that_is_far_ahead_has_to_wait():
    scripted_job({"k": "range(100000)"}, act="3", timing={"timeout": 500})  # each hangs
    sent = []

    def flood():
        with pytest.raises(package.SessionError):
            for k in range(100000):
                served.submit({"params": {"k": k}, "id": "x" * 200})
                sent.append(k)

    served = session(device="cuda", env=FakeGpus().env)
    served.describe()
    (thread := threading.Thread(target=flood)).start()
    wait_for(lambda: len(sent) > 100, "the first lines")
    thread.join(2)
    assert len(sent) < 10000
    served.stop()
    thread.join()


@pytest.mark.parametrize("ranks", [None, 2])
def test_many_lines_reach_every_model_of_gpu(ranks):
    scripted_job({"k": "range(3000)"}, time_ms="(1 + k) / 1e6")
    lines = [{"id": k, "params": {"k": k}} for k in range(3000)]
    answers = serve(lines, ranks=ranks, device="cuda", env=FakeGpus("HA").env)
    assert len({(one["id"], one["device"]) for one in answers}) == 3000 * (ranks or 1)
    assert sum(one["last"] for one in answers) == 3000
    assert len(read_rows(OUT)) == len(answers)


CLIENT = """
import os, sys, ksweep
served = ksweep.Session("job.yaml", "out.h5", sys.argv[1:], device="cuda")
for k in range(50):
    served.submit({"params": {"k": k}})
    if k == 0:
        list(served.results())
os.kill(os.getpid(), 9)
"""


@pytest.mark.parametrize("ranks", [None, 2])
def test_when_the_client_dies_the_file_is_closed_and_no_process_stays(ranks):
    scripted_job({"k": "range(50)"})
    mark = f"CLIENT_MARK={os.getpid()}-{ranks}"
    env = {**os.environ, **FakeGpus("HH").env, "PYTHONPATH": str(made_up.PACKAGE)}
    env.update([mark.split("=")])
    done = subprocess.run(
        [sys.executable, "-c", CLIENT, *command(ranks=ranks)[:-1]], env=env, check=False
    )
    assert done.returncode == -signal.SIGKILL
    wait_for(
        lambda: not any(mark in read_proc(pid, "environ") for pid in os.listdir("/proc")), "the end"
    )
    assert read_rows(OUT)
    assert not Path(f"{OUT}.journal").exists()


def test_search_proposes_each_variant_once_and_learns_from_what_it_is_told():
    params = {"x": "range(40)", "kind": ["a", "b"]}
    Path("job.yaml").write_text(json.dumps({"params": params, "restrictions": ["x != 3"]}))
    talk = sys.modules["ksweep._program"].Conversation
    search = talk(command("search", "job.yaml", "--strategy", "local", "--budget", 30))
    seen, told = [], []
    while search.send({"tell": told, "ask": 1}) or not (reply := search.receive())["done"]:
        seen += map(tuple, reply["variants"])
        told = [[[x, kind], abs(x - 17) + (kind == "a")] for x, kind in reply["variants"]]
    assert (reply["size"], len(seen), len(set(seen))) == (78, 30, 30)
    assert (17, "b") in seen
    for mistake in {"tell": [[[3, "a"], 1]]}, {"only": [[1, "a"]]}, {"aks": 1}:
        search.send(mistake)
        assert "error" in search.receive()
    search.finish()
