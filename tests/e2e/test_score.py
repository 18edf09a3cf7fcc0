"""`ksweep score` and the report's scores, against brute force; and how commands show problems."""

import itertools
import json
import math
import random
import re
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import made_up
import pytest
from harness import ksweep, read_rows
from made_up_attempts import CPU, GPU, row, write

package = made_up.import_package()
report_scores = made_up.import_package("ksweep.report.scores")
OTHER_GPU = {**GPU, "name": "Other GPU"}


def scores(*args):
    return json.loads(ksweep("score", *args, "--format", "json").stdout)


def overall(*args):
    (device,) = scores(*args)["devices"]
    return device["overall"]


def figures(score):
    """A flat list of each k's problems, pass and fast, from the program or the report."""
    found = []
    for at in score["at"]:
        fast = [each["share"] if isinstance(each, dict) else each for each in at["fast"]]
        found += [at["k"], at["problems"], at["pass"], *fast]
    return [None if value is None or math.isnan(value) else value for value in found]


def brute_force(rows, ks, ps):
    """Tries every choice of k attempts."""
    problems = defaultdict(list)
    for one in rows:
        problems[one["row"]["workload"]].append(1 / one["row"].get("time_ms", float("inf")))
    found = []
    for k in ks:
        draws = [list(itertools.combinations(own, k)) for own in problems.values() if len(own) >= k]
        found += [k, len(draws)]
        for p in (0, *ps):
            shares = [fmean(max(draw) > p for draw in own) for own in draws]
            found.append(fmean(shares) if shares else None)
    return found


def random_rows(seed, problems=12):
    dice = random.Random(seed)
    return [
        row(p, k, dice.choice([None, None, 0.25, 0.5, 1.0, 3.0]), meta={"model": dice.choice("ab")})
        for p in range(problems)
        for k in range(dice.randint(1, 11))
    ]


def test_figures_are_those_of_every_choice_of_k_attempts():
    rows = random_rows(1)
    path = write(rows, problems=12)
    (device,) = scores(path, "-k", "3,1", "-k", "7,50,3", "-p", "2,0,1", "--by", "model")["devices"]
    levels = (1, 3, 7, 50), (0, 1, 2)
    assert brute_force(rows, *levels) == pytest.approx(figures(device["overall"]))
    assert [group["by"] for group in device["groups"]] == [{"model": "a"}, {"model": "b"}]
    for group in device["groups"]:
        own = [one for one in rows if json.loads(one["row"]["meta"]) == group["by"]]
        assert brute_force(own, *levels) == pytest.approx(figures(group))
    assert [problem["problem"] for problem in device["problems"]] == [f"p{k}" for k in range(12)]
    for k, problem in enumerate(device["problems"]):
        own = [one for one in rows if one["row"]["workload"] == k]
        assert brute_force(own, *levels) == pytest.approx(figures(problem))


def test_thousands_of_attempts_do_not_overflow():
    path = write([row(0, k, 0.5 if k < 2 else None) for k in range(3000)])
    assert overall(path, "-k", 1500)["at"][0]["pass"] == pytest.approx(1 - 0.5 * 1499 / 2999)


@pytest.mark.parametrize("seed", range(4))
def test_the_report_scores_as_the_program_does(seed):
    dice = random.Random(seed)
    oddities = [
        *[{}] * 20,
        *[{"device": 1}] * 8,
        *[{"device": -1, "status": made_up.COMPILE_ERROR}] * 4,
        *({"status": made_up.COMPILED}, {"verified": 0}, {"reference_ms": None}),
        *({"problem_flaws": 16, "status": 5}, {"problem_flaws": 2}, {"meta": ""}),
    ]
    rows = [{"row": one["row"] | dice.choice(oddities)} for one in random_rows(seed)]
    rows += [row(0, "torch.compile", 0.1), row(12, "x", status="compile_error", device=-1)]
    path = write(rows, problems=13, devices=[GPU, CPU])
    program = scores(path, "--by", "model")
    with package.open(path) as results:
        tables = report_scores.tables(results)
    for table, device in zip(tables, program["devices"], strict=True):
        assert table["left_out"] == sum(program["left_out"].values())
        assert table["flawed"] == sorted(p["problem"] for p in device["problems"] if p["flaws"])
        theirs = {group["by"]["model"] or "(none)": group for group in device["groups"]}
        theirs |= {problem["problem"]: problem for problem in device["problems"]}
        ours = {one["label"]: one for each in table["groupings"] for one in each["groups"]}
        assert set(ours) == set(theirs)
        for a, b in [(table["overall"], device["overall"]), *((ours[k], theirs[k]) for k in ours)]:
            assert (a["attempts"], a["correct"]) == (b["attempts"], b["correct"])
            assert figures(a) == pytest.approx(figures(b))


