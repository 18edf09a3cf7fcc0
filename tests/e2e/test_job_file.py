"""What a job file means, and how a bad one is refused."""

import copy
import json
import re

import numpy as np
import pytest
import yaml
from harness import ROOT
from job_reader import BASE, OUTPUT, job_file, load, refusal, values, write


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[1.0, 0.1, 1e-7, 1e7, -.5]", [1.0, 0.1, 1e-7, 1e7, -0.5]),
        ("[1, 1.0, true, 1]", [1, 1.0, True]),
        ("[0x10, 1_024, -3, 9223372036854775807]", [16, 1024, -3, 2**63 - 1]),
        ("[unsigned int, half, 1.0f, no, min]", ["unsigned int", "half", "1.0f", "no", "min"]),
        ("['16', 'true', '\"a.h\"']", ["16", "true", '"a.h"']),
        ("\"['a', 'b']\"", ["a", "b"]),
        ("[max(a, b)]", [5]),
        ("[min(a, max(b, 1), 9), a * b, 2**10]", [3, 15, 1024]),
        ("[2**i for i in range(4)]", [1, 2, 4, 8]),
        ("[2**i for i in range(a, b)]", [8, 16]),
        ("range(1, 5)", [1, 2, 3, 4]),
        ("[range(1, 3), 8]", [1, 2, 8]),
        ('"[1, 2, 4] + list(range(2, 7, 2))"', [1, 2, 4, 6]),
        ("{values: [max(a, b), 7], define: false}", [5, 7]),
        ("4", [4]),
        ("float", ["float"]),
    ],
)
def test_values_keep_their_value_and_type(text, expected):
    found = values(load(job_file(f"constants: {{a: 3, b: 5}}\nparams:\n  x: {text}")))["x"]
    assert repr(found) == repr(expected)


def test_commas_of_calls_survive_in_flow_maps():
    job = load(job_file("arguments: [{name: c, type: int, size: max(4, min(9, 8)), access: out}]"))
    assert (job["arguments"]["c"]["size"], job["arguments"]["c"]["access"]) == (8, "out")
    text = "verify: {kernel: k<int, 2>, rtol: 1}\nrestrictions: [1<2, 3>2]"
    job = load(job_file(text, arguments=[OUTPUT]))
    assert (job["reference"]["name"], job["restrictions"]) == ("k<int, 2>", ["1<2", "3>2"])


@pytest.mark.parametrize(
    ("text", "axes"),
    [
        ("(s[0], max(s[1], 1))", [2, 3, None]),
        ('"[s[0], s[1], 4]"', [2, 3, 4]),
        ("(5,)", [5, None, None]),
        ("(1 + 2) * (2)", [6, None, None]),
    ],
)
def test_axes_may_be_a_tuple_or_a_quoted_list(text, axes):
    job = load(job_file(f"constants: {{s: [2, 3]}}\nproblem_size: {text}"))
    assert job["kernel"]["problem_size"] == axes


def test_constants_are_worked_out_for_each_workload():
    text = """
constants: {area: n * m, n: 2, T: unsigned int}
workloads: [{name: a, m: 3}, {m: 2 * n, n: 5, task: other}]
task: usual
params: {x: range(n), y: [1, 2]}
defines: {AREA: area}
"""
    first, second = load(job_file(text))["workloads"].items()
    assert first[1]["constants"] == {"area": 6, "n": 2, "T": "unsigned int", "m": 3}
    assert (second[0], second[1]["constants"]["area"]) == ("m=2 * n,n=5", 50)
    assert second[1]["values"] == {"x": [0, 1, 2, 3, 4], "y": [1, 2]}
    assert (first[1]["task"], second[1]["task"]) == ("usual", "other")
    changed = load("job.yaml", "n=2**2")
    assert [w["constants"]["area"] for w in changed["workloads"].values()] == [12, 32]
    assert changed["binding"] == ["area"]


def test_workloads_that_differ_only_in_a_list_get_different_names():
    job = load(job_file("workloads: [{shape: [1, 2]}, {shape: [3, 4]}]"))
    assert list(job["workloads"]) == ["shape=[1, 2]", "shape=[3, 4]"]


@pytest.mark.parametrize(
    ("setting", "message"),
    [("sise=1", "did you mean 'size'"), ("x=1", "is a parameter"), ("size", "NAME=VALUE")],
)
def test_bad_set_is_refused(setting, message):
    assert message in refusal(job_file(constants={"size": 1}, params={"x": [1]}), setting)


