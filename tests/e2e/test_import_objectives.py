"""An imported file is ranked as its tuner ranked it, and an export carries that back."""

import json
from pathlib import Path

import pytest
from harness import ksweep, read_table, write_job
from records import cache_text, entry, exported, import_bytes, imported
from tuner_scripts import kt, on_host  # noqa: F401


def objectives(path="out.h5"):
    return [(o["expression"], bool(o["maximize"])) for o in read_table(path, "job/objectives")]


def winner(path="out.h5"):
    return exported(path, "--top", "1")[0]["params"]["x"]


@pytest.mark.parametrize(
    ("objective", "first", "second"),
    [
        (["energy"], {"time": 1.0, "energy": 9.0}, {"time": 2.0, "energy": 3.0}),
        ("fitness", {"time": 1.0, "fitness": 0.1}, {"time": 2.0, "fitness": 0.9}),
        ("time", {"time": 0.0}, {"time": 2.0}),
        ("energy", {"time": 1.0, "energy": 0.0}, {"time": 2.0, "energy": 3.0}),
        ("nvml_energy", {"time": 1.0, "nvml_energy": 0}, {"time": 2.0, "nvml_energy": 3.0}),
        ("cost", {"time": 1.0, "cost": 1.0}, {"time": 2.0, "cost": 0.0}),
        ("compile_time", {"time": 1.0, "compile_time": 9}, {"time": 2.0, "compile_time": 3}),
        (["Time"], {"time": 2.0}, {"time": 1.0}),
        (None, {"time": 2.0}, {"time": 1.0}),
    ],
)
def test_the_records_objective_picks_the_winner(objective, first, second):
    text = cache_text([{"x": 1, **first}, {"x": 2, **second}], objective=objective)
    assert import_bytes(text).stderr == ""
    assert winner() == 2


def test_directions_are_kernel_tuners_own():
    known = pytest.importorskip("kernel_tuner.util").objective_default_map
    text = cache_text([{"x": 1, **dict.fromkeys(known, 1.0)}], objective=list(known))
    assert import_bytes(text).stderr == ""
    assert objectives() == [(n.replace("time", "time_ms"), up) for n, up in known.items()]


@pytest.mark.parametrize(("name", "up"), [("speedup", True), ("J/GFLOPS", False), ("q", False)])
def test_a_guessed_direction_is_pointed_out(name, up):
    text = cache_text([entry(x=1, **{name: 2.0})], objective=name)
    assert f"give --{'minimize' if up else 'maximize'}" in import_bytes(text).stderr
    assert objectives()[0][1] == up
    assert import_bytes(text, "--minimize" if up else "--maximize", name).stderr == ""
    assert [its for _, its in objectives()] == [not up]


def test_an_objective_without_values_is_pointed_out():
    assert "'GB/s'" in import_bytes(cache_text([entry(x=1)], objective="GB/s")).stderr
    assert objectives() == [("time_ms", False)]


def test_the_objective_can_be_chosen():
    text = cache_text([entry(x=1, accuracy=0.5, loss=1.0)], objective=["time", "loss"])
    assert "did you mean 'accuracy'" in import_bytes(text, "--maximize", "acuracy", status=2).stderr
    import_bytes(text, "--maximize", "accuracy")
    assert objectives() == [("accuracy", True)]
    import_bytes(text, "--maximize", "loss")
    assert objectives() == [("loss", True), ("time_ms", False)]


def test_kernel_tuners_own_files_are_ranked_as_it_ranks_them():
    tuner = pytest.importorskip("kernel_tuner")
    files = pytest.importorskip("kernel_tuner.file_utils")
    entries = [entry(1.0, x=1, fitness=0.1), entry(2.0, x=2, fitness=0.9)]
    ksweep("export", imported(entries), "--format", "kernel-tuner", "-o", "cache.json")
    params = {"x": [1, 2]}
    options = {"cache": "cache.json", "simulation_mode": True, "objective": "fitness"}
    with pytest.warns(UserWarning):  # of having no block size
        results, env = tuner.tune_kernel(
            "add", "add", [100, 20], [], params, lang="CUDA", **options
        )
    files.store_output_file("theirs.json", results, params, "fitness")
    import_bytes(Path("theirs.json").read_text())
    assert winner() == env["best_config"]["x"] == 2


@pytest.mark.filterwarnings("ignore")
def test_a_simulated_script_gives_its_direction_to_the_results_file():
    Path("cache.json").write_text(cache_text([entry(x=1, q=0.1), entry(x=2, q=0.9)]))
    options = {"cache": "cache.json", "simulation_mode": True, "lang": "CUDA", "quiet": True}
    goal = {"objective": "q", "objective_higher_is_better": True}
    kt.tune_kernel("add", "void add() {}", [100, 20], [], {"x": [1, 2]}, **options, **goal)
    [path] = Path("output").glob("*.h5")
    assert objectives(path) == [("q", True)]


GOALS = {
    "score": [{"maximize": "quality"}],
    "rate": [{"minimize": "GB/s"}],
    "several": [{"maximize": "x * 2 + quality"}, {"maximize": "time_ms"}, {"minimize": "x"}],
}


@pytest.mark.parametrize("goals", GOALS.values(), ids=GOALS)
def test_our_exports_keep_every_objective_and_its_direction(goals):
    keys = {"params": {"x": [1, 2, 3]}, "metrics": {"quality": "x % 3", "GB/s": "10 / x"}}
    arguments = [{"name": "y", "type": "int32", "size": 1, "access": "out"}]
    source = "__global__ void k(int *y) { *y = 1; }"
    job = write_job(
        source, kernel="k", grid=[1], block=[1], arguments=arguments, objective=goals, **keys
    )
    ksweep("run", job, "--device", "host", "-o", "sweep.h5")
    for format in ("kernel-tuner", "t4"):
        text = ksweep("export", "sweep.h5", "--format", format).stdout
        assert import_bytes(text).stderr == ""
        assert objectives() == [(name, way == "maximize") for g in goals for way, name in g.items()]
        assert repr(winner()) == repr(winner("sweep.h5"))
    schema = pytest.importorskip("kernel_tuner.file_utils").output_file_schema("results")[1]
    pytest.importorskip("jsonschema").validate(json.loads(text), schema)
