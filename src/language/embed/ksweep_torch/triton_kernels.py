"""All that touches Triton, which is optional."""

import contextlib
import functools
import importlib
import importlib.util
import re
import shutil
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch

triton: Any = importlib.import_module("triton") if importlib.util.find_spec("triton") else None
# The autotuner only has to choose, and holds the GPU while it does.
TUNING_MS = {"warmup": 5, "rep": 20}


def module(name: str) -> Any:
    return importlib.import_module(f"triton.{name}")


def warm_up(backend: str) -> None:
    if not triton:
        return
    module("runtime.interpreter" if backend == "host" else "testing")
    if backend != "host":
        module("runtime.cache").triton_key()  # hashes all of Triton


def identity(backend: str) -> list[str]:
    if not triton:
        return []
    settings = sorted(triton._C.libtriton.get_cache_invalidating_env_vars().items())
    ptxas = "" if backend == "host" else triton.knobs.nvidia.ptxas.version
    return [f"Triton {triton.__version__}", f"ptxas {ptxas} {settings}"]


def is_compile_error(error: BaseException) -> bool:
    return bool(triton) and isinstance(
        error, (triton.CompilationError, module("runtime.errors").PTXASError)
    )


def start_driver(backend: str) -> None:
    """Builds Triton's own helper in the rank's cache. If that fails, so will a kernel's launch."""
    if triton and backend != "host":
        with contextlib.suppress(Exception):
            bench = functools.partial(triton.testing.do_bench, **TUNING_MS)
            triton.runtime.driver.active.get_benchmarker = lambda: bench


def use_cache(folder: Path) -> None:
    """The cache lists its files by their paths, and it may have been built elsewhere."""
    for group in folder.glob("*/__grp__*"):
        moved = re.sub(r'"/[^"]*/([^/"]+)"', rf'"{group.parent}/\1"', group.read_text())
        group.write_text(moved)
    if triton:
        triton.knobs.cache.dir = str(folder)


def trim_cache(folder: Path) -> None:
    """A launch needs none of the stages before PTX."""
    for path in list(folder.glob("*/*")):
        if path.suffix in (".source", ".ttir", ".ttgir", ".llir"):
            path.unlink()
        elif path.is_dir():
            shutil.rmtree(path)


def announce_builds(wrap: Callable[[Any, str], None]) -> None:
    if triton:
        wrap(triton.JITFunction, "_do_compile")
        wrap(triton.runtime.Autotuner, "_bench")


def launch_once(launch: Callable[[], None], **unused: Any) -> list[float]:
    launch()
    return [0.0] * 3


def try_each_configuration_once() -> None:
    if triton:
        triton.runtime.driver.active.get_benchmarker = lambda: launch_once


def compile_without_launching(arch: str) -> None:
    """From now on a launch only compiles, and the autotuner compiles each configuration."""
    if not triton:
        return
    target = module("backends.compiler").GPUTarget("cuda", int(re.sub(r"\D", "", arch)), 32)
    run = triton.JITFunction.run

    def compile_only(self: Any, *args: Any, warmup: bool, **keywords: Any) -> Any:
        kernel = run(self, *args, warmup=True, **keywords)
        with contextlib.suppress(Exception):  # a node without a driver cannot link the launcher
            module("backends.nvidia.driver").CudaLauncher(kernel.src, kernel.metadata)
        return kernel

    triton.JITFunction.run = compile_only
    triton.runtime.driver.set_active(
        types.SimpleNamespace(
            get_current_device=lambda: 0,
            get_current_stream=lambda device: 0,
            get_current_target=lambda: target,
            get_active_torch_device=lambda: torch.device("cuda", 0),
            get_benchmarker=lambda: launch_once,
        )
    )


class Watcher:
    """Knows which kernels were launched. Under the interpreter it tells the probe of each."""

    def __init__(self, tell_probe: Callable[..., None] | None) -> None:
        self.loaded: dict[int, tuple[str, Path]] = {}
        self.launched: list[int] = []
        if triton and tell_probe:
            self._interpret(tell_probe)
        elif triton:
            triton.knobs.runtime.kernel_load_end_hook.add(self._note_load)

    def _note_load(self, unused: Any, function: int, name: str, files: Any, *more: Any) -> None:
        self.loaded[function] = name, next(Path(p) for p in files.values() if p.endswith(".ptx"))

    def _note_launch(self, facts: Any) -> None:
        self.launched.append(facts.data["function"])

    @contextlib.contextmanager
    def noting_launches(self) -> Iterator[None]:
        if triton:
            triton.knobs.runtime.launch_enter_hook.add(self._note_launch)
        yield
        if triton:
            triton.knobs.runtime.launch_enter_hook.remove(self._note_launch)

    def ptx_of(self, name: str) -> list[str]:
        """A kernel in a CUDA graph is not launched by Triton; the last to be loaded stands in."""
        named = [function for function, (own, _) in self.loaded.items() if own == name]
        chosen = [function for function in named if function in self.launched] or named[-1:]
        return [self.loaded[function][1].read_text() for function in chosen]

    @staticmethod
    def _interpret(tell_probe: Callable[..., None]) -> None:
        interpreter = module("runtime.interpreter")
        kind = interpreter.InterpretedFunction
        run = kind.run

        def run_as_kernel(self: Any, *args: Any, grid: Any, **keywords: Any) -> Any:
            named = {**dict(zip(self.arg_names, args, strict=False)), **keywords}
            sizes: tuple[int, ...] = (-1, -1, -1)
            with contextlib.suppress(KeyError):
                sizes = (*map(int, grid(named) if callable(grid) else grid), 1, 1)[:3]
            tell_probe("enter_kernel", self.__name__.encode(), *sizes)
            try:
                return run(self, *args, grid=grid, **keywords)
            finally:
                tell_probe("leave_kernel")

        def patch_tensor(tensor: Any, scope: Any) -> None:
            """Triton 3.6 takes int() of an array of one number, which NumPy 2.4 refuses."""
            patch(tensor, scope)
            scope.set_attr(tensor, "__index__", lambda self: int(self.handle.data.item()))

        patch, interpreter._patch_lang_tensor = interpreter._patch_lang_tensor, patch_tensor
        kind.run = run_as_kernel
        # The interpreter's times say nothing of a configuration, so the first is taken.
        triton.runtime.Autotuner._bench = lambda *args, **keywords: [0.0] * 3
        triton.runtime.driver.set_active(
            types.SimpleNamespace(
                get_current_device=lambda: 0,
                get_current_target=lambda: module("backends.compiler").GPUTarget("cuda", 80, 32),
                get_active_torch_device=lambda: torch.device("cpu"),
                get_benchmarker=lambda: None,
            )
        )
