"""Variants of several launches, and references with steps and arguments of their own."""

import pytest
from harness import ksweep, read_table
from sweeps import OUT, N, array, each, on_each_device, output, run, sweep, value, write

TWO_PASS = """
__global__ void partial(float *parts, const float *x, int n) {
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    for (int i = id; i < n; i += gridDim.x * blockDim.x) parts[id] += x[i];
}
__global__ void finish(float *total, const float *parts, int count) {
    *total = 0;
    for (int i = 0; i < count; i++) *total += parts[i];
}
__global__ void naive(float *total, int n, const float *x) {
    double sum = 0;
    for (int i = 0; i < n; i++) sum += x[i];
    *total = sum;
}
"""
ADD = each("int *y, int step", "y[i] = 10 * y[i] + step;", "digit")
DIGITS = array("y", "int32", access="inout")


def number(expression):
    return {"type": "int32", "value": expression}


def sweep_steps(device, code, launches, **keys):
    return sweep(device, code, kernel=None, launches=launches, **keys)


@on_each_device
def test_two_passes_are_checked_and_timed_as_one_and_step_by_step(device):
    """`partial` adds to its scratch array, so it is right only if that is cleared each time."""
    done = sweep_steps(
        device,
        TWO_PASS,
        [
            {"kernel": "partial", "grid": "blocks", "arguments": ["parts", "x", "n"]},
            {
                "kernel": "finish",
                "grid": 1,
                "block": 1,
                "arguments": ["total", "parts", number("32 * blocks - lost")],
            },
        ],
        params={"blocks": [1, 3], "lost": [0, 1]},
        arguments=[
            output("total", size=1),
            array("parts", size="32 * blocks", access="scratch"),
            array("x", fill="i + 1"),
            value("n", N),
        ],
        verify={"kernel": "naive", "grid": 1, "block": 1, "arguments": ["total", "n", "x"]},
    )
    assert {key: row["status"] for key, row in done.by("blocks", "lost").items()} == {
        (1, 0): "ok",
        (3, 0): "ok",
        (1, 1): "wrong_result",
        (3, 1): "wrong_result",
    }
    assert len({row["reference_ms"] for row in done.rows}) == 1  # it ran once for all
    assert done.compiled == 2
    launches = read_table(OUT, "launches")
    for index, row in enumerate(done.rows):
        steps = [step for step in launches if step["row"] == index]
        assert [(step["kernel"], step["grid"][0], step["block"][0]) for step in steps] == [
            ("partial", row["blocks"], 32),
            ("finish", 1, 1),
        ]
        assert [step["time_ms"] > 0 for step in steps] == [row["status"] == "ok"] * 2


@on_each_device
def test_repeats_conditions_and_groups_run_in_order(device):
    launches = [
        {"kernel": "digit", "repeat": "rounds", "arguments": ["y", number("i + 1")]},
        {"kernel": "absent", "when": "rounds > 9"},
        {
            "repeat": 2,
            "launches": [
                {"kernel": "digit", "when": "i == 1", "arguments": ["y", number("7 + i")]},
                {"kernel": "digit", "repeat": "i + 1", "arguments": ["y", number("4 + i")]},
                {"kernel": "digit", "arguments": ["y", {"name": "last", **number("i")}]},
            ],
        },
    ]
    expected = "408451 + (123000000 if rounds else 0)"
    done = sweep_steps(
        device, ADD, launches, params={"rounds": [0, 3]}, arguments=[{**DIGITS, "expect": expected}]
    )
    done.assert_all_verified(2)
    index = [row["rounds"] for row in done.rows].index(3)
    steps = [step for step in read_table(OUT, "launches") if step["row"] == index]
    assert [(step["step"], step["count"]) for step in steps] == [(0, 3), (2, 1), (3, 3), (4, 2)]


@on_each_device
def test_a_reference_may_have_steps_and_scratch_of_its_own(device):
    code = each("float *y, const float *x", "y[i] = 4 * x[i];") + each(
        "float *y, const float *x", "y[i] = 2 * x[i];", "twice"
    )
    steps = [
        {"kernel": "twice", "arguments": [array("half", access="scratch"), "x"]},
        {"kernel": "twice", "arguments": ["y", "half"]},
    ]
    arguments = [output("y"), array("x", fill="normal")]
    sweep(device, code, arguments=arguments, verify={"launches": steps}).assert_all_verified(1)
    write(code, arguments=arguments, verify={"launches": [{"kernel": "twice"}]})
    assert run("--overwrite", device=device, status=1).rows[0]["status"] == "wrong_result"


