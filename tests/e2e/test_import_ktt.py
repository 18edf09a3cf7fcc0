"""KTT's own JSON, and what its T4 files add to the schema."""

import json
import math
from datetime import datetime

import numpy as np
import pytest
from harness import ksweep, read_rows, read_table
from records import exported, import_bytes, t4, t4_result


def launch(duration=120.0, function="add", registers=12, counters=(), **more):
    return {
        "KernelFunction": function,
        "Duration": duration,
        "GlobalSize": {"X": 64, "Y": 4, "Z": 1},
        "LocalSize": {"X": 32, "Y": 2, "Z": 1},
        "CompilationData": {
            "RegistersCount": registers,
            "LocalMemorySize": 1024,
            "PrivateMemorySize": 16,
        },
        "ProfilingData": {"Counters": [{"Name": n, "Type": t, "Value": v} for n, t, v in counters]},
        **more,
    }


def result(x, *launches, **more):
    return {
        "KernelName": "adder",
        "Status": "Ok",
        "Configuration": [{"Name": "x", "Value": x, "ValueType": "UnsignedInt"}],
        "TotalDuration": sum(one["Duration"] for one in launches),
        "TotalOverhead": 20000.0,
        "DataMovementOverhead": 10990.0,
        "SearcherOverhead": 7.0,
        "ValidationOverhead": 3.0,
        "ComputationResults": launches,
        **more,
    }


def ktt(*results, **metadata):
    usual = {"ComputeApi": "CUDA", "Device": "GPU K", "TimeUnit": "Microseconds"}
    metadata = usual | {"Timestamp": "2024-07-10 07:36:6 UTC"} | metadata
    return json.dumps({"Metadata": metadata, "Results": results}, indent=2, sort_keys=True)


def test_a_result_keeps_its_time_kernel_counters_and_readings():
    counters = [("dram__bytes.sum", "Double", 4096.0), ("huge", "UnsignedInt", 2**64 - 1)]
    sensors = {"PowerUsage": 75000, "EnergyConsumption": 0.009, "SMFrequency": 1500}
    checked = {"ValidationOverhead": 5000.0, "CompilationOverhead": 7000.0}
    text = ktt(result(1, launch(counters=counters, **sensors)), result(2, launch(80.0), **checked))
    done = import_bytes(text)
    assert ("KTT file" in done.stdout, done.stderr) == (True, "")
    first, second = read_rows("out.h5")
    expected = {
        "x": 1,
        "time_ms": 0.12,
        "samples_ms": [0.12],
        "registers": 12,
        "static_shared_bytes": 1024,
        "local_bytes": 16,
        "grid": [64, 4, 1],
        "block": [32, 2, 1],
        "dram__bytes.sum": 4096,
        "huge": float(2**64),
        "power_w": 75,
        "energy_j": 0.009,
        "sm_clock_mhz": 1500,
        "compile_ms": pytest.approx(9),
        "verified": 0,
        "timestamp_s": datetime.fromisoformat("2024-07-10 07:36:06+00:00").timestamp(),
    }
    assert {name: first[name] for name in expected} == expected
    assert (second["compile_ms"], second["verified"]) == (7, 1)
    assert math.isnan(second["dram__bytes.sum"])
    assert [first["elapsed_s"], second["elapsed_s"]] == pytest.approx([0.02012, 0.0402])
    [best] = exported("out.h5", "--top", "1")
    assert (best["job"], best["device"], best["params"]) == ("adder", "GPU K", {"x": 2})


@pytest.mark.parametrize(
    ("unit", "ms"), [("Nanoseconds", 0.00012), ("Milliseconds", 120), ("Seconds", 120e3)]
)
def test_every_unit_of_time(unit, ms):
    import_bytes(ktt(result(1, launch()), TimeUnit=unit))
    assert read_rows("out.h5")[0]["time_ms"] == read_table("out.h5", "launches")[0]["time_ms"] == ms


def test_every_status():
    statuses = {
        "DeviceLimitsExceeded": "invalid_launch",
        "CompilationFailed": "compile_error",
        "ComputationFailed": "runtime_error",
        "ValidationFailed": "wrong_result",
        "Ok": "runtime_error",  # in no time at all
    }
    blank = result(0, KernelName="", Status="ComputationFailed", Configuration=[])
    results = [result(x, Status=word) for x, word in enumerate(statuses)]
    assert "left out: 1" in import_bytes(ktt(blank, *results)).stderr
    assert [row["status"] for row in read_rows("out.h5")] == list(statuses.values())


