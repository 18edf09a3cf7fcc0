"""Workloads that share a space, and files with very many of them."""

import csv
import itertools
import os
import subprocess

from harness import command, ksweep, write_job

CODE = "__global__ void k() {}"
LAUNCH = {"kernel": "k", "grid": [1], "block": [1]}


def test_workloads_share_a_space_only_where_it_is_the_same():
    sizes = list(itertools.product([4, 8, 12, 24], [2, 3, 9], [5, 7])) * 2
    write_job(
        CODE,
        **LAUNCH,
        constants={"n": 1, "m": 1, "most": 1},
        workloads=[
            {"name": f"w{w}", "n": n, "m": m, "most": most} for w, (n, m, most) in enumerate(sizes)
        ],
        params={"a": [1, 2, 3, 4], "b": "range(min(m, 3))", "c": [1, 2]},
        restrictions=["n % a == 0 and a + b + c < most"],
    )
    expected = [
        (f"w{w}", a, b, c)
        for w, (n, m, most) in enumerate(sizes)
        for a, b, c in itertools.product([1, 2, 3, 4], range(min(m, 3)), [1, 2])
        if n % a == 0 and a + b + c < most
    ]
    lines = csv.DictReader(ksweep("space", "job.yaml", "--list").stdout.splitlines())
    assert [(line["workload"], *(int(line[k]) for k in "abc")) for line in lines] == expected
    assert int(ksweep("space", "job.yaml").stdout) == len(expected)


def test_4096_workloads_take_the_memory_of_one_space():
    write_job(
        CODE,
        **LAUNCH,
        constants={"n": 1, "most": 100000},
        workloads=[{"name": f"w{w}", "n": w} for w in range(4096)],
        params={"a": "range(most)"},
    )
    with subprocess.Popen(command("space", "job.yaml"), stdout=subprocess.PIPE) as process:
        assert int(process.stdout.read()) == 4096 * 100000
        assert os.wait4(process.pid, 0)[2].ru_maxrss < 1 << 20  # KiB


def test_the_summary_of_a_run_is_short_and_show_is_whole():
    write_job(
        CODE,
        **LAUNCH,
        constants={"n": 1},
        workloads=[{"name": f"w{w}", "n": w} for w in range(70)],
        timing={"samples": 1, "finalists": 0},
    )
    said = ksweep("run", "job.yaml", "--device", "host", "-o", "a.h5").stdout
    assert (said.count("Workload w"), "For the other 6 winners" in said) == (64, True)
    assert ksweep("show", "a.h5").stdout.count("Workload w") == 70
