"""ksweep space, against brute force in Python."""

import csv
import itertools
import json
import math
import random
import subprocess
from pathlib import Path

import pytest
from harness import SHARED_DATA, command, ksweep, needs_shared_data


def write_space(params, restrictions=(), **keys):
    job = {"params": params, "restrictions": list(restrictions), **keys}
    Path("job.json").write_text(json.dumps(job, indent=1))
    return "job.json"


def count(*args, **keys):
    return int(ksweep("space", write_space(*args, **keys), "--count").stdout)


def refusal(*args, **keys):
    return ksweep("space", write_space(*args, **keys), "--count", status=2).stderr


def listed(job):
    return list(csv.reader(ksweep("space", job, "--list").stdout.splitlines()))


def random_restriction(rng, names):
    a, b, c = (rng.choice(names) for _ in range(3))
    n = rng.randint(1, 9)
    return rng.choice(
        [
            f"{a} * {b} <= {n * 4}",
            f"{a} != {n}",
            f"{a} + {b} >= {c}",
            f"{b} != 0 and {a} % {b} == 0",
            f"{b} == 0 or {a} // {b} < {n}",
            f"{a} > 0 and {b} < {n + 3} and {c} % {a} != 1",
            f"{a} % {b} != {n} and {b} != 0",
            f"({a} + {b} + {c}) % 3 != 0",
            f"{n} <= {a} * ({b} - 4) - {c} < {n * 3}",
            f"not ({a} + {b} * {c} > {n * 3} or {a} == {n})",
            f"({a} and {b}) + ({c} or -{a}) >= {n}",
            f"{a} // 0.1 + {b} % ({c} + 1) == {n * 10 - 1} or -{a} / ({b} + 1) > -{c}",
            f"{a} in [1, 2, {n}] or max({b}, {c}) > {n}",
        ]
    )


def brute_force(params, restrictions):
    """The valid points, or None if a restriction raises at a point that no other rules out."""
    codes = [compile(text, "", "eval") for text in restrictions]
    points = []
    for point in itertools.product(*params.values()):
        verdicts = set()
        for code in codes:
            try:
                verdicts.add(bool(eval(code, dict(zip(params, point, strict=True)))))
            except ZeroDivisionError:
                verdicts.add(None)
        if False not in verdicts:
            if None in verdicts:
                return None
            points.append([str(value) for value in point])
    return points


@pytest.mark.parametrize("seed", range(4))
def test_random_spaces_agree_with_python(seed):
    rng = random.Random(seed)
    for _ in range(40):
        names = list("abcdef")[: rng.randint(1, 6)]
        params = {name: rng.sample(range(10), rng.randint(1, 5)) for name in names}
        restrictions = [random_restriction(rng, names) for _ in range(rng.randint(0, 4))]
        expected = brute_force(params, restrictions)
        if expected is None:
            assert "division by zero" in refusal(params, restrictions)
        elif not expected:
            assert "leaves no variant" in refusal(params, restrictions)
        else:
            assert count(params, restrictions) == len(expected), (params, restrictions)
            assert listed("job.json") == [names, *expected]


@pytest.mark.parametrize("restriction", ["(x<4)", "x<4", "(x<4) and (x>0)"])
def test_brackets_change_nothing(restriction):
    assert count({"x": "range(1, 9)"}, [restriction]) == 3


def test_an_equation_between_parameters():
    assert count({"a": [1, 2, 3], "b": [4, 5, 6]}, ["a*2 == b"]) == 2


@pytest.mark.parametrize(
    "restrictions",
    [["t != 0 and n % t == 0"], ["t != 0", "n % t == 0"], ["n % t == 0", "t * n != 0"]],
)
def test_a_guard_protects_a_division(restrictions):
    assert count({"n": [4, 6], "t": [0, 2, 3]}, restrictions) == 3


