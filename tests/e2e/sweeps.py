"""Small sweeps for tests. Variants that differ only in an argument share one compile, so most
kernels here take a `mode` that chooses how they behave."""

import functools
import operator
import re
from dataclasses import dataclass

import pytest
from harness import ksweep, read_rows, write_job

N = 100
OUT = "out.h5"
TIMING = {"samples": 3, "finalists": 0}


@functools.cache
def has_gpu():
    return "No rank has a GPU" not in ksweep("doctor").stdout


# A condition in a string is evaluated only for the cases that are selected.
needs_gpu = pytest.mark.skipif("not __import__('sweeps').has_gpu()", reason="no GPU")
on_each_device = pytest.mark.parametrize("device", ["host", pytest.param("cuda", marks=needs_gpu)])
on_gpu = pytest.mark.parametrize("device", [pytest.param("cuda", marks=needs_gpu)])


@dataclass
class Sweep:
    rows: list
    stdout: str
    stderr: str

    def by(self, *names):
        """The rows by the values of these columns, which must tell them apart."""
        keys = list(map(operator.itemgetter(*names), self.rows))
        assert len(set(keys)) == len(keys), keys
        return dict(zip(keys, self.rows, strict=True))

    def statuses(self, name="mode"):
        return {key: row["status"] for key, row in self.by(name).items()}

    def assert_all_verified(self, count):
        verdicts = [(row["status"], row["verified"]) for row in self.rows]
        assert verdicts == [("ok", 1)] * count, [row["log"] for row in self.rows]

    @property
    def compiled(self):
        return int(re.search(r"(\d+) programs? compiled", self.stdout)[1])


def start(command, *flags, job="job.yaml", output=OUT, **how):
    done = ksweep(command, job, "-o", output, *flags, **how)
    rows = [] if done.returncode == 2 else read_rows(output)
    return Sweep(rows, done.stdout, done.stderr)


def run(*flags, device="host", **how):
    return start("run", "--device", device, *flags, **how)


def compile_only(*flags, arch="sm_90", **how):
    return start("compile", "--arch", arch, *flags, **how)


def write(code, **keys):
    """A job whose kernel is `k`, with a thread for each of N elements unless keys say otherwise.
    A parameter that is named like an argument is no macro."""
    for name in (argument["name"] for argument in keys.get("arguments", [])):
        if name in keys.get("params", {}):
            keys["params"][name] = {"values": keys["params"][name], "define": False}
    launch = {"block": 32} if "grid" in keys else {"block": 32, "problem_size": N}
    job = {"kernel": "k", **launch, "timing": TIMING, **keys}
    return write_job(code, **{key: value for key, value in job.items() if value is not None})


def sweep(device, code, status=0, **keys):
    write(code, **keys)
    return run(device=device, status=status)


def array(name, dtype="float", size=N, **keys):
    return {"name": name, "type": dtype, "size": size, **keys}


def output(name, dtype="float", size=N, **keys):
    return array(name, dtype, size, access="out", **keys)


def value(name, expression=None, dtype="int32"):
    return {"name": name, "type": dtype, "value": name if expression is None else expression}


def each(signature, body, name="k"):
    """A kernel that runs `body` for each i below N."""
    return f"""
__global__ void {name}({signature}) {{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= {N}) return;
    {body}
}}
"""


def sweep_modes(device, code, modes, arguments, **keys):
    """The kernel's last argument is `int mode`; it sees each mode's name as a constant."""
    enum = f"enum {{ {', '.join(modes)} }};\n"
    number = f"[k for k in range({len(modes)}) if {list(modes)}[k] == mode][0]"
    params = {"mode": str(list(modes)), **keys.pop("params", {})}
    arguments = [*arguments, value("mode", number)]
    return sweep(device, enum + code, params=params, arguments=arguments, **keys)
