"""Times the Python package and the report on a results file of synthetic rows.

python tests/bench/bench_python.py [ROWS]
"""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KSWEEP_BUILD", ROOT / "build"))
sys.path.insert(0, str(ROOT / "src" / "python"))

import ksweep  # noqa: E402
from ksweep.report.cli import main as report  # noqa: E402


def timed(what, work):
    start_s, start_cpu_s = time.perf_counter(), time.process_time()
    work()
    wall_s, cpu_s = time.perf_counter() - start_s, time.process_time() - start_cpu_s
    peak_mib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"{what:<24} {wall_s:6.2f} s {cpu_s:6.2f} s of CPU   peak so far {peak_mib} MiB")


def time_browser(page):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start_s = time.perf_counter()
        tab.goto(page.as_uri())
        while tab.evaluate("pending.size"):
            time.sleep(0.02)
        print(f"{'drawn in Chromium':<24} {time.perf_counter() - start_s:6.2f} s")


def main(folder, rows="1000000"):
    path, page = folder / "synthetic.h5", folder / "report.html"
    writer = [BUILD / "tests" / "bench_store", path, rows, "256"]
    subprocess.run(writer, stdout=subprocess.DEVNULL, check=True)
    timed("ksweep-report", lambda: report([str(path), "-o", str(page)]))
    with ksweep.open(path) as results:
        print(f"{len(results):,} rows, {len(results.columns)} columns")
        timed("frame()", results.frame)
        timed("frame(), 3 columns", lambda: results.frame(["a", "T", "time_ms"]))
        timed("best()", results.best)
        spread = range(0, len(results), max(1, len(results) // 1000))
        timed("ptx(), 1,000 rows", lambda: [results.ptx(row) for row in spread])
        timed("to_parquet()", lambda: results.to_parquet(folder / "rows.parquet"))
    print(f"the page is {page.stat().st_size / 1e6:.1f} MB")
    if shutil.which("chromium"):
        time_browser(page)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])
