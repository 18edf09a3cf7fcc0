"""The .npy reader against files that NumPy writes."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import BUILD


def read(path):
    command = [BUILD / "tests" / "job_array", path]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def numbers(path):
    done = read(path)
    assert done.returncode == 0, done.stderr
    return np.array(done.stdout.split()[1:], dtype=float)


@pytest.mark.parametrize(
    "code", ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"]
)
def test_every_dtype_in_either_byte_order_and_layout(code):
    drawn = np.random.default_rng(1).integers(-100, 100, (2, 2, 3, 4))
    plain = drawn[0] + 1j * drawn[1] if code[0] == "c" else drawn[0]
    for byte_order, order in ("<C", ">C", "<F", ">F"):
        array = plain.astype(byte_order + code, order=order)
        np.save("a.npy", array)
        flat = array.ravel().astype(complex if code[0] == "c" else float).view(float)
        np.testing.assert_array_equal(numbers("a.npy"), flat)


def test_every_half():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    np.save("a.npy", halves)
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(numbers("a.npy"), halves.astype(float))


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_version_and_a_lone_number(version):
    with open("a.npy", "wb") as file:
        np.lib.format.write_array(file, np.array(2.5), version)
    assert numbers("a.npy").tolist() == [2.5]


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array(["a"]), "<U1"),
        (np.array([{}]), "|O"),
        (np.zeros(1, [("shape", "f4")]), "a record"),
    ],
)
def test_other_dtypes_are_refused(array, cause):
    np.save("a.npy", array)
    assert cause in read("a.npy").stderr


def test_archives_and_cut_files_are_refused():
    np.savez("a.npz", a=np.zeros(2))
    assert ".npz archive" in read("a.npz").stderr
    np.save("a.npy", np.zeros(2))
    whole = Path("a.npy").read_bytes()
    for size in range(0, len(whole), 7):
        Path("cut.npy").write_bytes(whole[:size])
        done = read("cut.npy")
        assert (done.returncode, done.stderr[:9]) == (2, "cut.npy: ")
