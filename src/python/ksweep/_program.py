"""Finding the ksweep program, and talking to it in JSON Lines."""

import contextlib
import json
import os
import queue
import shutil
import subprocess
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

Json = dict[str, Any]
STOP_WAIT_S = 60


class SessionError(RuntimeError):
    """The program is missing, or has ended with an error."""


def find_program() -> str:
    own = Path(__file__).parent / "bin" / "ksweep"
    found = str(own) if own.exists() else shutil.which("ksweep")
    if not found:
        raise SessionError(
            "there is no ksweep program on PATH; this package alone only reads results"
        )
    return found


def plain(value: Any) -> Any:
    """For json.dumps: NumPy's values and paths."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return os.fspath(value)


def to_stderr(line: str) -> None:
    print(line, end="", file=sys.stderr, flush=True)


class Conversation:
    """A running program. Threads read all that it writes, so it never waits for its reader."""

    def __init__(
        self,
        command: Sequence[str],
        env: Mapping[str, str] | None = None,
        on_message: Callable[[str], None] = to_stderr,
    ) -> None:
        # In a session of its own, Ctrl-C reaches it only through stop().
        self.process = subprocess.Popen(
            command,
            env={**os.environ, **(env or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        assert self.process.stdin and self.process.stdout and self.process.stderr
        self._input, self._output, self._errors = (
            self.process.stdin,
            self.process.stdout,
            self.process.stderr,
        )
        _conversations.add(self)
        self._on_message = on_message
        self._was_stopped = False
        self._lines: queue.SimpleQueue[Json | None] = queue.SimpleQueue()
        self._last_messages: deque[str] = deque(maxlen=30)
        self._writing = threading.Lock()
        self._readers = [
            threading.Thread(target=read, daemon=True)
            for read in (self._read_lines, self._read_messages)
        ]
        for reader in self._readers:
            reader.start()

    def _read_lines(self) -> None:
        try:
            with self._output:
                for line in self._output:
                    if line.startswith(b"{") and line.endswith(b"\n"):
                        self._lines.put(json.loads(line))
                    else:  # a launcher's own words
                        self._take_message(line)
        finally:
            self._lines.put(None)

    def _read_messages(self) -> None:
        with self._errors:
            for line in self._errors:
                self._take_message(line)

    def _take_message(self, line: bytes) -> None:
        self._last_messages.append(line.decode(errors="replace"))
        if not self._was_stopped:
            self._on_message(self._last_messages[-1])

    def _wait(self) -> int:
        status = self.process.wait()
        for reader in self._readers:
            reader.join()
        return status

    def _failure(self) -> SessionError:
        status = self._wait()
        return SessionError(
            f"ksweep ended with status {status}:\n{''.join(self._last_messages)}".strip()
        )

    def _check_end(self) -> None:
        if self._wait() != 0 and not self._was_stopped:
            raise self._failure()

    def send(self, message: Mapping[str, Any]) -> None:
        line = json.dumps(message, allow_nan=False, default=plain)
        try:
            with self._writing:
                self._input.write(line.encode() + b"\n")
                self._input.flush()
        except BrokenPipeError:
            raise self._failure() from None

    def receive(self, timeout_s: float | None = None) -> Json | None:
        """None if no line came in time, or if it has ended as it should."""
        try:
            line = self._lines.get(timeout=timeout_s)
        except queue.Empty:
            return None
        if line is None:
            self._lines.put(None)
            self._check_end()
        return line

    def _end_input(self) -> None:
        with contextlib.suppress(BrokenPipeError):
            self._input.close()

    def finish(self) -> None:
        """Waits until it has dealt with all that it was sent."""
        self._end_input()
        self._check_end()

    def stop(self) -> None:
        """Ends it now. It keeps the rows that it has."""
        self._was_stopped = True
        self.process.terminate()
        try:
            self.process.wait(STOP_WAIT_S)
        except subprocess.TimeoutExpired:
            self.process.kill()
        self._end_input()
        self._wait()

    def disown(self) -> None:
        with open(os.devnull, "r+b") as nothing:
            for pipe in self._input, self._output:
                if not pipe.closed:
                    os.dup2(nothing.fileno(), pipe.fileno(), inheritable=False)


def _disown_all() -> None:
    """A forked child, such as a data loader's worker, must not keep the pipes from ending."""
    for conversation in _conversations:
        conversation.disown()


_conversations: weakref.WeakSet[Conversation] = weakref.WeakSet()
os.register_at_fork(after_in_child=_disown_all)
