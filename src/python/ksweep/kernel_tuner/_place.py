"""Where a call runs, and where its files go."""

import contextlib
import glob
import itertools
import json
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ksweep._program import Json, SessionError, plain, to_stderr
from ksweep._session import Session
from ksweep.kernel_tuner._errors import NotOffered


def visible_gpus() -> list[str]:
    if (named := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return named.split(",")
    return [str(k) for k in range(len(glob.glob("/dev/nvidia[0-9]*")))]


def claim_output(name: str) -> Path:
    """Another process may want the same name, so a folder of that name settles it."""
    folder = Path(os.environ.get("KSWEEP_OUTPUT", "output")).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        path = folder / f"{name}-{number}.h5"
        with contextlib.suppress(FileExistsError):
            path.with_suffix(".inputs").mkdir()
            if not path.exists() and not Path(f"{path}.journal").exists():
                return path
            path.with_suffix(".inputs").rmdir()
    raise AssertionError


class Place:
    """`folder` holds the job and its arrays until this is closed."""

    def __init__(
        self,
        kernel_name: str,
        device: int = 0,
        platform: int = 0,
        parallel: bool | int | None = None,
    ) -> None:
        if platform != 0:
            raise NotOffered("OpenCL's platforms")
        self.launcher = shlex.split(os.environ.get("KSWEEP_LAUNCHER", ""))
        self.device = os.environ.get("KSWEEP_DEVICE", "cuda")
        gpus = visible_gpus()
        ranks = len(gpus) if parallel is True else min(parallel or 1, len(gpus))
        if ranks > 1 and not self.launcher:
            self.launcher = ["mpirun", "-n", str(ranks)]
        if device != 0 and (self.launcher or device not in range(len(gpus))):
            raise ValueError(
                f"there is no device {device!r}" + " with a launcher" * bool(self.launcher)
            )
        self.env = {"CUDA_VISIBLE_DEVICES": gpus[device]} if device else {}
        self.name = re.split(r"[^\w:]", kernel_name)[0].split(":")[-1] or "kernel"
        self.output = claim_output(self.name)
        self._shared = self.output.with_suffix(".inputs")
        # Other nodes must reach the arrays. Else the local disk is faster.
        self.folder = (
            self._shared if self.launcher else Path(tempfile.mkdtemp(prefix="ksweep-inputs-"))
        )

    def write_job(self, keys: Json, name: str = "job") -> Path:
        path = self.folder / f"{name}.json"
        path.write_text(json.dumps({"name": self.name, **keys}, indent=1, default=plain))
        return path

    def serve(self, job: Path, options: Sequence[str] = ()) -> Session:
        def tell(line: str) -> None:
            to_stderr(self._without_places(line))

        return Session(
            job,
            self.output,
            self.launcher,
            device=self.device,
            options=options,
            env=self.env,
            on_message=tell,
        )

    def _without_places(self, message: str) -> str:
        """The script's author never saw the job file."""
        return re.sub(rf"{re.escape(str(self.folder))}/\w+\.json:\d+: ", "", message)

    def __enter__(self) -> "Place":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        for folder in {self.folder, self._shared}:
            shutil.rmtree(folder)
        if isinstance(error, SessionError):
            error.args = (self._without_places(str(error)),)