def test_a_problem_with_too_few_attempts_is_pointed_out():
    path = write([row(0, 0, 0.5), row(0, 1), row(1, 0)], problems=2)
    text = ksweep("score", path, "-k", "1,2").stdout
    assert re.search(r"overall +3 +1 +1 +2 +25.0% .*\n +2 +1 of 2 +100.0%", text)
    assert "fewer than k attempts" in text
    assert "fewer than k" not in ksweep("score", path).stdout


def test_a_row_that_fails_a_condition_is_an_attempt_that_failed():
    rows = [row(0, k, 0.5, robust=robust) for k, robust in enumerate([1, 0, -1])]
    path = write([*rows, row(0, 3, 0.5, verified=0)])
    score = overall(path, "--where", "robust == 1", "--where", "speedup > 1")
    assert [score[key] for key in ("attempts", "correct", "ruled_out", "unverified")] == [
        4,
        1,
        2,
        1,
    ]
    assert score["at"][0]["pass"] == 0.25


def test_rows_that_were_not_judged_are_counted_apart():
    rows = [
        *(row(0, "a", 0.5, problem_flaws=6), row(0, "b", status="compiled", device=-1)),
        *(row(0, "torch.compile", 0.5), row(1, "a", status="compile_error")),
        row(1, "b", status="launch_error", problem_flaws=16),
    ]
    path = write(rows, problems=2, complete=False)
    found = scores(path)
    omitted = {"only_compiled": 1, "problem_fails": 2, "torch_compile": 1, "repeated": 0}
    assert (found["left_out"], found["complete"]) == (omitted, False)
    (problem,) = found["devices"][0]["problems"]
    assert (problem["attempts"], problem["flaws"]) == (1, ["constant", "tiny"])
    text = ksweep("score", path).stdout
    for words in ("Left out 2 rows: the problem itself", "in KernelBench: p0", "incomplete"):
        assert words in text


def test_a_file_that_was_only_compiled_has_no_score():
    rows = [row(0, 0, status="compiled", device=-1), row(0, 1, status="compile_error", device=-1)]
    done = ksweep("score", write(rows, devices=[]), status=1)
    assert "Left out 2 rows: only compiled" in done.stderr


def test_torch_compile_can_be_the_baseline():
    rows = [row(0, 0, 0.5, torch_compile_ms=0.25), row(1, 0, 0.5, torch_compile_ms=0.75)]
    path = write([*rows, row(2, 0, 0.5)], problems=3)
    assert figures(overall(path)) == [1, 3, 1, 1, 0]
    against = ("--baseline", "torch.compile")
    assert figures(overall(path, *against)) == [1, 3, 1, 1 / 3, 0]
    assert "1 attempt whose baseline has no time" in ksweep("score", path, *against).stdout
    assert figures(overall(write([row(0, 0, 0.5)]), *against)) == [1, 1, 1, None, None]


def test_device_models_are_scored_apart_and_a_cpu_is_labelled():
    rows = [row(0, 0, 0.5), row(0, 0, 2.0, device=1), row(0, 1, status="compile_error", device=-1)]
    paths = write(rows, devices=[GPU, OTHER_GPU]), write([row(0, 0)], "cpu.h5", devices=[CPU])
    found = [(d["device_name"], figures(d["overall"])) for d in scores(*paths)["devices"]]
    assert found == [
        ("Test GPU", [1, 1, 0.5, 0.5, 0]),
        ("Other GPU", [1, 1, 0.5, 0, 0]),
        ("Test CPU", [1, 1, 0, 0, 0]),
    ]
    assert "Scores on Test CPU (CPU times)" in ksweep("score", *paths).stdout


def test_an_attempt_in_two_files_counts_once_by_its_later_row():
    early = write([row(0, 0, 0.5, timestamp_s=1)], "early.h5")
    late = write([row(0, 0, timestamp_s=2)], "late.h5", name="renamed", seed=5)
    for paths in itertools.permutations([early, late]):
        assert (overall(*paths)["attempts"], overall(*paths)["correct"]) == (1, 0)
    others = [
        write([row(0, 0, 0.5, candidate_key=2)], "text.h5"),
        write([row(0, 0, 0.5, meta={"model": "b"})], "model.h5"),
        write([row(0, 0, 0.5)], "half.h5", precision="half"),
    ]
    problems = scores(early, *others)["devices"][0]["problems"]
    assert [(p["problem"], p["attempts"]) for p in problems] == [("p0", 3), ("p0 in half.h5", 1)]


