"""Which views did the same work, so that a ratio of their times means something."""

import hashlib
import json
from typing import Any

from ksweep import Results


def marks_of(results: Results) -> list[list[str]]:
    """For each workload, marks that it shares with the workloads of other files that are like it.

    Those have equal arguments and constants, and either the same right answer or the same job's
    name and kernel. A PyTorch problem is its source.
    """
    tasks = results.workloads["task"].tolist()
    if results._has_modules:
        return [[digest(task)] for task in tasks]
    facets = dict(results._table("job/facets")[["name", "sha256"]].to_numpy().tolist())
    grounds = [[results.name, results.kernel]]
    if results._dataset("variants/verified")[:].any() and "verification" in facets:
        grounds.append([facets["verification"], results._job_text("reference_source")])
    constants, values = results._table("job/constants"), results._table("workloads/constants")
    binding = {name: values[name].tolist() for name in constants["name"][constants["binding"]]}
    sizes = [{name: own[w] for name, own in binding.items()} for w in range(len(tasks))]
    return [
        [digest([name, facets.get("arguments", facets), size, ground]) for ground in grounds]
        for name, size in zip(results.workloads["name"], sizes, strict=True)
    ]


def method_of(results: Results, row: int) -> list[Any]:
    """What changes the time of one kernel on one device: its timer, and the state of the cache."""
    file = results._file
    timer = results._dataset("variants/timer")[row] if "timer" in file["variants"] else 0
    return [int(timer), bool(file["job/timing/flush_l2"][()])]


def digest(facts: Any) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:16]
