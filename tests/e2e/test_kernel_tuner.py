"""ksweep.kernel_tuner: kernels, arguments and launches in Kernel Tuner's terms."""

import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from harness import needs_nvcc, read_rows
from tuner_scripts import ADD, BLOCKS, N, adding, kt, on_each_device, on_host, tune  # noqa: F401


@on_each_device
def test_results_have_kernel_tuners_shape_and_the_file_has_the_same_rows(capsys):
    metrics = {"rate": lambda p: N / p["time"], "twice": "2 * rate"}
    results, env = tune(
        metrics=metrics, objective="twice", objective_higher_is_better=True, quiet=False
    )
    assert [one["block_size_x"] for one in results] == BLOCKS
    rows = {row["block_size_x"]: row for row in read_rows(env["ksweep_file"])}
    for one in results:
        row = rows[one["block_size_x"]]
        assert one["times"] == row["samples_ms"]
        assert one["time"] == pytest.approx(np.mean(one["times"]))
        assert (len(one["times"]), row["verified"], row["twice"]) == (7, 1, 2 * N / one["time"])
        assert {"compile_time", "benchmark_time", "verification_time", "timestamp"} <= set(one)
    assert env["best_config"] == min(results, key=lambda one: one["time"])
    assert capsys.readouterr().out.count("block_size_x=") == len(BLOCKS) + 1
    assert [path.name for path in Path("output").iterdir()] == ["add-1.h5"]


@on_each_device
def test_a_wrong_answer_raises_and_is_a_row():
    for keys in {}, {"verify": lambda answer, found: np.allclose(answer[0], found[0])}:
        with pytest.raises(RuntimeError, match="verification failed for: block_size_x=64"):
            tune(ADD.replace("a[i] + b[i]", "a[i] + b[i] + (block_size_x == 64)"), **keys)
    for path in Path("output").iterdir():
        assert [r["block_size_x"] for r in read_rows(path) if r["status"] != "ok"] == [64]


@on_each_device
def test_a_failure_costs_one_result_unless_nothing_works():
    failing = """
    #if block_size_x == 32
    #error no
    #elif block_size_x == 64
    *(volatile float *)(size_t)blockIdx.y = 1;
    #endif
    if (i < n)"""
    results, env = tune(
        ADD.replace("if (i < n)", failing), params={"block_size_x": [*BLOCKS, 2048]}
    )
    assert [one.get("__error__") for one in results] == [
        "CompilationFailedConfig",
        "RuntimeFailedConfig",
        None,
    ]
    assert isinstance(results[1]["__error__"], kt.util.ErrorConfig)
    assert env["best_config"]["block_size_x"] == 128
    with pytest.raises(RuntimeError, match=r"no configuration works(.|\n)*nonsense"):
        tune(ADD + "nonsense")
    with pytest.raises(RuntimeError, match=r"no configuration works(.|\n)*double"):
        tune(ADD.replace("float *b", "double *b"))


GRID = (
    "__global__ void k(int *out) { out[0] = gridDim.x, out[1] = gridDim.y, out[2] = blockDim.x; }"
)


@pytest.mark.parametrize(
    ("size", "keys", "expected"),
    [
        ((130, 9), {}, [5, 9, 32]),
        (
            ("tile * 65", 9),
            {"grid_div_x": ["block_size_x / tile", 2], "grid_div_y": "tile"},
            [5, 5, 32],
        ),
        (lambda p: (p["tile"] * 3, 4), {"grid_div_x": [], "grid_div_y": lambda p: 3}, [6, 2, 32]),
        (np.int32(9), {"grid_div_x": ["int(np.sqrt(tile + 7))"]}, [3, 1, 32]),
        (9, {"block_size_names": ["tile"]}, [5, 1, 2]),
    ],
)
def test_the_launch_follows_kernel_tuners_rules(size, keys, expected):
    params = {"block_size_x": 32, "tile": np.int64(2)}
    assert (
        kt.run_kernel("k", GRID, size, [np.zeros(3, "i4")], params, **keys)[0].tolist() == expected
    )


@on_each_device
def test_run_kernel_passes_every_kind_of_value_and_returns_arrays_of_the_same_layout():
    pair = np.dtype([("x", "f4"), ("k", "i4")])
    code = """#include <cuda_fp16.h>
    struct Pair { float x; int k; };
    __constant__ float table[8];
    __global__ void k(double *out, __half *halves, Pair *pairs, Pair one, float2 z, float endless,
                      bool flag) {
        extern __shared__ float room[];
        room[EXTRA] = table[2];
        double all[] = {(float)halves[1], 1.0 * pairs[1].k, one.x, z.y, endless, 1.0 * flag,
                        room[EXTRA], GIVEN};
        for (int i = 0; i < 8; i++) out[i] = all[i];
        halves[0] = 9; }"""
    out, halves = np.zeros((2, 4), order="F"), np.array([1, 2], "f2")
    pairs = np.array([(1, 2), (3.5, 4)], pair)
    scalars = [pairs[1], np.complex64(1 + 5j), np.float32("inf"), np.bool_(True)]
    found = kt.run_kernel(
        "k",
        code,
        1,
        [out, halves, pairs, *scalars],
        {"block_size_x": 1, "EXTRA": 20},
        cmem_args={"table": np.array([0, 0, 6], "f4")},
        smem_args={"size": lambda p: 4 * p["EXTRA"] + 4},
        defines={"EXTRA": "EXTRA", "GIVEN": lambda p: p["EXTRA"] + 1},
    )
    assert found[0].ravel(order="F").tolist() == [2, 4, 3.5, 5, math.inf, 1, 6, 21]
    assert (found[1].tolist(), halves.tolist(), out.any()) == ([9, 2], [1, 2], False)
    assert (found[2] == pairs).all()


