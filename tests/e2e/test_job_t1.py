"""T1 files, as they are really written."""

import json
import shutil

import numpy as np
import pytest
from harness import SHARED_DATA, ksweep, needs_shared_data, read_rows
from job_reader import load, refusal, values, write

PUBLIC = sorted((SHARED_DATA / "t1").glob("*.json"))
OUT = {"Name": "c", "Type": "float", "MemoryType": "Vector", "Size": 64, "AccessType": "WriteOnly"}


def t1_file(top=None, **kernel):
    write("k.cu", "__global__ void k() {}\n")
    parameters = [
        {"Name": "bx", "Type": "int", "Values": "[16, 32]", "Default": 7},
        {"Name": "width", "Type": "uint", "Values": "[3] + list(range(5, 8, 2))"},
    ]
    job = {
        "General": {"FormatVersion": "1"},
        "ConfigurationSpace": {
            "TuningParameters": parameters,
            "Conditions": [{"Expression": "bx > width", "Parameters": []}],
        },
        "KernelSpecification": {
            "Language": "CUDA",
            "KernelName": "k",
            "KernelFile": "k.cu",
            "CompilerOptions": [""],
            "LocalSize": {"X": "bx"},
            "GlobalSize": {"X": "4096", "Y": 2},
            "Stream": None,
            **kernel,
        },
        **(top or {}),
    }
    return write("t1.json", json.dumps(job, indent=1))


def test_global_size_counts_blocks_or_threads():
    job = load(t1_file())
    assert (job["kernel"]["block"], job["kernel"]["grid"]) == ([16, 1, 1], [4096, 2, 1])
    assert (job["options"], job["warnings"], job["restrictions"]) == ([], [], ["bx > width"])
    threads = load(t1_file(GlobalSizeType="OpenCL"))["kernel"]
    assert (threads["grid"][0], threads["problem_size"]) == (None, [4096, 2, 1])


def test_problem_size_wins_with_a_warning():
    job = load(t1_file(ProblemSize=[130, 293], GridDivX=["bx", "width"], GridDivY=[]))
    kernel = job["kernel"]
    assert (kernel["grid"][0], kernel["problem_size"]) == (None, [130, 293, None])
    assert kernel["grid_div"] == [48, 1, 1]
    assert "GlobalSize is not used" in job["warnings"][0]


def test_arguments_and_answers():
    vector = {"Type": "float", "MemoryType": "Vector", "AccessType": "ReadOnly"}
    answer = {"TargetName": "c", "FillType": "Generator", "DataSource": "2 * i"}
    arguments = [
        {**OUT, "FillType": "Constant", "FillValue": 0.0},
        {**vector, "Size": "ProblemSize[0] + max(width) - 1", "FillType": "Random", "FillValue": 9},
        {**vector, "Name": "f", "Size": "max(width)", "FillType": "Random", "MemType": "Constant"},
        {"Name": "n", "Type": "int32", "MemoryType": "Scalar", "FillValue": 5},
    ]
    references = [{**answer, "ValidationThreshold": 0.1}]
    job = load(t1_file(ProblemSize=[100], Arguments=arguments, ReferenceArguments=references))
    out, unnamed, constant, scalar = job["arguments"].values()
    assert (out["access"], out["fill"]["kind"], out["expect"]["rule"]) == ("out", "rule", 6)
    assert (out["rtol"], out["atol"]) == (0, 0.1)
    assert (unnamed["size"], unnamed["fill"]["scale"], scalar["value"]) == (106, 9, 5)
    assert job["symbols"] == {"f": constant}


def test_a_t1_file_runs_and_verifies():
    weights = {"Name": "f", "Type": "float", "MemoryType": "Vector", "Size": "max(width)"}
    arguments = [
        {**OUT, "FillType": "Constant", "FillValue": 100},
        {**weights, "FillType": "Generator", "DataSource": "i", "MemType": "Constant"},
    ]
    answer = {"TargetName": "c", "FillType": "Generator", "DataSource": "100 + 2 * (i % 7)"}
    path = t1_file(
        {"Search": {"Name": "Random"}, "Budget": {"Type": "ConfigurationCount", "BudgetValue": 2}},
        KernelFile="add.cu",
        ProblemSize=[64],
        Arguments=arguments,
        ReferenceArguments=[answer],
    )
    code = """__constant__ float f[33];
__global__ void k(float *c, float *same) {
    int i = blockIdx.x * bx + threadIdx.x;
    c[i] += f[i % 7] + same[i % 7];
}"""
    write("add.cu", code)
    ksweep("run", path, "--device", "host", "-o", "out.h5")
    assert [(row["status"], row["verified"]) for row in read_rows("out.h5")] == [("ok", 1)] * 2


@pytest.mark.parametrize("wrap", [dict, lambda budget: [budget]])
def test_budget_is_an_object_or_a_list(wrap):
    budget = wrap({"Type": "ConfigurationFraction", "BudgetValue": 0.5})
    search = load(t1_file({"Budget": budget, "Search": {"Name": "Random"}}))["search"]
    assert (search["strategy"].lower(), search["fraction"]) == ("random", 0.5)


def test_keys_without_effect_are_named():
    job = load(t1_file({"SearchSettings": {}}, Misc={"jitify": True}))
    assert "SearchSettings, Misc" in job["warnings"][0]


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("Language 'OpenCL'", {"Language": "OpenCL"}),
        ("Profiling", {"Profiling": True}),
        ("SimulationInput", {"SimulationInput": "cache.json"}),
        ("Type 'custom'", {"Arguments": [{**OUT, "Type": "custom"}]}),
        ("Type 'float16'", {"Arguments": [{**OUT, "Type": "float16"}]}),
        ("MemoryType 'Local'", {"Arguments": [{**OUT, "MemoryType": "Local"}]}),
        ("MemType 'Texture'", {"Arguments": [{**OUT, "MemType": "Texture"}]}),
        ("FillType 'Script'", {"Arguments": [{**OUT, "FillType": "Script"}]}),
        ("Objective 'error'", {"top": {"General": {"Objective": "error"}}}),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(name, keys):
    path = t1_file(**keys)
    message = refusal(path)
    line = int(message.split(":")[1])
    assert name in message
    assert name.split()[0] in path.read_text().splitlines()[line - 1]


@needs_shared_data
@pytest.mark.parametrize("path", PUBLIC, ids=lambda path: path.stem)
def test_public_file_loads(path):
    t1 = json.loads(path.read_text())
    parameters = t1["ConfigurationSpace"]["TuningParameters"]
    expected = {p["Name"]: list(dict.fromkeys(eval(p["Values"]))) for p in parameters}
    assert values(load(path, "--space-only")) == expected

    kernel = t1["KernelSpecification"]
    write(kernel["KernelFile"], "")
    np.zeros(2**20, np.float32).tofile("ArgumentData.bin")
    with open("Coulomb3d.bin", "wb") as answer:
        answer.truncate(4 * 256**3)
    shutil.copy(path, "t1.json")
    if kernel["Language"] == "CUDA":
        assert len(load("t1.json")["arguments"]) == len(kernel["Arguments"])
    else:
        assert kernel["Language"] in refusal("t1.json")
