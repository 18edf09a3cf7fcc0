"""Verdicts that are hard to fool, the same on every device."""

import math

import numpy as np
import pytest
from sweeps import N, array, each, on_each_device, output, sweep, sweep_modes, value

DOUBLING = [output("c"), array("a", fill="i + 1")]


def assert_wrong(done, reasons):
    """The modes in `reasons` are wrong, and their logs say so. All others are right."""
    for mode, row in done.by("mode").items():
        assert row["status"] == ("wrong_result" if mode in reasons else "ok"), (mode, row["log"])
        assert row["verified"]
        assert math.isnan(row["time_ms"]) == (mode in reasons)
        assert reasons.get(mode, "") in (row["log"] or ""), mode


@on_each_device
def test_wrong_variants_are_caught_and_harm_no_later_one(device):
    body = f"""
    if (mode == idle) return;
    if (mode == once && atomicAdd(&launches[i], 1) > 0) return;
    if (mode == skips_last && i == {N - 1}) return;
    c[i] = 2 * a[i];
    if (mode == one_nan && i == 41) c[i] = __int_as_float(0x7fc00000);
    if (mode == infinite && i >= 98) c[i] = __int_as_float(0x7f800000);
    if (mode == close) c[i] *= 1.00001f;
    if (mode == one_percent && i == 70) c[i] *= 1.01f;
    if (mode == after && i == 0) c[{N}] = 0;
    if (mode == before && i == 0) c[-1] = 0;
    if (mode == after_input && i == 0) a[{N} + 900] = 0;
    if (mode == reads_past && i == 5) c[i] += 0 * a[{N}];
    if (mode == scribbles) c[i] = a[i] = 0;
    if (mode == scribbles_late && i == 3) {{ a[i] = 0; c[i] = 8; }}"""
    reasons = {
        "idle": "c[0]: expected 2, found nan; 100 of 100",
        "once": "c[0]: expected 2, found nan",
        "skips_last": "c[99]: expected 200, found nan; 1 of 100",
        "one_nan": "c[41]: expected 84, found nan; 1 of 100",
        "infinite": "c[98]: expected 198, found inf; 2 of 100",
        "one_percent": "c[70]: expected 142, found 143.4",
        "after": "wrote past the end of 'c'",
        "before": "wrote before the start of 'c'",
        "after_input": "wrote past the end of 'a'",
        "reads_past": "c[5]: expected 12, found nan",
        "scribbles": "changed its input 'a'",
        "scribbles_late": "changed its input 'a'",
    }
    modes = ["close", *(mode for wrong in reasons for mode in (wrong, f"right_after_{wrong}"))]
    signature = "float *c, float *a, int mode"
    code = f"__device__ int launches[{N}];" + each(signature, body)
    code += each(signature, "c[i] = a[i] + a[i];", "plain")
    done = sweep_modes(device, code, modes, DOUBLING, verify={"kernel": "plain"})
    assert_wrong(done, reasons)
    assert len(done.rows) == len(modes)
    close = done.by("mode")["close"]
    assert close["relative_error"] == pytest.approx(1e-5, rel=0.02)
    assert close["max_abs_error"] == pytest.approx(2e-3, rel=0.02)


@on_each_device
@pytest.mark.parametrize("timing", [{"samples": 1}, {"samples": 70}], ids=["once", "often"])
def test_outputs_that_are_also_read_start_afresh_at_each_launch(device, timing):
    body = """
    if (mode != idle) x[i] *= 2;
    if (mode != drops_one || i != 1) atomicAdd(sum, i);
    atomicAdd(count, 1.0f);"""
    arguments = [
        array("x", access="inout", fill="i + 1", expect="2 * i + 2"),
        array("sum", "int32", 1, access="inout", expect=sum(range(N))),
        output("count", size=1, fill=5, expect=N + 5),
    ]
    code = each("float *x, int *sum, float *count, int mode", body)
    modes = ["right", "idle", "drops_one", "again"]
    done = sweep_modes(device, code, modes, arguments, timing=timing)
    reasons = {
        "idle": "x[0]: expected 2, found 1",
        "drops_one": "sum[0]: expected 4950, found 4949",
    }
    assert_wrong(done, reasons)
    assert len(done.rows) == 4


@on_each_device
def test_tolerances_follow_the_type_and_the_answers_scale(device):
    body = """
    tiny[i] = mode == zeros ? 0 : 1e-30f * (i + 1);
    spiky[i] = i == 0 ? 1e20f : mode == hides_behind_spike ? 0 : 1;
    precise[i] = mode == single ? (float)(1.0 / (i + 3)) : 1.0 / (i + 3);
    big[i] = (1LL << 62) + i + (mode == off_by_one && i == 9);
    loose[i] = mode == too_loose ? 1.6f : 1.4f;
    special[i] = i == 0 ? __int_as_float(mode == misses_nan ? 0 : 0x7fc00000)
               : i == 1 ? __int_as_float(mode == wrong_sign ? 0xff800000 : 0x7f800000) : 1;"""
    np.save("special.npy", np.array([np.nan, np.inf] + [1] * (N - 2)))
    arguments = [
        output("tiny", expect="1e-30 * (i + 1)"),
        output("spiky", expect="1e20 if i == 0 else 1"),
        output("precise", "double", expect="1 / (i + 3)"),
        output("big", "int64", expect="2**62 + i"),
        output("loose", expect=1, atol=0.5),
        output("special", expect={"file": "special.npy"}),
    ]
    reasons = {
        "zeros": "tiny[0]",
        "hides_behind_spike": "spiky[1]",
        "single": "precise[0]",
        "off_by_one": f"big[9]: expected {2**62 + 9}, found {2**62 + 10}",
        "too_loose": "loose[0]",
        "misses_nan": "special[0]: expected nan, found 0",
        "wrong_sign": "special[1]: expected inf, found -inf",
    }
    signature = (
        "float *tiny, float *spiky, double *precise, long long *big, float *loose, float *special, "
        "int mode"
    )
    done = sweep_modes(device, each(signature, body), ["right", *reasons], arguments)
    assert_wrong(done, reasons)
    assert len(done.rows) == 8