@pytest.mark.parametrize("library", ["cupy", "torch"])
@on_each_device
def test_arrays_of_other_libraries_are_arguments_and_answers(library):
    convert = pytest.importorskip(library).asarray
    arguments, answer = adding()
    arguments[:3] = map(convert, arguments[:3])
    tune(arguments=arguments, answer=[convert(answer[0]), None, None, None])
    kt.kernelbuilder.PythonKernel("add", ADD, N, arguments, {"block_size_x": 32})(*arguments)
    assert arguments[0].tolist() == answer[0].tolist()


def test_numbers_may_be_too_large_for_json():
    code = "__global__ void k(unsigned long long *y, unsigned long long x) { *y = x - MOST; }"
    arguments = [np.zeros(1, "u8"), np.uint64(2**64 - 1)]
    found = kt.run_kernel("k", code, 1, arguments, {"block_size_x": 1, "MOST": 2**63})
    assert found[0].tolist() == [2**63 - 1]


@pytest.mark.parametrize("options", [["-Iinc"], ["-I", "./inc"], ["--include-path=inc"]])
def test_options_name_folders_from_the_working_folder(options):
    Path("inc").mkdir()
    Path("inc/add.h").write_text(ADD.replace("block_size_x", "(WIDE * TALL)"))
    keys = {"block_size_names": ["WIDE", "TALL"], "params": {"WIDE": [32]}, "lang": "CUDA"}
    answer = [*adding()[1][:3], np.int32(N)]
    with pytest.warns(match="sm_52"):
        options = [*options, "-arch", "sm_52"]
        results, _ = tune('#include "add.h"\n', compiler_options=options, answer=answer, **keys)
    assert results[0]["time"] > 0


def test_an_array_may_be_empty():
    nothing = np.zeros(0, "f4")
    arguments = [nothing, nothing, nothing, np.int32(0)]
    assert len(tune(arguments=arguments, answer=[nothing, None, None, None])[0]) == len(BLOCKS)
    assert kt.run_kernel("add", ADD, N, arguments, {"block_size_x": 32})[0].shape == (0,)


def test_a_python_kernel_keeps_what_is_no_input():
    arguments, answer = adding()
    flags = {"inputs": [False, True, True, True], "outputs": [True, False, False, False]}
    add = kt.kernelbuilder.PythonKernel(
        "add", ADD.replace("] =", "] +="), N, arguments, {"block_size_x": 32}, **flags
    )
    add(*arguments)
    assert np.allclose(add(*arguments), [2 * answer[0]])


def test_sources_come_as_files_with_headers_or_from_a_function():
    Path("sum.h").write_text("#define SUM(a, b) (a + b)")
    Path("add.cu").write_text('#include "sum.h"\n' + ADD.replace("a[i] + b[i]", "SUM(a[i], b[i])"))
    for source in "add.cu", Path("add.cu"), ["add.cu", "sum.h"]:
        assert len(tune(source)[0]) == 3
    _, env = tune(
        lambda p: Path("add.cu").read_text().replace("block_size_x", f"({p['block_size_x']})")
    )
    assert all(f"({row['block_size_x']})" in row["source"] for row in read_rows(env["ksweep_file"]))


@pytest.mark.parametrize(
    "restrictions",
    [
        ["block_size_x * tile < 200  # or so", "kind != 'a+b'"],
        ["np.log2(block_size_x * tile) < 7.5 and kind is None"],
        lambda p: p["block_size_x"] * p["tile"] < 200 and p["kind"] is None,
        [lambda tile, block_size_x: block_size_x * tile < 200, (lambda k: k is None, ["kind"])],
    ],
)
def test_restrictions_come_as_texts_or_functions(restrictions):
    params = {"block_size_x": BLOCKS, "tile": np.array([1, 4]), "kind": ["a+b", None]}
    results, _ = tune(params=params, restrictions=restrictions)
    found = [(one["block_size_x"], one["tile"], one["kind"]) for one in results]
    assert sorted(found) == [(32, 1, None), (32, 4, None), (64, 1, None), (128, 1, None)]


