"""Running one configuration for its outputs."""

from collections.abc import Mapping, Sequence
from typing import Any

from ksweep.kernel_tuner import _arrays
from ksweep.kernel_tuner._expressions import job_value
from ksweep.kernel_tuner._log import start_log
from ksweep.kernel_tuner._place import Place
from ksweep.kernel_tuner._problem import Kernel, Problem
from ksweep.kernel_tuner._space import params_keys


def run_kernel(
    kernel_name: str,
    kernel_source: Any,
    problem_size: Any,
    arguments: Sequence[Any],
    params: Mapping[str, Any],
    grid_div_x: Any = None,
    grid_div_y: Any = None,
    grid_div_z: Any = None,
    lang: str | None = None,
    device: int = 0,
    platform: int = 0,
    smem_args: Mapping[str, Any] | None = None,
    cmem_args: Mapping[str, Any] | None = None,
    texmem_args: Mapping[str, Any] | None = None,
    compiler: str | None = None,
    compiler_options: Sequence[str] | None = None,
    defines: Mapping[str, Any] | None = None,
    block_size_names: Sequence[str] | None = None,
    quiet: bool = False,
    log: int | None = None,
) -> list[Any]:
    """Returns the arguments as they are after one launch. Those that were given do not change."""
    start_log(kernel_name, log)
    # fmt: off
    kernel = Kernel(
        kernel_name, kernel_source, problem_size, arguments, [grid_div_x, grid_div_y, grid_div_z],
        lang, smem_args, cmem_args, texmem_args, compiler, compiler_options, defines,
        block_size_names,
    )
    # fmt: on
    space = {name: [value] for name, value in params.items()}
    problem = Problem(kernel, space)
    with Place(kernel_name, device, platform) as place:
        keys = {
            **problem.job_keys(params, place.folder),
            **params_keys(space, problem.source.macros),
        }
        line = {"params": {name: job_value(value) for name, value in params.items()}}
        with place.serve(place.write_job(keys), ["--samples=1"]) as session:
            session.submit(
                {**line, **problem.line_keys(params), "serve": {"outputs": place.folder}}
            )
            [answer] = session.results()
        if answer["status"] != "ok":
            raise RuntimeError(
                f"{kernel_name}: {answer['status']}: {answer.get('error') or answer['log']}"
            )
        outputs = problem.outputs(answer, params)
    return [
        _arrays.as_tensor(output, given) if _arrays.library_of(given) == "torch" else output
        for given, output in zip(arguments, outputs, strict=True)
    ]
