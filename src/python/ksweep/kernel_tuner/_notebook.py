"""The progress bar and the report, where a call runs in a notebook."""

import html
import math
import sys
import time
from pathlib import Path
from typing import Any

REDRAW_S = 0.2


def is_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel")


def show(text: str, plain: str, **keys: Any) -> Any:
    from IPython.display import display

    return display({"text/html": text, "text/plain": plain}, raw=True, **keys)


class Bar:
    def __init__(self, name: str) -> None:
        self.name, self.total = name, 0
        self._id = f"ksweep-{time.time_ns()}"
        self._next_s = -math.inf

    def draw(self, done: int, is_last: bool = False) -> None:
        if time.monotonic() < self._next_s and not is_last:
            return
        words = f"{self.name}: {done} of {self.total}"
        bar = (
            f'<progress value="{done}" max="{max(self.total, 1)}"></progress> {html.escape(words)}'
        )
        show(bar, words, display_id=self._id, update=self._next_s > -math.inf)
        self._next_s = time.monotonic() + REDRAW_S


def show_report(path: Path) -> None:
    from ksweep.report import cli, page

    text = html.escape(page.page_of(cli.summarize([path])))
    style = "width:100%;height:720px;border:0"
    frame = f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{text}"></iframe>'
    show(frame, f"The report of {path}")
