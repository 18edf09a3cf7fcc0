"""jobs/datasets/tvm.yaml: its references against PyTorch, and TVM's schedules against them."""

import importlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from harness import ROOT, ksweep, read_rows

FOLDER = ROOT / "jobs" / "datasets"
JOB = yaml.safe_load((FOLDER / "tvm.yaml").read_text())
REFERENCE = str(FOLDER / JOB["verify"]["source"])


def small(name, operator, a, out, b=(1,), c=(1,), **more):
    shapes = {"a": a, "b": list(b), "c": list(c), "out": out}
    return JOB["constants"] | {"name": name, "operator": operator} | shapes | more


# No two axes are alike, so that mixing them up shows.
IMAGE = [2, 12, 7, 9]
SMALL = [
    small("conv", "conv2d", IMAGE, [2, 8, 4, 5], [8, 12, 3, 3], [8], stride=2, padding=1),
    small("depthwise", "conv2d", IMAGE, IMAGE, [12, 1, 3, 3], [12], padding=1),
    small("grouped", "conv2d", IMAGE, [2, 8, 5, 7], [8, 3, 3, 3], [8]),
    small(
        "up",
        "conv2d_transposed",
        [2, 6, 3, 5],
        [2, 4, 6, 10],
        [6, 4, 4, 4],
        [4],
        stride=2,
        padding=1,
    ),
    small("max", "max_pool", IMAGE, [2, 12, 3, 4], window=3, stride=2),
    small("average", "average_pool", IMAGE, IMAGE, window=3, padding=1),
    small("residual", "residual_relu", IMAGE, IMAGE, IMAGE, [12]),
    small("global", "global_average", [4, 24, 3, 5], [4, 24]),
    small("dense", "dense", [12, 48], [12, 40], [40, 48], [40]),
    small("gelu", "dense_gelu", [12, 8], [12, 40], [40, 8], [40]),
    small("batched", "batched_product", [3, 8, 20], [3, 8, 12], [3, 20, 12]),
    small("softmax", "softmax", [64, 40], [64, 40]),
    small("layer_norm", "layer_norm", [64, 40], [64, 40], [40], [40]),
    small("rms_norm", "rms_norm", [64, 40], [64, 40], [40]),
    small("columns", "column_sum", [40, 96], [96]),
    small("swiglu", "swiglu", [12, 40], [12, 40], [12, 40]),
]


