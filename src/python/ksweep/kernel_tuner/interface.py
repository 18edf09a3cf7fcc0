"""The functions that tune. Their arguments are Kernel Tuner's."""

import json
import os
import runpy
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ksweep._program import Json
from ksweep.kernel_tuner import _arrays, _space, file_utils, util
from ksweep.kernel_tuner._cache import key_of
from ksweep.kernel_tuner._errors import NotOffered
from ksweep.kernel_tuner._launch import as_list
from ksweep.kernel_tuner._log import start_log
from ksweep.kernel_tuner._measurer import Judging
from ksweep.kernel_tuner._place import Place
from ksweep.kernel_tuner._problem import Kernel, Problem, with_atol
from ksweep.kernel_tuner._run import run_kernel
from ksweep.kernel_tuner._tuning import Tuning
from ksweep.kernel_tuner.observers.nvml import COLUMNS, NVMLObserver
from ksweep.kernel_tuner.observers.observer import BenchmarkObserver
from ksweep.kernel_tuner.strategies._built_in import COMMON_OPTIONS
from ksweep.kernel_tuner.strategies.wrapper import OptAlgWrapper
from ksweep.kernel_tuner.util import Options

__all__ = ["Options", "run_kernel", "tune_cache", "tune_kernel", "tune_kernel_T1"]
T1_BUDGETS = {"ConfigurationCount": "max_fevals", "TuningDuration": "time_limit"}


def check_params(
    tune_params: Mapping[str, Sequence[Any]],
    block_names: Sequence[str],
    observers: Sequence[Any],
    is_replay: bool,
) -> None:
    for name, values in tune_params.items():
        if name in ("time", "grid_size_x", "grid_size_y", "grid_size_z") or not values:
            raise ValueError(
                f"the parameter {name!r} has {'a name that is taken' if values else 'no values'}"
            )
        if (
            name.startswith("nvml_")
            and not is_replay
            and not any(isinstance(one, NVMLObserver) for one in observers)
        ):
            raise ValueError(f"the parameter {name!r} needs an NVMLObserver")
    for observer in observers:
        if not isinstance(observer, BenchmarkObserver):
            raise NotOffered(
                f"the observer {type(observer).__name__}", "derive it from BenchmarkObserver"
            )
    if not {*block_names} & {*tune_params}:
        warnings.warn("no parameter gives the size of a block, so it has 256 threads", stacklevel=3)


def goals_of(
    objective: Any, is_higher_better: Any, objectives: Mapping[str, bool] | None
) -> tuple[list[str], list[bool]]:
    if objectives:
        return list(objectives), list(objectives.values())
    names = objective if isinstance(objective, list) else [objective]
    flags = (
        is_higher_better if isinstance(is_higher_better, list) else [is_higher_better] * len(names)
    )
    goals = [util.get_objective_defaults(*pair) for pair in zip(names, flags, strict=True)]
    return [name for name, _ in goals], [flag for _, flag in goals]


def judging_keys(judging: Judging, options: Options, timing: Json) -> Json:
    """The results file ranks by the script's objectives, where it has their values."""
    for observer in judging.observers:
        timing = {**timing, **observer.job_needs().get("timing", {})}
    names = {"time": "time_mean_ms", "num_regs": "registers", **COLUMNS}
    names |= {name: name for name in (*judging.stored_names, *timing.get("counters", ()))}
    goals = zip(options.objective, options.objective_higher_is_better, strict=True)
    ranking = [
        {"maximize" if is_higher else "minimize": names[name]}
        for name, is_higher in goals
        if name in names
    ]
    return {
        "timing": timing,
        "metrics": {name: {"given": True} for name in judging.stored_names},
        "objective": ranking or {"minimize": names["time"]},
    }


