"""Says which tests CTest's last run skipped, and how to run them.

Usage: python tests/e2e/skips.py BUILD
"""

import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

PIP = ".deps/venv/bin/pip install -c packaging/requirements/ci.txt"

# A pattern for the whole reason, and what to do about it. \1 is the pattern's first group.
REMEDIES = {
    r"no Python package tvm": f"{PIP} apache-tvm",
    r"no Python package (\w+)": rf"{PIP} \1",
    r"no (chromium|dpkg-dev)": r"sudo apt-get install \1",
    r"no groff": "sudo apt-get install groff-base",
    r"no (nvcc|compute-sanitizer)": r"put the CUDA toolkit's \1 on PATH",
    r"no Slurm.*": "as root, bash .ci/run tools (it installs Slurm), then ./bootstrap test",
    r"needs root.*|cannot mount.*": "run as root, and if in a container, a privileged one",
    r"no GPU": "run on a machine with an NVIDIA GPU and its driver",
    r"needs 2 cores.*": "run on two or more cores, with taskset (from util-linux) installed",
    r"built without nvml\.h": "build with -DKSWEEP_NVML_INCLUDE_DIR=DIR",
    r"built without CUPTI's headers": "build with the CUPTI of CUDA 12.6 or later",
    r"not a build to install": "test a build without -DKSWEEP_SANITIZE=ON",
    r"not a git checkout": "test a git clone of the source",
    r"no \.\./shared/data": "put the public test data there; docs/install.md says what it is",
}

TEST = re.compile(r"^\d+/\d+ Test: (\S+)$.*?^Output:$(.*?)<end of output>", re.M | re.S)
PYTEST_SKIP = re.compile(r"^SKIPPED \[(\d+)\] .*?\.py(?::\d+)?: (.*)$", re.MULTILINE)
PYTEST_RAN_NOTHING = re.compile(r"^\d+ skipped(, \d+ warnings?)? in ", re.MULTILINE)
UNIT_SKIP = re.compile(r"\bskipped: (.*)$", re.MULTILINE)


def skips_in(output):
    """Counts one CTest test's skips by reason, and says whether they were all of it."""
    counts = Counter()
    for count, reason in PYTEST_SKIP.findall(output):
        counts[re.sub(r"could not import '(\w+).*", r"no Python package \1", reason)] += int(count)
    if counts:
        return counts, len(counts) == 1 and bool(PYTEST_RAN_NOTHING.search(output))
    return Counter(UNIT_SKIP.findall(output)), True


def remedy_for(reason):
    for pattern, remedy in REMEDIES.items():
        if match := re.fullmatch(pattern, reason):
            return match.expand(remedy)
    return "see the condition for skipping in the test's source"


def report(log):
    skipped = defaultdict(list)
    for name, output in sorted(TEST.findall(log)):
        counts, is_whole = skips_in(output)
        for reason, count in counts.items():
            skipped[reason].append(f"{'all of' if is_whole else f'{count} in'} {name}")
    if not skipped:
        return "No test was skipped."
    lines = ["Some tests were skipped:"]
    for reason, tests in sorted(skipped.items()):
        lines += ["", f"  {reason}", f"    skipped:  {', '.join(tests)}"]
        lines += [f"    to run:   {remedy_for(reason)}"]
    return "\n".join(lines)


if __name__ == "__main__":
    print(report(Path(sys.argv[1], "Testing/Temporary/LastTest.log").read_text(errors="replace")))
