"""The table /launches: through the journal, a rebuilt file, a resume and a merge."""

import math
import shutil

import h5py
import pytest
from harness import ROOT, ksweep, read_rows, read_table
from scripted_store import device, job, row, store

SHAPE = {"grid": [4, 2, 1], "block": [32, 1, 1]}
USUAL = {"step": 0, "count": 1, "cluster": [0, 0, 0], "shared_bytes": 0, "cooperative": 0, **SHAPE}
USUAL["own"] = -1
UNKNOWN = [-1, -1, -1]
FIRST = USUAL | {"kernel": "partial<8>", "count": 3, "cluster": [2, 1, 1], "time_ms": 1.5}
LAST = USUAL | {"kernel": "finish_with_a_long_name", "step": 2, "cooperative": 1, "time_ms": 0.25}
CALL = USUAL | {"kernel": "call", "grid": UNKNOWN, "block": UNKNOWN, "time_ms": 4}


def plain(tile, **columns):
    return row(tile, time_ms=tile, dynamic_shared_bytes=0, **SHAPE, **columns)


def plain_launch(tile, kernel=None):
    return USUAL | {"kernel": kernel or f"k<{tile}>", "time_ms": tile}


def launches(path):
    """By the variant's tile. Both ways from one table to the other must agree."""
    table, found = read_table(path, "launches"), {}
    for number, variant in enumerate(read_rows(path)):
        own = table[variant["launch_offset"] :][: variant["launch_count"]]
        assert [launch.pop("row") for launch in own] == [number] * len(own)
        found[variant["tile"]] = own
    assert sum(map(len, found.values())) == len(table)
    return found


@pytest.fixture(autouse=True)
def _template_job():
    job(kernel="k<tile>")


@pytest.mark.parametrize("end", ["complete", "killed"])
def test_launches_last_through_resumes_and_a_merge(end):
    store("a.h5", [device(), plain(1), row(2, status="compile_error"), row(3, launches=[CALL])])
    expected = {1: [plain_launch(1)], 2: [], 3: [CALL]}
    assert launches("a.h5") == expected

    store("a.h5", [row(4, launches=[FIRST, LAST], **SHAPE), plain(5)], end=end)
    store("a.h5", [])
    expected |= {4: [FIRST, LAST], 5: [plain_launch(5)]}
    assert launches("a.h5") == expected

    store("a.h5", [row(1, launches=[FIRST], **SHAPE)], end=end)
    store("b.h5", [device(), row(6, launches=[LAST, CALL])])
    ksweep("merge", "b.h5", "a.h5", "-o", "c.h5")
    assert launches("c.h5") == expected | {1: [FIRST], 6: [LAST, CALL]}


def test_a_candidates_launch_has_the_name_of_its_own_kernel():
    names = {"_Z4minePf": "mine", "_ZN2ns4mineILi4EEEvPf": "ns::mine", "plain_c": "plain_c"}
    rows = [plain(i, candidate_key=i, entry=entry) for i, entry in enumerate(names)]
    store("a.h5", [device(), *rows])
    assert launches("a.h5") == {i: [plain_launch(i, n)] for i, n in enumerate(names.values())}


@pytest.mark.parametrize("version", [1, 2])
def test_rows_from_before_the_table_get_their_launch(version):
    shutil.copy(ROOT / f"tests/data/sweep-version-{version}.h5", "old.h5")
    ksweep("merge", "old.h5", "-o", "old.h5")
    rows, table = read_rows("old.h5"), read_table("old.h5", "launches")
    assert len(rows) == 4
    for variant, launch in zip(rows, table, strict=True):
        assert (launch["kernel"], launch["grid"]) == ("slow", variant["grid"])
        assert launch["time_ms"] == variant["time_ms"] or math.isnan(variant["time_ms"])


def test_launches_that_point_outside_are_damage():
    store("a.h5", [device(), plain(1)])
    with h5py.File("a.h5", "r+") as file:
        file["variants/launch_count"][0] = 2
    assert "damaged" in ksweep("merge", "a.h5", "-o", "b.h5", status=2).stderr
