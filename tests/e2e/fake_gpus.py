"""Made-up GPUs, through the test-only driver, CUPTI and NVML in tests/fake, so that ksweep's real
`cuda` code runs where there is no GPU. They run no GPU code, and all their times are scripted.

The kernel `scripted` does what its arguments say, and tests/fake/cuda_views.c has three that use
views. Any other writes nothing. All but `scripted` take a microsecond for each thread of a block.
A kernel's registers, shared memory, cluster and variables are those of its real cubin.
"""

import enum
from pathlib import Path

import pytest
from harness import BUILD, write_job

LIBRARIES = BUILD / "tests" / "fake"
needs_nvml = pytest.mark.skipif(
    not (LIBRARIES / "libnvidia-ml.so.1").exists(), reason="built without nvml.h"
)
CUPTI = LIBRARIES / "libcupti.so.1"
needs_cupti = pytest.mark.skipif(not CUPTI.exists(), reason="built without CUPTI's headers")

# Errors for fail(). With HANG the call never returns.
INVALID_VALUE, OUT_OF_MEMORY, ECC, ILLEGAL_ADDRESS, UNKNOWN, HANG = 1, 2, 214, 700, 999, -1
TENSOR_MEMORY_LEAK, NOT_SUPPORTED, MPS_NOT_READY = 721, 801, 807

SCRIPTED = """
extern "C" __global__ void scripted(float *out, const float *in, int n, float time_ms, int act)
{
    for (int i = 0; i < n; i++)
        out[i] = in[i] + 1;
}
"""


class Act(enum.IntEnum):
    RIGHT = 0
    WRONG = 1  # in one element
    CRASH = 2  # an illegal address
    HANG = 3
    IDLE = 4  # writes nothing
    REFUSED = 5  # too many resources
    BREAK_GPU = 6  # an error that looks like the device's


def scripted_job(params, time_ms="0.01", act="0", n=64, code=SCRIPTED, **keys):
    """Writes job.yaml. time_ms and act are expressions. All variants share one compile."""
    arguments = [
        {"name": "out", "type": "float", "size": n, "access": "out", "expect": "i + 1"},
        {"name": "in_", "type": "float", "size": n, "fill": "i"},
        {"name": "count", "type": "int32", "value": n},
        {"name": "duration", "type": "float", "value": time_ms},
        {"name": "action", "type": "int32", "value": act},
    ]
    keys = {"block": [1], "grid": [1], "arguments": arguments, **keys}
    return write_job(code, kernel="scripted", params=params, **keys)


def uuid(gpu, node="local"):
    return f"GPU-{node.encode()[-4:].hex():0>8}-fa4e-0000-0000-{gpu:012x}"


class FakeGpus:
    """Pass `env` to ksweep(). `models` has a letter for each GPU of a node: H is a "Fake H100"
    of 4 multiprocessors, B a "Fake B200", and A a "Fake A100" of 3, on which kernels take twice as
    long. K and V are older (sm_37, sm_70), and N and Z newer than any toolkit (sm_109, sm_990).
    Slurm nodes differ in their UUIDs, and those whose names start with c have no GPUs.

    Settings: noise (a share of each time), hot_readings (so many of a process say "throttled"),
    privileged (clocks may be set and counters read), no_nvml, host_delay_ms (before each launch,
    unless the GPU is held while it is queued), event_ms (each event takes so long), cupti (else
    there is none), cupti_is_blind (it records nothing), profiled (CUPTI is taken, and launches
    block), exclusive (the compute mode), wrong_from and wrong_to (GPU 0 gets these launches of
    `scripted` wrong, counting from 1), calls (each launch is the event `call`, with a `param`
    for each parameter: see tests/fake/cuda_calls.c), driver (its version, such as 12040),
    crash (the error that Act.CRASH gives), mig (NVML knows each GPU only as a slice of another),
    stated_bytes (the memory that it claims to have).
    """

    def __init__(self, models="H", cupti=False, **settings):
        self.folder = Path("fake-gpus").resolve()
        self.folder.mkdir(exist_ok=True)
        for old in self.folder.iterdir():
            old.unlink()
        self.env = {
            "LD_LIBRARY_PATH": str(LIBRARIES),
            "FAKE_GPU_FOLDER": str(self.folder),
            "FAKE_GPU_MODELS": models,
            "FAKE_GPU_FAIL": "",
            "KSWEEP_CUPTI": str(CUPTI if cupti else self.folder / "no-cupti"),
            "CUDA_VISIBLE_DEVICES": ",".join(map(str, range(len(models)))),
            **{f"FAKE_GPU_{name.upper()}": str(float(v)) for name, v in settings.items()},
        }

    def fail(self, function="*", error=UNKNOWN, gpu=None, first=1, last=2**62):
        """Calls `first` to `last` of a function fail, and have no effect. They are counted for each
        GPU, over all processes. Calls made before there is a context belong to GPU -1."""
        rule = f" {-2 if gpu is None else gpu} {first} {last} {error} {function}"
        self.env["FAKE_GPU_FAIL"] += rule
        return self

    def events(self, kind, gpu=None):
        """The details of each: context, failed (the function), ran (the time asked for, once a
        module is unloaded with no call failed since its loading), peak_bytes, hot, clocks, launch
        (with a cluster, or cooperative), tensor_map, texture, views (how many are alive), race
        (between ksweep's stream and another), released (persisting lines of the L2 cache)."""
        path = self.folder / "events"
        lines = [line.split() for line in path.read_text().splitlines()] if path.exists() else []
        return ["".join(w[3:]) for w in lines if w[2] == kind and gpu in (None, int(w[1]))]