def test_several_launches_make_one_row_with_steps():
    durations, functions, values = [100.0, 300.0, 600.0], ["a", "b", "a"], [10, 50, 20]
    kinds = {"n.sum": "Double", "n.max": "Double", "n.min": "Double", "n.avg.pct": "Double"}
    kinds |= {"transactions": "UnsignedInt", "efficiency": "Percent"}
    launches = [
        launch(t, f, v, [(*k, v) for k in kinds.items()], PowerUsage=v * 1000, EnergyConsumption=v)
        for t, f, v in zip(durations, functions, values, strict=True)
    ]
    import_bytes(ktt(result(1, *launches, TotalDuration=1500.0)))
    [row] = read_rows("out.h5")
    mean = np.average(values, weights=durations)
    assert [row[name] for name in kinds] == pytest.approx([80, 50, 10, mean, 80, mean])
    assert (row["time_ms"], row["registers"], row["energy_j"]) == (1.5, 50, 80)
    assert row["power_w"] == pytest.approx(mean)
    steps = [(s["kernel"], s["count"], s["time_ms"]) for s in read_table("out.h5", "launches")]
    assert steps == [("a", 2, pytest.approx(0.7)), ("b", 1, 0.3)]
    import_bytes(ktt(result(1, *launches)).replace("TotalDuration", "Unknown"))
    assert read_rows("out.h5")[0]["time_ms"] == pytest.approx(1)
    for command in (["show", "--row", "0"], ["best"], ["best", "--format", "header"]):
        ksweep(command[0], "out.h5", *command[1:])


def test_opencl_counts_threads_and_no_registers():
    import_bytes(ktt(result(1, launch(registers=0)), ComputeApi="OpenCL"))
    [row] = read_rows("out.h5")
    assert (row["grid"], row["block"], row["registers"]) == ([2, 2, 1], [32, 2, 1], -1)


def test_a_declared_text_stays_a_text():
    pairs = [("s", "8", "String"), ("n", "8", "Int"), ("d", 0.5, "Double"), ("b", True, "Bool")]
    pairs = [{"Name": name, "Value": value, "ValueType": kind} for name, value, kind in pairs]
    import_bytes(ktt(result(0, launch(), Configuration=pairs)))
    assert exported("out.h5")[0]["params"] == {"s": "8", "n": 8, "d": 0.5, "b": True}


def test_kernels_are_never_mixed():
    other = [{"Name": "y", "Value": 7, "ValueType": "Int"}]
    text = ktt(result(1, launch()), result(1, launch(), KernelName="scan", Configuration=other))
    assert "--kernel NAME" in import_bytes(text, status=2).stderr
    assert "are of 'adder'" in import_bytes(text, "--kernel", "add", status=2).stderr
    for name, params in ("adder", {"x": 1}), ("scan", {"y": 7}):
        import_bytes(text, "--kernel", name)
        assert [(line["job"], line["params"]) for line in exported("out.h5")] == [(name, params)]


BAD = {
    "does not say what its times are in": ktt(result(1, launch()), TimeUnit=None),
    "unknown unit of time 'Ticks'": ktt(result(1, launch()), TimeUnit="Ticks"),
    "entry 1: its 'Status' must be": ktt(result(1, Status="Fine")),
    "no list 'Configuration'": ktt(result(1, Configuration={"x": 1})),
    "needs a 'Name' and a 'Value'": ktt(result(1, Configuration=[{"Name": "x"}])),
}


@pytest.mark.parametrize("message", BAD)
def test_a_bad_record_is_refused(message):
    assert message in import_bytes(BAD[message], status=2).stderr


def test_its_t4_files_keep_the_kernel_and_the_device():
    kernel = {
        "registers": 12,
        "local_memory_size": 1024,
        "private_memory_size": 16,
        "global_size": {"x": 64, "y": 4, "z": 1},
        "local_size": {"x": 32, "y": 2, "z": 1},
    }
    one = t4_result("32", time=120.0, validation=3.0, runtimes=[120.0]) | {
        "compilation_data": kernel
    }
    text = t4(one, autotuner="KTT", device="GPU K", timeunit="microseconds")
    import_bytes(text, "--kernel", "adder")
    [theirs] = exported("out.h5")
    import_bytes(ktt(result(32, launch())))
    [native] = exported("out.h5")
    differ = {name for name in native if native[name] != theirs[name]}
    assert differ == {"compile_ms", "run_ms", "elapsed_s", "timestamp_s"}
