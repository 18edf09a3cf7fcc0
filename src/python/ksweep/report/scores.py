"""pass@k and fast_p of one file's candidates, as `ksweep score` gives them by default.

The report must work without that program, so its rules are here again, and a test compares the two.
"""

import json
from collections import defaultdict
from dataclasses import dataclass
from math import comb, isnan, nan
from statistics import fmean
from typing import Any

import numpy as np

from ksweep import Results

KS = (1, 5, 10, 100)
PS = (1, 2)
PROBLEM_FAILS = 16
MAX_KEYS = 8
MAX_GROUPS = 64

Json = dict[str, Any]


@dataclass
class Attempt:
    problem: str
    meta: Json
    flaws: int = 0
    correct: bool = False
    speedup: float = nan


def chance(count: int, good: int, k: int) -> float:
    return 1 - comb(count - good, k) / comb(count, k)


def score(attempts: list[Attempt], ks: list[int], has_baseline: bool) -> Json:
    problems = defaultdict(list)
    for attempt in attempts:
        problems[attempt.problem].append(attempt)
    tallies = [
        (len(own), sum(a.correct for a in own), *(sum(a.speedup > p for a in own) for p in PS))
        for own in problems.values()
    ]
    at = []
    for k in ks:
        chances = [[chance(n, good, k) for good in goods] for n, *goods in tallies if n >= k]
        passes, *fast = [*map(fmean, zip(*chances, strict=True))] or [nan] * (1 + len(PS))
        fast = fast if has_baseline else [nan] * len(PS)
        at.append({"k": k, "problems": len(chances), "pass": passes, "fast": fast})
    correct = sum(attempt.correct for attempt in attempts)
    return {"problems": len(problems), "attempts": len(attempts), "correct": correct, "at": at}


def label_of(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "(none)" if value is None else value if isinstance(value, str) else json.dumps(value)


def groupings(attempts: list[Attempt]) -> dict[str, dict[str, list[Attempt]]]:
    """By each key of the metadata that gathers attempts into a few groups; then by problem."""
    keys = {key for attempt in attempts for key in attempt.meta} - {"parent", "problem"}
    found: dict[str, dict[str, list[Attempt]]] = {}
    for key in sorted(keys, key=lambda key: (key != "model", key)):
        groups = defaultdict(list)
        for attempt in attempts:
            groups[label_of(attempt.meta.get(key))].append(attempt)
        if 1 < len(groups) <= MAX_GROUPS and (key == "model" or len(groups) < len(attempts)):
            found[key] = dict(sorted(groups.items()))
        if len(found) == MAX_KEYS:
            break
    for attempt in attempts:
        found.setdefault("problem", {}).setdefault(attempt.problem, []).append(attempt)
    return found


def gather(results: Results) -> tuple[dict[tuple[str, str], list[Attempt]], int]:
    """The attempts on each device model, and the number of rows that are none."""
    variants = results._file["variants"]
    keys = variants["candidate_key"][:]
    if "id" not in results.params or not (keys >= 0).any():
        return {}, 0
    frame = results.frame(["id", "status", "verified", "time_ms", "reference_ms", "meta"])
    flaws = np.maximum(variants.get("problem_flaws", np.zeros(len(frame), int))[:], 0)
    correct = ((frame["status"] == "ok") & frame["verified"]).to_numpy()
    speedups = (frame["reference_ms"] / frame["time_ms"]).where(correct).to_numpy()
    ids, metas = frame["id"].tolist(), frame["meta"].fillna("{}").tolist()
    is_attempt = (frame["status"] != "compiled").to_numpy()
    if results._has_modules:
        is_attempt = is_attempt & (frame["id"] != "torch.compile").to_numpy()

    models = list(zip(results.devices["kind"], results.devices["name"], strict=True))
    found: dict[tuple[str, str], dict[Any, Attempt]] = {model: {} for model in models}
    counted = set()
    ran = {group.workload for group in results._groups if group.device >= 0}
    for group in results._groups:
        if (flaws[group.rows] & PROBLEM_FAILS).any():
            continue
        problem = results.workloads["name"][group.workload]
        if group.device < 0 and group.workload in ran:
            continue
        for device in results._grouping.archs_of if group.device < 0 else [group.device]:
            model = models[device]
            counts = is_attempt[group.rows] & results._grouping.counts_for(device, group.rows)
            for row in group.rows[counts].tolist():
                key = problem, ids[row], keys[row]
                if key not in found[model]:
                    found[model][key] = Attempt(problem, json.loads(metas[row]))
                attempt = found[model][key]
                attempt.flaws |= int(flaws[row])
                attempt.correct |= bool(correct[row])
                attempt.speedup = float(np.fmax(attempt.speedup, speedups[row]))
                counted.add(row)
    attempts = {model: list(own.values()) for model, own in found.items() if own}
    return attempts, len(frame) - len(counted)


def tables(results: Results) -> list[Json]:
    """One for each device model; none for a file without candidates."""
    by_model, left_out = gather(results)
    grouped = {model: groupings(attempts) for model, attempts in by_model.items()}
    sizes = [len(own) for groups in grouped.values() for own in groups["problem"].values()]
    ks = [k for k in KS if k <= max(sizes, default=1)]
    found = []
    for (kind, name), attempts in by_model.items():
        untimed = [isnan(attempt.speedup) for attempt in attempts if attempt.correct]
        has_baseline = not untimed or not all(untimed)
        groups = {
            key: [{"label": label, **score(own, ks, has_baseline)} for label, own in parts.items()]
            for key, parts in grouped[kind, name].items()
        }
        found.append(
            {
                "kind": kind,
                "device": name,
                "ps": PS,
                "overall": score(attempts, ks, has_baseline),
                "groupings": [{"key": key, "groups": parts} for key, parts in groups.items()],
                "flawed": sorted({attempt.problem for attempt in attempts if attempt.flaws}),
                "without_baseline": sum(untimed),
                "left_out": left_out,
            }
        )
    return found
