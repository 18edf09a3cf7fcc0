"""`ksweep run` from job to file: values, launches, budgets, and other tuners' conventions."""

import json
import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import read_table
from sweeps import OUT, N, array, compile_only, each, output, run, sweep, value, write


def test_values_keep_their_type_in_the_kernel_the_file_and_a_resume():
    code = """
    __device__ void show(int x) { printf("int %d", x); }
    __device__ void show(double x) { printf("double %.17g", x); }
    __global__ void k() { show(V); printf(", %d", (int)((T)-1 > 0)); }"""
    expected = {"1": "int 1", "1.0": "double 1", "true": "int 1"}
    expected |= {str(number): f"double {number:.17g}" for number in (0.1, 1e-7)}
    values = [1, 1.0, 0.1, 1e-7, True]
    keys = {"block": 1, "grid": 1}
    done = sweep("host", code, params={"V": values, "T": ["unsigned int"]}, **keys)
    with h5py.File(OUT) as file:
        names = {n: name for name, n in h5py.check_enum_dtype(file["kinds/params/V"].dtype).items()}
        kinds = [
            {"int": int, "float": float, "bool": bool}[names[k]] for k in file["kinds/params/V"]
        ]
    stored = [json.dumps(kind(row["V"])) for kind, row in zip(kinds, done.rows, strict=True)]
    printed = [row["log"].split("printed:\n")[1] for row in done.rows]
    assert dict(zip(stored, printed, strict=True)) == {k: f"{v}, 1" for k, v in expected.items()}
    assert {row["T"] for row in done.rows} == {"unsigned int"}
    again = sweep("host", code, params={"V": [*values[::-1], 2], "T": ["unsigned int"]}, **keys)
    assert [row["run"] for row in again.rows] == [0] * 5 + [1]


def test_grids_round_up_and_impossible_launches_are_not_compiled():
    write(
        "__global__ void k(int *c) { *c = tile + threads; }",
        params={"tile": [32, 0, 1], "threads": [32, 64, 0]},
        workloads=[{"name": "small", "rows": 293}, {"name": "tall", "rows": 2_200_000}],
        restrictions=["tile == 32 or threads == 32", "tile != 1 or rows > 293"],
        problem_size=[130, "rows"],
        block=["threads", 32],
        grid_div=["tile", "tile"],
        arguments=[output("c", "int32")],
    )
    done = compile_only()
    rows = done.by("workload", "tile", "threads")
    good = rows.pop((0, 32, 32))
    assert (good["status"], good["grid"], good["block"]) == ("compiled", [5, 10, 1], [32, 32, 1])
    assert done.compiled == 1
    assert {(row["status"], row["ptx"]) for row in rows.values()} == {("invalid_launch", None)}
    assert "2048 threads" in rows[0, 32, 64]["log"]
    assert "divisor 'tile' is 0" in rows[0, 0, 32]["log"]
    assert "the grid is 68750 in y" in rows[1, 32, 32]["log"]


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"metrics": {"rate": "1 / time_sm"}}, "did you mean 'time_ms'"),
        ({"metrics": {"rate": "1 / time_ms"}, "objective": {"maximize": "rat"}}, "mean 'rate'"),
        ({"search": {"strategy": "randmo"}}, "did you mean 'random'"),
        ({"restrictions": ["X > 5"]}, "X > 5"),
        ({"params": {"T": ["int", "flaot"]}, "arguments": [output("c", "T")]}, "'flaot'"),
        ({"arguments": [output("c", "int8", expect="2 * i * X")]}, "at i = 99"),
        ({"arguments": [value("c", "300 * X", "uint8")]}, "300, which does not fit"),
        ({"arguments": [output("c", size="X - 2")]}, "the size of 'c' is -1"),
    ],
)
def test_a_slip_is_refused_before_anything_is_compiled_or_written(keys, complaint):
    write("#error compiled", **{"params": {"X": [1]}, "arguments": [output("c")], **keys})
    message = run(status=2).stderr
    assert re.search(r"job\.yaml:\d+", message)
    assert complaint in message
    assert sorted(path.name for path in Path().iterdir()) == ["job.cu", "job.yaml"]