def test_anchors_and_merge_keys():
    text = "arguments:\n- &a {name: a, type: half, size: 8}\n- {<<: *a, name: b}"
    arguments = load(job_file(text))["arguments"]
    assert [(a["type"], a["size"]) for a in arguments.values()] == [("half", 8)] * 2


def argument(text):
    return f"arguments:\n- {{name: a, {text}}}"


BAD_JOBS = [
    ("\nparms: {x: [1]}", 2, "did you mean 'params'"),
    ("timing:\n  sampels: 3", 2, "did you mean 'samples'"),
    ("timing: {samples:3}", 1, "space after the colon"),
    ("timing: {l2: flsuh}", 1, "did you mean 'flush'"),
    ("timing: {samples: 2.5}", 1, "whole number"),
    ("timing: {timeout: 10s}", 1, "must be a number"),
    ("timing: {min_samples: 9, max_samples: 3}", 1, "more than max_samples"),
    ("timing: {give_up: 0.5}", 1, "over 1"),
    ("search: {budget: -1}", 1, "1 or more"),
    ("params: {tile: [1]}\nrestrictions:\n- tiel > 0", 3, "did you mean 'tile'"),
    ("params: {x: [1]}\nrestrictions:\n- [x > 0]", 3, "cannot be a list"),
    ("params: {x: [1]}\nrestrictions:\n- !x", 3, "`not`"),
    ("params:\n  x: [1]\n  x: [2]", 3, "twice, first on line 2"),
    ("params:\n  x: []", 2, "no values"),
    ("params:\n  x: range(0)", 2, "no values"),
    ("params:\n  x: rnage(3)", 2, "range"),
    ("params:\n  x: [16, 32 64]", 2, "32 64"),
    ("params:\n  x: [1, 010]", 2, "010"),
    ("params:\n  x: [[1, 2]]", 2, "must be a number"),
    ("params:\n  x: [1, 2] + [3]", 2, "put it in quotes"),
    ("params:\n\tx: [1]", 2, "not tabs"),
    ("params:\n  i: [1]", 2, "cannot name"),
    ("params:\n  a-b: [1]", 2, "cannot name"),
    ("params: {x: [1]}\nconstants: {x: 1}", 2, "is a parameter"),
    ("params: {x: [1]}\ndefines: {x: 1}", 2, "macro already"),
    ("constants: {size: 1}\ndefines: {N: sise}", 2, "did you mean 'size'"),
    ("constants:\n  a: b + 1\n  b: a", 2, "depends on itself"),
    ("constants:\n  n:", 2, "--set n=VALUE"),
    ("constants: {size: 1}\nworkloads:\n- {size: 2}\n- {sise: 3}", 4, "did you mean 'size'"),
    ("workloads:\n- {name: a}\n- {name: a}", 3, "twice"),
    ("workloads: [{name: a, n: 2}, {name: b, n: 0}]\nblock: n", 2, "workload 'b'"),
    ("source: missing.cu", 1, "missing.cu"),
    ("block: [1, 2, 3, 4]", 1, "1 to 3"),
    ("problem_size: 5 / 2", 1, "use // or ceil()"),
    ("grid: 1\ngrid_div: 2", 2, "remove one"),
    ("compiler_options: [-arch=sm_90]", 1, "--arch"),
    ("compiler_options: --gpu-architecture sm_90", 1, "--arch"),
    ("include_dirs: [nowhere]", 1, "no folder"),
    ("objective: time_ms", 1, "{minimize: time_ms}"),
    ("name: a/b", 1, "results file"),
    ("verify: {kernel: naive}", 1, "access: out"),
    ("verify: {rtol: 0.1}", 1, "no right answer"),
    ("verify: {block: 4}", 1, "needs a reference"),
    (argument("type: flaot, size: 1"), 2, "did you mean 'float'"),
    (argument("type: float*, size: 1"), 2, "type of the elements"),
    ("params: {T: [float, flaot]}\n" + argument("type: T, size: 1"), 3, "'flaot'"),
    (argument("size: 1"), 2, "needs a `type`"),
    (argument("type: int"), 2, "needs a `size`"),
    (argument("type: int, size: 0"), 2, "at least 1"),
    (argument("type: int, size: i"), 2, "'i'"),
    (argument("type: int, size: 1, value: 1"), 2, "remove one"),
    (argument("type: int, value: 2**31"), 2, "int32"),
    (argument("type: uint8, size: 300, fill: i"), 2, "299"),
    (argument("type: int2, value: [1, 2, 3]"), 2, "3 numbers"),
    (argument("type: int, value: 1, access: out"), 2, "size: 1"),
    (argument("type: int, size: 1, access: out, expect: "), 2, "`expect` has no value"),
    (argument("type: int, size: 1, expect: 1"), 2, "is an input"),
    (argument("type: int, size: 1, fill: randn"), 2, "random, normal"),
    (argument("type: int, size: 1, access: ouy"), 2, "did you mean 'out'"),
    (argument("type: int, file: none.npy"), 2, "none.npy"),
    ("name: a\n---\nname: b", 3, "second document"),
    ("constants: {n: 9**9**9}", 1, "64"),
    ("params: {x: range(10**12)}", 1, "limit"),
    ("params: {x: " + "[" * 10000 + "]" * 10000 + "}", 1, "limit of 32 levels"),
    ("block: " + "(" * 10000 + "1" + ")" * 10000, 1, "limit"),
]


