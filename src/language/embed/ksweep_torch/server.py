"""A rank's fork server: imports PyTorch once. process/fork_server.h has the contract."""

import contextlib
import ctypes
import gc
import importlib
import io
import os
import resource
import select
import shutil
import signal
import socket
import struct
import sys
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import wire

DOOR = 4
PART_BYTES = 4096
PR_SET_PDEATHSIG = 1
MAX_FILE_BYTES = 1 << 32


class Output(io.FileIO):
    """Only so much is kept of what a process prints, and printing more must not fail."""

    def write(self, data: Any) -> int:
        part = data[:PART_BYTES]  # a write that does not fit is refused whole
        with contextlib.suppress(OSError):
            super().write(part)
        return len(part)


def prepare(folder: Path, backend: str) -> Callable[[], None]:
    """Gives what each forked process is to do."""
    os.environ.pop("CUDA_LAUNCH_BLOCKING", None)
    if cache := os.environ.get("KSWEEP_CACHE"):  # each process works in a folder of its own
        os.environ["KSWEEP_CACHE"] = os.path.abspath(cache)
    os.environ.update(
        TRITON_INTERPRET=str(int(backend == "host")),
        TRITON_CACHE_DIR=str(folder / "triton"),
        TORCHINDUCTOR_COMPILE_THREADS="1",
        TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER="0",  # which would hide its kernels from Triton
    )
    if backend == "host":
        os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", CUDA_VISIBLE_DEVICES="")
    try:
        worker = importlib.import_module(".worker", __package__)
        worker.warm_up(backend)
    except Exception as error:
        reason = f"{sys.executable}: {error}"
        return lambda: wire.reply(reason, tag=wire.Tag.FAILED)
    gc.freeze()  # or a collection would copy every page into each process
    return lambda: worker.serve(backend)


def in_child(work: Callable[[], None], asker: int) -> int | None:
    """If the fork fails, it tells the asker why."""
    try:
        if pid := os.fork():
            return pid
    except OSError as error:
        with contextlib.suppress(OSError):
            os.write(asker, struct.pack("<i", -(error.errno or 0)))
        return None
    try:
        work()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def run(serve: Callable[[], None], frames: int, output: int, folder: str) -> None:
    os.setpgid(0, 0)
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    os.dup2(output, 1)
    os.dup2(output, 2)
    wire.attach(frames)
    os.close(frames)
    os.close(output)
    os.chdir(folder)
    os.environ["TMPDIR"] = tempfile.tempdir = folder
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = f"{folder}/inductor"
    sys.stdout = sys.stderr = io.TextIOWrapper(
        io.BufferedWriter(Output(1, "w")), "utf-8", "replace", line_buffering=True
    )
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_FSIZE, (MAX_FILE_BYTES, MAX_FILE_BYTES))
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("900")
    serve()


def keep(serve: Callable[[], None], descriptors: list[int], scratch: Path) -> None:
    frames, output, asker = descriptors
    os.setpgid(0, 0)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.close(DOOR)
    os.dup2(output, wire.DESCRIPTOR)
    folder = tempfile.mkdtemp(dir=scratch)

    def start() -> None:
        os.close(asker)
        run(serve, frames, output, folder)

    if not (pid := in_child(start, asker)):
        os.rmdir(folder)
        return
    os.close(frames)
    with contextlib.suppress(OSError):
        os.write(asker, struct.pack("<i", pid))
        while not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            if select.select([asker], [], [], 0.02)[0]:
                break
    for kill in (os.kill, os.killpg):
        with contextlib.suppress(ProcessLookupError):
            kill(pid, signal.SIGKILL)
    status = os.waitpid(pid, 0)[1]
    with contextlib.suppress(OSError):
        os.write(asker, struct.pack("<i", status))
    shutil.rmtree(folder, ignore_errors=True)


def main() -> None:
    scratch, backend = Path(sys.argv[1]).resolve(), sys.argv[2]
    del sys.argv[1:]
    serve = prepare(scratch, backend)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    door = socket.socket(fileno=os.dup(DOOR))
    while wire.DESCRIPTOR not in select.select([wire.DESCRIPTOR, DOOR], [], [])[0]:
        descriptors = socket.recv_fds(door, 1, 3)[1]
        if not descriptors:
            break

        def start(descriptors: list[int] = descriptors) -> None:
            door.close()
            keep(serve, descriptors, scratch)

        in_child(start, descriptors[2])
        for descriptor in descriptors:
            os.close(descriptor)
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)
