"""Records of other tuners, as they write them, for the import and export tests."""

import json
from pathlib import Path

from harness import ksweep


def entry(time=1.0, **fields):
    if isinstance(time, float):
        fields.setdefault("times", [time * 0.5, time * 0.75, time * 1.75])
    timings = {"compile_time": 20.0, "verification_time": 0, "benchmark_time": 5.0}
    return {"time": time, **timings, "strategy_time": 0, "framework_time": 1.0, **fields}


def cache_text(entries, params=("x",), closed=True, **keys):
    """A Kernel Tuner cache: an indented header, then one entry to a line."""
    header = {
        "device_name": "GPU A",
        "kernel_name": "add",
        "problem_size": [100, 20],
        "tune_params_keys": list(params),
        "tune_params": {name: [e.get(name) for e in entries] for name in params},
        "objective": "time",
        **keys,
        "cache": {},
    }
    text = json.dumps(header, indent="")[:-3]
    for e in entries:
        text += "\n" + json.dumps({",".join(str(e.get(name)) for name in params): e})[1:-1] + ","
    return text.removesuffix(",") + "}\n}" if closed else text


def imported(entries, name="add", **keys):
    Path(f"{name}.json").write_text(cache_text(entries, **keys))
    ksweep("import", f"{name}.json", "-o", f"{name}.h5")
    return f"{name}.h5"


def exported(*args, format="jsonl"):
    lines = ksweep("export", *args, "--format", format).stdout.splitlines()
    return [json.loads(line, parse_constant=int) for line in lines]  # int() refuses NaN


def import_bytes(data, *args, status=0):
    Path("record.json").write_bytes(data.encode() if isinstance(data, str) else data)
    return ksweep("import", "record.json", "-o", "out.h5", "--overwrite", *args, status=status)


def t4(*results, **metadata):
    return json.dumps({"results": list(results), "metadata": metadata, "schema_version": "1.0.0"})


def t4_result(x, invalidity="correct", time=2.0, unit="", **times):
    measured = [] if time is None else [{"name": "time", "value": time, "unit": unit}]
    return {
        "configuration": {"x": x},
        "times": times,
        "invalidity": invalidity,
        "correctness": int(invalidity == "correct"),
        "measurements": measured,
    }


def measurement(name, value, unit=""):
    return {"name": name, "value": value, "unit": unit}
