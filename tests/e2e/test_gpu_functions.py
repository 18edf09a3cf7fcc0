"""Host functions on the test-only driver: their times, their failures, and what they leave."""

import pytest
from fake_gpus import NOT_SUPPORTED, FakeGpus, needs_nvml, uuid
from harness import ksweep, read_rows, read_table, write_job
from sweeps import OUT, TIMING, N, array, output, run, value

MODES = [
    *("given", "own", "both", "waits", "starts_slowly", "fails", "greedy", "faults", "resets"),
    *("detaches", "crashes", "hangs", "exits", "leaks_little", "leaks", "thread", "files"),
    *("setting", "stays", "lists"),
]

# CUDA's runtime cannot start on this driver, so the two calls that reach it are taken over.
CODE = (
    f"enum {{ {', '.join(MODES)} }};"
    + r"""
#include <cuda.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

__global__ void scripted(float *out, const float *in, int n, float time_ms, int act) {}

extern "C" int __wrap_cudaGetLastError() { return 0; }
extern "C" int __wrap_cudaGetFuncBySymbol(CUfunction *found, const void *) {
    static CUfunction function;
    static CUmodule module;
    if (!function && !cuModuleLoadDataEx(&module, "any PTX", 0, nullptr, nullptr))
        cuModuleGetFunction(&function, module, "scripted");
    *found = function;
    return 0;
}

static void start(float *y, const float *x, int n, float time_ms, CUstream stream, int act = 0) {
    CUfunction function;
    __wrap_cudaGetFuncBySymbol(&function, nullptr);
    void *arguments[] = {&y, &x, &n, &time_ms, &act};
    cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr);
}

static void *linger(void *) { for (;;) usleep(100); }

CUresult f(float *y, const float *x, int n, int mode, cudaStream_t stream) {
    static int calls, first_mode = mode; // no variant may inherit another's
    if (mode != first_mode) return CUDA_ERROR_ALREADY_MAPPED;
    bool is_first = calls++ == 0;
    CUdeviceptr memory;
    pthread_t id;
    Dl_info self;
    int count;
    CUstream side = nullptr;
    if (mode == own || mode == both) cuStreamCreate(&side, CU_STREAM_NON_BLOCKING);
    if (mode == both) start(y, x, n, 0.05f, side);
    start(y, x, n, mode == starts_slowly && is_first ? 80 : 0.02f, mode == own ? side : stream,
          mode == faults ? 2 : 0);
    if (side) cuStreamDestroy(side);
    switch (mode) {
    case waits: return cuCtxSynchronize();
    case fails: return CUDA_ERROR_INVALID_VALUE;
    case greedy: return cuMemAlloc(&memory, 1ull << 40);
    case faults: return CUDA_ERROR_UNKNOWN;
    case resets: return cuDevicePrimaryCtxReset(0);
    case detaches: return cuCtxSetCurrent(nullptr);
    case crashes: abort();
    case hangs: linger(nullptr);
    case exits: exit(0);
    case setting: return cuCtxSetLimit(CU_LIMIT_PERSISTING_L2_CACHE_SIZE, 1024);
    }
    if (!is_first) return CUDA_SUCCESS;
    switch (mode) {
    case leaks_little: return cuMemAlloc(&memory, 1 << 20);
    case leaks: return cuMemAlloc(&memory, 130 << 20);
    case thread: pthread_create(&id, nullptr, linger, nullptr); break;
    case files: for (int i = 0; i < 100; i++) open("/dev/null", O_RDONLY); break;
    case stays: dladdr((void *)linger, &self), dlopen(self.dli_fname, RTLD_NOW); break;
    case lists: cuDeviceGetCount(&count), printf("sees %d\n", count); break;
    }
    return CUDA_SUCCESS;
}
"""
)