def test_a_merge_keeps_the_ids_of_different_problems_apart():
    rows = random_rows(2)
    parts = [write(rows[k::2], f"{k}.h5", problems=12) for k in (0, 1)]
    ksweep("merge", *parts, "-o", "all.h5")
    assert len(read_rows("all.h5")) == len(rows)
    assert overall("all.h5") == overall(*parts) == overall("all.h5", *parts)


def test_metadata_of_any_kind_groups_and_stays_text():
    labels = ['\x1b[2J\u202e"', 1, "1", 0.5, [1], None]
    path = write([row(0, k, 0.5, meta={"model": label, "t": 0}) for k, label in enumerate(labels)])
    groups = scores(path, "--by", "t,model")["devices"][0]["groups"]
    assert {g["by"]["model"] for g in groups} == {labels[0], 1, "1", 0.5, "[1]", None}
    for args in (("score", "--by", "model"), ("show",), ("score", "--by=model", "--format=json")):
        assert not re.search("[\x1b\u202e]", ksweep(*args, path).stdout)


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--by", "modle"], "did you mean 'model'"),
        *((["-k", k], "whole numbers from 1") for k in ("0", "1.5", "1,", "x", "1e30")),
        *(([f"--p={p}"], "numbers from 0") for p in ("-1", "nan", "inf")),
        (["--where", "robst"], "made.h5: --where"),
        (["--baseline", "cudnn"], "torch.compile"),
    ],
)
def test_bad_options_are_refused(args, words):
    path = write([row(0, 0, 0.5, meta={"model": "a"})])
    assert words in ksweep("score", path, *args, status=2).stderr


def test_one_kernels_sweep_is_no_set_of_attempts():
    assert "ksweep best" in ksweep("score", made_up.write(made_up.landscape()), status=2).stderr


def test_a_candidate_with_parameters_is_one_attempt_at_its_best():
    def kernel(value):
        return f"__global__ void k(int *y) {{ y[threadIdx.x] = {value}; }}"

    lines = [
        {"id": "tuned", "source": kernel("Q > 1"), "ksweep": {"params": {"Q": [1, 2, 3]}}},
        {"id": "wrong", "source": kernel(2)},
        {"id": "broken", "source": kernel("oops")},
    ]
    Path("c.jsonl").write_text("\n".join(map(json.dumps, lines)))
    Path("naive.cu").write_text(kernel(1))
    job = {"candidates": "c.jsonl", "kernel": "k", "block": [32], "grid": [1]}
    job |= {"arguments": [{"name": "y", "type": "int32", "size": 32, "access": "out"}]}
    Path("job.json").write_text(json.dumps(job | {"verify": {"source": "naive.cu", "kernel": "k"}}))
    ksweep("run", "job.json", "--device", "host", "-o", "out.h5")
    (problem,) = scores("out.h5")["devices"][0]["problems"]
    best = max(r["reference_ms"] / r["time_ms"] for r in read_rows("out.h5") if r["status"] == "ok")
    assert (problem["attempts"], problem["correct"], problem["best_speedup"]) == (3, 1, best)
    with package.open("out.h5") as results:
        assert figures(report_scores.tables(results)[0]["overall"]) == pytest.approx(
            figures(problem)
        )


def test_many_problems_get_a_short_summary_and_a_line_each_in_best():
    rows = [
        row(p, k, 0.5 if k and p else None, meta={"model": "ab"[k]})
        for p in range(200)
        for k in (0, 1)
    ]
    path = write(rows, problems=200)
    text = ksweep("show", path).stdout
    assert len(text.splitlines()) < 20
    assert re.search(r"\n +b +200 +199 +1 +200 +99.5% +99.5% +0.0%", text)
    done = ksweep("best", path)
    assert len(re.findall(r"^ +p\d+ +\d+ +1 +0.5000 +2 ", done.stdout, re.M)) == 199
    assert len(done.stderr.splitlines()) == 1
    assert "Eager PyTorch takes 1 ms" in ksweep("best", path, "--workload", "p7").stdout
    assert "--source" in ksweep("best", path, "--format", "header", status=2).stderr
    assert "--ptx" in ksweep("show", path, "--row", 3, "--sass", status=2).stderr