def tune_kernel(
    kernel_name: str,
    kernel_source: Any,
    problem_size: Any,
    arguments: Sequence[Any],
    tune_params: Mapping[str, Any],
    grid_div_x: Any = None,
    grid_div_y: Any = None,
    grid_div_z: Any = None,
    restrictions: Any = None,
    answer: Sequence[Any] | None = None,
    atol: float = 1e-6,
    verify: Callable[..., Any] | None = None,
    verbose: bool = False,
    lang: str | None = None,
    device: int = 0,
    platform: int = 0,
    smem_args: Mapping[str, Any] | None = None,
    cmem_args: Mapping[str, Any] | None = None,
    texmem_args: Mapping[str, Any] | None = None,
    compiler: str | None = None,
    compiler_options: Sequence[str] | None = None,
    defines: Mapping[str, Any] | None = None,
    log: int | None = None,
    iterations: int = 7,
    block_size_names: Sequence[str] | None = None,
    quiet: bool = False,
    strategy: Any = None,
    strategy_options: Mapping[str, Any] | None = None,
    cache: str | os.PathLike[str] | None = None,
    metrics: Mapping[str, Any] | None = None,
    simulation_mode: bool | None = None,
    parallel: bool | int | None = None,
    observers: Sequence[BenchmarkObserver] | None = None,
    objective: Any = None,
    objective_higher_is_better: Any = None,
    objectives: Mapping[str, bool] | None = None,
    seed: int | None = None,
) -> tuple[list[util.Result], Json]:
    """Returns a result for each configuration that was tried, and facts about the run.

    Among those facts are "best_config", and "ksweep_file", the path of the results file.
    """
    start_log(kernel_name, log)
    tune_params = {name: list(values) for name, values in tune_params.items()}
    # fmt: off
    problem = Problem(Kernel(
        kernel_name, kernel_source, problem_size, arguments, [grid_div_x, grid_div_y, grid_div_z],
        lang, smem_args, cmem_args, texmem_args, compiler, compiler_options, defines,
        block_size_names,
    ), tune_params)
    goals, directions = goals_of(objective, objective_higher_is_better, objectives)
    options = Options(
        tune_params=tune_params, restrictions=restrictions, answer=answer, atol=atol, verify=verify,
        verbose=verbose, quiet=quiet, iterations=iterations, strategy=strategy, cache=cache,
        strategy_options=Options(strategy_options or {}), metrics=dict(metrics or {}), seed=seed,
        simulation_mode=simulation_mode, objective=goals, objective_higher_is_better=directions,
    )
    # fmt: on
    check_params(tune_params, problem.block_names, observers or (), bool(simulation_mode))
    if answer and len(answer) != len(arguments):
        raise TypeError(
            f"`answer` has {len(answer)} items, but there are {len(arguments)} arguments"
        )
    expected = answer and [
        _arrays.as_numbers(one) if _arrays.is_array(one) else one for one in answer
    ]
    judging = Judging(
        expected, verify and with_atol(verify, atol), observers or (), options.metrics
    )
    texts, tests = _space.sort_restrictions(restrictions, tune_params, problem.block_names)
    space_keys = {**_space.params_keys(tune_params, problem.source.macros), "restrictions": texts}

    def make_job(first: dict[str, Any]) -> Path:
        keys = problem.job_keys(
            first, place.folder, None if judging.needs_outputs else expected, atol
        )
        return place.write_job(
            {**space_keys, **keys, **judging_keys(judging, options, keys["timing"])}
        )

    with Place(kernel_name, device, platform, parallel) as place:
        tuning = Tuning(kernel_name, problem_size, options, place)
        tuning.env["compiler_options"] = list(compiler_options or ())
        space = _space.Space(place.write_job(space_keys, "space"), tune_params, tests)
        return tuning.run(space, make_job, problem, judging)


def tune_cache(
    cache_path: str | os.PathLike[str], restrictions: Any = None, **keys: Any
) -> tuple[list[util.Result], Json]:
    """Replays a strategy on the configurations that a cache has."""
    cache = util.read_cache(cache_path)
    own = _space.as_rules(restrictions)
    return tune_kernel(
        cache["kernel_name"],
        "",
        cache.get("problem_size"),
        [],
        {name: cache["tune_params"][name] for name in cache["tune_params_keys"]},
        restrictions=[*own, lambda _all: key_of(_all.values()) in cache["cache"]],
        cache=cache_path,
        simulation_mode=True,
        **keys,
    )


def tune_kernel_T1(
    input_filepath: str | os.PathLike[str],
    cache_filepath: str | os.PathLike[str] | None = None,
    objective: str = "time",
    objective_higher_is_better: bool = False,
    simulation_mode: bool = False,
    output_T4: bool = True,
    iterations: int = 7,
    device: Any = None,
    strategy: Any = None,
    strategy_options: Mapping[str, Any] | None = None,
) -> tuple[Any, Any]:
    """Returns T4's metadata and results, or without output_T4 what tune_kernel returns."""
    job = Path(input_filepath).resolve()
    variants = list(_space.list_variants(job))  # which refuses a bad file
    t1 = json.loads(job.read_bytes())
    kernel, search = t1["KernelSpecification"], t1.get("Search", {})
    names = [param["Name"] for param in t1["ConfigurationSpace"]["TuningParameters"]]
    tune_params = {
        name: list(dict.fromkeys(values))
        for name, values in zip(names, zip(*variants, strict=True), strict=True)
    }
    limits = {} if strategy else {one["Name"]: one["Value"] for one in search.get("Attributes", ())}
    for budget in as_list(t1.get("Budget", [])):
        if budget["Type"] not in T1_BUDGETS:
            raise NotOffered(f"a T1 budget of the type {budget['Type']} in tune_kernel_T1")
        limits[T1_BUDGETS[budget["Type"]]] = budget["BudgetValue"]
    limits |= strategy_options or {}
    strategy = strategy or search.get("Name")
    if path := limits.pop("custom_search_method_path", None):
        own = {name: limits[name] for name in limits.keys() - COMMON_OPTIONS - {"constraint_aware"}}
        strategy = OptAlgWrapper(runpy.run_path(os.fspath(path))[strategy](**own))
    # fmt: off
    options = Options(
        tune_params=tune_params, answer=bool(kernel.get("ReferenceArguments")), verify=None,
        verbose=False, quiet=True, iterations=iterations, metrics={}, seed=None,
        strategy=strategy, simulation_mode=simulation_mode, strategy_options=Options(limits),
        cache=cache_filepath or kernel.get("SimulationInput"), objective=[objective],
        objective_higher_is_better=[objective_higher_is_better],
    )
    # fmt: on
    # A device's name, which Kernel Tuner takes too, chooses nothing.
    with Place(kernel["KernelName"], device if isinstance(device, int) else 0) as place:
        tuning = Tuning(kernel["KernelName"], kernel.get("ProblemSize"), options, place)
        results, env = tuning.run(_space.Space(job, tune_params), lambda _: job)
    if not output_T4:
        return results, env
    return file_utils.get_t4_metadata(), file_utils.get_t4_results(results, tune_params, objective)