@on_each_device
def test_an_output_that_no_step_is_given_is_wrong(device):
    launches = [{"kernel": "digit", "arguments": ["y", number(1)]}]
    arguments = [{**DIGITS, "expect": 1}, output("forgotten", expect=0)]
    row = sweep_steps(device, ADD, launches, arguments=arguments, status=1).rows[0]
    assert row["log"].startswith("forgotten[0]: expected 0, found nan")


@on_each_device
@pytest.mark.parametrize("source", ["expect", "reference"])
def test_compare_leaves_out_working_space(device, source):
    code = each("float *y, int bad", "y[i] = i == bad ? -1 : i;")
    right = {"expect": "i"} if source == "expect" else {}
    verify = None if right else {"kernel": "k", "arguments": ["y", number(-1)]}
    arguments = [output("y", compare=60, **right), value("bad")]
    done = sweep(device, code, params={"bad": [59, 60]}, arguments=arguments, verify=verify)
    assert done.statuses("bad") == {59: "wrong_result", 60: "ok"}


def test_a_changed_step_refuses_a_resume():
    def job(repeat):
        step = {"kernel": "digit", "repeat": repeat, "arguments": ["y", number(1)]}
        write(ADD, kernel=None, launches=[step], arguments=[DIGITS])

    job(2)
    run()
    assert "0 rows" in run().stdout
    job(3)
    assert "launch" in run(status=2).stderr


STEP = {"kernel": "digit", "arguments": ["y", number(1)]}
MISTAKES = [
    ([], "launches is empty"),
    ([{**STEP, "repeats": 2}], "did you mean 'repeat'"),
    ([{"grid": 1}], "needs a `kernel`, a `function` or `launches`"),
    ([{**STEP, "function": "f"}], "give only one of"),
    ([{"function": "f", "block": 1}], "remove `block`: a host function makes its own launches"),
    ([{**STEP, "when": None}], "`when` has no value"),
    ([{**STEP, "when": False}], "leave no launch to run"),
    ([{**STEP, "repeat": -1}], "repeat is -1"),
    ([{**STEP, "repeat": "10**12"}], "the limit is 16384 launches"),
    ([{**STEP, "repeat": "10**12", "when": False}], "the limit is 16384 launches"),
    ([STEP] * 257, "the limit is 256 launches"),
    ([{**STEP, "arguments": ["yy", number(1)]}], "there is no argument 'yy'"),
    ([{**STEP, "arguments": ["y", "c"]}], "write {type: int32, value: c}"),
    ([{**STEP, "arguments": ["y", 1]}], "or a map such as"),
    ([{**STEP, "arguments": ["y"]}], "takes 2 parameters, but the job gives 1"),
    ([{**STEP, "arguments": ["y", "y"]}], "parameter 2 of the kernel 'digit' is 4 bytes"),
    (
        [{**STEP, "arguments": [output("z"), number(1)]}],
        "only the job's `arguments` can be outputs",
    ),
    ([{**STEP, "arguments": [array("y"), number(1)]}], "there is an argument 'y' already"),
    ([{**STEP, "arguments": [{"array": "y", "offset": N + 1}, number(1)]}], "has 100 elements"),
    ([STEP, {**STEP, "block": 2048}], "the block is 2048"),
    ([{**STEP, "cluster": 3}], "the grid is 4 in x, which the cluster's 3 does not divide"),
    ([{**STEP, "cluster": 0}], "the cluster is 0"),
]


@pytest.mark.parametrize(("launches", "message"), MISTAKES, ids=[m for _, m in MISTAKES])
def test_a_mistake_is_refused_with_its_place(launches, message):
    write(ADD, kernel=None, constants={"c": 1}, launches=launches, arguments=[DIGITS])
    error = ksweep("check", "job.yaml", status=2).stderr
    assert message in error
    assert any(part[:1].isdigit() for part in error.split("job.yaml:")[1:]), error


def test_check_finds_a_grid_barrier_without_cooperative():
    code = """#include <cooperative_groups.h>
    __global__ void k(float *y) { y[0] = 1; cooperative_groups::this_grid().sync(); y[1] = 1; }"""
    write(code, arguments=[output("y")])
    assert "add `cooperative: true`" in ksweep("check", "job.yaml", status=2).stderr
    write(code, arguments=[output("y")], cooperative=True)
    ksweep("check", "job.yaml")


def test_check_holds_the_grid_against_a_kernels_own_cluster():
    code = "__global__ void __cluster_dims__(2, 1, 1) k(float *y) { y[0] = 1; }"
    for keys, message in (
        ({"grid": 3}, "does not divide"),
        ({"grid": 4, "cluster": 4}, "contradicts"),
    ):
        write(code, arguments=[output("y")], **keys)
        assert message in ksweep("check", "job.yaml", status=2).stderr
    write(code, arguments=[output("y")], grid=4)
    ksweep("check", "job.yaml")