@pytest.mark.parametrize("restriction", ["n % t == 0", "n % t == 0 and t != 0"])
def test_an_unguarded_division_names_the_expression_and_the_values(restriction):
    message = refusal({"n": [4, 6], "t": [2, 0], "u": [1, 2]}, ["u > 1", "n > 4", restriction])
    assert f"in '{restriction}': division by zero, with n = 6, t = 0" in message
    assert "job.json:" in message


def test_the_restriction_that_empties_the_space_is_named():
    message = refusal({"a": [1, 2, 3], "b": [1, 2]}, ["a > 1", "a + b < 3", "b > 5"])
    assert "'a + b < 3' leaves no variant" in message


def test_divisors_of_a_large_number_are_pruned_as_they_are_built():
    params = {"L": "range(1, N + 1)", "W": "range(1, N + 1)"}
    assert count(params, ["N % W == 0", "(N // W) % L == 0"], constants={"N": 2**20}) == 231


def test_a_bounded_product_of_long_lists_is_counted_exactly():
    expected = sum(1024 // (x * y) for x in range(1, 1025) for y in range(1, 1024 // x + 1))
    assert count(dict.fromkeys("xyz", "range(1, 1025)"), ["x * y * z <= 1024"]) == expected


def test_a_small_sum_of_many_parameters_is_counted_exactly():
    params = {f"p{i}": "range(10)" for i in range(24)}
    assert count(params, [" + ".join(params) + " <= 3"]) == math.comb(27, 3)


def test_a_count_past_64_bits_has_every_digit():
    params = {f"p{i}": "range(40)" for i in range(40)}
    rising = [f"p{i} <= p{i + 1}" for i in range(39)]
    assert count(params, rising) == math.comb(79, 40)
    assert count(params, [" and ".join(rising)]) == math.comb(79, 40)


def test_a_space_too_tangled_to_count_is_estimated_and_listed_lazily():
    params = {f"p{i}": "range(10)" for i in range(24)}
    job = write_space(params, [f"({' + '.join(params)}) % 4 == 1"])
    done = ksweep("space", job, "--count")
    assert "estimate" in done.stderr
    assert float(done.stdout) == pytest.approx(1e24 / 4, rel=0.05)
    with subprocess.Popen(command("space", job, "--list"), stdout=subprocess.PIPE) as lister:
        lines = [lister.stdout.readline() for _ in range(4)]
        lister.kill()
    assert [line[-4:] for line in lines[1:]] == [b"0,1\n", b"0,5\n", b"0,9\n"]


def test_workloads_add_up_and_constants_can_be_set():
    workloads = [{"name": "small", "n": 2}, {"name": "large", "n": 3}]
    job = write_space(
        {"x": [1, 2, 3]}, ["low <= x <= n"], constants={"low": 1}, workloads=workloads
    )
    assert ksweep("space", job).stdout == "5\n"
    assert ksweep("space", job, "--set", "low=2").stdout == "3\n"
    assert listed(job)[:2] == [["workload", "x"], ["small", "1"]]
    assert "workload 'small'" in ksweep("space", job, "--set", "low=3", status=2).stderr


def test_the_list_keeps_values_and_types():
    job = write_space({"f": [1.0, 1e-7], "b": [True], "T": ['pair<a, "b">']})
    assert listed(job)[1:] == [["1.0", "true", 'pair<a, "b">'], ["1e-07", "true", 'pair<a, "b">']]


@needs_shared_data
@pytest.mark.parametrize(
    ("name", "valid"),
    {
        "hub-convolution": 4362,
        "hub-dedispersion": 11130,
        "hub-gemm": 116928,
        "hub-hotspot": 82984,
        "bat-gemm": 10312,
        "bat-triad": 4320,
        "bat-hotspot": 349853,
        "bat-fft": 806215680000,
        "ktt-gemm": 5788,
        "ktt-coulomb3d": 210,
        "ktt-vector-add": 4,
    }.items(),
)
def test_t1_files_have_their_published_counts(name, valid):
    assert ksweep("space", SHARED_DATA / "t1" / f"{name}.json", "--count").stdout == f"{valid}\n"
