"""Writing a file so that readers see the old one or the new one, and no results are lost."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py

from ksweep._hdf5 import journal_of


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a name to write to, which becomes path if all goes well."""
    if path.exists() and not path.is_file():  # a pipe or /dev/stdout is written in place
        yield path
        return
    if path.suffix == ".journal" or journal_of(path).exists() or h5py.is_hdf5(path):
        raise FileExistsError(errno.EEXIST, "Will not write over results", str(path))
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