def write_bowl(side, **keys):
    """A space of side x side variants of one program, whose best is at x = 7, y = 3."""
    write(
        each("int *c, int x, int y", "c[i] = x + y;"),
        params={"x": f"range({side})", "y": f"range({side})"},
        arguments=[output("c", "int32", expect="x + y"), value("x"), value("y")],
        metrics={"distance": "(x - 7)**2 + (y - 3)**2"},
        objective={"minimize": "distance"},
        **keys,
    )


def test_a_budget_past_the_space_gives_all_of_it():
    write_bowl(5, restrictions=["y < 2"])
    for strategy in ("auto", "random", "exhaustive"):
        done = run("--budget", 1000, "--strategy", strategy, "--overwrite")
        assert set(done.by("x", "y")) == {(x, y) for x in range(5) for y in range(2)}


@pytest.mark.parametrize("strategy", ["auto", "random"])
def test_a_resumed_search_spends_only_what_is_left(strategy):
    write_bowl(20, workloads=[{"name": "a"}, {"name": "b"}], search={"strategy": strategy})
    for budget in (6, 6, "2.5%", 4):
        done = run("--budget", budget)
    assert [row["run"] for row in done.rows] == [0] * 12 + [1] * 8
    assert len(done.by("workload", "x", "y")) == 20
    assert sorted(done.by("workload", "proposal")) == [(w, k) for w in (0, 1) for k in range(10)]


def test_a_seed_decides_a_sample():
    write_bowl(20, search={"strategy": "random", "budget": 8})
    samples = [set(run("--seed", seed, "--overwrite").by("x", "y")) for seed in (1, 1, 2)]
    assert samples[0] == samples[1] != samples[2]


def test_a_time_limit_ends_a_sweep_and_counts_over_runs():
    write_bowl(1)
    run(output="warm-up.h5")
    write_bowl(1000, search={"strategy": "random"})
    first = run("--time-limit", 1)
    assert "the time limit of 1 s is spent" in first.stderr
    assert 0 < len(first.rows) < 1000**2
    assert len(run("--time-limit", 1e-3).rows) == len(first.rows)
    spent_s = max(row["elapsed_s"] for row in first.rows)
    later = run("--time-limit", spent_s + 1).rows[len(first.rows) :]
    assert min(row["elapsed_s"] for row in later) > spent_s


def test_a_hint_leads_a_search_to_what_was_best_before():
    write_bowl(12)
    run(output="hint.h5")
    write_bowl(200)
    assert (7, 3) in run("--hint", "hint.h5", "--budget", 5).by("x", "y")


def test_a_refused_option_does_not_cost_the_file_its_rows():
    write_bowl(2)
    run()
    before = Path(OUT).read_bytes()
    run("--overwrite", "--budget", 2, "--hint", "absent.h5", status=2)
    compile_only("--overwrite", "--budget", 2, "--strategy", "auto", status=2)
    assert Path(OUT).read_bytes() == before


def test_the_finals_name_a_winner_by_the_objective():
    write_bowl(9, timing={"samples": 1})
    rows = run().rows
    tied = [final for final in read_table(OUT, "finals") if final["tied"]]
    assert [(rows[f["row"]]["x"], rows[f["row"]]["y"], f["winner"]) for f in tied] == [(7, 3, 1)]


def test_every_column_is_plain_and_described():
    write_bowl(2)
    run()
    with h5py.File(OUT) as file:
        assert (file.attrs["format"], file.attrs["complete"]) == ("ksweep", 1)
        names = []
        file.visit(names.append)
        datasets = [file[name] for name in names if isinstance(file[name], h5py.Dataset)]
        assert len(datasets) > 100
        for dataset in datasets:
            assert dataset.attrs["description"], dataset.name
            content = dataset[()]
            assert not dataset.name.startswith("/variants/") or len(content) == 4, dataset.name
    assert [path.name for path in Path().glob("out.*")] == [OUT]


