"""ksweep.kernel_tuner: strategies, observers, caches, T1 and T4, and notebooks."""

import importlib
import json
from pathlib import Path

import numpy as np
import pytest
from fake_gpus import SCRIPTED, FakeGpus, needs_nvml
from harness import read_rows, read_table
from tuner_scripts import ADD, BLOCKS, N, adding, kt, on_host, tune  # noqa: F401

common, wrapper, nvml, register = (
    importlib.import_module(f"ksweep.kernel_tuner.{name}")
    for name in ("strategies.common", "strategies.wrapper", "observers.nvml", "observers.register")
)
SPACE = {"block_size_x": [32], "u": range(20), "v": range(20)}


def distance(params):
    return float(abs(params["u"] - 13) + abs(params["v"] - 4))


def descend(**keys):
    """All configurations share one program."""
    return tune(params=SPACE, metrics={"cost": distance}, objective="cost", iterations=1, **keys)


@pytest.mark.parametrize(
    ("strategy", "options", "count"),
    [
        ("random_sample", {}, 40),
        ("random_sample", {"fraction": 0.02}, 8),
        ("brute_force", {"max_fevals": 5}, 5),
        ("genetic_algorithm", {"popsize": 5, "maxiter": 6}, 30),
        ("dual_annealing", {}, 100),
    ],
)
def test_a_strategys_options_set_its_budget(strategy, options, count):
    results, _ = descend(strategy=strategy, strategy_options=options)
    assert len({(one["u"], one["v"]) for one in results}) == len(results) == count


@pytest.mark.parametrize("strategy", ["bayes_opt", kt.strategies.minimize], ids=["name", "module"])
def test_a_search_learns_from_a_python_objective_among_what_python_allows(strategy):
    options = {"max_fevals": 60, "x0": [32, 10, 6]}
    results, env = descend(
        strategy=strategy, strategy_options=options, seed=0, restrictions=lambda p: p["u"] != 5
    )
    assert (results[0]["u"], results[0]["v"], len(results)) == (10, 6, 60)
    assert env["best_config"]["cost"] == 0
    assert all(one["u"] != 5 for one in results)


def test_only_a_seed_makes_two_searches_alike():
    def tried(seed):
        results, _ = descend(strategy="random_sample", seed=seed)
        return [(one["u"], one["v"]) for one in results]

    assert tried(3) == tried(3)
    assert tried(None) != tried(None)


def test_no_option_of_a_strategy_is_passed_over_in_silence():
    with pytest.warns(match="no use for c1"):
        descend(strategy="pso", strategy_options={"c1": 2, "max_fevals": 1})
    with pytest.raises(ValueError, match="no option 'popsiez'"):
        descend(strategy="pso", strategy_options={"popsiez": 2})
    with pytest.raises(ValueError, match="no strategy 'psi'"):
        descend(strategy="psi")
    with pytest.raises(ValueError, match="x0"):
        descend(strategy_options={"x0": [32, 5, 5]}, restrictions=lambda u: u != 5)


def test_a_strategy_of_the_scripts_own_runs_until_its_budget_is_spent():
    def climb(cost, space):
        here = cost.get_start_pos()
        while True:
            around = space.get_neighbors(tuple(here), "strictly-adjacent")
            here = around[np.argmin(cost.eval_all(around))]

    options = {"max_fevals": 45, "x0": [32, 10, 6]}
    results, env = descend(strategy=wrapper.OptAlgWrapper(climb), strategy_options=options)
    assert (len(results), env["best_config"]["cost"]) == (45, 0)
    assert len(read_rows(env["ksweep_file"])) == len({(one["u"], one["v"]) for one in results})


def test_several_objectives_give_their_pareto_front():
    metrics = {"up": lambda p: float(p["u"]), "down": lambda p: float(p["u"] + p["v"])}
    params = {"block_size_x": [32], "u": [0, 1], "v": [0, 1]}
    _, env = tune(params=params, metrics=metrics, objectives={"up": True, "down": False})
    assert [(one["u"], one["v"]) for one in env["best_config"]] == [(0, 0), (1, 0)]


def test_an_observers_hooks_go_round_one_configuration_at_a_time():
    class Diary(kt.observers.BenchmarkObserver):
        def register_configuration(self, params):
            self.words = [params["block_size_x"]]

        def before_start(self):
            self.words.append("before")

        def after_start(self):
            self.words.append("started")

        def after_finish(self):
            self.words.append("finished")

        def get_results(self):
            return {"diary": self.words, "registers": self.dev.func.num_regs}

    results, _ = tune(observers=[Diary(), register.RegisterObserver()])
    assert [one["diary"] for one in results] == [
        [k, "before", "started", "finished"] for k in BLOCKS
    ]
    assert all(one["registers"] == one["num_regs"] > 0 for one in results)


