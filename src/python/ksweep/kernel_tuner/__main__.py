"""Runs a script or module that imports kernel_tuner, with ksweep in its place.

usage: python -m ksweep.kernel_tuner SCRIPT [ARGUMENT...]
       python -m ksweep.kernel_tuner -m MODULE [ARGUMENT...]
"""

import os
import runpy
import sys

from ksweep.kernel_tuner._alias import take_name


def main(words: list[str]) -> None:
    take_name()
    if len(words) > 1 and words[0] == "-m":
        sys.argv = words[1:]
        runpy.run_module(words[1], run_name="__main__", alter_sys=True)
    elif words and os.path.isfile(words[0]):
        sys.argv = words
        sys.path[0] = os.path.dirname(os.path.realpath(words[0]))
        runpy.run_path(words[0], run_name="__main__")
    elif words[:1] in (["-h"], ["--help"]):
        print(__doc__, end="")
    else:
        print(f"there is no file {words[0]}\n" if words else __doc__, end="", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main(sys.argv[1:])
