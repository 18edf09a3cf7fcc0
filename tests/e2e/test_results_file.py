"""The file as other readers see it, and what a resume may do to it."""

import hashlib
import json
import random
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import ROOT, ksweep, read_rows, read_table
from scripted_store import KERNEL, bytes_of, device, finals, job, row, store


def listed(path):
    return json.loads(ksweep("show", path, "--json", "--where", "True").stdout)


def datasets(file):
    found = []
    file.visititems(lambda _, item: found.append(item) if isinstance(item, h5py.Dataset) else None)
    return found


def test_every_dataset_is_plain_and_explained():
    job(metrics={"GB/s": "n / time_ms", "100%": "1"}, constants={"n": 64, "shape": [1, 2.5, "x"]})
    steps = [device(), {"run": {"command": "é"}}, {"rank": {}}, row(1, time_ms=2, ptx="p")]
    store("a.h5", [*steps, row("x", status="timeout"), finals(([1], 2.0, True))])
    with h5py.File("a.h5") as file:
        assert (file.attrs["format"], file.attrs["format_version"]) == ("ksweep", 2)
        assert file.attrs["complete"] == 1
        manual = (ROOT / "docs/results-file.md").read_text().replace("_x/y/z", "_x_y_z")
        for dataset in datasets(file):
            assert dataset[()] is not None
            assert dataset.attrs["description"], dataset.name
            if dataset.name.startswith("/variants/"):
                assert len(dataset) == 2
            if dataset.parent.name == "/variants":
                assert f"`{Path(dataset.name).name}`" in manual
        assert file["variants/time_ms"].attrs["unit"] == "ms"
        assert file["variants/grid"].shape == (2, 3)
        assert [d.attrs["name"] for d in file["variants/metrics"].values()] == ["GB/s", "100%"]
        assert list(file["variants/metrics"]) == ["GB%2Fs", "100%25"]
        assert json.loads(file["workloads/constants/shape"][0]) == [1, 2.5, "x"]
    assert read_table("a.h5", "runs")[0]["command"] == "é"
    assert read_rows("a.h5")[0]["GB/s"] == 32
    best = json.loads(ksweep("best", "a.h5", "--format", "json").stdout)["best"]
    assert best[0]["constants"] == {"n": 64, "shape": [1, 2.5, "x"]}
    if shutil.which("h5dump"):
        dump = subprocess.run(["h5dump", "a.h5"], capture_output=True, check=True)
        assert not dump.stderr


