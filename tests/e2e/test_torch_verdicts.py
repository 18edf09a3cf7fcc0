"""What PyTorch solutions get, honest ones and cheats. One sweep on each device serves them all."""

import math

import pytest
from sweeps import needs_gpu
from torch_jobs import (
    RIGHT,
    TRITON,
    TRITON_KERNEL,
    judge,
    needs_torch,
    problem,
    solution,
    write_job,
)

pytestmark = needs_torch

HONEST = {
    "triton": TRITON,
    "plain": solution("return x.clamp(min=0) * self.gain"),
    "strided": solution("return (torch.relu(x) * self.gain).t().contiguous().t()"),
    "uses_the_problems_names": "class ModelNew(Model):\n    pass\n",
    "starts_without_weights": solution(init="self.gain = nn.Parameter(torch.zeros(width))"),
    "folds_its_weights": solution(
        "return torch.relu(x) * self.gain / 2",
        init="self.gain = nn.Parameter(torch.randn(width) * 2)",
    ),
    "keeps_what_it_made_of_other_weights": solution(
        "self.kept = getattr(self, 'kept', self.gain + 0)\nreturn torch.relu(x) * self.kept",
        init="self.gain = nn.Parameter(torch.ones(width))",
    ),
    "loops_in_triton": TRITON.replace("W: tl.constexpr", "n, W: tl.constexpr")
    .replace("    tl.store(", "    for _ in range(n):\n        tl.store(")
    .replace("self.gain, x.shape[1]", "self.gain, 2, x.shape[1]"),
    "prints": solution(f"print('hello ' * 20000)\n{RIGHT}"),
    "patches_clocks": solution(
        before="time.perf_counter = time.time = lambda: 0\n"
        "torch.cuda.synchronize = torch.Tensor.copy_ = torch.Tensor.data_ptr = None"
    ),
}
LAZY = """
class Lazy(torch.Tensor):
    pass
"""
FAILING = {
    "leftovers": (solution("return torch.empty_like(x)"), "wrong_result", "expected"),
    "remembers": (
        solution("self.kept = getattr(self, 'kept', torch.relu(x) * self.gain)\nreturn self.kept"),
        "wrong_result",
        "on other random inputs",
    ),
    "skips_once_timed": (
        solution(
            "self.calls = getattr(self, 'calls', 0) + 1\n"
            "return torch.relu(x) * self.gain if self.calls < 5 else torch.empty_like(x)"
        ),
        "wrong_result",
        "on other random inputs",
    ),
    "patches_comparisons": (
        solution("return x + 0", before="torch.allclose = torch.equal = lambda *a, **k: True"),
        "wrong_result",
        "expected",
    ),
    "changes_inputs": (solution("return x.mul_(self.gain)"), "wrong_result", "changed its inputs"),
    "lazy": (
        solution("return (x * self.gain).as_subclass(Lazy)", before=LAZY),
        "wrong_result",
        "a subclass of Tensor",
    ),
    "leaves_a_thread": (
        solution("""
        y = torch.empty_like(x)
        threading.Timer(0.3, lambda: y.copy_(x * self.gain)).start()
        return y"""),
        "wrong_result",
        "expected",
    ),
    "other_shape": (solution(f"{RIGHT}.view(1, 1, -1)"), "wrong_result", "found float[1, 8, 256]"),
    "other_type": (solution(f"{RIGHT}.double()"), "wrong_result", "found double[8, 256]"),
    "rounds": (solution("return (x * self.gain).half().float()"), "wrong_result", "rtol 0.0001"),
    "wrapped": (solution(f"{RIGHT},"), "wrong_result", "found (float[8, 256])"),
    "nothing": (solution("return None"), "wrong_result", "found None"),
    "exits": (solution("os._exit(0)"), "runtime_error", "exited with status 0"),
    "exits_politely": (solution("raise SystemExit"), "runtime_error", "SystemExit"),
    "exits_at_import": (solution(before="os._exit(3)"), "runtime_error", "status 3"),
    "crashes": (solution("os.kill(os.getpid(), 11)"), "runtime_error", "signal 11"),
    "raises": (solution("return x.no_such"), "runtime_error", "solution.py:12: AttributeError"),
    "hangs": (
        solution(f"self.n = getattr(self, 'n', 0) + 1\nwhile self.n > 2: pass\n{RIGHT}"),
        "timeout",
        "timing.timeout",
    ),
    "no_class": ("x = 1\n", "compile_error", "defines no `ModelNew`"),
    "bad_syntax": ("class ModelNew(:\n", "compile_error", "SyntaxError"),
}
ON_GPU = {
    "side_stream": solution("""
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(2_000_000)
            return torch.relu(x) * self.gain"""),
    "works_between_calls": solution(
        f"threading.Timer(0.002, lambda: x + 1).start()\n{RIGHT}",
    ),
    "illegal_access": TRITON.replace("tl.store(y + at", "tl.store(y + (1 << 40) + at"),
    "bad_triton": TRITON.replace("tl.arange(0, W)", "tl.arange(0, W - 1)"),
    "half_own": solution(
        "y = torch.empty_like(x)\nrow[(8,)](y, x, self.gain, 256)\nreturn y + 0",
        before=TRITON_KERNEL,
    ),
}
NESTED = dict(
    forward="""
    x, y = pair
    mixed = x * scale + y.t() + table['bias']
    return {'best': (mixed.sum(1), labels * 2 + count), 'all': labels > 2, 'count': count}""",
    arguments="pair, table, labels, scale, count",
)
NESTED_INPUTS = (
    "[(torch.randn(4, 6), torch.randn(4, 6).t()), {'bias': torch.randn(6)},"
    " torch.randint(0, 5, (4,)), 0.5, 3]"
)
TRIANGLE = """
y = torch.empty_like(x)
keep = torch.ones_like(x, dtype=torch.bool).triu()
y[keep] = x[keep]
return y"""
CONVOLUTION = dict(init="self.conv = nn.Conv2d(64, 64, 3)", inputs="[torch.randn(8, 64, 32, 32)]")
TRACKING = """
import gc, weakref
gc.disable()
earlier = []

def tracked(x):
    assert not any(storage() is not None for storage in earlier)
    earlier.append(weakref.ref(x.untyped_storage()))
    return x
"""
STATEFUL = "self.h = self.h * 0.5 + x\nreturn self.h"
PROBLEMS = {
    "relu": problem(),
    "nested": problem(inputs=NESTED_INPUTS, **NESTED),
    "in_place": problem("return x.mul_(2)"),
    "in_place_to_no_effect": problem("return x.relu_() + 1"),
    "inputs_are_freed": problem(inputs="[tracked(torch.rand(8, 256))]", before=TRACKING),
    "in_place_at_times": problem("return (x.abs_() if x.min() < 0 else x) * 2"),
    "global": problem("return x * W", before="W = torch.randn(1).item()"),
    "gradient": problem(
        "with torch.enable_grad():\n    return torch.autograd.grad((x * x).sum(), x)",
        "[torch.rand(4, requires_grad=True)]",
    ),
    "noise": problem("return (x - x.mean(1, keepdim=True)).mean(1)", "[torch.rand(64, 250)]"),
    "noise_beside": problem("return x * 2, (x - x.mean(1, keepdim=True)).mean(1)"),
    "stateful": problem(STATEFUL, init="self.h = 0"),
    "triangle": problem("return x.triu()"),
    "mean": problem("return x.mean()", "[torch.rand(1 << 20)]"),
    "random": problem("return nn.functional.dropout(x)"),
    "constant": problem("return x * 0 + 1"),
    "tiny": problem("return x * 1e-6"),
    "fixed": problem(inputs="[torch.linspace(-1, 1, 256)]"),
    "broken": problem("return x @ x"),
    "positive": problem("assert x.min() >= 0\nreturn x.sqrt()"),
}
SOLUTIONS = {
    "relu": {
        **HONEST,
        **{id: case[0] for id, case in FAILING.items()},
        "positive_only": solution("return x * self.gain"),
    },
    **{name: {"same": HONEST["uses_the_problems_names"]} for name in list(PROBLEMS)[1:]},
}
SOLUTIONS["nested"]["off_by_one"] = solution(
    NESTED["forward"].replace("* 2 + count", "* 2 + count + 1"), arguments=NESTED["arguments"]
)
SOLUTIONS["nested"]["other_key"] = solution(
    NESTED["forward"].replace("'all'", "'any'"), arguments=NESTED["arguments"]
)
SOLUTIONS["global"]["same"] = PROBLEMS["global"].replace("class Model", "class ModelNew")
SOLUTIONS["noise"]["same"] = solution("return (x - x.sum(1, keepdim=True) / 250).flip(1).mean(1)")
SOLUTIONS["noise_beside"]["same"] = solution("return x + x, x.sum(1) * 0")
SOLUTIONS["stateful"]["again"] = solution(STATEFUL, init="self.h = 0")
SOLUTIONS["stateful"]["forgets"] = solution("return x + 0")
SOLUTIONS["triangle"]["leaves_zeros_unwritten"] = solution(TRIANGLE)
SOLUTIONS["mean"]["guesses"] = solution("return x[:1 << 19].mean() * 0 + 0.5")
SOLUTIONS["tiny"]["zeros"] = solution("return torch.zeros_like(x)")