@pytest.mark.parametrize(("text", "line", "cause"), BAD_JOBS, ids=lambda v: str(v)[:40])
def test_bad_job_is_refused_with_its_line_and_cause(text, line, cause):
    message = refusal(job_file(text))
    assert message.startswith(f"job.yaml:{line}: ")
    assert cause in message


@pytest.mark.parametrize("key", ["source", "kernel", "block", "problem_size"])
def test_missing_key_is_named(key):
    assert f"`{key}" in refusal(job_file(**{key: None}))


def test_alias_bomb_and_huge_file_name_the_limit():
    levels = [f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]" for i in range(1, 12)]
    assert "size limit" in refusal(write("bomb.yaml", "\n".join(["a0: &a0 [x]", *levels])))
    assert "size limit" in refusal(write("huge.yaml", "#" * (4 * 2**20 + 1)))


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ('{"name": "a\\"]",\n"params": {"x": [1,\n2]},\n"sorce": 1}', 4, "did you mean 'source'"),
        ('{"params": {"x": [], "y":\n{}},\n"constants": {"a": [[], null]}}', 3, "a constant"),
        ('{"name": "a",\n"name": "b"}', 2, "twice"),
        ('{"name": "a",\n}', 2, "trailing commas"),
        ("[" * 10000, 1, "limit of 32 levels"),
        ("[1]", 1, "must be a map"),
    ],
    ids=lambda v: str(v)[:20],
)
def test_json_errors_have_lines_too(text, line, cause):
    message = refusal(write("job.json", text))
    assert message.startswith(f"job.json:{line}: ")
    assert cause in message


FULL = {
    **BASE,
    "name": "full",
    "task": "café",
    "constants": {"n": 64, "unused": 1},
    "params": {"x": [1, 2], "T": {"values": ["float"], "define": False}},
    "defines": {"A": "n + 1", "B": "double"},
    "compiler_options": ["-std=c++17"],
    "arguments": [{**OUTPUT, "expect": "i"}, {"name": "a", "file": "a.npy"}],
    "symbols": [{"name": "w", "type": "T", "size": 3, "fill": "normal"}],
    "verify": {"kernel": "naive", "rtol": 1e-7},
    "timing": {"l2": "warm"},
}


def write_full(folder, name="job.yaml", data=None, job=FULL):
    write(f"{folder}/k.cu", '#include "k.h"\n')
    write(f"{folder}/k.h", "// a header\n")
    np.save(f"{folder}/a.npy", np.arange(4, dtype=np.float32))
    return write(f"{folder}/{name}", data or yaml.safe_dump(job, sort_keys=False))


