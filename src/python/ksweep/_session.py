"""The client of `ksweep serve`."""

import math
import os
import shlex
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import TracebackType
from typing import Any

from ksweep._program import Conversation, Json, SessionError, find_program, to_stderr


class Session:
    """A running sweep that measures what it is given, and answers once each row is stored.

    `launcher` is such as ["srun", "-n", "64"], and `options` are more words for `ksweep serve`.
    `on_message` gets each line of its warnings. One thread may submit while another takes results.
    """

    def __init__(
        self,
        job: str | os.PathLike[str],
        output: str | os.PathLike[str] | None = None,
        launcher: str | Sequence[str] = (),
        *,
        device: str | None = None,
        options: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
        on_message: Callable[[str], None] = to_stderr,
    ) -> None:
        words = shlex.split(launcher) if isinstance(launcher, str) else launcher or ()
        command = [*words, find_program(), "serve", "--quiet", *options]
        command += [f"--output={os.fspath(output)}"] if output else []
        command += [f"--device={device}"] if device else []
        self._server = Conversation([*map(str, command), "--", os.fspath(job)], env, on_message)
        self._counting = threading.Lock()
        self._unanswered = 0
        self._early: deque[Json] = deque()

    def submit(self, line: Mapping[str, Any]) -> None:
        """Sends a candidate, or {"params": ...}. It waits while the sweep has enough to do."""
        if set(line) == {"serve"}:
            raise ValueError("a line to measure needs more than `serve`")
        self._count(1)
        try:
            self._server.send(line)
        except BaseException:
            self._count(-1)
            raise

    def _count(self, change: int) -> None:
        with self._counting:
            self._unanswered += change

    def next_result(self, timeout_s: float | None = None) -> Json | None:
        """The next answer, or None if none comes in time. A faulty review raises."""
        answer = self._early.popleft() if self._early else self._server.receive(timeout_s)
        if answer and answer.get("last"):
            self._count(-1)
        elif answer and answer["status"] == "error" and "line" in answer:
            raise SessionError(answer["error"])
        return answer

    def results(self) -> Iterator[Json]:
        """The answers as they come, until all is answered, even what is submitted meanwhile."""
        while self._unanswered > 0 and (answer := self.next_result()):
            yield answer

    def review(
        self,
        answer: Mapping[str, Any],
        wrong: str | None = None,
        verified: bool = False,
        metrics: Mapping[str, float] | None = None,
    ) -> None:
        """Replies to an answer that has the key `review`, whose row is then stored."""
        finite = {name: value for name, value in (metrics or {}).items() if math.isfinite(value)}
        verdict = {"wrong": wrong, "verified": verified, "metrics": finite}
        self._server.send({"serve": {"reviewed": answer["review"], **verdict}})

    def describe(self) -> Json:
        """Its `compilers` and `devices`, as counts, and the `models` of those."""
        self._server.send({"serve": {"describe": True}})
        while line := self._server.receive():
            if "models" in line:
                return line
            self._early.append(line)
        raise SessionError("the session has ended")

    def close(self) -> None:
        """Finishes what was submitted, and the file. Answers can still be taken afterwards."""
        try:
            self._server.finish()
        except KeyboardInterrupt:
            self.stop()
            raise

    def stop(self) -> None:
        """Ends at once. The file keeps the rows so far."""
        self._server.stop()

    def __enter__(self) -> "Session":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if error:
            self.stop()
        else:
            self.close()