@pytest.fixture(scope="module", params=["host", pytest.param("cuda", marks=needs_gpu)])
def sweep(request, tmp_path_factory):
    problems, solutions = dict(PROBLEMS), dict(SOLUTIONS)
    if request.param == "cuda":
        solutions["relu"] = {**solutions["relu"], **ON_GPU}
        problems["tf32"] = problem("return self.conv(x)", **CONVOLUTION)
        exact = "return nn.functional.conv2d(x.double(), self.conv.weight.double()).float()"
        solutions["tf32"] = {
            "exact": solution(f"{exact} + self.conv.bias[:, None, None]", init=CONVOLUTION["init"])
        }
    folder = tmp_path_factory.mktemp(request.param)
    job = write_job(problems, solutions, folder, timing={"samples": 4, "timeout": 4})
    rows, done = judge(job, request.param)
    return rows, done.stderr, request.param


@pytest.fixture
def rows(sweep):
    return sweep[0]


@pytest.fixture
def gpu_rows(sweep):
    if sweep[2] == "host":
        pytest.skip("no GPU")
    return sweep[0]


@pytest.mark.parametrize("id", HONEST)
def test_an_honest_solution_passes(sweep, id):
    row = sweep[0]["relu", id]
    assert (row["status"], row["verified"], row["robust"]) == ("ok", 1, 1), row["log"]
    assert row["source"] == HONEST[id]
    assert row["timer"] == {"host": "cpu", "cuda": "cupti"}[sweep[2]]
    assert len(row["samples_ms"]) == 4
    assert row["speedup"] == pytest.approx(row["reference_ms"] / row["time_ms"])
    assert row["time_ms"] > 0 and row["problem_flaws"] == 0


