"""`ksweep show` and `ksweep best`, on made-up rows."""

import json
import random
import re
import subprocess
from pathlib import Path

import pytest
from harness import ksweep
from scripted_store import KERNEL, device, finals, job, row, store


def show_json(*args):
    return json.loads(ksweep("show", "a.h5", "--json", *args).stdout)


def best_json(*args):
    return json.loads(ksweep("best", "a.h5", "--format", "json", *args).stdout)["best"]


def source_of(tile, width):
    return f'#define WIDTH {width}\n#define tile {tile}\n#line 1 "job.cu"\n#define OWN 1\n{KERNEL}'


@pytest.fixture
def two_models():
    """On GPU A the finals overturn the first measurements. The CPU is faster than either."""
    loads = [{"name": "small", "n": 8}, {"name": "large one", "n": 512}]
    job(name="my-job", workloads=loads, metrics={"GB/s": "n / time_ms"})
    steps = [device(uuid="1"), device("Some CPU", "host"), device(uuid="2")]
    for tile in range(1, 9):
        launch = {"grid": [tile, 1, 1], "block": [32, 1, 1], "source": source_of(tile, 8)}
        steps.append(row(tile, device=tile % 2 * 2, time_ms=tile, registers=40 - tile, **launch))
    steps += [row(7, device=1, time_ms=0.01), row(5, workload=1, time_ms=9, throttled=1)]
    steps += [row(t, status="compile_error", log=f"line {t}: too big\nmore") for t in (20, 30)]
    steps += [row(40, status="timeout", device=-1, log="\x1b[2Jno end\x9b")]
    store(
        "a.h5", [*steps, finals(([2], 1.5, True), ([3], 1.7, True), ([1], 1.6, True), ([4], 4, 0))]
    )


def test_summary_keeps_models_apart_and_names_ties(two_models):
    text = ksweep("show", "a.h5").stdout
    assert "13 variants of my-job: 10 ok, 2 compile_error, 1 timeout" in text
    assert re.findall(r"^Workload (.*?):", text, re.M) == [
        "small on GPU A",
        "small on Some CPU (CPU times)",
        "large one on GPU A",
    ]
    assert "Winner: row 1, 1.500 ms (95% interval 1.250 to 1.750" in text
    assert "Tied with it: rows 0, 2\n" in text
    assert "2 compile_error, such as row 10: line 20: too big\n" in text
    assert "throttled while 1 of the 10" in text
    assert "incomplete" not in text
    assert "verified" not in text
    assert sum(map(int, re.findall(r"\| (\d+)$", text, re.M))) == 8


def test_summary_says_what_not_to_trust():
    job()
    store("a.h5", [device(kind="recorded"), row(1, time_ms=1, verified=0)], end="killed")
    assert not Path("a.h5").exists()
    for command in ("show", "best"):
        text = ksweep(command, "a.h5").stdout
        for words in ("Nothing was verified", "incomplete", "recorded times"):
            assert words in text


def test_summary_says_when_the_objective_has_no_values():
    job(objective={"minimize": "energy_j"})
    store("a.h5", [device(), row(1, time_ms=3), row(2, time_ms=2), row(3, time_ms=1)])
    assert "none with a value for energy_j" in ksweep("show", "a.h5").stdout
    store("a.h5", [finals(([3], 1.0, True))])
    text = ksweep("show", "a.h5").stdout
    assert "by lowest time_ms" in text
    assert "no variant has a value for energy_j" in text
    assert re.findall(r"^ +(\d) +\d ", text, re.M) == ["2", "1", "0"]


def test_control_characters_come_out_only_when_raw(two_models):
    for args in ([], ["--row", 12], ["--json"]):
        text = ksweep("show", "a.h5", *args).stdout
        assert "no end" in text
        assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", text)
    assert ksweep("show", "a.h5", "--row", 12, "--log").stdout == "\x1b[2Jno end\x9b"


def test_json_overview(two_models):
    found = show_json()
    assert (found["rows"], found["counts"]["ok"], found["complete"]) == (13, 10, True)
    assert [(b["row"], b["device_kind"]) for b in found["best"]] == [
        (1, "cuda"),
        (8, "host"),
        (9, "cuda"),
    ]
    assert [tie["params"]["tile"] for tie in found["best"][0]["ties"]] == [1, 3]
    assert found["best"] == best_json()
    assert show_json("--row", 10)["time_ms"] is None


