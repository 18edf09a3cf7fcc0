"""Candidates that bring their own launches, arguments and parameters, in a `ksweep` object."""

import itertools
import json
import math
import re
from pathlib import Path

import pytest
from fake_gpus import SCRIPTED, FakeGpus, scripted_job
from harness import ROOT, ksweep, read_rows, read_table
from job_reader import write
from sweeps import OUT, TIMING, N, array, each, on_each_device, output, run, start

PLAIN = {"id": "plain"}


def tuned(name, params, **keys):
    return {"id": name, "ksweep": {"params": params, **keys}}


def write_set(*candidates, source=SCRIPTED):
    write("set.jsonl", "".join(json.dumps({"source": source, **c}) + "\n" for c in candidates))


def scripted_set(*candidates, **keys):
    """Each takes a hundredth of a millisecond, unless it passes a time of its own."""
    write_set(*candidates)
    job = scripted_job(None, candidates="set.jsonl", constants={"n": 8}, **keys)
    job.write_text(re.sub(r"^(source|params): .*\n", "", job.read_text(), flags=re.M))


def taking(time_ms):
    return {"arguments": ["out", "in_", "count", {"type": "float", "value": time_ms}, "action"]}


def on_fake_gpu(*flags, **how):
    return start("run", *flags, env=FakeGpus("H").env, **how)


def named(rows, *names):
    """The rows by their id and values, with None for a parameter that their candidate lacks."""
    keys = [tuple(None if row[n] != row[n] else row[n] for n in ("id", *names)) for row in rows]
    assert len(set(keys)) == len(keys)
    return dict(zip(keys, rows, strict=True))


def points(rows, *names):
    return set(named(rows, *names))


def doubling_job():
    arguments = [output("c", expect="2 * i"), array("a", fill="i")]
    job = {"candidates": "set.jsonl", "kernel": "k", "block": 16, "problem_size": N}
    write("job.yaml", json.dumps({**job, "arguments": arguments, "timing": TIMING}))


