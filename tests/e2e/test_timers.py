"""Which timer measures a sweep, and hardware counters, on the test-only driver and CUPTI."""

import math

import pytest
from fake_gpus import CUPTI, FakeGpus, needs_cupti, scripted_job
from harness import ksweep, read_table
from sweeps import OUT, run

pytestmark = needs_cupti
EVENT_MS = 0.002
COUNTERS = ["fake__launches.sum", "fake__time.sum"]
needs_counters = pytest.mark.skipif(
    CUPTI.exists() and b"cuptiRangeProfilerStart" not in CUPTI.read_bytes(),
    reason="built without CUPTI's headers",
)


def gpus_with(**settings):
    return FakeGpus(**{"cupti": True, "event_ms": EVENT_MS, "host_delay_ms": 0.007, **settings})


def sweep(gpus, count=3, keys=None, status=0, output=OUT, **timing):
    """Variant k takes k microseconds."""
    scripted_job({"k": f"range(1, {count + 1})"}, time_ms="k / 1000", timing=timing, **keys or {})
    return run(device="cuda", env=gpus.env, status=status, output=output)


def assert_timed_by(timer, done):
    assert done.rows
    for row in done.rows:
        time_ms = row["k"] / 1000 + (EVENT_MS if timer == "events" else 0)
        assert (row["status"], row["timer"]) == ("ok", timer)
        assert row["samples_ms"] == pytest.approx([time_ms] * row["sample_count"], rel=1e-3)


@pytest.mark.parametrize("l2", ["warm", "flush"])
@pytest.mark.parametrize("timer", ["auto", "cupti", "events"])
def test_cupti_leaves_out_what_events_add(timer, l2):
    gpus = gpus_with()
    done = sweep(gpus, timer=timer, l2=l2, samples=150)
    assert_timed_by("events" if timer == "events" else "cupti", done)
    assert "events" not in done.stderr
    assert (len(gpus.events("released")) >= 3 * 150) == (l2 == "flush")
    assert ("CUDA events" in ksweep("export", OUT, "--format", "card").stdout) == (
        timer == "events"
    )
    [winner] = [final for final in read_table(OUT, "finals") if final["winner"]]
    assert winner["time_ms"] == pytest.approx(done.rows[winner["row"]]["time_ms"], rel=1e-3)


@pytest.mark.parametrize("setting", [{"cupti": False}, {"cupti_is_blind": 1}, {"profiled": 1}])
def test_events_stand_in_where_cupti_cannot_work_unless_the_job_insists(setting):
    gpus = gpus_with(host_delay_ms=0, **setting)
    done = sweep(gpus)
    assert_timed_by("events", done)
    assert done.stderr.count("events") == 1
    scripted_job({}, timing={"timer": "cupti"})
    refused = ksweep("run", "job.yaml", "--device", "cuda", env=gpus.env, status=None)
    assert refused.returncode == (2 if "cupti" in setting else 1)
    assert "CUPTI" in refused.stderr


@pytest.mark.parametrize("timer", ["cupti", "events"])
def test_blocking_launches_change_no_time(timer):
    gpus = gpus_with()
    gpus.env["CUDA_LAUNCH_BLOCKING"] = "1"
    assert_timed_by(timer, sweep(gpus, timer=timer))


def test_steps_have_their_own_times_and_add_up():
    def taking(time_ms):
        return {"arguments": ["out", "in_", "count", {"type": "float", "value": time_ms}, "action"]}

    path = scripted_job({}, launches=[{"kernel": "scripted", **taking(t)} for t in (0.003, 0.005)])
    path.write_text(path.read_text().replace("\nkernel: scripted", ""))
    [row] = run(device="cuda", env=gpus_with().env).rows
    assert row["time_ms"] == pytest.approx(0.008, rel=1e-3)
    steps = read_table(OUT, "launches")
    assert [step["time_ms"] for step in steps] == pytest.approx([0.003, 0.005], rel=1e-3)


def test_a_file_keeps_the_timer_that_it_began_with():
    sweep(gpus_with(cupti=False))
    assert "began with events" in sweep(gpus_with(), 5, timer="cupti", status=2).stderr
    done = sweep(gpus_with(), 5)
    assert len(done.rows) == 5
    assert_timed_by("events", done)

    sweep(gpus_with(), output="cupti.h5")
    refused = sweep(gpus_with(cupti=False), 5, output="cupti.h5", status=2)
    assert "the file began with CUPTI" in refused.stderr
    merged = ksweep("merge", OUT, "cupti.h5", "-o", "both.h5", status=2)
    assert "one was timed with CUPTI and the other with events" in merged.stderr


def test_cpu_times_are_labelled_as_such():
    scripted_job({}, timing={"timer": "cupti", "counters": COUNTERS})
    [row] = run().rows
    assert row["timer"] == "cpu"
    assert math.isnan(row[COUNTERS[0]])


@needs_counters
def test_counters_are_columns_that_metrics_and_later_runs_use():
    keys = {"metrics": {"twice": "2 * fake__time.sum"}, "objective": {"maximize": "twice"}}
    gpus = gpus_with(privileged=1, host_delay_ms=0)
    sweep(gpus, 3, keys, counters=COUNTERS)
    keys["metrics"]["thrice"] = "3 * fake__time.sum"
    done = sweep(gpus, 4, keys, counters=COUNTERS)
    assert_timed_by("cupti", done)
    for row in done.rows:
        assert row["fake__launches.sum"] == 2  # one for each pass, and none of the samples
        found = [row[name] for name in ("fake__time.sum", "twice", "thrice")]
        assert found == pytest.approx([k * row["k"] / 1000 for k in (1, 2, 3)], rel=1e-3)
    assert [done.rows[f["row"]]["k"] for f in read_table(OUT, "finals") if f["winner"]] == [4]


@needs_counters
def test_without_permission_for_counters_it_says_so_once_and_goes_on():
    scripted_job({"k": "range(1, 41)"}, time_ms="k / 1000", timing={"counters": COUNTERS})
    done = run(device="cuda", env=gpus_with(models="HH").env, ranks=2)
    assert_timed_by("cupti", done)
    assert done.stderr.count("counters cannot be read") == 1
    assert all(math.isnan(row[name]) for row in done.rows for name in COUNTERS)


@needs_counters
@pytest.mark.parametrize(
    ("name", "complaint"),
    [("fake__nothing.sum", "no counter 'fake__nothing.sum'"), ("bytes", "named in full")],
)
def test_an_unknown_counter_is_refused(name, complaint):
    assert complaint in sweep(gpus_with(privileged=1), counters=[name], status=2).stderr
