"""Each kind of Triton argument and launch gives the right numbers on a GPU."""

from pathlib import Path

import pytest
import triton_cases as cases
from harness import ksweep, read_rows
from sweeps import needs_gpu
from triton_cases import this_python  # noqa: F401

pytestmark = needs_gpu


def is_beyond_the_gpu(row):
    return "num_ctas > 1 requires NVIDIA SM90+" in (row["log"] or "")


def check(case, env=None):
    case.write()
    words = ["run", "job.yaml", "--device", "cuda", "--compilers", 2, "-o", "out.h5"]
    done = ksweep(*words, env=env, status=None)
    assert Path("out.h5").exists(), done.stderr
    rows = read_rows("out.h5")
    assert rows, done.stderr
    rows = [row for row in rows if not is_beyond_the_gpu(row)]
    for row in rows:
        assert (row["status"], row["verified"]) == ("ok", 1), row["log"]
    if not rows:
        pytest.skip("clusters need sm_90")
    return rows


@pytest.mark.parametrize(
    "name",
    ["NONE", "TUPLES", "DESCRIPTORS", "LONG_BOX", "PRODUCT", "SCRATCH", "CLUSTERS", "MODULES"],
)
def test_the_numbers_are_right(name):
    check(getattr(cases, name))


def test_descriptors_work_as_they_are_passed_before_hopper():
    """With this variable, Triton writes an older GPU's code for the one at hand."""
    [row] = check(cases.DESCRIPTORS, env={"TRITON_OVERRIDE_ARCH": "sm80"})
    assert "cp.async.bulk" not in row["ptx"]