@on_each_device
def test_the_manuals_rivals_are_tuned_and_ranked_in_one_run(device):
    page = (ROOT / "docs/candidates.md").read_text()
    for name, text in re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)```", page, re.M | re.S):
        write(name, text)
    assert "9 variants" in ksweep("check", "sum.yaml").stdout
    done = run(job="sum.yaml", device=device)
    done.assert_all_verified(9)
    assert points(done.rows, "threads", "waves", "items") == {
        *(("atomic", t, w, None) for t in (64, 256) for w in (1, 2, 4)),
        *(("two_pass", t, None, i) for t, i in [(64, 16), (64, 64), (256, 16)]),
    }
    count = read_table(OUT, "devices")[0]["multiprocessors"]
    for row in done.rows:
        blocks = (
            row["waves"] * count if row["id"] == "atomic" else 4096 / row["items"] / row["threads"]
        )
        assert (row["block"][0], row["grid"][0]) == (row["threads"], blocks)
    assert sum(final["winner"] for final in read_table(OUT, "finals")) == 1


@on_each_device
def test_parameters_reach_macros_template_ids_and_headers(device):
    signature = "float *c, const float *a"
    write("factor.h", "#define TIMES (FACTOR)\n")
    templated = "template <typename T, int f>" + each(signature, "c[i] = (T)f * a[i];")
    write_set(
        {
            **tuned("macro", {"FACTOR": [2, 3], "block_size_x": [32, 64]}),
            "source": each(signature, "c[i] = FACTOR * a[i];"),
        },
        {
            **tuned("header", {"FACTOR": [2, 3]}),
            "source": '#include "factor.h"\n' + each(signature, "c[i] = TIMES * a[i];"),
        },
        {
            **tuned("template", {"type": ["float"], "FACTOR": [2, 3]}, kernel="k<type, FACTOR>"),
            "source": templated,
        },
        {**PLAIN, "source": each(signature, "int FACTOR = 2; c[i] = FACTOR * a[i];")},
    )
    doubling_job()
    done = run("--no-cache", device=device)
    assert (len(done.rows), done.compiled) == (9, 7)
    for row in done.rows:
        assert row["status"] == ("wrong_result" if row["FACTOR"] == 3 else "ok"), row["log"]
        assert row["block"][0] == (row["block_size_x"] if row["id"] == "macro" else 16)


@on_each_device
def test_a_host_function_competes_with_a_kernel(device):
    kernel = each("float *c, const float *a", "c[i] = 2 * a[i];")
    launcher = "void go(float *c, const float *a, int blocks) { k<<<blocks, THREADS>>>(c, a); }"
    blocks = {"type": "int32", "value": "blocks"}
    params = {"THREADS": [64], "blocks": {"values": [1, 2], "define": False}}
    own = tuned("function", params, function="go", arguments=[blocks])
    write_set(PLAIN, {**own, "source": kernel + launcher}, source=kernel)
    doubling_job()
    assert {
        key: row["status"] for key, row in named(run(device=device).rows, "blocks").items()
    } == {
        ("plain", None): "ok",
        ("function", 1): "wrong_result",
        ("function", 2): "ok",
    }


def test_the_space_is_each_candidates_own_side_by_side():
    scripted_set(
        tuned("a", {"x": [4, 1, 2], "y": "range(n)"}, restrictions=["x * y < n", "y != 1"]),
        PLAIN,
        tuned("b", {"z": ["p", "q"], "y": [1, 20], "x": [2, 3]}, restrictions="z == 'p' or x > y"),
        tuned("only", {"x": ["n"]}, workload="small"),
        tuned("picky", {"x": [1]}, restrictions=["n > 4"]),
        tuned("banned", {"x": [1, 2]}),
        workloads=[{"name": "small", "n": 4}, {"name": "large"}],
        restrictions=["id != 'banned'"],
    )
    expected = ["small,only,4,,", "large,picky,1,,"]
    for name, n in [("small", 4), ("large", 8)]:
        expected.append(f"{name},plain,,,")
        for x, y in itertools.product([4, 1, 2], range(n)):
            expected += [f"{name},a,{x},{y},"] * (x * y < n and y != 1)
        for z, y, x in itertools.product("pq", [1, 20], [2, 3]):
            expected += [f"{name},b,{x},{y},{z}"] * (z == "p" or x > y)
    head, *lines = ksweep("space", "job.yaml", "--list").stdout.splitlines()
    assert (head, sorted(lines)) == ("workload,id,x,y,z", sorted(expected))
    assert ksweep("space", "job.yaml").stdout == f"{len(expected)}\n"


def test_a_vast_space_is_counted_and_sampled_without_being_listed():
    scripted_set(tuned("vast", {name: "range(1000)" for name in "abcd"}), PLAIN)
    assert ksweep("space", "job.yaml").stdout == f"{1000**4 + 1}\n"
    assert len(on_fake_gpu("--strategy", "random", "--budget", "5").rows) == 5


RIVALS = [
    tuned("slow", {"k": "range(1, 21)"}, **taking("0.5 + 0.01 * k")),
    tuned("fast", {"u": "range(1, 7)", "v": "range(1, 6)"}, **taking("0.01 * (u + v)")),
    {**PLAIN, "ksweep": taking("0.3")},
]
ALL = {
    *(("slow", k, None, None) for k in range(1, 21)),
    *(("fast", None, u, v) for u in range(1, 7) for v in range(1, 6)),
    ("plain", None, None, None),
}


@pytest.mark.parametrize(
    "strategy", ["random", "auto", "bayes", "genetic", "local", "annealing", "pso"]
)
def test_every_strategy_spends_its_budget_on_real_variants(strategy):
    scripted_set(*RIVALS, timing=TIMING)
    found = points(on_fake_gpu("--strategy", strategy, "--budget", "25").rows, "k", "u", "v")
    assert (len(found), found - ALL) == (25, set())


def test_shards_merge_into_the_whole_and_the_best_variant_wins():
    scripted_set(*RIVALS)
    for shard in range(2):
        assert len(on_fake_gpu("--shard", f"{shard}/2", output=f"{shard}.h5").rows) == 26 - shard
    ksweep("merge", "0.h5", "1.h5", "-o", OUT)
    done = on_fake_gpu()
    assert (points(done.rows, "k", "u", "v"), "This run: 0 rows" in done.stdout) == (ALL, True)
    (winner,) = (done.rows[final["row"]] for final in read_table(OUT, "finals") if final["winner"])
    assert (winner["id"], winner["u"], winner["v"]) == ("fast", 1, 1)


def test_rows_stay_as_candidates_and_their_parameters_come_and_go():
    first, second = tuned("a", {"x": [1, 2]}), tuned("b", {"y": [5], "x": [7]})
    scripted_set(PLAIN)
    stamps = [row["timestamp_s"] for row in on_fake_gpu().rows]
    for candidates, added in [
        ([PLAIN, first], 2),
        ([second, PLAIN, first], 1),
        ([tuned("a", {"x": [1, 2, 3]})], 1),
        ([second, PLAIN, first], 0),
    ]:
        write_set(*candidates)
        rows = on_fake_gpu().rows
        assert [row["timestamp_s"] for row in rows[: len(stamps)]] == stamps
        assert len(rows) == len(stamps) + added
        stamps = [row["timestamp_s"] for row in rows]
    kept = {("plain", None, None), ("b", 7, 5), *(("a", x, None) for x in (1, 2, 3))}
    assert points(rows, "x", "y") == kept
    write_set(tuned("c", {"z": [9]}))
    on_fake_gpu(output="other.h5")
    ksweep("merge", "other.h5", OUT, "-o", "all.h5")
    merged = points(read_rows("all.h5"), "x", "y", "z")
    assert merged == {("c", None, None, 9), *((*point, None) for point in kept)}


@pytest.mark.parametrize("changed", [tuned("a", {"y": [1]}), tuned("a", {"x": [2]}, grid=2)])
def test_a_changed_candidate_is_never_mixed_with_its_old_rows(changed):
    scripted_set(tuned("a", {"x": [1]}))
    on_fake_gpu()
    write_set(changed)
    assert "the candidate 'a' has changed" in on_fake_gpu(status=2).stderr


def test_only_the_object_is_read_and_the_rest_is_metadata():
    notes = {"function": "f", "cluster": 7, "launches": 2, "arguments": "none", "params": {"x": []}}
    scripted_set(
        PLAIN,
        {"id": "notes", **notes, "ksweep": "1.0"},
        {"id": "child", "ksweep": {"parent": "plain"}, "model": "m"},
    )
    rows = on_fake_gpu().by("id")
    assert json.loads(rows["notes"]["meta"]) == {**notes, "ksweep": "1.0"}
    assert json.loads(rows["child"]["meta"]) == {"parent": "plain", "model": "m"}
    assert len({(row["status"], row["candidate_key"]) for row in rows.values()}) == 1


def test_a_plain_candidate_keeps_the_key_that_older_files_hold():
    source = "__global__ void k(float *c){c[0]=1;}//" + "x" * 300
    write_set({"id": 0, "block": 32}, source=source)
    write("job.yaml", json.dumps({"candidates": "set.jsonl", "kernel": "k", "grid": 1}))
    assert on_fake_gpu(status=1).rows[0]["candidate_key"] == 9030645266220371469


def test_a_candidate_gets_each_models_count_of_multiprocessors():
    scripted_set(
        tuned("a", {"x": [10]}, grid="x * multiprocessors"), {**PLAIN, "grid": "multiprocessors"}
    )
    rows = start("run", env=FakeGpus("HA").env, ranks=2).rows
    assert sorted(row["grid"][0] for row in rows) == [3, 4, 30, 40]


def test_each_right_answer_is_made_once_for_all_variants():
    write("reference.cu", SCRIPTED)
    passed = taking("0.75")["arguments"]
    scripted_set(*RIVALS, verify={"source": "reference.cu", "arguments": passed}, timing=TIMING)
    job = Path("job.yaml")
    job.write_text(job.read_text().replace("  expect: i + 1\n", ""))
    gpus = FakeGpus("H")
    start("run", env=gpus.env).assert_all_verified(len(ALL))
    # For the job's inputs, for shaken ones, and for four of other signs and scales.
    assert sum(math.isclose(float(time), 0.75) for time in gpus.events("ran")) == 6


def test_a_parameter_that_nothing_uses_is_pointed_out():
    params = {name: [1, 2] for name in ("idle", "act", "blocks", "block_size_x")}
    scripted_set(tuned("a", params, grid="blocks", restrictions=["idle > 0"]))
    said = ksweep("space", "job.yaml").stderr
    assert re.findall(r"set.jsonl:1: neither .* parameter '(\w+)'", said) == ["idle"]


def test_a_workload_that_no_candidate_is_for_is_left_out():
    workloads = [{"name": name, "n": n} for name, n in [("p", 1), ("q", 2), ("r", 3)]]
    scripted_set(tuned("a", {"x": ["n"]}, workload="r"), workloads=workloads)
    done = on_fake_gpu()
    assert points(done.rows, "x") == {("a", 3)}
    assert "no candidate is for the workload 'q'" in done.stderr


@pytest.mark.parametrize(
    ("keys", "remedy"),
    [
        ({"param": {}}, "did you mean 'params'"),
        ({"params": [1]}, "must be a map"),
        ({"params": {"x": []}}, "has no values"),
        ({"params": {"n": [1]}}, "a constant of the job"),
        ({"params": {"id": [1]}}, "the candidate's id"),
        ({"params": {"i": [1]}}, "has a meaning"),
        ({"params": {"SIZE": [1]}}, "`define: false`"),
        ({"params": {"time_ms": [1]}}, "rename this one"),
        ({"params": {"x": [1]}, "restrictions": ["x > 1"]}, "leaves no variant"),
        ({"params": {"x": [0]}, "restrictions": ["1 // x"]}, "by zero"),
        ({"restrictions": ["theirs > 1"]}, "'theirs'"),
        ({"grid": "theirs"}, "'theirs'"),
        ({"params": {"x": [0]}, "grid": "1 // x"}, "with id=bad x=0"),
        ({"workload": "defualt"}, "did you mean 'default'"),
        ({"parent": {}}, "the id of one"),
        ({"arguments": ["ot"]}, "did you mean 'out'"),
        ({"arguments": [{"type": "int32", "size": "n - 9"}]}, "size"),
        ({"launches": [{"kernel": "scripted", "repaet": 2}]}, "did you mean 'repeat'"),
        ({"function": "f", "launches": []}, "only one of"),
    ],
)
def test_a_mistake_is_pointed_out_by_line_and_is_one_variant(keys, remedy):
    scripted_set(tuned("good", {"theirs": [1]}), {"id": "bad", "ksweep": keys}, defines={"SIZE": 1})
    done = ksweep("check", "job.yaml")
    assert "set.jsonl:2: " in done.stderr
    assert remedy in done.stderr
    assert ": 2 variants" in done.stdout
    assert "1 of its candidates cannot be used" in done.stdout


def test_a_mistake_leaves_no_parameter_or_workload_behind():
    workloads = [{"name": name, "n": n} for name, n in [("p", 1), ("q", 2), ("r", 3)]]
    bad = tuned("bad", {"time_ms": [1, 2], "y": [3, 4]}, workload="r")
    scripted_set(tuned("good", {"x": [1]}, workload="q"), bad, workloads=workloads)
    with Path("set.jsonl").open("a") as file:
        file.write('{"id": "cut", "sou')
    rows = named(on_fake_gpu().rows, "x")
    names = [workload["name"] for workload in read_table(OUT, "workloads")]
    assert {key: (row["status"], names[row["workload"]]) for key, row in rows.items()} == {
        ("good", 1): ("ok", "q"),
        ("bad", None): ("compile_error", "r"),
        ("cut", None): ("compile_error", "q"),
    }
    assert [param["name"] for param in read_table(OUT, "job/params")] == ["id", "x"]


def test_a_mended_line_replaces_its_row_and_a_damaged_one_keeps_its_own():
    scripted_set({"id": "a"}, {"id": "b", "model": "m", "ksweep": {"arguments": ["ot"]}})
    first = named(on_fake_gpu().rows)
    assert "set.jsonl:2: there is no argument 'ot'" in first["b",]["log"]
    assert (first["b",]["status"], first["b",]["meta"]) == ("compile_error", '{"model":"m"}')
    assert len(on_fake_gpu().rows) == 2
    write_set({"id": "a", "source": None}, {"id": "b"})
    second = named(on_fake_gpu().rows)
    assert [row["status"] for row in second.values()] == ["ok", "ok"]
    assert second["a",]["timestamp_s"] == first["a",]["timestamp_s"]


def test_a_bad_description_in_a_folder_is_one_row():
    scripted_set(PLAIN)
    write("job.yaml", Path("job.yaml").read_text().replace("set.jsonl", "set"))
    for name, description in [("a", "{}"), ("b", '{"block": 3,}'), ("c", "[]")]:
        write(f"set/{name}.cu", SCRIPTED)
        write(f"set/{name}.json", description)
    rows = named(on_fake_gpu().rows)
    assert [rows[name,]["status"] for name in "abc"] == ["ok", "compile_error", "compile_error"]
    assert "b.json:1: bad JSON" in rows["b",]["log"]
