"""Times a run, a stop, resumes and a merge of a large sweep, through bench_coordinator.

Usage: python3 tests/bench/large_sweeps.py FOLDER RANKS ROWS...

No GPU is used, and the rows' times are made up. FOLDER needs 5.5 KB for each row. The programs are
taken from $KSWEEP_BUILD, or from build/.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BUILD = Path(os.environ.get("KSWEEP_BUILD", Path(__file__).parents[2] / "build")).resolve()


def start(ranks, *words):
    launcher = ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", str(ranks)]
    bench = [BUILD / "tests" / "bench_coordinator", *map(str, words)]
    return subprocess.Popen(launcher + bench, stdout=subprocess.PIPE, text=True)


def finish(process, label, start_s):
    """Returns what it printed. The memory is that of its largest process."""
    said = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{label} failed")
    print(f"  {label}: {time.monotonic() - start_s:.2f} s, {usage.ru_maxrss // 1024} MiB")
    print("".join(f"      {line}\n" for line in said.splitlines()), end="", flush=True)
    return said


def sweep(label, ranks, *words):
    start_s = time.monotonic()
    return finish(start(ranks, *words), label, start_s)


def command(label, *words):
    os.sync()
    start_s = time.monotonic()
    finish(subprocess.Popen(words, stdout=subprocess.PIPE, text=True), label, start_s)


def run_and_resume(ranks, rows):
    """Returns how long the search took."""
    said = sweep("run", ranks, "run.h5", rows)
    print(f"      {Path('run.h5').stat().st_size / 1e9:.2f} GB")
    sweep("resume with nothing to do", ranks, "run.h5", rows)
    sweep("resume for 10,000 more rows", ranks, "run.h5", rows + 10_000)
    shutil.rmtree("run.h5.cache")
    sweep("resume for 10,000 more, with no bookmark", ranks, "run.h5", rows + 20_000)
    Path("run.h5").unlink()
    return rows / float(re.search(r"(\d+) rows a second", said)[1])


def stop_and_resume(ranks, search_s):
    process = start(ranks, "stopped.h5", 10**8)
    time.sleep(search_s + 1)
    process.send_signal(signal.SIGUSR1)
    rows = re.search(r"(\d+) new rows", finish(process, "stop", time.monotonic()))[1]
    sweep("resume from that stop, to its end", ranks, "stopped.h5", int(rows) + 200_000)
    Path("stopped.h5").unlink()


def merge(ranks, rows):
    for shard in (0, 1):
        sweep(f"shard {shard}", ranks, f"{shard}.h5", rows, shard, 2)
    command("cp and sync of both", "sh", "-c", "cp 0.h5 a && cp 1.h5 b && sync a b")
    for copy in "ab":
        Path(copy).unlink()
    command("merge", BUILD / "ksweep", "merge", "0.h5", "1.h5", "-o", "all.h5")


def main(folder, ranks, *sizes):
    for rows in map(int, sizes):
        print(f"{rows} rows, {ranks} ranks")
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            os.chdir(scratch)
            stop_and_resume(ranks, run_and_resume(ranks, rows))
            merge(ranks, rows)


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), *sys.argv[2:])
