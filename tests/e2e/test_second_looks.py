"""Failures that only a later launch shows: in the finals, under the sanitizer, or of the GPU."""

import math
from pathlib import Path

import pytest
from fake_gpus import Act, FakeGpus, scripted_job, uuid
from harness import read_table, write_job
from sweeps import OUT, TIMING, N, output, run, value

# Variants below `flaky` work the first time that they are loaded. The lower k, the faster.
FLAKY = r"""
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

__global__ void count(int *y, int first) { y[threadIdx.x] = first + threadIdx.x; }

static bool is_known(int k) {
    char name[4096];
    snprintf(name, sizeof name, "%s/seen-%d", FOLDER, k);
    bool found = access(name, F_OK) == 0;
    fclose(fopen(name, "w"));
    return found;
}

void f(int *y, int k, int flaky, int crashes) {
    static bool fails = k < flaky && is_known(k);
    if (fails && crashes) abort();
    count<<<1, 100>>>(y, fails);
}
"""


def winners(rows):
    return [rows[final["row"]]["k"] for final in read_table(OUT, "finals") if final["winner"]]


@pytest.mark.parametrize(
    ("flaky", "crashes", "status"),
    [(1, 0, "wrong_result"), (1, 1, "runtime_error"), (4, 0, "wrong_result")],
)
def test_a_finalist_that_fails_loses_its_row_and_the_next_best_wins(flaky, crashes, status):
    write_job(
        FLAKY.replace("FOLDER", f'"{Path.cwd()}"'),
        function="f",
        params={"k": {"values": [5, 4, 3, 2, 1, 0], "define": False}},
        arguments=[
            output("y", "int32", N, expect="i"),
            *(value(*pair) for pair in [("k",), ("flaky", flaky), ("crashes", crashes)]),
        ],
        objective={"minimize": "100 + k"},
        timing={"finalists": 3},
    )
    for _ in range(2):  # a resume does not bring them back
        done = run()
        assert done.statuses("k") == {k: status if k < flaky else "ok" for k in range(6)}
        assert winners(done.rows) == [flaky]
    failed = done.by("k")[0]
    assert failed["log"].startswith("in the finals: ")
    assert math.isnan(failed["time_ms"])


def numbered_job(count):
    act = f"{Act.WRONG} * (k % 10 == 7)"
    scripted_job({"k": f"range({count})"}, "0.001 + k / 1e6", act, timing=TIMING)
    return {k: "wrong_result" if k % 10 == 7 else "ok" for k in range(count)}


@pytest.mark.parametrize("first", [23, 26, 60])
def test_rows_of_a_gpu_that_was_wrong_for_a_while_are_measured_again(first):
    statuses = numbered_job(40)
    done = run(device="cuda", env=FakeGpus(wrong_from=first, wrong_to=first + 20).env)
    assert done.statuses("k") == statuses
    assert "measured again" in done.stderr


def test_a_gpu_that_stays_wrong_is_retired_and_blames_no_variant():
    statuses = numbered_job(3000)
    gpus = FakeGpus("HH", wrong_from=23, wrong_to=1e9)
    done = run(device="cuda", env=gpus.env, ranks=2)
    assert done.statuses("k") == statuses
    assert f"retiring {uuid(0)}" in done.stderr


# The variant that takes 1 us has the fault that FINDS names. The real tool is in test_cheats.py.
SANITIZER = r"""#!/bin/bash
tool=$2
echo $tool >> "$(dirname "$0")/calls"
echo "========= COMPUTE-SANITIZER"
export FAKE_GPU_FOLDER=$(mktemp -d -p "$(dirname "$0")")
"${@: -4}" || exit
[ $tool = "$FINDS" ] && grep -q " ran 0.001" $FAKE_GPU_FOLDER/events || exit ${STATUS:-0}
echo "========= Race reported between Write access and Read access"
exit $4
"""


def sanitized(status=0, env=None, gpus=None, **verify):
    """Returns the sweep, and the tools that ran."""
    tool = Path("toolkit/bin/compute-sanitizer")
    tool.parent.mkdir(parents=True, exist_ok=True)
    tool.write_text(SANITIZER)
    tool.chmod(0o755)
    calls = tool.with_name("calls")
    calls.write_text("")
    keys = {"verify": verify} if verify else {}
    scripted_job({"k": [1, 2, 3, 4, 5]}, time_ms="k / 1000", timing={"finalists": 3}, **keys)
    env = {**(gpus or FakeGpus()).env, "CUDA_HOME": str(tool.parents[1].resolve()), **(env or {})}
    done = run(device="cuda", env={"FINDS": "racecheck", **env}, status=status)
    return done, calls.read_text().split()


@pytest.mark.parametrize("exclusive", [0, 1])
@pytest.mark.parametrize(("scope", "count"), [("finalists", 3), ("all", 5)])
def test_what_the_sanitizer_finds_is_a_failed_row_with_its_report(scope, count, exclusive):
    tools = ["memcheck", "racecheck"]
    done, calls = sanitized(gpus=FakeGpus(exclusive=exclusive), sanitize=tools, sanitize_on=scope)
    assert calls == tools * count
    assert done.statuses("k") == {1: "runtime_error", 2: "ok", 3: "ok", 4: "ok", 5: "ok"}
    assert "racecheck: Race reported between Write" in done.by("k")[1]["log"]
    assert winners(done.rows) == [2]


def test_a_finished_sweep_can_have_its_finalists_sanitized():
    assert winners(sanitized()[0].rows) == [1]
    done, calls = sanitized(sanitize=["racecheck"])
    assert (winners(done.rows), len(calls)) == ([2], 3)
    assert not sanitized(sanitize=["racecheck"])[1]


def test_a_sanitizer_that_breaks_blames_no_variant_and_is_reported():
    done, _ = sanitized(env={"STATUS": "3"}, sanitize=["memcheck"])
    assert {row["status"] for row in done.rows} == {"ok"}
    assert "a variant was not checked by memcheck" in done.stderr


@pytest.mark.parametrize(
    ("verify", "complaint"),
    [
        ({"sanitize": ["racechek"]}, "'racechek' is none"),
        ({"sanitize_on": "all"}, "name the tools"),
    ],
)
def test_a_mistake_in_the_sanitizers_keys_is_refused(verify, complaint):
    assert complaint in sanitized(status=2, **verify)[0].stderr
