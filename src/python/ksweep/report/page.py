"""Packs a summary, the scripts and Plotly into one HTML file."""

import base64
import hashlib
import json
import math
import time
from importlib import resources
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
import pandas as pd
from plotly.offline import get_plotlyjs

from ksweep import __version__
from ksweep._output import replacing

SCRIPTS = ("text.js", "charts.js", "sections.js", "scores.js", "main.js")
LARGEST_EXACT_INTEGER = 2**53
NUMPY, SEQUENCE = (np.ndarray, np.generic), (list, tuple)  # `a | b` would be made for each value


def asset(name: str) -> str:
    return (resources.files("ksweep.report") / "assets" / name).read_text(encoding="utf-8")


def plain(value: Any) -> Any:
    """What JSON and JavaScript can hold: NaN and infinities become null."""
    if isinstance(value, str):
        return value
    if isinstance(value, NUMPY):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, SEQUENCE):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, int) and abs(value) > LARGEST_EXACT_INTEGER:
        return str(value)
    return None if value is pd.NA else value


def render(data: dict[str, Any]) -> str:
    scripts = [get_plotlyjs(), "".join(map(asset, SCRIPTS))]
    # The page runs its own two scripts and fetches nothing, whatever text a job or a log holds.
    allowed = [
        f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
        for script in scripts
    ]
    if data["watch"]:
        allowed += ["'self'", "file:"]
    return Template(asset("page.html")).substitute(
        allowed=" ".join(allowed),
        style=asset("report.css"),
        data=json.dumps(plain(data), separators=(",", ":")).replace("<", "\\u003c"),
        plotly=scripts[0],
        script=scripts[1],
    )


def page_of(summary: dict[str, Any], written_s: float | None = None, watch: Any = None) -> str:
    facts = {"version": __version__, "written_s": written_s or time.time(), "watch": watch}
    return render({**summary, **facts})


def write(path: Path, summary: dict[str, Any], interval_s: float | None) -> None:
    """With an interval, the open page reloads itself after each later write.

    A page on disk cannot fetch, but it can load a script: so a small one beside it says when the
    page was last written, and its absence says that the watch is over.
    """
    stamp = path.with_name(f"{path.name}.stamp.js")
    written_s = time.time()
    watch = interval_s and {"stamp": stamp.name, "interval_s": interval_s}
    html = page_of(summary, written_s, watch)
    with replacing(path) as partial:
        partial.write_text(html, encoding="utf-8")
    if watch:
        with replacing(stamp) as partial:
            partial.write_text(f"window.lastWritten = {written_s!r};\n")
    else:
        stamp.unlink(missing_ok=True)
