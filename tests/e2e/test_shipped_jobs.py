"""The jobs in jobs/ and the tutorial's commands, at small sizes on the host device."""

import math
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from harness import ROOT, ksweep, read_rows
from sweeps import on_gpu

TUTORIAL = (ROOT / "docs" / "tutorial.md").read_text()
FEW = 3

# Sizes that leave a remainder after every tile.
SMALL = {
    "demo": ["n=67"],
    "vector_add": ["n=10007"],
    "matmul": ["n=67"],
    "convolution": ["width=71", "height=35"],
    "reduction": ["n=10007"],
    "histogram": ["n=10007"],
    "datasets/conv2d": ["batch=2", "channels=8", "filters=21"],
    "datasets/max_pool": ["channels=12"],
    "datasets/gemm": ["rows=37", "columns=52", "depth=44"],
    "datasets/softmax": ["rows=7", "columns=300"],
    "datasets/layer_norm": ["rows=7", "columns=300"],
}
# Their references call a library of CUDA's.
SMALL_ON_GPU = {
    "two_pass_sum": ["n=10000019"],
    "hopper_matmul": ["m=2700", "n=3000", "k=456"],
}
JOBS = [*SMALL, *SMALL_ON_GPU]


def jobs_in(folder):
    return sorted((ROOT / "jobs" / folder).glob("*.yaml"))


def blocks(language, text):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def settings(sizes):
    return [word for size in sizes for word in ("--set", size)]


def is_hopper():
    query = ["nvidia-smi", "--id=0", "--query-gpu=compute_cap", "--format=csv,noheader"]
    return subprocess.check_output(query, text=True).strip() == "9.0"


def assert_verified(rows):
    assert rows
    assert [row["log"] for row in rows if row["status"] != "ok"] == []
    assert all(row["verified"] for row in rows)


@pytest.fixture(autouse=True)
def array_indices_are_checked(monkeypatch):
    monkeypatch.setenv("KSWEEP_CXX", "c++ -fsanitize=bounds -fsanitize-undefined-trap-on-error")


@pytest.mark.parametrize("name", JOBS)
def test_job_checks_at_full_size(name):
    ksweep("check", ROOT / "jobs" / f"{name}.yaml")


def test_no_job_is_left_out():
    shipped = jobs_in(".") + jobs_in("datasets")
    tested = [*JOBS, "datasets/tvm"]  # in test_tvm.py
    assert {job.resolve() for job in shipped} == {ROOT / "jobs" / f"{name}.yaml" for name in tested}


@pytest.mark.parametrize("name", SMALL)
def test_sampled_variants_are_right(name):
    job = ROOT / "jobs" / f"{name}.yaml"
    workloads = len(yaml.safe_load(job.read_text()).get("workloads", [0]))
    budget = 2 if workloads > 1 else 4
    search = ["--strategy", "random", "--budget", budget]
    ksweep("run", job, "-o", "out.h5", "--device", "host", *settings(SMALL[name]), *search)
    rows = read_rows("out.h5")
    assert len(rows) == budget * workloads
    assert_verified(rows)


def test_two_passes_miss_no_count():
    job = yaml.safe_load((ROOT / "jobs/two_pass_sum.yaml").read_text())
    del job["verify"]
    job["source"] = str(ROOT / "kernels/two_pass_sum.cu")
    job["constants"]["n"] = n = 100_003
    total, counts = job["arguments"][:2]
    counts["fill"] = "2**32 - 1 - i"
    total["expect"] = sum(2**32 - 1 - i for i in range(n))
    Path("job.yaml").write_text(yaml.safe_dump(job, sort_keys=False))
    search = ["--strategy", "random", "--budget", FEW]
    ksweep("run", "job.yaml", "-o", "out.h5", "--device", "host", *search)
    assert_verified(read_rows("out.h5"))


@on_gpu
@pytest.mark.parametrize(
    ("name", "ratio"), [("two_pass_sum", "of_cub"), ("hopper_matmul", "of_cublas")]
)
def test_every_variant_agrees_with_the_library(device, name, ratio):
    if name == "hopper_matmul" and not is_hopper():
        pytest.skip("no Hopper GPU")
    job = ROOT / "jobs" / f"{name}.yaml"
    ksweep("run", job, "-o", "out.h5", "--device", device, *settings(SMALL_ON_GPU[name]))
    rows = read_rows("out.h5")
    assert_verified(rows)
    assert all(row[ratio] > 0 for row in rows)