def test_an_observer_that_needs_a_live_handle_is_refused():
    class Streams(kt.observers.BenchmarkObserver):
        def get_results(self):
            return {"stream": self.dev.stream}

    with pytest.raises(kt.NotOffered, match=r"dev\.stream"):
        tune(observers=[Streams()])


@pytest.fixture
def fake_gpus(monkeypatch):
    for name, value in {**FakeGpus("HH").env, "KSWEEP_DEVICE": "cuda"}.items():
        monkeypatch.setenv(name, value)


def scripted(count=2, **keys):
    arguments = [np.zeros(4, "f4"), np.ones(4, "f4"), np.int32(4), np.float32(2), np.int32(0)]
    return tune(
        SCRIPTED,
        "scripted",
        {"block_size_x": range(1, count + 1)},
        arguments=arguments,
        answer=None,
        **keys,
    )


@needs_nvml
def test_the_nvml_observer_reads_the_gpu_that_was_chosen(fake_gpus):
    observer = nvml.NVMLObserver(["nvml_power", "temperature"], continuous_duration=0.1)
    results, _ = scripted(observers=[observer], device=1)
    assert [(one["time"], one["nvml_power"]) for one in results] == [(pytest.approx(2), 200)] * 2
    assert results[0]["temperature"] > 0


