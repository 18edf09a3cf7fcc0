"""Kills sweeps on the `host` device with SIGKILL at seeded moments, and checks what they leave.

Usage: python tests/e2e/soak.py [KILLS [SEED]]      200 kills by default
"""

import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import h5py
from harness import ksweep, read_rows
from launches import OUTPUT, Launch, Terminal, each_once, send, shown_rows
from paced import CRASH, RUN, WRONG, paced_job

COUNT = 150
VICTIMS = ["rank 0", "another rank", "the whole job"]
ACT = f"{CRASH} if k % 50 == 20 else {WRONG} if k % 10 == 3 else 0"
STATUSES = [
    "runtime_error" if k % 50 == 20 else "wrong_result" if k % 10 == 3 else "ok"
    for k in range(COUNT)
]


def await_moment(run, terminal, rng, have):
    """While it starts, amid its rows, or in the finals and the writing of the file."""
    phase = rng.choices(["start", "rows", "end"], [3, 6, 1])[0]
    goal = {"start": -1, "rows": rng.randint(have, min(have + 30, COUNT)), "end": COUNT - 10}[phase]
    run.until(lambda: terminal.counted() >= goal or run.process.poll() is not None)
    time.sleep(rng.uniform(0, 1 if phase == "start" else 0.15))


def kill_once(rng, victim, have):
    """Returns whether the kill came in time, and how many rows the sweep had counted."""
    ranks = rng.choice([2, 3] if victim == "another rank" else [None, 2, 3])
    rank = rng.randrange(1, ranks) if victim == "another rank" else 0
    teams = rng.choice([[], ["--team-size", "1"], ["--team-size", "3"]])
    terminal = Terminal()
    with Launch(*RUN, *teams, ranks=ranks, terminal=terminal.theirs) as run:
        target = run.rank(rank)
        await_moment(run, terminal, rng, have)
        send(run.pids() if victim == "the whole job" else [target], signal.SIGKILL)
        run.finish(tidy=False)
    terminal.close()
    return run.process.returncode != 0, terminal.counted()


def facts_of(rows):
    return {row["params"]["k"]: (row["status"], row["timestamp_s"]) for row in rows}


def soak_one_sweep(rng, victims):
    """Kills one sweep again and again, then lets it finish. Returns the kills that hit."""
    for path in Path().glob(f"{OUTPUT}*"):
        path.unlink()
    hits, known = [], {}
    for victim in victims:
        hit, counted = kill_once(rng, victim, len(known))
        hits += [victim] * hit
        rows = shown_rows()
        now = facts_of(rows)
        assert len(now) == len(rows) >= counted
        assert known.items() <= now.items()
        known = now
        if Path(OUTPUT).exists():
            assert {row["k"] for row in read_rows(OUTPUT)} <= known.keys()
        if len(known) == COUNT:
            break
    ksweep(*RUN, ranks=rng.choice([None, 2]))
    rows = each_once(range(COUNT))
    assert [row["status"] for row in rows] == STATUSES
    assert all("paced" in row["source"] and "paced" in row["ptx"] for row in rows)
    assert known.items() <= facts_of(shown_rows()).items()
    with h5py.File(OUTPUT) as file:
        assert file.attrs["complete"]
    assert os.listdir("output") == ["job.h5"]
    return hits


def soak(kills, seed):
    """Works in the current folder, and returns the kills of each kind."""
    paced_job(f"range({COUNT})", act=ACT, pause_us=6000)
    ksweep("compile", *RUN[1:], "--arch", "sm_90", "-o", "warm.h5")
    rng = random.Random(seed)
    hits = Counter(dict.fromkeys(VICTIMS, 0))
    while hits.total() < kills:
        rarest_first = sorted(VICTIMS, key=hits.get) * 4
        hits.update(soak_one_sweep(rng, rarest_first[: kills - hits.total()]))
        print(dict(hits), flush=True)
    return hits


if __name__ == "__main__":
    kills, seed = (*map(int, sys.argv[1:]), *(200, 1)[len(sys.argv) - 1 :])
    os.chdir(tempfile.mkdtemp(prefix="soak"))
    print(f"working in {Path.cwd()}")
    os.environ |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    os.environ["KSWEEP_CACHE"] = "cache"
    print(f"{soak(kills, seed).total()} kills: no counted row lost, every variant exactly once")
