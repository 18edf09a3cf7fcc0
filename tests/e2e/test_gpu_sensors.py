"""Ties, throttling, energy and clock control, on the test-only driver and NVML."""

import math
import os
import signal

import pytest
from fake_gpus import Act, FakeGpus, needs_nvml, scripted_job
from harness import ksweep, read_rows, read_table
from launches import OUTPUT, Launch, each_once, send

RUN = ["run", "job.yaml", "--allow-clock-control"]
RESTORED = "0,0,0"


def test_ten_identical_variants_tie_and_one_10_percent_slower_does_not():
    scripted_job({"k": "range(11)"}, time_ms="0.11 if k == 4 else 0.1")
    ksweep("run", "job.yaml", env=FakeGpus(noise=0.02).env)
    rows = read_rows(OUTPUT)
    assert len({row["time_ms"] for row in rows}) == 11
    tied = [rows[final["row"]]["k"] for final in read_table(OUTPUT, "finals") if final["tied"]]
    assert sorted(tied) == [k for k in range(11) if k != 4]


@needs_nvml
def test_a_gpu_that_stays_hot_gives_flagged_results_after_few_retries():
    scripted_job({"k": "range(20)"}, timing={"finalists": 0})
    gpus = FakeGpus(hot_readings=math.inf)
    ksweep("run", "job.yaml", env=gpus.env)
    assert {(row["status"], row["throttled"]) for row in each_once(range(20))} == {("ok", 1)}
    assert 20 < len(gpus.events("hot")) <= 30


@needs_nvml
def test_samples_are_taken_again_once_the_gpu_has_cooled():
    scripted_job({"k": [0]})
    gpus = FakeGpus(hot_readings=2)
    ksweep("run", "job.yaml", env=gpus.env)
    assert len(gpus.events("hot")) == 2
    assert [(row["status"], row["throttled"]) for row in read_rows(OUTPUT)] == [("ok", 0)]


@needs_nvml
def test_energy_is_power_times_time():
    timing = {"energy": True, "energy_time": 0.5, "finalists": 0}
    scripted_job({"k": [1, 20]}, time_ms="k", timing=timing)
    ksweep("run", "job.yaml", env={**FakeGpus("HH").env, "CUDA_VISIBLE_DEVICES": "1"})
    for row in each_once([1, 20]):
        assert row["power_w"] == 200
        # The gaps between launches cost energy too, and on a busy machine they are long.
        assert 0.6 < row["energy_j"] / (200 * row["k"] / 1e3) < 4


def test_without_nvml_there_are_times_but_no_readings():
    scripted_job({"k": [1]}, timing={"energy": True})
    done = ksweep("run", "job.yaml", env=FakeGpus(no_nvml=True).env)
    [row] = read_rows(OUTPUT)
    assert row["status"] == "ok"
    assert all(math.isnan(row[name]) for name in ["energy_j", "temperature_c", "sm_clock_mhz"])
    assert "energy cannot be measured" in done.stderr


@needs_nvml
@pytest.mark.parametrize(
    ("words", "privileged", "message"),
    [(RUN[:2], True, "--allow-clock-control"), (RUN, False, "no permission")],
)
def test_clocks_need_the_flag_and_the_privilege(words, privileged, message):
    scripted_job({"nvml_gr_clock": [1000]})
    gpus = FakeGpus(privileged=privileged)
    assert message in ksweep(*words, env=gpus.env, status=2).stderr
    assert not gpus.events("clocks")
    assert not os.path.exists(OUTPUT)


@needs_nvml
def test_each_variant_runs_at_its_own_clocks_through_crashes_and_they_are_put_back():
    params = {
        "k": [0, 1, 2],
        "nvml_gr_clock": [750, 9000, 1000],
        "nvml_mem_clock": [1200],
        "nvml_pwr_limit": [300],
    }
    scripted_job(params, time_ms="0.1", act=f"{Act.CRASH} if k == 1 else 0")
    gpus = FakeGpus(privileged=True)
    ksweep(*RUN, env=gpus.env)
    rows = read_rows(OUTPUT)
    assert len(rows) == 9
    for row in rows:
        mhz = row["nvml_gr_clock"]
        if mhz == 9000:
            assert (row["status"], "9000" in row["log"]) == ("launch_error", True)
        elif row["k"] == 1:
            assert row["status"] == "runtime_error"
        else:
            assert (row["sm_clock_mhz"], row["memory_clock_mhz"]) == (mhz, 1200)
            assert row["time_ms"] == pytest.approx(0.1 * 1500 / mhz)
    assert "750,1200,300000" in gpus.events("clocks")
    assert gpus.events("clocks")[-1] == RESTORED


@needs_nvml
@pytest.mark.parametrize("ranks", [None, 2])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_clocks_are_put_back_when_a_rank_is_ended_mid_kernel(number, ranks):
    params = {"nvml_gr_clock": [900], "nvml_pwr_limit": [250]}
    scripted_job(params, act=str(Act.HANG), timing={"timeout": 600})
    gpus = FakeGpus(privileged=True)
    with Launch(*RUN, ranks=ranks, env=gpus.env) as run:
        run.until(lambda: "900,0,250000" in gpus.events("clocks"))
        send(run.pids() if number == signal.SIGTERM else [run.rank(0)], number)
        run.finish()
    assert gpus.events("clocks")[-1] == RESTORED