def test_clocks_and_power_limits_to_try_come_from_nvidia_smi(monkeypatch):
    Path("nvidia-smi").write_text("""#!/bin/sh
    case "$1 $2" in
    "--id=1 "*clocks*) printf '%s\\n' '900, 60' '900, 45' '900, 30' '900, 15' '400, 15' ;;
    *limit) echo '102.00, 123.00' ;;
    *draw) echo 70.5 ;;
    esac""")
    Path("nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path.cwd()))
    assert nvml.get_nvml_gr_clocks(1) == {"nvml_gr_clock": [60, 45, 30, 15]}
    assert nvml.get_nvml_gr_clocks(1, n=2) == {"nvml_gr_clock": [60, 15]}
    assert nvml.get_nvml_mem_clocks(1, n=7) == {"nvml_mem_clock": [900, 400]}
    assert nvml.get_nvml_pwr_limits(1) == {"nvml_pwr_limit": [105, 110, 115, 120]}
    assert nvml.get_idle_power(1, sleep_s=0) == 70.5


def test_a_launcher_spreads_a_call_over_gpus(fake_gpus, monkeypatch):
    monkeypatch.setenv("KSWEEP_LAUNCHER", "mpirun --oversubscribe -n 2")
    results, env = scripted(200)
    assert (len(results), len(read_table(env["ksweep_file"], "devices"))) == (200, 2)


def test_kernel_tuner_reads_the_cache_at_any_time_and_a_second_call_adds_to_it():
    theirs = pytest.importorskip("kernel_tuner.util")
    seen = []

    def count(_):
        seen.append(len(theirs.read_cache("c.json", open_cache=False)["cache"]))
        return 1

    first, _ = tune(
        cache="c", metrics={"one": count}, strategy_options={"max_fevals": 2}, observers=[Watch()]
    )
    assert seen == [0, 1]
    both, env = tune(cache="c.json")
    assert [one["time"] for one in both[:2]] == [one["time"] for one in first]
    assert len(read_rows(env["ksweep_file"])) == 1
    assert sorted(json.loads(Path("c.json").read_text())["cache"]) == sorted(map(str, BLOCKS))

    arguments = ["add", ADD, N, adding()[0], {"block_size_x": BLOCKS}]
    for tuner in kt, importlib.import_module("kernel_tuner"):
        replayed, _ = tuner.tune_kernel(
            *arguments, cache="c.json", simulation_mode=True, quiet=True
        )
        assert [one["time"] for one in replayed] == [one["time"] for one in both]
    with pytest.raises(ValueError, match="tune_params_keys"):
        tune(params={"block_size_x": BLOCKS, "u": [1]}, cache="c.json")


def test_a_cache_has_what_the_dashboard_needs():
    tune("#if block_size_x == 64\n#error\n#endif" + ADD, cache="c.json", objective=["time"])
    cache = json.loads(Path("c.json").read_text())
    assert (cache["objective"], cache["cache"]["64"]["time"]) == ("time", "CompilationFailedConfig")
    theirs = pytest.importorskip("kernel_tuner")
    results, _ = theirs.tune_kernel(
        "add", ADD, N, adding()[0], {"block_size_x": BLOCKS}, cache="c.json", simulation_mode=True
    )
    assert ["__error__" in one for one in results] == [False, True, False]


class Watch(kt.observers.BenchmarkObserver):
    """With a hook, configurations come one at a time."""

    def during(self):
        pass

    def get_results(self):
        return {}


def test_a_replay_needs_no_device_and_leaves_a_file_of_recorded_times(monkeypatch):
    descend(cache="c.json")
    Path("c.json").write_text(Path("c.json").read_text()[:-20])  # as if killed while writing
    monkeypatch.setenv("KSWEEP_DEVICE", "cuda")
    options = {"max_fevals": 30}
    results, env = kt.tune_cache(
        "c.json", strategy="pso", strategy_options=options, objective="cost", quiet=True
    )
    assert len(results) == len(read_rows(env["ksweep_file"])) == 30
    assert read_table(env["ksweep_file"], "devices")[0]["kind"] == "recorded"
    with pytest.raises(ValueError, match="which lacks"):
        descend(cache="c.json", simulation_mode=True)


def test_t1_goes_in_and_t4_comes_out_that_its_schemas_accept():
    jsonschema = pytest.importorskip("jsonschema")
    theirs = pytest.importorskip("kernel_tuner.file_utils")
    Path("add.cu").write_text(ADD)
    vectors = [
        {
            "Name": name,
            "Type": "float",
            "MemoryType": "Vector",
            "Size": N,
            "FillType": "Constant",
            "FillValue": 1,
        }
        for name in "cab"
    ]
    t1 = {
        "ConfigurationSpace": {
            "TuningParameters": [{"Name": "block_size_x", "Type": "int", "Values": str(BLOCKS)}],
            "Conditions": [{"Expression": "block_size_x > 32", "Parameters": ["block_size_x"]}],
        },
        "KernelSpecification": {
            "Language": "CUDA",
            "KernelName": "add",
            "KernelFile": "add.cu",
            "ProblemSize": [N],
            "LocalSize": {"X": "block_size_x"},
            "Arguments": [*vectors, {"Type": "int32", "MemoryType": "Scalar", "FillValue": N}],
        },
    }
    Path("t1.json").write_text(json.dumps(t1))
    metadata, t4 = kt.tune_kernel_T1("t1.json", iterations=2)
    assert [(one["configuration"], len(one["times"]["runtimes"])) for one in t4["results"]] == [
        ({"block_size_x": k}, 2) for k in (64, 128)
    ]
    for kind, contents in ("results", t4), ("metadata", metadata):
        jsonschema.validate(contents, theirs.output_file_schema(kind)[1])
    Path("own.py").write_text(
        "def Only(size): return lambda cost, space: cost([size])",
    )
    options = {"custom_search_method_path": "own.py", "size": 128}
    results, _ = kt.tune_kernel_T1(
        "t1.json", device="H100", strategy="Only", strategy_options=options, output_T4=False
    )
    assert [one["block_size_x"] for one in results] == [128]


def interrupt_at(count):
    calls = []

    def metric(_):
        calls.append(1)
        if len(calls) == count:
            raise KeyboardInterrupt
        return 0

    return {"metrics": {"nothing": metric}, "observers": [Watch()], "params": SPACE, "cache": "c"}


def test_ctrl_c_ends_a_script_and_keeps_its_rows():
    with pytest.raises(KeyboardInterrupt):
        tune(**interrupt_at(4))
    assert len(json.loads(Path("c.json").read_text())["cache"]) == 3
    assert len(read_rows("output/add-1.h5")) == 3


def test_a_notebook_gets_a_bar_the_report_and_its_results_after_ctrl_c():
    nbclient, nbformat = (pytest.importorskip(name) for name in ("nbclient", "nbformat"))
    cells = [
        f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})",
        "%load_ext ksweep.kernel_tuner",
        "import kernel_tuner; from test_kernel_tuner_search import interrupt_at, tune",
        "results, env = tune(quiet=False, **interrupt_at(4))",
        "print(len(results), kernel_tuner.__name__)",
    ]
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)])
    nbclient.execute(notebook)
    bar, report = (one.data["text/html"] for one in notebook.cells[3].outputs if "data" in one)
    assert '<progress value="3" max="400">' in bar
    assert report.startswith("<iframe sandbox")
    assert notebook.cells[4].outputs[0].text == "3 ksweep.kernel_tuner\n"
