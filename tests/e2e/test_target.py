"""What a job says about its GPU: `multiprocessors` in expressions, and the key `arch`."""

import re
from pathlib import Path

import pytest
from fake_gpus import SCRIPTED, FakeGpus, scripted_job
from harness import ksweep, read_rows, read_table

OUTPUT = "output/job.h5"
COUNTS = {"Fake H100": 4, "Fake A100": 3}


def run(models, *flags, status=0):
    ranks = len(models) if len(models) > 1 else None
    return ksweep("run", "job.yaml", *flags, env=FakeGpus(models).env, ranks=ranks, status=status)


def rows_by_model():
    names = [device["name"] for device in read_table(OUTPUT, "devices")]
    return [(names[row["device"]], row) for row in read_rows(OUTPUT)]


def grids():
    return sorted(row["grid"][0] for row in read_rows(OUTPUT))


def place_of(text):
    lines = Path("job.yaml").read_text().splitlines()
    return f"job.yaml:{next(i for i, line in enumerate(lines, 1) if text in line)}: "


def waves_job(blocks="waves * multiprocessors", waves=2):
    scripted_job(
        {"k": [1, 5]},
        time_ms="0.01 * multiprocessors",
        constants={"waves": waves, "blocks": blocks},
        defines={"BLOCKS": "blocks"},
        grid=["k * blocks"],
    )


@pytest.mark.parametrize("runs", [["HA"], ["H", "A"]])
def test_each_model_gets_its_own_count(runs):
    waves_job()
    for models in runs:
        run(models)
    rows = rows_by_model()
    assert len(rows) == 4
    for model, row in rows:
        slowness = 2 if model == "Fake A100" else 1
        assert row["grid"][0] == row["k"] * 2 * COUNTS[model]
        assert row["time_ms"] == pytest.approx(0.01 * COUNTS[model] * slowness)
        assert f"#define BLOCKS {2 * COUNTS[model]}\n" in row["source"]


def test_a_resume_refuses_another_formula_or_a_set_count():
    waves_job()
    run("H")
    assert "'multiprocessors'" in run("H", "--set", "multiprocessors=9", status=2).stderr
    waves_job(blocks="waves * multiprocessors + 1")
    assert "constant 'blocks'" in run("H", status=2).stderr
    waves_job(waves=3)
    assert "constant 'waves'" in run("H", status=2).stderr
    run("H", "--set", "multiprocessors=9", "--overwrite")
    assert grids() == [27, 135]
    assert "whole number" in run("H", "--set", "multiprocessors=0", status=2).stderr


@pytest.mark.parametrize(
    ("keys", "mark"),
    [
        ({"params": {"k": "range(1, most + 1)"}}, "range("),
        ({"params": {"k": "range(1, 9)"}, "restrictions": ["k <= most"]}, "k <="),
        ({"params": {"k": "range(1, 5)"}, "metrics": {"share": "k / most"}}, "share"),
    ],
)
def test_what_all_rows_share_needs_one_count(keys, mark):
    scripted_job(constants={"most": "multiprocessors"}, grid=["k"], **keys)
    refusal = run("HA", status=2).stderr
    assert place_of(mark) in refusal
    assert "--set multiprocessors=N" in refusal
    run("H")
    assert grids() == [1, 2, 3, 4]
    assert "(from 4 to 3)" in run("A", status=2).stderr
    run("A", "--set", "multiprocessors=4")
    assert grids() == [1, 1, 2, 2, 3, 3, 4, 4]


def test_commands_without_a_gpu_say_what_they_assume():
    scripted_job({"k": "range(multiprocessors)"})
    done = ksweep("space", "job.yaml")
    assert (done.stdout, "taken to be 132" in done.stderr) == ("132\n", True)
    done = ksweep("check", "job.yaml", "--arch", "sm_80")
    assert ("108 variants" in done.stdout, "taken to be 108" in done.stderr) == (True, True)
    done = ksweep("space", "job.yaml", "--set", "multiprocessors=7")
    assert (done.stdout, done.stderr) == ("7\n", "")
    scripted_job({"k": "range(multiprocessors)"}, arch="sm_80")
    assert ksweep("space", "job.yaml").stdout == "108\n"


def test_a_run_resumes_what_compile_began():
    waves_job()
    assert "taken to be 132" in ksweep("compile", "job.yaml", "--arch", "sm_90").stderr
    assert grids() == [264, 1320]
    assert "0 programs compiled" in run("H").stdout
    assert grids() == [8, 40]


def test_a_compile_error_from_an_assumed_count_does_not_stand():
    code = SCRIPTED + 'static_assert(COUNT < 100, "");'
    scripted_job({"k": [1]}, code=code, defines={"COUNT": "multiprocessors"})
    ksweep("compile", "job.yaml", "--arch", "sm_90", status=1)
    run("H")
    assert [row["status"] for row in read_rows(OUTPUT)] == ["ok"]


def test_a_job_that_defines_the_name_or_never_uses_it_is_left_alone():
    scripted_job({"k": [1]}, constants={"multiprocessors": 50}, grid=["multiprocessors"])
    run("H")
    assert grids() == [50]
    scripted_job({"k": [1]}, task="keep the multiprocessors busy")
    run("H", "--overwrite")
    assert read_table(OUTPUT, "workloads/constants") == []


def test_arch_comes_from_the_job_unless_the_flag_is_given():
    scripted_job({"k": [1]}, arch="sm_80")
    assert "compiles for sm_80" in ksweep("check", "job.yaml").stdout
    ksweep("compile", "job.yaml")
    assert ".target sm_80" in read_rows(OUTPUT)[0]["ptx"]
    run("H", "--arch", "sm_90a", "--overwrite")
    assert ".target sm_90a" in read_rows(OUTPUT)[0]["ptx"]
    scripted_job({"k": [1]}, arch="sm_90a")
    run("HH", "--overwrite")
    assert ".target sm_90a" in read_rows(OUTPUT)[0]["ptx"]


@pytest.mark.parametrize("command", ["check", "compile", "run"])
def test_an_architecture_that_cannot_exist_is_refused_by_line(command):
    scripted_job({"k": [1]}, arch="sm_91")
    refusal = ksweep(command, "job.yaml", status=2).stderr
    assert place_of("sm_91") in refusal
    assert "sm_90" in refusal


@pytest.mark.parametrize(("arch", "models"), [("sm_90", "HA"), ("sm_80", "H"), ("sm_86", "A")])
def test_an_architecture_that_a_gpu_cannot_run_is_refused_before_the_sweep(arch, models):
    scripted_job({"k": [1]}, arch=arch)
    refusal = run(models, status=2).stderr
    assert re.search(f"{place_of(arch)}the Fake {models[-1]}100 .* cannot run .* {arch}", refusal)
    assert not Path(OUTPUT).exists()
