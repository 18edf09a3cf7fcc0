"""Clusters, cooperative grids, long plans and views, on the test-only driver."""

import pytest
from fake_gpus import SCRIPTED, Act, FakeGpus
from harness import read_table, write_job
from sweeps import OUT, TIMING, array, output, run

KERNELS = (
    SCRIPTED
    + """
struct alignas(64) Map { char bytes[128]; };
extern "C" __global__ void plain() {}
#if __CUDA_ARCH__ >= 900
extern "C" __global__ void __cluster_dims__(16, 1, 1) clustered() {}
#endif
extern "C" __global__ void read_image(float *out, unsigned long long image) {}
extern "C" __global__ void raise_surface(unsigned long long surface) {}
extern "C" __global__ void read_box(float *out, const __grid_constant__ Map map) {}
"""
)


def sweep(gpus, status=0, **keys):
    write_job(KERNELS, **{"block": 1, "grid": 1, "timing": TIMING, **keys})
    done = run(device="cuda", env=gpus.env, status=status)
    assert "retiring" not in done.stderr
    assert not gpus.events("race")
    assert gpus.events("views")[-1:] in ([], ["0"])
    return done


def step(kernel, *arguments, **keys):
    return {"kernel": kernel, "arguments": list(arguments), **keys}


def scripted(to, source, count, time_ms=0.01, **keys):
    numbers = [("int32", count), ("float", time_ms), ("int32", keys.pop("act", 0))]
    return step("scripted", to, source, *({"type": t, "value": v} for t, v in numbers), **keys)


@pytest.mark.parametrize("keys", [{"kernel": "plain", "cluster": [16]}, {"kernel": "clustered"}])
def test_a_large_cluster_is_allowed_or_refused_with_its_numbers(keys):
    gpus = FakeGpus()
    rows = sweep(gpus, params={"b": [256, 512]}, grid=32, block="b", **keys).by("b")
    assert [rows[b]["status"] for b in (256, 512)] == ["ok", "launch_error"]
    assert "a cluster may have 8 of these blocks, not 16" in rows[512]["log"]
    assert set(gpus.events("launch")) == {"cluster=16,cooperative=0"}


@pytest.mark.parametrize("cluster", [{}, {"cluster": [2]}])
def test_a_cooperative_grid_that_does_not_fit_is_refused_with_its_numbers(cluster):
    """Each of 4 multiprocessors holds 4 blocks of 256 threads."""
    gpus = FakeGpus()
    keys = {"params": {"g": [16, 18]}, "grid": "g", "block": 256, "cooperative": True, **cluster}
    rows = sweep(gpus, kernel="plain", **keys).by("g")
    assert [rows[g]["status"] for g in (16, 18)] == ["ok", "launch_error"]
    assert "4 multiprocessors hold 16 of these blocks, not 18" in rows[18]["log"]
    assert set(gpus.events("launch")) == {f"cluster={2 if cluster else 1},cooperative=1"}
    assert len(gpus.events("context")) == 1


def test_plans_of_any_length_are_timed_without_the_hosts_delays():
    """The driver's queue holds 1,024 calls, and the host is slower than the kernels."""
    done = sweep(
        FakeGpus(host_delay_ms=0.002),
        params={"r": [1, 40, 300, 16383]},
        arguments=[output("y", expect="i + 2"), array("x", fill="i"), array("t", access="scratch")],
        launches=[scripted("t", "x", 100, 0.001, repeat="r"), scripted("y", "t", 100, 0.5)],
    )
    done.assert_all_verified(4)
    for row in done.rows:
        assert row["samples_ms"] == pytest.approx([row["r"] * 0.001 + 0.5] * 3, rel=1e-5)
    expected = [time for row in done.rows for time in (row["r"] * 0.001, 0.5)]
    times = [launch["time_ms"] for launch in read_table(OUT, "launches")]
    assert times == pytest.approx(expected, rel=1e-5)


def test_a_bad_step_deep_in_a_plan_costs_one_row():
    acts = [Act.REFUSED, Act.RIGHT, Act.CRASH]
    done = sweep(
        FakeGpus(),
        params={"a": list(map(int, acts))},
        arguments=[output("y", expect="i + 1"), array("x", fill="i")],
        launches=[scripted("y", "x", 100, repeat=300), scripted("y", "x", 100, act="a")],
    )
    assert [done.by("a")[a]["status"] for a in acts] == ["launch_error", "ok", "runtime_error"]
    assert "step 301 of 301" in done.by("a")[Act.REFUSED]["log"]


