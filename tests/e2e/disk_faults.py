"""Kills, full disks and power cuts at chosen writes to one file, through disk_faults.c."""

import os
import struct
import subprocess
from pathlib import Path

import pytest

SECTOR = 512


@pytest.fixture(scope="session", name="watch")
def watch_fixture(tmp_path_factory):
    """Gives the environment of a program whose writes to a file meet a fault, or are traced."""
    shim = tmp_path_factory.mktemp("disk_faults") / "shim.so"
    source = Path(__file__).with_suffix(".c")
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", source, "-o", shim], check=True)

    def watch(name, fault=None, at=0):
        asan = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        what = {"FAULT": fault, "FAULT_AT": str(at)} if fault else {"TRACE": "trace"}
        return {"LD_PRELOAD": str(shim), "ASAN_OPTIONS": asan, "WATCHED": name, **what}

    return watch


def traced_calls():
    """Each is w, t or s (write, truncate, sync), an offset and bytes."""
    data, calls = memoryview(Path("trace").read_bytes()), []
    while data:
        kind, offset, size = struct.unpack_from("3q", data)
        calls.append((chr(kind), offset, bytes(data[24 : 24 + size])))
        data = data[24 + size :]
    Path("trace").unlink()
    return calls


def after_power_cut(before, calls, rng):
    """The file after these calls, where any sector that was not synced may be missing."""
    file = bytearray(before)
    synced = max((i for i, call in enumerate(calls) if call[0] == "s"), default=-1)
    share = rng.choice([0.5, 0.98, 1])
    for i, (kind, offset, data) in enumerate(calls):
        if kind == "t" and (i < synced or rng.random() < share):
            file = file[:offset].ljust(offset, b"\0")
        for start in range(offset - offset % SECTOR, offset + len(data), SECTOR) if data else ():
            first, end = max(start, offset), min(start + SECTOR, offset + len(data))
            if i < synced or rng.random() < share:
                file.extend(bytes(max(end - len(file), 0)))
                file[first:end] = data[first - offset : end - offset]
    return bytes(file)


def restore(output, saved):
    for path in Path().glob(f"{output}*"):
        path.unlink()
    for path, data in saved.items():
        path.write_bytes(data)
