"""Kernel Tuner's cache file. While it is open it lacks its last two braces, as readers expect."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ksweep._program import Json, plain
from ksweep.kernel_tuner._launch import as_list
from ksweep.kernel_tuner.util import Result, read_cache


def cache_path(name: str | os.PathLike[str]) -> Path:
    text = os.fspath(name)
    return Path(text if text.endswith(".json") else f"{text}.json")


def key_of(config: Iterable[Any]) -> str:
    return ",".join(map(str, config))


def dump(value: Any, **keys: Any) -> str:
    def spell(odd: Any) -> Any:
        return plain(odd) if hasattr(odd, "tolist") else str(odd)

    return json.dumps(value, default=spell, **keys)


def line_of(key: str, result: Result) -> str:
    """Kernel Tuner's dashboard needs a time in every entry, if only the name of a failure."""
    entry = {"time": result["__error__"], **result} if "__error__" in result else result
    return f"\n{dump(key)}: {dump(entry)},"


def head_of(
    device_name: str,
    kernel_name: str,
    problem_size: Any,
    tune_params: Mapping[str, Sequence[Any]],
    objectives: Sequence[str],
) -> Json:
    return {
        "device_name": device_name,
        "kernel_name": kernel_name,
        "problem_size": "callable" if callable(problem_size) else problem_size,
        "tune_params_keys": list(tune_params),
        "tune_params": {name: list(values) for name, values in tune_params.items()},
        "objective": objectives[0] if len(objectives) == 1 else list(objectives),
    }


def check_head(path: Path, old: Json, head: Json) -> None:
    def size_of(cache: Json) -> Any:
        return json.loads(dump([*as_list(cache["problem_size"]), 1, 1][:3]))

    keys = ["device_name", "kernel_name", "tune_params_keys"]
    if (
        old.get("problem_size") is not None
        and head["problem_size"] is not None
        and size_of(old) != size_of(head)
    ):
        keys.append("problem_size")
    for key in keys:
        if old[key] != head[key]:
            raise ValueError(f"the cache {path} is for the {key} {old[key]!r}, not {head[key]!r}")


class Cache:
    def __init__(self, path: Path, head: Json) -> None:
        from ksweep._output import replacing  # which imports h5py

        old = read_cache(path) if path.exists() else {**head, "cache": {}}
        check_head(path, old, head)
        self.entries: dict[str, Result] = old.pop("cache")
        opening = dump({**old, **head}, indent="").removesuffix("\n}") + ',\n"cache": {'
        with replacing(path) as partial:
            partial.write_text(opening + "".join(line_of(*item) for item in self.entries.items()))
        self._file = path.open("ab", buffering=0)
        self._has_any = bool(self.entries)

    def add(self, key: str, result: Result) -> None:
        self._file.write(line_of(key, result).encode())
        self._has_any = True

    def close(self) -> None:
        with self._file:
            if self._has_any:  # Kernel Tuner cannot reopen one that was closed empty
                self._file.truncate(self._file.seek(-1, os.SEEK_END))
                self._file.write(b"}\n}")