@pytest.fixture(autouse=True)
def shared_cache(own_folder, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("KSWEEP_CACHE", str(tmp_path_factory.getbasetemp() / "function-cache"))


def write(modes, expect="i + 1", **keys):
    arguments = [
        output("y", **({"expect": expect} if expect else {})),
        array("x", fill="i"),
        value("n", N),
        value("number", f"{[MODES.index(mode) for mode in modes]}[k]"),
    ]
    job = {
        "params": {"k": {"values": list(range(len(modes))), "define": False}},
        "libraries": ["cuda"],
        "compiler_options": ["-Xlinker=--wrap=cudaGetLastError,--wrap=cudaGetFuncBySymbol"],
        "arguments": arguments + keys.pop("more", []),
        "timing": {**TIMING, "timeout": 2},
    }
    write_job(CODE, **{**job, **({} if "launches" in keys else {"function": "f"}), **keys})


def sweep(gpus, modes, **keys):
    write(modes, **keys)
    done = run(device="cuda", env=gpus.env)
    assert "retiring" not in done.stderr
    assert not gpus.events("race")
    return [done.by("k")[k] for k in range(len(modes))]


def test_a_functions_time_covers_every_stream_and_none_of_the_hosts_delay():
    times_ms = {"given": 0.02, "own": 0.02, "both": 0.05, "waits": 0.02, "starts_slowly": 0.02}
    gpus = FakeGpus(host_delay_ms=0.007)
    for row, time_ms in zip(sweep(gpus, list(times_ms)), times_ms.values(), strict=True):
        assert (row["status"], row["verified"]) == ("ok", 1), row["log"]
        assert row["samples_ms"] == pytest.approx([time_ms] * 3, rel=1e-4)
    assert len(gpus.events("context")) == 1


def test_an_older_driver_counts_every_stream_and_the_hosts_delay():
    gpus = FakeGpus(host_delay_ms=0.007).fail("cuCtxRecordEvent", NOT_SUPPORTED)
    rows = sweep(gpus, ["given", "own", "both"])
    assert [row["time_ms"] for row in rows] == pytest.approx([0.027, 0.027, 0.057], rel=1e-4)


def test_a_function_that_fails_costs_one_row():
    failures = {
        "fails": ("launch_error", "the function returned"),
        "greedy": ("launch_error", "the function returned"),
        "faults": ("runtime_error", "the function returned"),
        "resets": ("runtime_error", "cudaDeviceReset"),
        "detaches": ("runtime_error", "changed the current context"),
        "crashes": ("runtime_error", "crashed"),
        "hangs": ("timeout", "timing.timeout"),
        "exits": ("runtime_error", "exit"),
    }
    rows = sweep(FakeGpus(), [mode for bad in failures for mode in ("given", bad)] + ["given"])
    assert {row["status"] for row in rows[::2]} == {"ok"}
    for row, (status, reason) in zip(rows[1::2], failures.values(), strict=True):
        assert row["status"] == status
        assert reason in row["log"]


@pytest.mark.parametrize(
    ("mode", "processes"),
    [("leaks_little", 1), ("leaks", 2), ("thread", 2), ("files", 2), ("setting", 2), ("stays", 2)],
)
def test_a_function_that_leaves_much_behind_has_its_process_replaced(mode, processes):
    gpus = FakeGpus()
    assert {row["status"] for row in sweep(gpus, ["given", mode, "given", "own"])} == {"ok"}
    assert len(gpus.events("context")) == processes


def test_a_reference_that_cannot_be_unloaded_is_not_taken_for_the_variant():
    stays = {"type": "int32", "value": MODES.index("stays")}
    verify = {"function": "f", "arguments": ["y", "x", "n", stays]}
    (row,) = sweep(FakeGpus(), ["both"], expect=None, verify=verify)
    assert (row["status"], row["verified"]) == ("ok", 1), row["log"]


def test_kernels_and_functions_take_turns():
    tail = [{"type": "float", "value": 0.1}, {"type": "int32", "value": 0}]
    kernel = {"kernel": "scripted", "block": 1, "grid": 1}
    launches = [
        {**kernel, "arguments": ["t", "x", "n", *tail]},
        {"function": "f", "arguments": ["t", "t", "n", "number"]},
        {**kernel, "arguments": ["y", "t", "n", *tail]},
    ]
    more = [array("t", access="scratch")]
    (row,) = sweep(
        FakeGpus(host_delay_ms=0.007), ["own"], expect="i + 3", launches=launches, more=more
    )
    assert (row["status"], row["verified"]) == ("ok", 1), row["log"]
    assert row["time_ms"] == pytest.approx(0.223)  # the driver takes 0.003 to join streams
    times_ms = [launch["time_ms"] for launch in read_table(OUT, "launches")]
    assert times_ms == pytest.approx([0.1, 0.02, 0.1], rel=1e-4)


@needs_nvml
def test_a_function_can_be_repeated_for_its_energy():
    (row,) = sweep(FakeGpus(), ["own"], timing={**TIMING, "energy": True, "energy_time": 0.05})
    assert row["energy_j"] > 0


def test_a_function_sees_only_its_ranks_gpu():
    write(["lists"])
    gpus = FakeGpus("HA")
    ksweep("run", "job.yaml", "-o", OUT, ranks=2, env=gpus.env)
    assert ["sees 1" in row["log"] for row in read_rows(OUT)] == [True, True]
    assert {device["uuid"] for device in read_table(OUT, "devices")} == {uuid(0), uuid(1)}
    assert all(gpus.events("context", gpu) for gpu in (0, 1))