CLEAN_TEXT = yaml.safe_dump(FULL, allow_unicode=True, sort_keys=False)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("job.yaml", CLEAN_TEXT.replace("\n", "\r\n").encode("utf-8-sig")),
        ("job.yaml", CLEAN_TEXT.encode("utf-16")),
        ("job.yaml", CLEAN_TEXT.replace(" ", "\N{NO-BREAK SPACE}")),
        ("job.yml", CLEAN_TEXT.encode("cp1252")),
        ("job.yaml", "# note\n---\n" + CLEAN_TEXT.replace("n + 1", "n+1  # why") + "---\n"),
        ("job.json", json.dumps(FULL, indent="\t").replace("\n", "\r\n").encode("utf-8-sig")),
        ("job.txt", json.dumps(FULL, indent="\t")),
    ],
    ids=["bom-crlf", "utf-16", "no-break", "cp1252", "comments", "json-tabs", "json-misnamed"],
)
def test_a_job_means_the_same_however_and_wherever_it_is_saved(name, data):
    assert load(write_full("é with spaces", name, data)) == load(write_full("clean"))


def test_facets_ignore_key_order_and_what_may_change():
    job = {
        **FULL,
        "params": {"T": FULL["params"]["T"], "x": [1, 2, 3]},
        "defines": dict(reversed(FULL["defines"].items())),
        "constants": {"n": 128},
        "restrictions": ["x > 1"],
        "metrics": {"m": "1 / time_ms"},
        "search": {"budget": 1},
        "timing": {"timeout": 1, "compile_timeout": 1, "finalists": 0, "compile_memory_mb": 99},
    }
    changed = load(write_full("b", job=dict(reversed(job.items()))))
    assert changed["facets"] == load(write_full("a"))["facets"]


@pytest.mark.parametrize(
    ("facet", "change"),
    [
        ("source", lambda job: write("k.cu", '#include "k.h"\nint x;')),
        ("header k.h", lambda job: write("k.h", "int x;")),
        ("kernel", lambda job: job.update(kernel="k<1>")),
        ("compiler_options", lambda job: job["compiler_options"].append("-use_fast_math")),
        ("parameter names", lambda job: job["params"].update(y=[1])),
        ("parameter names", lambda job: job["params"]["T"].update(define=True)),
        ("defines", lambda job: job["defines"].update(A="n + 2")),
        ("arguments", lambda job: np.save("a.npy", np.ones(4, dtype=np.float32))),
        ("arguments", lambda job: job["arguments"][0].update(size=65)),
        ("symbols", lambda job: job.update(seed=1)),
        ("launch", lambda job: job.update(shared_bytes=8)),
        ("verification", lambda job: job["verify"].update(rtol=1e-6)),
        ("verification", lambda job: job["verify"].update(block=8)),
        ("verification", lambda job: job["verify"].update(params={"T": "double"})),
        ("verification", lambda job: job["arguments"][0].update(expect="2 * i")),
        ("timing", lambda job: job["timing"].update(l2="flush")),
        ("timing", lambda job: job["timing"].update(samples=3)),
        ("timing of energy", lambda job: job.update(metrics={"m": "energy_j"})),
    ],
)
def test_each_change_shows_in_one_facet(facet, change):
    before = load(write_full("."))["facets"]
    job = copy.deepcopy(FULL)
    change(job)
    after = load(write("job.yaml", yaml.safe_dump(job)))["facets"]
    assert [name for name in before if before[name] != after[name]] == [facet]


def test_arguments():
    np.save("m.npy", np.zeros((2, 3), dtype=np.int16))
    np.arange(6, dtype=np.float64).tofile("m.bin")
    text = """
constants: {n: 4, wide: true}
arguments:
- {name: chosen, type: "'double' if wide else 'float'", size: [n, n + 1], fill: {normal: 0.5}}
- {name: other, type: float, size: 1, fill: {normal: 0.5}}
- {name: from_file, file: m.npy}
- {name: raw, type: double2, size: 3, fill: {raw: m.bin}}
- {name: cycle, type: int, size: 9, fill: [7, 8], access: inout, expect: 2 * i, atol: 1}
- {type: int2, value: [n, 1]}
symbols: [{name: gain, type: float, value: 2.5}]
verify: {rtol: 0.25, atol: 0.5}
"""
    job = load(job_file(text))
    chosen, other, from_file, raw, cycle, scalar = job["arguments"].values()
    assert (chosen["type"], chosen["size"], chosen["fill"]["scale"]) == ("double", 20, 0.5)
    assert chosen["fill"]["seed"] != other["fill"]["seed"]
    assert (from_file["type"], from_file["size"], from_file["fill"]["count"]) == ("int16", None, 6)
    assert (raw["fill"]["raw"], raw["fill"]["count"]) == (True, 6)
    assert (cycle["fill"]["rule"], cycle["expect"]["rule"]) == (8, 6)  # at i = 3
    assert (cycle["rtol"], cycle["atol"]) == (0.25, 1)
    assert (scalar["is_array"], scalar["value"]) == (False, [4, 1])
    assert (job["symbols"]["gain"]["size"], job["symbols"]["gain"]["fill"]["rule"]) == (1, 2.5)
    assert "m.npy has 6" in refusal(job_file(argument("size: 5, file: m.npy")))


