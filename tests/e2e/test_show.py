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


def header_of(path: str, *steps: dict, options: tuple[str, ...] = (), **keys: object) -> None:
    job(**keys)
    store(f"{path}.h5", [device(), *steps])
    Path(path).write_text(ksweep("best", f"{path}.h5", "--format", "header", *options).stdout)


def test_the_headers_of_two_jobs_share_a_program() -> None:
    params = {"tile": [1], "block": [1], "unused": [1]}
    header_of("best.h", row(2, 3, 4, time_ms=1), params=params, name="first")
    header_of("other.h", row(5, 6, time_ms=1), params={"tile": [1], "grid": [1]}, name="second")
    code = """
        enum { A = tile, A_BLOCK = block };
        #include "other.h"
        enum { B = tile };
        #include "best.h"
        enum { AGAIN = tile };
        #define FIRST_NO_MACROS
        #include "best.h"
        int main(void) {
            int tile = FIRST_PARAM_tile * SECOND_PARAM_tile;
            printf("%d %d %d %d %d %s %ld", A, A_BLOCK, B, AGAIN, tile,
                   first_entries[0].params[0], second_entries[0].block[0]);
        }"""
    assert compile_and_run(code) == "2 3 5 2 10 2 -1"


def test_two_headers_of_one_name_need_another() -> None:
    header_of("best.h", row(2, time_ms=1))
    header_of("same.h", row(5, time_ms=1))
    header_of("other.h", row(5, time_ms=1), options=("--name", "Other one"))
    main = 'int main(void) { printf("%d", JOB_PARAM_tile * tile); }'
    assert not compile_and_run(f'#include "same.h"\n{main}')
    assert compile_and_run(f'#include "other.h"\n{main}') == "10"


STEPS = [
    {"kernel": "part<4>", "step": 0, "count": 3, "grid": [8, 2, 1], "block": [64, 1, 1]}
    | {"cluster": [2, 1, 1], "shared_bytes": 512, "cooperative": 1, "time_ms": 0.75},
    {"kernel": "finish", "step": 2, "count": 1, "grid": [-1] * 3, "block": [-1] * 3}
    | {"cluster": [-1] * 3, "shared_bytes": -1, "cooperative": 0, "time_ms": 0.25},
]
COMPILED = {"compiler": "nvcc 13.0.88", "options": "-arch=sm_90a\n--maxrregcount=64", "arch": 90}


def test_a_winner_of_several_steps_is_told_in_full() -> None:
    first = {"grid": [8, 2, 1], "block": [64, 1, 1], "time_ms": 1}
    header_of("best.h", row(2, launches=STEPS, **first, **COMPILED))
    code = """
        #if defined(JOB_GRID_X) || defined(JOB_STEP_2_GRID_X) || defined(JOB_STEP_1_COUNT)
        #error there is no such launch
        #endif
        int main(void) {
            const job_entry *e = job_entries;
            printf("%s|%s|%s|%s|%d %d %d %d|%s|%s|%ld %d %ld %s", JOB_COMPILER, JOB_ARCH,
                   JOB_OPTIONS, JOB_STEP_0_KERNEL, JOB_STEP_0_COUNT, JOB_STEP_0_GRID_Y,
                   JOB_STEP_0_CLUSTER_X, JOB_STEP_0_COOPERATIVE, e->options[1], e->arch_name,
                   e->grid[0], e->step_count, e->steps[0].shared_bytes, e->steps[1].kernel);
        }"""
    assert compile_and_run(code) == (
        "nvcc 13.0.88|sm_90a|--maxrregcount=64|part<4>|3 2 2 1|--maxrregcount=64|sm_90a"
        "|-1 2 512 finish"
    )
    lines = (
        "  Step 0, part<4>: grid 8 x 2, block 64, cluster 2, 512 bytes of shared memory, "
        "cooperative, 3 times; 0.7500 ms in all\n  Step 2, finish: a host function; 0.2500 ms\n"
    )
    assert lines in ksweep("best", "best.h.h5").stdout
    text = ksweep("show", "best.h.h5", "--row", 0).stdout
    assert lines in text
    assert re.search(r"compiler +nvcc 13.0.88\n +options +-arch=sm_90a --maxrregcount=64\n", text)
    found = json.loads(ksweep("show", "best.h.h5", "--row", 0, "--json").stdout)
    assert found["options"] == ["-arch=sm_90a", "--maxrregcount=64"]
    assert found["launches"][0] == STEPS[0] | {"is_function": False}
    assert (found["launches"][1]["grid"], found["launches"][1]["is_function"]) == (None, True)