def test_kernel_tuners_macros():
    code = """
    __global__ void k(int *c) {
        int seen[] = {block_size_x, block_size_y, block_size_z, grid_size_x, grid_size_y,
                      kernel_tuner, flag, loop_unroll_factor_j};
        #pragma unroll loop_unroll_factor_j // 0 leaves it to the compiler
        for (int j = 0; j < 8; j++) c[j] = seen[j];
    #if flag
        c[6] += 10;
    #endif
    }"""
    expected = "[block_size_x, 1, 1, ceil(100 / block_size_x), 3, 1, 11 * flag, factor][i]"
    done = sweep(
        "host",
        code,
        params={"block_size_x": [16, 64], "flag": [True, False], "loop_unroll_factor_j": [0, 2]},
        restrictions=["(block_size_x == 16) == flag == (loop_unroll_factor_j == 0)"],
        block=None,
        problem_size=[N, 3],
        arguments=[
            output("c", "int32", 8, expect=expected.replace("factor", "loop_unroll_factor_j"))
        ],
    )
    done.assert_all_verified(2)
    for factor, row in done.by("loop_unroll_factor_j").items():
        assert ("#pragma unroll" in row["source"]) == (factor > 0)
        assert row["source"].split("#line 1")[1].count("\n") == code.count("\n") + 2
        assert not row["log"]


def t1_vector(name, access, fill, **keys):
    vector = {"Name": name, "Type": "float", "MemoryType": "Vector", "Size": "ProblemSize[0]"}
    return {**vector, "AccessType": access, "FillType": fill, **keys}


T1_KERNEL = """
__constant__ float weights[8];
extern "C" __global__ void scale(float *c, const float *a, const float *unused, int n) {
    for (int t = 0; t < tile; t++) {
        int i = (blockIdx.x * tile + t) * block_size_x + threadIdx.x;
        if (i < n) c[i] = a[i] * weights[1] + (tile == 4);
    }
}"""


@pytest.mark.parametrize(
    "launch",
    [
        {"GridDivX": ["block_size_x", "tile"], "GlobalSize": {"X": "12345"}},
        {"GlobalSize": {"X": "(300 + 32 * tile - 1) // (32 * tile) * 32"}, "ProblemSize": None},
    ],
    ids=["problem_size", "global_size"],
)
def test_a_t1_file_runs_as_it_is(launch):
    Path("scale.cu").write_text(T1_KERNEL)
    (np.arange(300) * 2.5).astype("<f4").tofile("answer.bin")
    parameters = {"block_size_x": "[32]", "tile": "[1, 2, 3, 4]"}
    kernel = {
        "Language": "CUDA",
        "KernelName": "scale",
        "KernelFile": "scale.cu",
        "CompilerOptions": [""],
        "GlobalSizeType": "OpenCL",
        "LocalSize": {"X": "block_size_x", "Y": "1", "Z": "1"},
        "ProblemSize": [300],
        "Arguments": [
            t1_vector("c", "WriteOnly", "Constant", FillValue=0, Size=300),
            t1_vector("a", "ReadOnly", "Generator", DataSource="i", Size=300),
            t1_vector("weights", "ReadOnly", "Constant", FillValue=2.5, Size="max(tile)")
            | {"MemType": "Constant"},
            {"Type": "int32", "MemoryType": "Scalar", "FillValue": 300},
        ],
        "ReferenceArguments": [
            {"Name": "r", "TargetName": "c", "FillType": "BinaryRaw", "DataSource": "answer.bin"}
        ],
        **launch,
    }
    space = {
        "TuningParameters": [
            {"Name": name, "Type": "int", "Values": values} for name, values in parameters.items()
        ],
        "Conditions": [{"Expression": "tile != 3", "Parameters": []}],
    }
    Path("t1.json").write_text(
        json.dumps({"ConfigurationSpace": space, "KernelSpecification": kernel})
    )
    done = run(job="t1.json")
    assert done.statuses("tile") == {1: "ok", 2: "ok", 4: "wrong_result"}
    assert {tile: row["grid"][0] for tile, row in done.by("tile").items()} == {1: 10, 2: 5, 4: 3}
    assert all(row["verified"] for row in done.rows)


def test_arrays_that_have_made_way_for_others_are_made_again():
    code = "__global__ void k(int *c, const int *a, int n) { *c = a[n - 1]; }"
    arguments = [output("c", "int32", 1, expect="n - 1"), array("a", "int32", "n", fill="i")]
    write(
        code,
        params={"threads": [1, 2], "n": "range(1, 200)"},
        block="threads",
        grid=1,
        arguments=[*arguments, value("n")],
    )
    run().assert_all_verified(2 * 199)