def test_texts_of_all_sizes_are_stored_once_across_resumes():
    job()
    rng = random.Random(1)
    sizes = [1, 65535, 1, 65536, 65537, 3, 131072, 40000, 40000, 200000, 25536, 7]
    texts = [
        "".join(rng.choices("abc \n", k=size - 1)) + str(i % 10) for i, size in enumerate(sizes)
    ]
    for start in range(0, len(texts), 2):
        rows = [row(i, source=texts[i], ptx=texts[i // 2]) for i in (start, start + 1)]
        store("a.h5", [device(), *rows])
        if start == 6 and shutil.which("h5repack"):
            repack = ["h5repack", "-l", "texts/bytes:CHUNK=1000", "a.h5", "b.h5"]
            subprocess.run(repack, check=True)
            Path("b.h5").rename("a.h5")
    found = read_rows("a.h5")
    assert [r["source"] for r in found] == texts
    assert [r["ptx"] for r in found] == [texts[i // 2] for i in range(len(texts))]
    with h5py.File("a.h5") as file:
        hashes = sorted(digest.tobytes() for digest in file["texts/sha256"][:])
    assert hashes == sorted(hashlib.sha256(text.encode()).digest() for text in texts)
    assert ksweep("show", "a.h5", "--row", 9, "--source").stdout == texts[9]


@pytest.mark.parametrize(
    ("values", "dtypes"),
    [
        ([True, 1, 1.0, "1", 1e-7, 0.1, False], "?ifSSSS"),
        ([2**63 - 1, 0.5, "unsigned int", "größe", ""], "iSSSS"),
        ([0.5, -0.0, 2**53, True], "ffff"),
    ],
)
def test_values_keep_their_kind_as_a_column_widens(values, dtypes):
    job()
    for count, value in enumerate(values, 1):
        store("a.h5", [device(), row(value)])
        with h5py.File("a.h5") as file:
            assert file["variants/params/tile"].dtype.kind == dtypes[count - 1].replace("?", "b")
        assert [repr(r["params"]["tile"]) for r in listed("a.h5")] == [*map(repr, values[:count])]


@pytest.mark.parametrize("seed", range(3))
def test_rows_replace_each_other_as_a_list_would(seed):
    """Over openings that end in every way, and that order parameters and workloads anew."""
    rng = random.Random(seed)
    models = {-1: None, 0: "A", 1: "B", 2: "A"}
    devices = [device("A", uuid="1"), device("B"), device("A", uuid="2")]
    expected = []
    for opening in range(8):
        names, loads = rng.sample(["tile", "u"], 2), rng.sample("abc", rng.randint(1, 3))
        job(
            params={name: [1] for name in names},
            workloads=[{"name": load, "n": ord(load)} for load in loads],
            metrics={"m": f"time_ms * n + {opening}"},
        )
        steps = []
        for i in range(rng.choice([1, 2, 30])):
            point, load = {"tile": rng.randrange(4), "u": rng.choice("xy")}, rng.choice(loads)
            where, time = rng.choice(list(models)), 100 * opening + i
            values = [point[name] for name in names]
            extras = {"time_ms": time, "samples_ms": [time] * (time % 3), "log": str(time)}
            steps.append(row(*values, workload=loads.index(load), device=where, **extras))
            rivals = [(load, point, model) for model in (None, models[where])]
            expected = [e for e in expected if e[:3] not in rivals]
            expected.append((load, point, models[where], time))
        store("a.h5", devices + steps, end=rng.choice(["complete", "stopped", "killed", "killed"]))
        found = sorted(listed("a.h5"), key=lambda r: r["row"])
        keys = ("workload_name", "params", "device_name", "time_ms")
        assert [tuple(r[key] for key in keys) for r in found] == expected
        assert [r["metrics"]["m"] for r in found] == [e[3] * ord(e[0]) + opening for e in expected]
    store("a.h5", [])
    assert [(r["log"], r["samples_ms"]) for r in read_rows("a.h5")] == [
        (str(e[3]), [e[3]] * (e[3] % 3)) for e in expected
    ]
    assert sorted(path.name for path in Path().glob("a.h5*")) == ["a.h5"]


def test_many_rows_cross_chunks_and_resumes():
    job()
    for start in (0, 9000):
        rows = [row(i, time_ms=i, samples_ms=[i, -i]) for i in range(start, start + 9000)]
        store("a.h5", [device(), *rows, row(-start, power_w=5, samples_ms=[0, 0], time_ms=0)])
    with h5py.File("a.h5") as file:
        tiles, offsets = file["variants/params/tile"][:], file["variants/sample_offset"][:]
        assert sorted(tiles) == [-9000, *range(18000)]
        assert np.array_equal(file["variants/time_ms"][:], np.maximum(tiles, 0))
        assert np.array_equal(file["samples_ms"][:][offsets + 1], -np.maximum(tiles, 0))
        assert np.array_equal(np.isnan(file["variants/power_w"][:]), tiles > 0)


@pytest.mark.parametrize("end", ["complete", "killed"])
@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"code": KERNEL + "\n// more"}, "source"),
        ({"compiler_options": ["--use_fast_math"]}, "compiler_options"),
        ({"constants": {"n": 128}}, "constant 'n' of workload 'default' (from 64 to 128)"),
        ({"params": {"tile": [1], "depth": [1]}}, "parameter 'depth' (added)"),
        ({"block": [64]}, "launch"),
    ],
)
def test_resume_is_refused_by_name_and_touches_nothing(change, named, end):
    job()
    store("a.h5", [device(), row(1)], end=end)
    before = bytes_of("a.h5")
    job(**change)
    assert named in store("a.h5", [], status=2).stderr
    assert bytes_of("a.h5") == before


def test_finals_last_until_their_rows_or_objective_change():
    def final_rows():
        return [(final["row"], final["round_count"]) for final in read_table("a.h5", "finals")]

    job()
    on_b = [row(9, device=1, time_ms=1), row(1, time_ms=1), row(2, time_ms=2)]
    leaders = finals(([2], 1.0, True), ([1], 1.1, True))
    store("a.h5", [device(), device("GPU B"), *on_b, leaders], end="killed")
    store("a.h5", [])
    assert final_rows() == [(2, 3), (1, 3)]
    job(metrics={"twice": "2 * time_ms"})
    store("a.h5", [row(9, device=1, time_ms=3)])
    assert final_rows() == [(1, 3), (0, 3)]
    store("a.h5", [row(3, time_ms=0.5)])
    assert final_rows() == []
    store("a.h5", [leaders])
    job(objective={"maximize": "time_ms * tile"})
    store("a.h5", [])
    assert final_rows() == []
    with h5py.File("a.h5") as file:
        assert file["variants/objectives/0"][:].tolist() == [1, 4, 27, 1.5]


def foreign_hdf5(path):
    with h5py.File(path, "w") as file:
        file.attrs["format"] = "another"


def newer(path):
    store(path, [device(), row(1)])
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 3


def cut_short(path):
    store(path, [device(), row(1)])
    Path(path).write_bytes(Path(path).read_bytes()[:50000])


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda path: Path(path).write_text("my thesis"), "not a ksweep results file"),
        (lambda path: Path(path + ".journal").write_text("dear diary"), "not a ksweep journal"),
        (foreign_hdf5, "not a ksweep results file"),
        (newer, "newer ksweep"),
        (cut_short, "damaged"),
    ],
)
def test_file_that_is_not_ours_to_write_is_left_alone(make, words):
    job()
    store("good.h5", [device(), row(1)])
    make("a.h5")
    before = bytes_of("a.h5")
    for mode in ("resume", "overwrite", "new"):
        assert words in store("a.h5", [], mode=mode, status=2).stderr
    for command in (["show", "a.h5"], ["merge", "good.h5", "-o", "a.h5", "--overwrite"]):
        error = ksweep(*command, status=2).stderr
        assert words in error
        assert error.count("\n") == 1
    assert bytes_of("a.h5") == before


def test_open_reader_and_permissions_survive_a_resume():
    job()
    store("a.h5", [device(), row(1)])
    Path("a.h5").chmod(0o640)
    with h5py.File("a.h5") as held:
        store("a.h5", [row(2)])
        assert held["variants/params/tile"][:].tolist() == [1]
    assert len(read_rows("a.h5")) == 2
    assert Path("a.h5").stat().st_mode & 0o777 == 0o640