def by_pytorch(torch, workload, a, b, c):
    f = torch.nn.functional
    moves = {"stride": workload["stride"], "padding": workload["padding"]}
    return {
        "conv2d": lambda: f.conv2d(a, b, c, groups=a.shape[1] // b.shape[1], **moves).relu(),
        "conv2d_transposed": lambda: f.conv_transpose2d(a, b, c, **moves).relu(),
        "max_pool": lambda: f.max_pool2d(a, workload["window"], **moves),
        "average_pool": lambda: f.avg_pool2d(a, workload["window"], **moves),
        "residual_relu": lambda: (a + b + c[:, None, None]).relu(),
        "global_average": lambda: a.mean((2, 3)),
        "dense": lambda: f.linear(a, b, c),
        "dense_gelu": lambda: f.gelu(f.linear(a, b, c)),
        "batched_product": lambda: a @ b,
        "softmax": lambda: a.softmax(1),
        "layer_norm": lambda: f.layer_norm(a, b.shape, b, c),
        "rms_norm": lambda: f.rms_norm(a, b.shape, b, 1e-5),
        "column_sum": lambda: a.sum(0),
        "swiglu": lambda: f.silu(a) * b,
    }[workload["operator"]]()


def run_on_host(job):
    Path("job.json").write_text(json.dumps(job))
    ksweep("run", "job.json", "-o", "out.h5", "--device", "host", "--samples", 1)
    rows = read_rows("out.h5")
    assert [(row["workload"], row["log"]) for row in rows if row["status"] != "ok"] == []
    assert all(row["verified"] for row in rows)
    return rows


@pytest.fixture
def generate(monkeypatch):
    monkeypatch.setenv("TVM_FFI_DISABLE_TORCH_C_DLPACK", "1")
    pytest.importorskip("tvm")
    monkeypatch.syspath_prepend(FOLDER)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    generator = importlib.import_module("tvm_schedules")
    return lambda workload, seed: generator.generate(workload["name"], workload, 0, seed)


def in_another_process(script):
    env = os.environ | {"PYTHONPATH": str(FOLDER), "PYTHONHASHSEED": "random"}
    command = [sys.executable, "-B", "-c", script]
    return subprocess.run(command, env=env, capture_output=True, text=True, check=False)


def test_the_small_workloads_have_every_operator():
    assert {w["operator"] for w in SMALL} == {w["operator"] for w in JOB["workloads"]}


def test_the_families_workloads_are_here_with_their_shapes():
    ours = {w["name"]: JOB["constants"] | w for w in JOB["workloads"]}
    for family in ("conv2d", "max_pool"):
        job = yaml.safe_load((FOLDER / f"{family}.yaml").read_text())
        for theirs in (job["constants"] | w for w in job["workloads"]):
            workload, window = ours[theirs["name"]], theirs["window"]
            assert workload["operator"] == family
            assert workload["a"] == [theirs[k] for k in ("batch", "channels", "height", "width")]
            if family == "conv2d":
                assert workload["b"] == [theirs["filters"], theirs["channels"], window, window]
                assert (workload["stride"], workload["padding"]) == (1, window // 2)
            else:
                assert (workload["window"], workload["stride"]) == (window, theirs["stride"])


def test_references_agree_with_pytorch():
    torch = pytest.importorskip("torch")
    torch.manual_seed(1)
    workloads = []
    for workload in SMALL:
        arrays = {name: torch.randn(workload[name]).double() for name in "abc"}
        arrays["out"] = by_pytorch(torch, workload, **arrays)
        assert list(arrays["out"].shape) == workload["out"]
        workloads.append(
            workload | {f"{k}_values": v.flatten().tolist() for k, v in arrays.items()}
        )
    out, *inputs = JOB["arguments"]
    arguments = [out | {"expect": "out_values[i]"}]
    arguments += [array | {"fill": f"{array['name']}_values[i]"} for array in inputs]
    launch = {key: JOB["verify"][key] for key in ("kernel", "block", "problem_size")}
    job = {"source": REFERENCE, "defines": JOB["verify"]["params"], "verify": {"rtol": 1e-6}}
    rows = run_on_host(job | launch | {"workloads": workloads, "arguments": arguments})
    assert len(rows) == len(SMALL)


@pytest.mark.usefixtures("generate")
def test_schedules_of_every_operator_are_right(monkeypatch):
    monkeypatch.setenv("KSWEEP_PYTHON", sys.executable)
    rows = run_on_host(
        JOB
        | {
            "generator": JOB["generator"] | {"file": str(FOLDER / JOB["generator"]["file"])},
            "workloads": SMALL,
            "verify": JOB["verify"] | {"source": REFERENCE},
            "search": JOB["search"] | {"budget": 1},
        }
    )
    assert all("sch." in json.loads(row["meta"])["trace"] for row in rows)
    assert len(rows) == len(SMALL)
    assert all(row["robust"] == 1 for row in rows)
    assert {row["source"].count("__global__") > 1 for row in rows} == {False, True}


def test_full_shapes_give_distinct_programs_within_the_launch_limits(generate):
    structures = set()
    for seed, workload in enumerate(JOB["workloads"]):
        candidate = generate(JOB["constants"] | workload, seed)
        for launch in candidate["ksweep"].get("launches", [candidate]):
            assert launch["block"][0] <= 1024 and launch["block"][1:] == [1, 1]
        structures.add(re.sub(r"[\w.]+", "x", candidate["source"]))
    assert len(structures) == len(JOB["workloads"])


def test_a_seed_gives_the_same_variant_in_any_process_and_order(generate):
    cases = [(workload, 7) for workload in SMALL[::3]]
    here = [generate(*case) for case in reversed(cases)][::-1]
    there = in_another_process(
        "import json, tvm_schedules\n"
        f"print(json.dumps([tvm_schedules.generate(w['name'], w, 0, s) for w, s in {cases}]))"
    )
    assert json.loads(there.stdout) == here
    assert generate(SMALL[0], 8)["source"] != here[0]["source"]


@pytest.mark.parametrize("index", [0, 12])
def test_a_trace_makes_its_source_again(generate, index):
    from tvm import s_tir
    from tvm_lowering import candidate_of
    from tvm_operators import define

    candidate = generate(SMALL[index], 3)
    schedule = s_tir.Schedule(define(SMALL[index]))
    exec(candidate["trace"], {"sch": schedule})
    assert candidate_of(schedule.mod)["source"] == candidate["source"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"out": [2, 8, 7, 9]}, r"'out' is \[2, 8, 7, 9\], but conv2d gives \[2, 8, 4, 5\]"),
        ({"b": [8, 5, 3, 3]}, "groups of 5 channels"),
        ({"c": [7]}, r"'c' is \[7\], but must be \[8\]"),
        ({"operator": "conv3d"}, "no operator 'conv3d'; use one of conv2d, "),
    ],
)
def test_a_workload_that_makes_no_sense_is_refused(generate, change, message):
    with pytest.raises(ValueError, match=message):
        generate(SMALL[0] | change, 1)


def test_without_tvm_the_generator_says_what_to_install():
    done = in_another_process("import sys; sys.modules['tvm'] = None; import tvm_schedules")
    assert "pip install -r packaging/requirements/tvm.txt" in done.stderr