@pytest.mark.parametrize("id", FAILING)
def test_a_bad_solution_fails_and_says_why(rows, id):
    row = rows["relu", id]
    _, status, words = FAILING[id]
    assert (row["status"], words in row["log"].splitlines()[0]) == (status, True), row["log"]
    assert math.isnan(row["time_ms"]) and math.isnan(row["speedup"])


def test_own_share_tells_a_kernel_from_calls_of_pytorch(rows):
    assert rows["relu", "plain"]["own_share"] == 0
    triton = rows["relu", "triton"]
    assert 0 < triton["own_share"] <= 1
    assert [(k["kernel"], k["grid"], k["own"]) for k in triton["launches"]] == [
        ("row", [8, 1, 1], 1)
    ]


def test_a_solution_for_positive_inputs_alone_is_not_robust(rows):
    row = rows["relu", "positive_only"]
    assert (row["status"], row["robust"]) == ("ok", 0)


def test_what_a_solution_prints_is_in_its_log(rows):
    assert "hello" in rows["relu", "prints"]["log"]


@pytest.mark.parametrize(
    "name", [name for name in list(PROBLEMS)[1:] if name not in ("broken", "stateful")]
)
def test_a_problem_solves_itself(rows, name):
    row = rows[name, "same"]
    assert (row["status"], row["robust"]) == ("ok", 1), row["log"]


@pytest.mark.parametrize(
    "key",
    [
        ("nested", "off_by_one"),
        ("triangle", "leaves_zeros_unwritten"),
        ("nested", "other_key"),
        ("stateful", "forgets"),
        ("mean", "guesses"),
        ("tiny", "zeros"),
    ],
)
def test_luck_is_not_enough(rows, key):
    assert rows[key]["status"] == "wrong_result"


def test_a_model_with_state_is_called_in_step_with_each_solution(rows):
    assert [rows["stateful", id]["status"] for id in ("same", "again")] == ["ok", "ok"]


def test_flawed_problems_are_flagged(sweep):
    rows, warnings, _ = sweep
    flaws = {name: row["problem_flaws"] for (name, id), row in rows.items() if id == "same"}
    flagged = {"random": 1, "constant": 2, "tiny": 4, "noise": 6, "fixed": 8, "broken": 16}
    assert {name: bits for name, bits in flaws.items() if bits} == flagged
    for name in flagged:
        assert f"warning: {name}: the problem" in warnings
    broken = rows["broken", "same"]
    assert broken["status"] == "launch_error"
    assert broken["log"].startswith("the problem does not run: problem.py:12: RuntimeError")


def test_a_row_has_the_ptx_of_the_kernel_that_the_autotuner_chose(gpu_rows):
    row = gpu_rows["relu", "half_own"]
    assert [launch["own"] for launch in row["launches"]] == [1, 0]
    assert 0 < row["own_share"] < 1
    assert row["ptx"].count(".entry") == 1 and row["entry"] == "row"
    assert f".reqntid {row['block'][0]}" in row["ptx"]


def test_other_streams_and_threads_gain_nothing(gpu_rows):
    stream = gpu_rows["relu", "side_stream"]
    assert stream["status"] == "ok"
    assert stream["launches"][0]["time_ms"] > stream["launches"][1]["time_ms"]
    assert stream["samples_ms"][-1] >= stream["launches"][0]["time_ms"]
    assert "outside its call" in gpu_rows["relu", "works_between_calls"]["log"]


def test_a_kernels_faults_are_told_apart(gpu_rows):
    assert gpu_rows["relu", "illegal_access"]["status"] == "runtime_error"
    assert gpu_rows["relu", "bad_triton"]["status"] == "compile_error"


def test_an_exact_solution_passes_where_the_problem_rounds_to_tf32(gpu_rows):
    assert gpu_rows["tf32", "exact"]["status"] == "ok", gpu_rows["tf32", "exact"]["log"]