@pytest.mark.parametrize(
    ("args", "rows"),
    [
        (["--where", "tile % 2 == 0 and GB/s > 1.5"], [1, 3]),
        (["--where", "status != 'ok'"], [10, 11, 12]),
        (["--where", "'CPU' in device_name or throttled"], [8, 9]),
        (["--top", 2, "--where", "status == 'ok'"], [0, 1, 8, 9]),
        (["--sort", "registers", "--top", 1, "--workload", "small"], [7, 8, 12]),
        (["--sort=-time_ms", "--where", "device_name == 'GPU A' and tile > 6"], [7, 6, 10, 11]),
    ],
)
def test_filters_and_sorts(two_models, args, rows):
    assert [r["row"] for r in show_json(*args)] == rows
    text = ksweep("show", "a.h5", *args).stdout
    assert [*map(int, re.findall(r"^ +(\d+) ", text, re.M))] == rows


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["a.h5", "--row", 13], "no row 13"),
        (["a.h5", "--ptx"], "needs --row"),
        (["a.h5", "--row", 1, "--ptx", "--log"], "only one"),
        (["a.h5", "--row", 1, "--top", 1], "--top"),
        (["a.h5", "--where", "tiel > 1"], "'tile'"),
        (["a.h5", "--where", "1 / (tile - 3)"], "row 2"),
        (["a.h5", "--workload", "smal"], "'small'"),
        (["absent.h5"], "No such file"),
        (["."], "not a ksweep results file"),
    ],
)
def test_bad_usage_is_explained(two_models, args, words):
    assert words in ksweep("show", *args, status=2).stderr


def test_best_fails_when_nothing_succeeded():
    job()
    store("a.h5", [device(), row(1, status="wrong_result")])
    assert "no ok variant" in ksweep("best", "a.h5", status=1).stderr
    assert "has no ptx" in ksweep("show", "a.h5", "--row", 0, "--ptx", status=1).stderr


@pytest.mark.parametrize("count", [2, 3])
def test_pareto_set_agrees_with_brute_force(count):
    goals = [{"minimize": "time_ms"}, {"maximize": "occupancy"}, {"minimize": "registers"}]
    job(objective=goals[:count])
    rng = random.Random(count)
    points = [
        (t := rng.randint(1, 12), t + rng.randint(0, 5), rng.randint(0, 9)) for _ in range(200)
    ]
    rows = [row(i, time_ms=t, occupancy=o, registers=r) for i, (t, o, r) in enumerate(points)]
    store("a.h5", [device(), *rows, row(-1, time_ms=0.1)])
    costs = [(t, -o, r)[:count] for t, o, r in points]
    front = [
        i
        for i, mine in enumerate(costs)
        if not any(c != mine and all(a <= b for a, b in zip(c, mine, strict=True)) for c in costs)
    ]
    assert len(front) > 5
    assert sorted(r["row"] for r in best_json()[0]["pareto"]) == front
    assert f"all objectives: {len(front)} of 201" in ksweep("best", "a.h5").stdout


def compile_and_run(code, *options):
    Path("app.c").write_text(f'#include <stdio.h>\n#include "best.h"\n{code}')
    strict = ["-std=c11", "-Wall", "-Wextra", "-Werror", "-pedantic"]
    built = subprocess.run(["cc", *strict, *options, "app.c"], capture_output=True, check=False)
    return built.returncode == 0 and subprocess.check_output(["./a.out"], text=True)


def test_header_compiles_with_the_kernel_and_as_a_table(two_models):
    Path("best.h").write_text(ksweep("best", "a.h5", "--format", "header").stdout)
    with_kernel = """#define __global__ static
        #include "job.cu"
        int main(void) {
            float f; k(&f); printf("%g %d %d", f, MY_JOB_GRID_X, MY_JOB_CPU_TIMED);
        }"""
    assert compile_and_run(with_kernel, "-DMY_JOB_ENTRY=MY_JOB_SMALL_ON_GPU_A") == "16 2 0"
    assert not compile_and_run('int main(void) { puts("x"); }', "-DMY_JOB_ENTRY=MISSPELT")
    table = """int main(void) {
        for (const my_job_entry *e = my_job_entries; e < my_job_entries + MY_JOB_ENTRY_COUNT; e++)
            printf("%s|%s|%d|%s|%s\\n", e->workload, e->device, e->cpu_timed,
                   e->options[0], e->params[0]);
    }"""
    assert compile_and_run(table).splitlines() == [
        "small|GPU A|0|-DWIDTH=8|2",
        "small|Some CPU|1|-Dtile=7|7",
        "large one|GPU A|0|-Dtile=5|5",
    ]


def test_header_survives_any_name():
    job(name="3d")
    names = ['a "b" */ \\', "a??/b\n", "a-b"]
    rows = [row("/* x\\", device=i, time_ms=1) for i in range(3)]
    store("a.h5", [*map(device, names), *rows])
    Path("best.h").write_text(ksweep("best", "a.h5", "--format", "header").stdout)
    code = """int main(void) {
        for (int i = 0; i < 3; i++) printf("%s|", job_3d_entries[i].device);
        printf("%s", tile); }"""
    assert compile_and_run(code, "-DJOB_3D_ENTRY=3") == "|".join([*names, "/* x\\"])
