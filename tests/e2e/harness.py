"""What end-to-end tests share: running the real program, and reading its files with plain h5py."""

import os
import shutil
import subprocess
from pathlib import Path

import h5py
import pytest
import yaml

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KSWEEP_BUILD", ROOT / "build")).resolve()
KSWEEP = BUILD / "ksweep"
SHARED_DATA = ROOT.parent / "shared" / "data"
needs_shared_data = pytest.mark.skipif(not SHARED_DATA.is_dir(), reason="no ../shared/data")
needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="no nvcc")


def command(*args, ranks=None):
    launcher = ["mpirun", "--oversubscribe", "-n", str(ranks)] if ranks else []
    return [*launcher, str(KSWEEP), *map(str, args)]


def ksweep(*args, ranks=None, status=0, env=None, timeout=600):
    """Runs ksweep in the test's own folder, and checks its exit status unless that is None."""
    done = subprocess.run(
        command(*args, ranks=ranks),
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )
    assert status is None or done.returncode == status, done.stdout + done.stderr
    return done


def write_job(code, job_file="job.yaml", **keys):
    """Writes a kernel file and a job that names it."""
    path = Path(job_file)
    path.with_suffix(".cu").write_text(code)
    job = {"source": path.with_suffix(".cu").name, **keys}
    path.write_text(yaml.safe_dump(job, sort_keys=False))
    return path


def read_column(dataset):
    if h5py.check_string_dtype(dataset.dtype):
        return list(dataset.asstr()[:])
    if names := h5py.check_enum_dtype(dataset.dtype):
        by_number = {number: name for name, number in names.items()}
        return [by_number[number] for number in dataset[:]]
    return dataset[:].tolist()


def read_table(path, name):
    """The datasets of one group, as a list of dicts."""
    with h5py.File(path) as file:
        columns = {
            item.attrs.get("name", key): read_column(item)
            for key, item in file[name].items()
            if isinstance(item, h5py.Dataset)
        }
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


def read_rows(path):
    """Each variant as a dict of its columns, parameters, metrics, texts and samples."""
    rows = read_table(path, "variants")
    for group in ("params", "metrics"):
        for row, more in zip(rows, read_table(path, f"variants/{group}"), strict=False):
            row.update(more)
    with h5py.File(path) as file:
        offsets, lengths = file["texts/offset"][:], file["texts/length"][:]
        texts, samples = file["texts/bytes"][:].tobytes(), file["samples_ms"][:]
    for row in rows:
        for kind in ("source", "ptx", "log", "entry", "meta", "compiler", "options", "generated"):
            k = row.get(kind, -1)
            row[kind] = texts[offsets[k] : offsets[k] + lengths[k]].decode() if k >= 0 else None
        row["samples_ms"] = samples[row["sample_offset"] :][: row["sample_count"]].tolist()
    return rows