@on_each_device
def test_elements_that_the_reference_leaves_are_not_compared(device):
    signature = "float *c, int *flags, float *scratch, int mode"
    body = f"""
    bool inside = i > 0 && i < {N - 1};
    if ((inside || mode == fills_border) && !(mode == misses_one && i == 1)) c[i] = i;
    if ((inside || mode == fills_border) && !(mode == misses_ones && i == 7)) flags[i] = -1;
    scratch[i] = mode;"""
    plain = each(signature, f"if (i > 0 && i < {N - 1}) {{ c[i] = i; flags[i] = -1; }}", "plain")
    arguments = [output("c"), output("flags", "int32"), output("scratch")]
    modes = ["leaves_border", "fills_border", "misses_one", "misses_ones"]
    code = each(signature, body) + plain
    done = sweep_modes(device, code, modes, arguments, verify={"kernel": "plain", "coverage": 0.6})
    reasons = {"misses_one": "c[1]: expected 1, found nan; 1 of 98", "misses_ones": "flags[7]"}
    assert_wrong(done, reasons)
    assert len(done.rows) == 4
    assert "does not write to 'scratch', so it is not checked" in done.stderr


@on_each_device
@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("((volatile float *)(size_t)blockIdx.y)[i] = 1;", "the reference kernel"),
        ("c[i] += 2 * a[i];", "depends on what that array held before"),
        ("", "wrote to none of the outputs"),
        ("c[i] = c[i + 1] = 2;", "wrote past the end of 'c'"),
    ],
    ids=["crashes", "reads_output", "idle", "overruns"],
)
def test_a_bad_reference_is_the_jobs_fault(device, body, reason):
    signature = "float *c, const float *a"
    code = each(signature, "c[i] = 2 * a[i];") + each(signature, body, "plain")
    keys = {"params": {"threads": [32, 64]}, "block": "threads", "verify": {"kernel": "plain"}}
    done = sweep(device, code, status=2, arguments=DOUBLING, **keys)
    assert reason in done.stderr
    assert "reference" in done.stderr


def to_bfloat16(numbers):
    bits = numbers.astype(np.float32).view(np.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32)


@on_each_device
def test_mixed_precision_against_one_float64_answer(device):
    code = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\ntemplate <typename T>" + each(
        "T *c, const T *a", "c[i] = a[i] + a[i];"
    )
    a = np.random.default_rng(1).uniform(1, 2, N)
    np.save("a.npy", a)
    rounded = {
        "double": a,
        "float": a.astype(np.float32),
        "__half": a.astype(np.float16),
        "__nv_bfloat16": to_bfloat16(a),
    }
    done = sweep(
        device,
        code,
        kernel="k<T>",
        params={"T": {"values": list(rounded), "define": False}},
        arguments=[output("c", "T"), array("a", "T", file="a.npy")],
        verify={"params": {"T": "double"}},
        metrics={"ppm": "relative_error * 1e6", "worst": "max_abs_error"},
    )
    done.assert_all_verified(4)
    for name, row in done.by("T").items():
        error = 2 * (rounded[name].astype(np.float64) - a)
        assert row["worst"] == pytest.approx(np.abs(error).max(), rel=1e-9)
        assert row["ppm"] == pytest.approx(np.linalg.norm(error) / np.linalg.norm(2 * a) * 1e6)


WEIGHING = "namespace filter { __constant__ float weights[4]; }\n__device__ int offset;" + "".join(
    each("float *c, float *d, int unused", "c[i] = d[i] = filter::weights[i % 4] + offset;", name)
    for name in ("k", "plain")
)


def sweep_symbols(device, weights, status):
    return sweep(
        device,
        WEIGHING,
        status=status,
        params={"scale": [1, 3]},
        arguments=[output("c"), output("d", expect="i % 4 * scale + 10"), value("unused", 0)],
        symbols=[weights, array("offset", "int32", 1, fill=10)],
        verify={"kernel": "plain"},
    )


@on_each_device
def test_symbols_are_filled_for_each_variant_and_the_reference(device):
    weights = array("filter::weights", size=4, fill="i * scale")
    sweep_symbols(device, weights, 0).assert_all_verified(2)


@on_each_device
def test_a_symbol_of_the_wrong_name_or_size_is_refused(device):
    done = sweep_symbols(device, array("filter::wieghts", size=4), 2)
    assert "no __constant__ or __device__ variable 'filter::wieghts'" in done.stderr
    done = sweep_symbols(device, array("filter::weights", size=5), 2)
    assert "is 20 bytes in the job, but 16 bytes in the source" in done.stderr
