"""ksweep-report: one offline HTML page from results files."""

import argparse
import math
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from ksweep import FormatError, Results, __version__
from ksweep._hdf5 import journal_of
from ksweep.report import page, summary


def seconds(text: str) -> float:
    value = float(text)
    if not 0 < value < math.inf:
        raise ValueError(text)
    return value


def parse(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="ksweep-report",
        description="Writes one HTML page, which works offline, about ksweep's results. "
        "Several files are compared side by side.",
    )
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="a results file")
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("report.html"), help="default: report.html"
    )
    parser.add_argument(
        "--workload",
        action="append",
        default=[],
        metavar="NAME",
        help="show only this workload, and in full; may be repeated",
    )
    parser.add_argument(
        "--watch",
        action="store_true",
        help="follow running sweeps until they finish; an open page keeps itself up to date",
    )
    parser.add_argument(
        "--interval",
        type=seconds,
        default=2.0,
        metavar="SECONDS",
        help="how often --watch looks at the files (default: 2)",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    return parser.parse_intermixed_args(argv)


def say(message: str) -> None:
    print(f"ksweep-report: {message}", file=sys.stderr, flush=True)


def summarize(paths: list[Path], workloads: Sequence[str] = ()) -> summary.Json:
    with ExitStack() as stack:
        return summary.summarize([stack.enter_context(Results(path)) for path in paths], workloads)


def state_of(path: Path) -> tuple[int, int, bool] | None:
    """Changes whenever the file is published, and when its journal comes or goes."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns, journal_of(path).exists()


def watch(
    paths: list[Path], workloads: list[str], output: Path, interval_s: float
) -> summary.Json | None:
    """Returns the last summary, once every sweep has finished or the user has had enough."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    seen, data = None, None
    try:
        while True:
            states = [state_of(path) for path in paths]
            if states != seen:
                seen = states
                present = [path for path, state in zip(paths, states, strict=True) if state]
                data = summarize(present, workloads)
                idle = all(state and not state[2] for state in states)
                if idle and all(file["complete"] for file in data["files"]):
                    return data
                data["awaited"] = [str(path) for path in paths if path not in present]
                page.write(output, data, interval_s)
                rows = sum(file["rows"] for file in data["files"])
                waiting = "".join(f"; waiting for {path}" for path in data["awaited"])
                say(f"{output} shows {rows:,} variants{waiting}")
            time.sleep(interval_s)
    except KeyboardInterrupt:
        return data


def main(argv: list[str] | None = None) -> int:
    args = parse(argv)
    try:
        data = watch(args.files, args.workload, args.output, args.interval) if args.watch else None
        data = data or summarize(args.files, args.workload)
    except (FormatError, OSError, summary.NoSuchWorkloadError) as error:
        say(describe(error))
        return 2
    try:
        page.write(args.output, data, None)
    except OSError as error:
        say(describe(error))
        return 2 if isinstance(error, FileExistsError) else 1
    for file in data["files"]:
        if file["journal_is_newer"]:
            lack = f"{file['path']}.journal holds newer rows, which the report lacks"
            say(f"warning: {lack}. {file['how_to_gather']}")
    say(f"wrote {args.output}")
    return 0


def describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)
