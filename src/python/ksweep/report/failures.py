"""Failed variants, gathered by status and reason."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ksweep._hdf5 import Array

MAX_REASONS = 8
MAX_LOG_CHARS = 4000
NUMBER = re.compile(r"(?<![\w.])(0x[0-9a-f]+|-?\d+\.?\d*(e[-+]?\d+)?)", re.IGNORECASE)

TextReader = Callable[[int], str | None]


def reasons_of(rows: Array, logs: Array, read: TextReader, max_reads: int) -> list[dict[str, Any]]:
    """Reads only the commonest logs. First lines that differ only in numbers are one reason."""
    distinct, first, counts = np.unique(logs, return_index=True, return_counts=True)
    reasons: dict[str, dict[str, Any]] = {}
    for k in np.sort(np.argsort(-counts, kind="stable")[:max_reads]):
        log = read(distinct[k]) or ""
        line = log.partition("\n")[0][:300]
        example = {"reason": line, "row": rows[first[k]], "log": log[:MAX_LOG_CHARS], "count": 0}
        reasons.setdefault(NUMBER.sub("#", line), example)["count"] += counts[k]
    return sorted(reasons.values(), key=lambda reason: -reason["count"])[:MAX_REASONS]


def gather(
    status: "pd.Categorical[Any]", logs: Array, rows: Array, read: TextReader, max_reads: int
) -> list[dict[str, Any]]:
    """Of these rows, the commonest status first. status and logs are whole columns."""
    codes = status.codes[rows]
    counts = np.bincount(codes, minlength=len(status.categories))
    failures = []
    for code in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
        if (name := status.categories[code]) not in ("ok", "compiled"):
            chosen = rows[codes == code]
            reasons = reasons_of(chosen, logs[chosen], read, max_reads)
            failures.append({"status": name, "count": counts[code], "reasons": reasons})
    return failures