def tiled_job(**verify):
    return job_file(
        params={"block_size_x": [16], "block_size_z": [2], "tile": [4], "T": ["half"]},
        block=None,
        grid_div=[["block_size_x", "tile"]],
        shared_bytes="8 * tile",
        arguments=[OUTPUT],
        verify=verify,
    )


def test_reference_takes_the_launch_that_fits_its_block():
    job = load(tiled_job(kernel="naive"))
    assert (job["kernel"]["block"], job["kernel"]["grid_div"][0]) == ([16, None, 2], 64)
    assert job["reference"] == {**job["kernel"], "name": "naive", "params": {}, "defines": {}}
    own = load(tiled_job(kernel="naive", block=8))["reference"]
    assert (own["block"], own["problem_size"][0]) == ([8, None, None], 64)
    assert (own["grid_div"][0], own["shared_bytes"]) == (None, None)


def test_a_grid_of_its_own_is_the_whole_grid():
    verify = {"kernel": "naive", "grid": 5}
    job = job_file(problem_size=[64, 64], grid_div=[2, 2], arguments=[OUTPUT], verify=verify)
    reference = load(job)["reference"]
    assert reference["grid"] == [5, None, None]
    assert reference["problem_size"] == reference["grid_div"] == [None] * 3


def test_reference_pins_parameters():
    write("k.cu", "int x = EXACT;")
    reference = load(tiled_job(params={"T": "double", "EXACT": 1}))["reference"]
    assert (reference["name"], reference["params"]) == ("k", {"T": "double"})
    assert reference["defines"] == {"EXACT": 1}
    assert "did you mean 'tile'" in refusal(tiled_job(params={"tiel": 1}))


def test_triton_and_ptx_sources():
    write("k.py", "# include <math.h>\n")
    write("k.ptx", ".version 8.0\n")
    assert load(job_file(source="k.ptx"))["kernel"]["language"] == "ptx"
    assert "Triton chooses the block" in refusal(job_file(source="k.py"))
    triton = {"source": "k.py", "block": None, "arguments": [OUTPUT]}
    assert "grid_div" in refusal(job_file(**triton))
    triton["grid_div"] = 16
    assert "in CUDA" in refusal(job_file(**triton, verify={"kernel": "naive"}))
    assert "`block`" in refusal(job_file(**triton, verify={"source": "k.cu"}))
    job = load(job_file(**triton, verify={"source": "k.cu", "block": 8}))
    assert (job["kernel"]["language"], job["reference"]["language"]) == ("triton", "cuda")
    assert job["headers"] == {}


def test_settings():
    text = """
license: MIT
metrics: {GFLOP/s: 2 / time_ms}
objective: [{maximize: GFLOP/s}, {minimize: energy_j}]
search: {strategy: random, budget: 1e3, time_limit: 2 * 60, seed: 9007199254740993}
timing: {max_samples: 3, l2: flush, give_up: 2}
"""
    job = load(job_file(text))
    assert job["objectives"] == [{"maximize": "GFLOP/s"}, {"minimize": "energy_j"}]
    assert [job["search"][k] for k in ("budget", "time_limit", "seed")] == [1000, 120, 2**53 + 1]
    assert [job["timing"][k] for k in ("min_samples", "flush", "energy")] == [3, True, True]
    assert job["licence"] == "MIT"


def test_space_only_needs_no_kernel():
    assert values(load(write("s.yaml", "params: {x: [1]}"), "--space-only")) == {"x": [1]}


def test_the_example_in_the_manual_loads():
    text = re.search(r"```yaml\n(.*?)```", (ROOT / "docs" / "job-file.md").read_text(), re.S)[1]
    write("jobs/" + yaml.safe_load(text)["source"], "")
    assert len(load(write("jobs/job.yaml", text))["workloads"]) == 2