def test_examples_page_quotes_its_jobs():
    page = (ROOT / "docs" / "examples.md").read_text()
    texts = {job.name: job.read_text() for job in jobs_in(".")}
    assert [b for b in blocks("yaml", page) if not any(b in text for text in texts.values())] == []
    assert [name for name in texts if f"../jobs/{name}" not in page] == []


def test_every_convolution_has_100000_schedules():
    job = yaml.safe_load((ROOT / "jobs/datasets/conv2d.yaml").read_text())
    assert len(job["workloads"]) == 7
    for workload in job["workloads"]:
        Path("one.yaml").write_text(
            yaml.safe_dump(job | {"workloads": [workload]}, sort_keys=False)
        )
        assert int(ksweep("space", "one.yaml", "--count").stdout) >= 100_000


def test_tutorial_quotes_and_runs_its_jobs():
    texts = [job.read_text() for job in jobs_in("tutorial")]
    assert [b for b in blocks("yaml", TUTORIAL) if not any(b in text for text in texts)] == []
    for job in jobs_in("tutorial"):
        assert f"ksweep run jobs/tutorial/{job.name}\n" in TUTORIAL


def run_command(line, budget):
    words = shlex.split(line)
    for ending, extra in re.findall(r"^\| `(\S+)` \| `(.+)` \|$", TUTORIAL, re.MULTILINE):
        if any(word.endswith(ending) for word in words):
            words += extra.split()
    if words[0] == "python3":
        subprocess.run([sys.executable, *words[1:]], check=True)
        return
    assert words[0] == "ksweep"
    if words[1] == "run":
        words += ["--device", "host"] + (
            ["--strategy", "random", "--budget", budget] if budget else []
        )
    assert ksweep(*words[1:]).stdout


def follow_step(number, budget=FEW):
    """Runs the commands of one step, and returns the rows of all its results."""
    for folder in ("jobs", "kernels"):
        shutil.copytree(ROOT / folder, folder, ignore=shutil.ignore_patterns("*.npy"))
    section = TUTORIAL.split(f"\n## {number}. ")[1].split("\n## ")[0]
    for line in "".join(blocks("sh", section)).splitlines():
        run_command(line, budget)
    return [row for path in sorted(Path("output").glob("*.h5")) for row in read_rows(path)]


def test_step_1_times_compiling_and_running():
    rows = follow_step(1)
    assert_verified(rows)
    assert all(row["compile_ms"] > 0 and row["time_ms"] > 0 for row in rows)


def test_step_2_builds_one_metric_on_another():
    rows = follow_step(2)
    assert_verified(rows)
    for row in rows:
        assert row["GB/s"] == pytest.approx(12 * 10007 / row["time_ms"] / 1e6)
        assert row["grid"][0] == math.ceil(10007 / (row["block_size_x"] * row["tile"]))


def test_step_3_resumes_and_explains_the_skipped_variant():
    rows = sorted(follow_step(3, budget=None), key=lambda row: row["block_size_x"])
    assert [row["block_size_x"] for row in rows] == [4, 8, 16, 24, 32, 64]
    assert {row["run"] for row in rows} == {0, 1}
    assert_verified(rows[:-1])
    assert rows[-1]["status"] == "invalid_launch"
    assert "1024" in rows[-1]["log"]


def test_step_4_invents_no_energy():
    rows = follow_step(4)
    assert_verified(rows)
    assert all(math.isnan(row["GFLOP/J"]) and row["registers/block"] > 0 for row in rows)


def test_step_5_times_the_naive_kernel():
    rows = follow_step(5)
    assert_verified(rows)
    assert all(row["reference_ms"] > 0 for row in rows)


def test_step_6_verifies_atomic_sums():
    rows = follow_step(6)
    assert len(rows) == 3 * FEW
    assert_verified(rows)


def test_step_7_records_the_error_of_each_type():
    rows = follow_step(7, budget=7)
    assert_verified(rows)
    assert len({row["Storage"] for row in rows}) > 1
    # The mantissas have 53, 24, 11 and 8 bits.
    digits = {"double": (14, 16.1), "float": (6, 8), "half": (3, 4.2), "bfloat16": (2, 3.2)}
    for row in rows:
        least, most = digits[
            "float" if row["Sum"] != row["Storage"] == "double" else row["Storage"]
        ]
        assert least < row["digits"] < most
