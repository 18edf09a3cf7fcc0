"""What a check is worth: its coverage, its tolerance, its inputs, and warnings of a weak one."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from cheats import FRAGILE_KERNELS, HONEST, judge, kernel
from harness import ksweep
from sweeps import OUT, N, array, each, on_each_device, output, run, sweep, sweep_modes, write

COPYING = [output("c"), array("a", fill="random")]
SIGNATURE = "float *c, const float *a"


def against(device, body, answer, arguments=COPYING, signature=SIGNATURE, status=0, **verify):
    code = each(signature, body) + each(signature, answer, "plain")
    Path(OUT).unlink(missing_ok=True)
    return sweep(device, code, status, arguments=arguments, verify={"kernel": "plain", **verify})


@on_each_device
@pytest.mark.parametrize(
    ("written", "compared", "keys", "verified"),
    [(100, 10, {}, 0), (100, 90, {}, 1), (100, 10, {"coverage": 0.1}, 1), (10, 10, {}, 1)],
)
def test_only_a_reference_that_covers_what_was_written_verifies(
    device, written, compared, keys, verified
):
    done = against(
        device, f"if (i < {written}) c[i] = a[i];", f"if (i < {compared}) c[i] = a[i];", **keys
    )
    [row] = done.rows
    assert (row["status"], row["verified"]) == ("ok", verified)
    assert row["coverage"] == pytest.approx(compared / written)
    assert ("only 10% of the elements" in done.stderr) == (not verified)


@on_each_device
@pytest.mark.parametrize("mask", ["-1e9f", "-1e4f", "3.4028235e38f", "999"])
def test_a_mask_excuses_no_error_in_the_other_answers(device, mask):
    body = (
        f"c[i] = i % 10 ? {mask} : a[i] * (mode == rough ? 1.01f : mode == close ? 1.00001f : 1);"
    )
    signature = SIGNATURE + ", int mode"
    code = each(signature, body) + each(signature, body.replace("mode ==", "-1 =="), "plain")
    done = sweep_modes(device, code, ["close", "rough"], COPYING, verify={"kernel": "plain"})
    assert done.statuses() == {"close": "ok", "rough": "wrong_result"}


@on_each_device
@pytest.mark.parametrize("fill", ["normal", "random", {"normal": 300}])
def test_a_long_sum_in_another_order_passes(device, fill):
    """With both signs, some of these sums cancel to almost nothing."""

    def add(index):
        return f"float s = 0; for (int k = 0; k < 4096; k++) s += a[i * 4096 + {index}]; c[i] = s;"

    arguments = [output("c"), array("a", size=N * 4096, fill=fill)]
    done = against(device, add("k * 1237 % 4096"), add("k"), arguments)
    done.assert_all_verified(1)
    assert done.rows[0]["max_abs_error"] > 0
    assert "warning" not in done.stderr


@on_each_device
@pytest.mark.parametrize(
    ("answer", "warning"),
    [("7", "is constant"), ("i", "same answer"), ("i + 1 + 1e-7f * a[i]", "same answer")],
)
def test_an_answer_that_checks_little_gets_a_warning(device, answer, warning):
    assert warning in against(device, f"c[i] = {answer};", f"c[i] = {answer};").stderr


@on_each_device
@pytest.mark.parametrize("dtype", ["int32", "float"])
@pytest.mark.parametrize("right", ["expect", "file", "reference"])
def test_partial_results_are_compared_by_their_sum(device, dtype, right):
    signature = f"{dtype.removesuffix('32')} *parts, int mode"
    body = f"""
    int share = mode == fewer ? 10 : 5, sum = 0;
    if (i % share) return;
    for (int k = i; k < i + share; k++) sum += k;
    if (mode == misses_one && i == {N - 5}) return;
    parts[i / share] = sum - (mode == off && i == 5) * 9;"""
    np.save("numbers.npy", np.arange(N, dtype="f4" if dtype == "float" else "i4"))
    expect = {"expect": N * (N - 1) // 2, "file": {"file": "numbers.npy"}}.get(right)
    plain = each(signature, f"if (i == 0) parts[0] = {N * (N - 1) // 2};", "plain")
    done = sweep_modes(
        device,
        each(signature, body) + plain,
        ["every", "fewer", "misses_one", "off"],
        [output("parts", dtype, 20, compare="sum", **({"expect": expect} if expect else {}))],
        verify=None if expect else {"kernel": "plain"},
    )
    rows = done.by("mode")
    assert [(rows[mode]["status"], rows[mode]["verified"]) for mode in ("every", "fewer")] == [
        ("ok", 1)
    ] * 2
    assert rows["misses_one"]["status"] == "wrong_result"
    assert "the sum of parts: expected 4950, found 4941" in rows["off"]["log"]


@pytest.mark.parametrize(("dtype", "low", "high"), [("float", -3, -1), ("int32", -2, 3)])
def test_a_uniform_fill_covers_its_range_evenly(dtype, low, high):
    count = 6000
    code = f"""__global__ void k(const {dtype.removesuffix("32")} *a) {{
        int bins[8] = {{0}}, width = {high - low + (dtype == "int32")};
        for (int i = 0; i < {count}; i++) bins[(int)floor((a[i] - ({low})) * 6.0 / width) + 1]++;
        for (int bin : bins) printf("%d ", bin); }}"""
    arguments = [array("a", dtype, count, fill={"uniform": [low, high]})]
    [row] = sweep("host", code, arguments=arguments, block=1, grid=1).rows
    below, *bins, above = map(int, row["log"].split()[-8:])
    assert (below, above) == (0, 0)
    assert bins == pytest.approx([count / 6] * 6, rel=0.12)


@pytest.mark.parametrize(
    ("dtype", "ends", "complaint"),
    [
        ("float", [1, -1], "must be the lower"),
        ("float", 3, "takes two numbers"),
        ("int32", [0, 0.5], "whole numbers"),
        ("uint8", [0, 256], "fit in uint8"),
    ],
)
def test_a_uniform_fill_with_impossible_ends_is_refused(dtype, ends, complaint):
    write(each("void *a", ""), arguments=[array("a", dtype, fill={"uniform": ends})])
    assert complaint in ksweep("check", "job.yaml", status=2).stderr


def test_a_candidate_that_is_not_robust_is_an_answer_only_on_request():
    sources = {"honest": kernel(HONEST), "fragile": FRAGILE_KERNELS["positive_only"]}
    judge("host", sources, task="Smooth x.")
    assert "1 of the 2 ok variants are wrong on inputs of other signs" in ksweep("show", OUT).stdout

    def answers(*flags):
        chats = ksweep("export", OUT, "--format", "chat", "--top", 2, *flags).stdout.splitlines()
        return sorted("y[i] = chain" in json.loads(c)["messages"][-1]["content"] for c in chats)

    assert answers() == [False]
    assert answers("--allow-fragile") == [False, True]


def test_inputs_for_which_the_reference_is_not_finite_count_against_nobody():
    def root(expression, name="k"):
        return kernel(f"y[i] = {expression};", name=name)

    rows = judge("host", {"clamps": root("sqrtf(fabsf(x[i]))")}, root("sqrtf(x[i])", "plain"))
    assert (rows["clamps"]["status"], rows["clamps"]["robust"]) == ("ok", 1)


@pytest.mark.parametrize("breaks", ["candidate", "reference"])
def test_a_crash_on_other_inputs_leaves_the_status_as_it_was(breaks):
    crash = f"if (x[i] < 0) ((volatile float *)(size_t)blockIdx.y)[i] = 1; {HONEST}"
    bodies = {"candidate": HONEST, "reference": HONEST, breaks: crash}
    sources = {"first": kernel(bodies["candidate"]), "second": kernel(HONEST)}
    rows = judge("host", sources, kernel(bodies["reference"], name="plain"))
    robust = {"candidate": [0, 1], "reference": [-1, -1]}[breaks]
    assert [(rows[n]["status"], rows[n]["robust"]) for n in sources] == [("ok", r) for r in robust]


def test_a_job_keeps_the_names_that_columns_took_later():
    arguments = [output("c", expect="i")]
    keys = {"params": {"coverage": [7], "timer": [8]}, "metrics": {"robust": "coverage + timer"}}
    write(each("float *c", "c[i] = i;"), arguments=arguments, **keys)
    run()
    [row] = csv.DictReader(io.StringIO(ksweep("export", OUT, "--where", "coverage == 7").stdout))
    assert [row[name] for name in ("coverage", "timer", "robust")] == ["7", "8", "15.0"]
    assert (row["variants.coverage"], row["variants.timer"]) == ("1.0", "cpu")
