"""A small call of ksweep.kernel_tuner, for its tests."""

import os

import made_up
import numpy as np
import pytest
from harness import BUILD
from sweeps import needs_gpu

kt = made_up.import_package("ksweep.kernel_tuner")
N = 200
BLOCKS = [32, 64, 128]
ADD = """
__global__ void add(float *c, float *a, float *b, int n) {
    int i = blockIdx.x * block_size_x + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i];
}
"""
on_each_device = pytest.mark.parametrize(
    "on_host", ["host", pytest.param("cuda", marks=needs_gpu)], indirect=True
)


@pytest.fixture(autouse=True)
def on_host(request, monkeypatch):
    """Unless the test asks for each device."""
    monkeypatch.setenv("KSWEEP_DEVICE", getattr(request, "param", "host"))
    monkeypatch.setenv("PATH", f"{BUILD}:{os.environ['PATH']}")
    monkeypatch.setenv("PYTHONPATH", str(made_up.PACKAGE))


def adding():
    a, b = np.random.default_rng(0).random((2, N), "f4")
    return [np.zeros_like(a), a, b, np.int32(N)], [a + b, None, None, None]


def tune(source=ADD, name="add", params=None, **keys):
    arguments, answer = adding()
    keys = {"arguments": arguments, "answer": answer, "quiet": True, **keys}
    return kt.tune_kernel(name, source, N, tune_params=params or {"block_size_x": BLOCKS}, **keys)