def test_steps_that_share_a_kernel_each_get_their_shared_memory():
    launches = [step("plain", shared_bytes=size) for size in (60_000, 100_000, 16)]
    assert [row["status"] for row in sweep(FakeGpus(), launches=launches).rows] == ["ok"]


def reading(kind, view, count, expect, before=(), x=None, kernel="read_image"):
    return {
        "arguments": [
            output("y", size=count, expect=expect),
            x or array("x", size=1024, fill="i"),
            {"name": "v", kind: {"array": "x", **view}},
        ],
        "launches": [*before, step(kernel, "y", "v")],
    }


def test_a_tensor_map_describes_its_array():
    view = {"shape": [24, 8], "strides": [32], "offset": 4, "box": [8, 2]}
    view |= {"swizzle": "64B", "l2_promotion": "256B", "outside": "nan"}
    keys = reading("tensor_map", view, 16, "4 + i // 8 * 32 + i % 8", kernel="read_box")
    gpus = FakeGpus()
    sweep(gpus, **keys).assert_all_verified(1)
    # The numbers of cuda.h's enums.
    assert set(gpus.events("tensor_map")) == {"type=7,rank=2,width=24,swizzle=2,promotion=3,fill=1"}


TEXTURES = [
    ({"shape": [60]}, "i", "linear,edge=1,filter=0,flags=0"),
    ({"shape": [60], "lookup": "tex1D"}, "i", "array,edge=1,filter=0,flags=0"),
    (
        {"shape": [10, 6], "strides": [13], "filter": "linear", "address": "border"},
        "i // 10 * 13 + i % 10",
        "array,edge=3,filter=1,flags=0",
    ),
    (
        {"shape": [5, 4, 3], "address": "mirror", "coordinates": "normalized"},
        "i",
        "array,edge=2,filter=0,flags=2",
    ),
    (
        {"shape": [5, 4, 3], "strides": [7, 30], "type": "int32"},
        "i // 20 * 30 + i // 5 % 4 * 7 + i % 5",
        "array,edge=1,filter=0,flags=1",
    ),
]


@pytest.mark.parametrize(("view", "expect", "described"), TEXTURES)
def test_a_texture_holds_its_arrays_elements(view, expect, described):
    gpus = FakeGpus()
    sweep(gpus, **reading("texture", view, 60, expect)).assert_all_verified(1)
    assert set(gpus.events("texture")) == {described}


def test_a_texture_sees_an_earlier_steps_writes_or_is_refused():
    x = array("x", size=64, access="scratch")
    keys = reading("texture", {"shape": ["w", "64 // w"]}, 64, "i + 1", [scripted("x", "s", 64)], x)
    keys["arguments"].append(array("s", size=64, fill="i"))
    gpus = FakeGpus()
    rows = sweep(gpus, params={"w": [8, 4]}, **keys).by("w")
    assert (rows[8]["status"], rows[8]["verified"]) == ("ok", 1)
    assert rows[4]["status"] == "launch_error"
    assert "rows of a multiple of 32 bytes" in rows[4]["log"]


def test_a_surface_is_restored_shared_with_its_texture_and_copied_back():
    x = array("x", size=60, access="inout", fill="i", expect="i + 2")
    shape = {"shape": [5, 4, 3]}
    keys = reading("texture", shape, 60, "i + 2", [step("raise_surface", "s", repeat=2)], x)
    keys["arguments"].append({"name": "s", "surface": {"array": "x", **shape}})
    done = sweep(FakeGpus(), **keys)
    done.assert_all_verified(1)
    assert done.rows[0]["time_ms"] == pytest.approx(0.003)


def test_a_surface_whose_array_other_steps_take_is_refused():
    x = array("x", size=64, access="scratch")
    keys = reading("surface", {"shape": [8, 8]}, 64, "i + 1", [scripted("x", "s", 64)], x)
    keys["arguments"].append(array("s", size=64, fill="i"))
    (row,) = sweep(FakeGpus(), status=1, **keys).rows
    assert row["status"] == "launch_error"
    assert "a surface is a copy of its array" in row["log"]


def test_a_texture_past_the_gpus_limit_is_refused_with_the_limit():
    keys = reading("texture", {"shape": ["w", 2, "128 // w"]}, 256, "i")
    rows = sweep(FakeGpus(), params={"w": [64, 128]}, **keys).by("w")
    assert [rows[w]["status"] for w in (64, 128)] == ["ok", "launch_error"]
    assert "may have 64 elements, not 128" in rows[128]["log"]
