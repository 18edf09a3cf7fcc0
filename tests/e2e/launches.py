"""Sweeps that run in the background, so that a test can watch them and end their processes."""

import contextlib
import json
import os
import pty
import re
import signal
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from harness import command, ksweep, read_rows

OUTPUT = "output/job.h5"


def wait_for(condition, what, timeout_s=240, period_s=0.05):
    deadline = time.monotonic() + timeout_s
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(period_s)
    return found


def read_proc(pid, name):
    """The words of a file in /proc; none for a process that has ended."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace").split("\0")
    except OSError:
        return []


def send(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def shown_rows(path=OUTPUT):
    """The rows that ksweep counts, in the file or its journal, as `show` lists them."""
    done = ksweep("show", path, "--json", "--where", "True", status=None)
    return json.loads(done.stdout) if done.returncode == 0 else []


def each_once(values, path=OUTPUT, name="k"):
    """Checks that the file is finished and has one row for each value, and returns the rows."""
    rows = sorted(read_rows(path), key=lambda row: row[name])
    assert [row[name] for row in rows] == list(values)
    assert not Path(f"{path}.journal").exists()
    return rows


class Terminal:
    """On a terminal the count of safe rows is shown ten times a second."""

    def __init__(self):
        self.ours, self.theirs = pty.openpty()
        self.text = b""
        self.reader = threading.Thread(target=self.read, daemon=True)
        self.reader.start()

    def read(self):
        with contextlib.suppress(OSError):
            while chunk := os.read(self.ours, 1 << 16):
                self.text += chunk

    def counted(self):
        return max(map(int, re.findall(rb"(\d+)/\d+ \(", self.text)), default=-1)

    def close(self):
        os.close(self.theirs)
        self.reader.join()
        os.close(self.ours)


class Launch:
    """Its processes are known by their TMPDIR, which is also where its scratch folders go."""

    def __init__(self, *args, ranks=None, env=None, words=None, terminal=None):
        self.scratch = Path(tempfile.mkdtemp(prefix="tmp", dir=Path.cwd()))
        self.log = self.scratch.with_suffix(".log")
        self.alone = not ranks and not words
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                words or command(*args, ranks=ranks),
                env={**os.environ, **(env or {}), "TMPDIR": str(self.scratch)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=terminal or log,
                start_new_session=True,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        send(self.pids(), signal.SIGKILL)
        self.process.kill()
        self.process.wait()

    def pids(self):
        mark = f"TMPDIR={self.scratch}"
        return [
            int(name)
            for name in os.listdir("/proc")
            if name.isdigit() and any(w.startswith(mark) for w in read_proc(name, "environ"))
        ]

    def children(self, role):
        return [pid for pid in self.pids() if f"--{role}-child" in read_proc(pid, "cmdline")]

    def find_rank(self, rank):
        for pid in self.pids():
            is_rank = read_proc(pid, "cmdline")[1:2] == ["run"]
            if is_rank and f"OMPI_COMM_WORLD_RANK={rank}" in read_proc(pid, "environ"):
                return pid
        return None

    def rank(self, rank=0):
        return self.process.pid if self.alone else self.until(lambda: self.find_rank(rank))

    def until(self, condition, period_s=0.05):
        def holds():
            running = self.process.poll() is None
            found = condition()
            assert found or running, self.said()
            return found

        return wait_for(holds, "the sweep to get somewhere", period_s=period_s)

    def until_rows(self, count):
        return self.until(lambda: len(rows := shown_rows()) >= count and rows, period_s=0.2)

    def said(self):
        return self.log.read_text()

    def finish(self, status=None, tidy=True):
        """Waits, checks that it has left nothing behind, and returns its output."""
        self.process.wait(timeout=600)
        assert status is None or self.process.returncode == status, self.said()
        wait_for(lambda: not self.pids(), "all processes to end", 60)
        assert not tidy or not list(self.scratch.glob("ksweep-*"))
        return self.said()
