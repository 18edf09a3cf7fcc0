"""One file has one writer, also where locks reach one node only, or fail. Nodes are simulated."""

import errno
import fcntl
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import read_rows
from scripted_store import COMMAND, bytes_of, device, job, row, store

LOCAL = {"LOCK_ERRNO": "0"}
ABSENT = {"LOCK_ERRNO": str(errno.ENOSYS)}
GPFS = {**LOCAL, "GLOBAL_FCNTL": "1"}


@pytest.fixture(scope="module")
def shim(tmp_path_factory):
    path = tmp_path_factory.mktemp("shim") / "other_node.so"
    source = Path(__file__).with_name("other_node.c")
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", path, source], check=True)
    return str(path)


class Writer:
    def __init__(self, env):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        self.process = subprocess.Popen(
            [*COMMAND, "job.yaml", "a.h5", "resume"], env=env, text=True, **pipes
        )

    def take(self, *steps):
        """Whether it has done them all."""
        text = "".join(json.dumps(step) + "\n" for step in steps)
        try:
            os.write(self.process.stdin.fileno(), text.encode())
        except BrokenPipeError:
            return False
        return all(self.process.stdout.readline() for _ in steps)

    def add(self, tile):
        return self.take(device(), row(tile), {"sync": True})

    def close(self):
        return self.take({"close": True}) and self.process.wait() == 0

    def refusal(self):
        assert self.process.wait() == 2
        return self.process.stderr.read()


@pytest.fixture
def on_node(shim):
    job()
    writers = []

    def start(name, locks):
        asan = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        preloaded = {"LD_PRELOAD": shim, "NODE_NAME": name, "ASAN_OPTIONS": asan}
        writers.append(Writer({**os.environ, **preloaded, **locks}))
        return writers[-1]

    yield start
    for writer in writers:
        writer.process.kill()
        writer.process.communicate()


def tiles():
    assert [path.name for path in Path().glob("a.h5*")] == ["a.h5"]
    return [r["tile"] for r in read_rows("a.h5")]


@pytest.mark.parametrize(("locks", "second"), [(LOCAL, "two"), (ABSENT, "two"), (ABSENT, "one")])
def test_a_second_run_is_refused_with_the_name_of_the_first(on_node, locks, second):
    first = on_node("one", locks)
    assert first.add(1)
    said = on_node(second, locks).refusal()
    assert f"a.h5 is in use by another run of ksweep (process {first.process.pid} on one)" in said
    assert first.add(2)
    assert first.close()
    assert tiles() == [1, 2]


def test_a_lock_that_reaches_other_nodes_protects_a_suspended_run(on_node):
    first = on_node("one", GPFS)
    assert first.add(1)
    first.process.send_signal(signal.SIGSTOP)
    assert "on one" in on_node("two", GPFS).refusal()
    first.process.send_signal(signal.SIGCONT)
    assert first.close()
    assert tiles() == [1]


def test_a_silent_run_is_replaced_and_writes_no_more_when_it_wakes(on_node):
    first = on_node("one", LOCAL)
    assert first.add(1)
    first.process.send_signal(signal.SIGSTOP)
    second = on_node("two", LOCAL)
    assert second.add(2)
    first.process.send_signal(signal.SIGCONT)
    assert not first.add(3)
    assert f"taken over by another run of ksweep (process {second.process.pid} on two)" in (
        first.refusal()
    )
    assert second.add(4)
    assert second.close()
    assert tiles() == [1, 2, 4]


def test_a_run_that_was_killed_on_this_node_is_replaced(on_node):
    first = on_node("one", ABSENT)
    assert first.add(1)
    first.process.kill()  # and not waited for
    second = on_node("one", ABSENT)
    assert second.add(2)
    assert second.close()
    assert tiles() == [1, 2]


def test_a_run_that_has_lost_the_file_does_not_close_it(on_node):
    first = on_node("one", LOCAL)
    assert first.add(1)
    Path("a.h5.owner").unlink()
    journal = Path("a.h5.journal").read_bytes()
    assert not first.close()
    assert "someone removed a.h5.owner" in first.refusal()
    assert Path("a.h5.journal").read_bytes() == journal


def test_a_writer_that_knows_no_owner_is_noticed(on_node):
    first = on_node("one", LOCAL)
    assert first.add(1)
    with Path("a.h5.journal").open("ab") as journal:
        journal.write(bytes(9))
    assert not first.add(2)
    assert "a.h5.journal was changed during the run" in first.refusal()


def test_the_flock_of_the_first_release_is_heeded_and_held(on_node):
    store("a.h5", [device(), row(1)], end="killed")
    before = bytes_of("a.h5")
    with Path("a.h5.journal").open() as journal:
        fcntl.flock(journal, fcntl.LOCK_EX)
        assert "in use by another run" in store("a.h5", [], status=2).stderr
        assert bytes_of("a.h5") == before
        fcntl.flock(journal, fcntl.LOCK_UN)
        assert on_node("one", {"LD_PRELOAD": ""}).add(2)
        with pytest.raises(BlockingIOError):
            fcntl.flock(journal, fcntl.LOCK_EX | fcntl.LOCK_NB)


def test_a_strangers_file_of_that_name_is_left():
    job()
    Path("a.h5.owner").write_text("Ada\n")
    assert "a.h5.owner is not ksweep's" in store("a.h5", [], status=2).stderr
    assert Path("a.h5.owner").read_text() == "Ada\n"
