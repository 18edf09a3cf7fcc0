"""The wheel's `ksweep` command. It is outside the package, so that no rank imports NumPy."""

import os
import signal
import sys


def main() -> None:
    for number in (
        signal.SIGPIPE,
        signal.SIGXFSZ,
    ):  # Python ignores these, and a program inherits that
        signal.signal(number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "ksweep", "bin", "ksweep")
    os.execv(program, [program, *sys.argv[1:]])