@on_each_device
def test_a_texture_reference_reads_its_image():
    code = """texture<float, 2> image;
    __global__ void k(float *out) {
        out[0] = tex2D(image, 2.5f, 1.5f), out[1] = tex2D(image, 9, 0); }"""
    image = {"array": np.arange(1, 7, dtype="f4").reshape(2, 3), "address_mode": "border"}
    found = kt.run_kernel(
        "k", code, 1, [np.ones(2, "f4")], {"block_size_x": 1}, texmem_args={"image": image}
    )
    assert found[0].tolist() == [6, 0]


@on_each_device
@needs_nvcc
def test_host_code_gets_host_memory_and_returns_its_own_time():
    code = (
        ADD
        + """
    extern "C" float timed(float *c, float *a, float *b, int n) {
        if (block_size_x == 64) return -1;
        add<<<grid_size_x, block_size_x>>>(c, a, b, n);
        cudaDeviceSynchronize();
        return c[3] == a[3] + b[3] ? 0.25f * block_size_x : 1; }"""
    )
    with pytest.warns(match="-arch=sm_52"):
        results, env = tune(code, name="timed", lang="C", compiler_options=["-arch=sm_52"])
    assert [one.get("time") or one["__error__"] for one in results] == [
        8,
        "RuntimeFailedConfig",
        32,
    ]
    assert {row["timer"] for row in read_rows(env["ksweep_file"])} == {"returned", "unknown"}


@on_each_device
def test_precision_is_tuned_and_its_error_observed():
    code = "#include <cuda_fp16.h>\ntemplate <class T>" + ADD.replace("float", "T")
    a, b = np.random.default_rng(1).random((2, N))
    arrays = [kt.accuracy.TunablePrecision("real", one) for one in (np.zeros(N), a, b)]
    results, env = tune(
        code,
        name="add<real>",
        arguments=[*arrays, np.int32(N)],
        params={"block_size_x": [32], "real": ["half", "float", "double"]},
        answer=[a + b, None, None, None],
        observers=[kt.accuracy.AccuracyObserver("max absolute error", "worst")],
    )
    errors = [
        np.abs(a.astype(kind) + b.astype(kind) - (a + b)).max() for kind in ("f2", "f4", "f8")
    ]
    assert [one["worst"] for one in results] == errors
    assert sorted(row["worst"] for row in read_rows(env["ksweep_file"])) == sorted(errors)


@pytest.mark.parametrize(
    ("names", "value"),
    [
        ("MSE, mean squared error", 2.5),
        ("rmse, Root-Mean-Square", 2.5**0.5),
        ("NRMSE", 0.5),
        ("MAE, abs, absolute error, average absolute", 1.5),
        ("MRE, rel, relative_error", 0.5),
        ("RMSRE", 0.5),
        ("MALE, RMSLE", math.log10(2)),
        ("max, maximum absolute error", 2),
        ("max rel", 0.5),
    ],
)
def test_error_metrics_go_by_many_names(names, value):
    for name in names.split(", "):
        assert kt.accuracy.error_metric_from_name(name)([2, 4], [1, 2]) == pytest.approx(value)


@pytest.mark.parametrize(
    ("keys", "name"),
    [
        ({"lang": "HIP"}, "HIP"),
        ({"source": "__kernel void add(__global float *c) {}"}, "OpenCL"),
        ({"source": "float add(float *c) { return 1; }"}, "C code that does not use CUDA"),
        ({"compiler": "gfortran"}, "gfortran"),
        ({"platform": 1}, "platform"),
        ({"smem_args": {"bytes": 4}}, "bytes"),
        ({"observers": [object()]}, "the observer object"),
    ],
)
def test_what_is_not_offered_is_refused_by_name_and_leaves_nothing(keys, name):
    with pytest.raises(kt.NotOffered, match=name):
        tune(**keys)
    assert not list(Path().glob("output/*"))


def test_tuning_does_not_wait_for_the_imports_of_readers():
    script = (
        "import sys, ksweep; print({'h5py', 'pandas'} & {*sys.modules}, ksweep.Results.__name__)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set() Results\n"


def test_a_script_runs_unchanged():
    Path("helper.py").write_text("SIZE = 3")
    Path("script.py").write_text(
        "import sys, numpy, helper, kernel_tuner.util\n"
        "from kernel_tuner import run_kernel\n"
        "from kernel_tuner.nvml import NVMLObserver\n"
        "from kernel_tuner.strategies.pso import tune\n"
        "arrays = [numpy.zeros(helper.SIZE, 'i4')]\n"
        f"found = run_kernel('k', {GRID!r}, 64, arrays, {{'block_size_x': 8}})\n"
        "print(found[0], sys.argv, kernel_tuner.util.__name__)\n"
        "import kernel_tuner.observers.pmt\n"
    )
    words = [sys.executable, "-m", "ksweep.kernel_tuner", "script.py", "-x"]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert done.stdout == "[8 1 8] ['script.py', '-x'] ksweep.kernel_tuner.util\n"
    assert done.stderr.endswith("ksweep does not offer kernel_tuner.observers.pmt\n")
