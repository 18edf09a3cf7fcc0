"""Results and metadata in T4, the JSON format in which autotuners exchange them."""

import contextlib
import json
import os
import platform
import subprocess
from collections.abc import Iterable, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from ksweep._program import Json
from ksweep.kernel_tuner import util
from ksweep.kernel_tuner._cache import cache_path, dump
from ksweep.kernel_tuner._errors import refuse_others

SCHEMA_VERSION = "1.0.0"
DURATIONS = {
    "compile_time": "compilation",
    "benchmark_time": "benchmark",
    "framework_time": "framework",
    "strategy_time": "search_algorithm",
    "verification_time": "validation",
}
INVALIDITY = {"InvalidConfig": "constraints", "CompilationFailedConfig": "compile"}
__getattr__ = refuse_others(__name__, "input_file_schema output_file_schema import_class_from_file")


def get_input_file(filepath: str | os.PathLike[str], validate: bool = True) -> Any:
    """A T1 file's contents. It is checked when it is run."""
    return json.loads(Path(filepath).read_bytes())


def t4_result(result: util.Result, tune_params: Mapping[str, Any], objective: str) -> Json:
    apart = {*tune_params, *DURATIONS, "timestamp", "times"}
    error = result.get("__error__")
    return {
        "timestamp": result.get("timestamp", ""),
        "configuration": {name: result[name] for name in tune_params},
        "times": {
            **{t4: result.get(own, 0) for own, t4 in DURATIONS.items()},
            "runtimes": result.get("times", []),
        },
        "invalidity": "correct" if error is None else INVALIDITY.get(error, "runtime"),
        "correctness": 1,
        "measurements": [
            {"name": name, "value": value, "unit": "ms" if name == "time" else ""}
            for name, value in result.items()
            if name not in apart
        ],
        "objectives": [objective],
    }


def get_t4_results(
    results: Iterable[util.Result], tune_params: Mapping[str, Any], objective: str = "time"
) -> Json:
    return {
        "results": [t4_result(result, tune_params, objective) for result in results],
        "schema_version": SCHEMA_VERSION,
        "metadata": {"timeunit": "milliseconds"},
    }


def get_t4_metadata() -> Json:
    queries = {}
    with contextlib.suppress(OSError, subprocess.CalledProcessError):
        queries["nvidia-smi"] = {
            "text": subprocess.check_output(["nvidia-smi", "--query"], text=True)
        }
    packages = sorted(
        f"{one.name}=={one.version}"
        for one in metadata.distributions()
        if one.name in ("ksweep", "numpy")
    )
    facts = {
        "operating_system": platform.system(),
        "hardware": {
            "hardware_description": [{"id": platform.node(), "product": platform.machine()}]
        },
        "environment": {"device_query": queries, "requirements": packages},
    }
    return {"metadata": facts, "schema_version": SCHEMA_VERSION}


def store(name: str | os.PathLike[str], contents: Json) -> None:
    path = cache_path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(dump(contents))


def store_output_file(
    output_filename: str,
    results: Iterable[util.Result],
    tune_params: Mapping[str, Any],
    objective: str = "time",
) -> None:
    store(output_filename, get_t4_results(results, tune_params, objective))


def store_metadata_file(metadata_filename: str) -> None:
    store(metadata_filename, get_t4_metadata())
