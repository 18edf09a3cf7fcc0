"""Sweeps under limits on memory and on processes."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import command, ksweep, needs_nvcc
from launches import Launch, each_once, read_proc, shown_rows
from namespace_cluster import needs_namespaces
from sweeps import each, output, write

COMPILE = ["compile", "job.yaml", "--arch", "sm_90"]
needs_2_cores = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs 2 cores")


def numbered_job(count, **keys):
    arguments = [output("c", "int32", expect="k + i")]
    write(
        each("int *c", "c[i] = k + i;", "add"),
        kernel="add",
        params={"k": f"range({count})"},
        arguments=arguments,
        **keys,
    )


def compilers_in(report):
    return [int(count) for count in re.findall(r"^\d+ +\S+ +\d+ +(\d+) ", report, re.MULTILINE)]


@needs_2_cores
def test_slurms_memory_sets_the_number_of_compilers_and_says_so():
    env = {"SLURM_MEM_PER_CPU": "500", "SLURM_CPUS_ON_NODE": "2"}
    done = ksweep("doctor", env=env)
    assert compilers_in(done.stdout) == [1]
    assert re.search("memory, not cores, sets the number of compilers .* 1000 MiB", done.stderr)
    done = ksweep("doctor", "--compilers=3", env=env)
    assert (compilers_in(done.stdout), done.stderr) == ([3], "")


@needs_2_cores
@needs_namespaces
def test_a_control_groups_memory_sets_the_number_of_compilers():
    """Plain files stand in for the root group of either version."""
    script = """mount -t tmpfs none /sys/fs/cgroup && cd /sys/fs/cgroup && mkdir memory &&
        echo $((900 << 20)) | tee memory.max >memory/memory.limit_in_bytes &&
        exec "$@" """
    words = ["unshare", "--mount", "sh", "-c", script, "-", *command("doctor")]
    done = subprocess.run(words, capture_output=True, text=True, timeout=120, check=True)
    assert compilers_in(done.stdout) == [1]
    assert "has 900 MiB, enough for 1 of its" in done.stderr


# Takes so many MiB, at the pace of a compiler, before it preprocesses variant k.
HOG = """#!{python} -S
import os, re, sys, time
texts = [open(word).read() for word in sys.argv[1:] if "-E" in sys.argv and os.path.isfile(word)]
if k := re.search(r"define k (\\d+)", "".join(texts)):
    held = []
    for _ in range({sizes}[int(k[1])] // 10):
        held.append(b"x" * (10 << 20))
        time.sleep(0.02)
os.execvp("c++", ["c++", *sys.argv[1:]])
"""


def held_mb(pids):
    found = (re.search(r"RssAnon:\s+(\d+)", "".join(read_proc(pid, "status"))) for pid in pids)
    return sum(int(match[1]) for match in found if match) / 1024


def test_large_compiles_take_turns_and_only_one_that_cannot_fit_alone_fails():
    limit_mb, sizes = 1500, [550, 550, 2000]
    wrapper = Path("hog").resolve()
    wrapper.write_text(HOG.format(python=sys.executable, sizes=sizes))
    wrapper.chmod(0o755)
    numbered_job(len(sizes))
    env = {"KSWEEP_CXX": str(wrapper), "SLURM_MEM_PER_NODE": str(limit_mb)}
    seen_mb = []
    with Launch("run", "job.yaml", "--device=host", "--compilers=3", env=env) as sweep:
        sweep.until(lambda: seen_mb.append(held_mb(sweep.pids())) or sweep.process.poll() == 0)
    assert limit_mb / 2 < max(seen_mb) < limit_mb
    rows = each_once(range(len(sizes)))
    assert [row["status"] for row in rows] == ["ok", "ok", "compile_error"]
    assert "even alone it does not fit in this rank's 1500 MiB; ask for more" in rows[2]["log"]


def with_processes(limit, *args):
    """The limit does not bind root, so it runs as a user who has no other processes."""
    if os.geteuid() != 0 or not shutil.which("setpriv"):
        pytest.skip("needs root, to become another user")
    user = str(2_000_000 + os.getpid())
    rights = ["--inh-caps=+dac_override", "--ambient-caps=+dac_override", "--clear-groups"]
    become = ["setpriv", "--reuid", user, "--regid", user, *rights]
    if subprocess.run([*become, "true"], check=False).returncode:
        pytest.skip("needs root, to become another user")
    words = [*become, "prlimit", f"--nproc={limit}", *command(*args)]
    return subprocess.run(words, capture_output=True, text=True, timeout=600, check=False)


@pytest.mark.parametrize("compiler", ["nvrtc", pytest.param("nvcc", marks=needs_nvcc)])
def test_fewer_compilers_do_the_work_of_those_that_cannot_be_started(compiler):
    numbered_job(4, compiler=compiler)
    done = with_processes(10 if compiler == "nvrtc" else 16, *COMPILE, "--compilers=4")
    assert done.returncode == 0, done.stderr
    assert {row["status"] for row in each_once(range(4))} == {"compiled"}


def test_a_run_with_no_room_for_any_compiler_fails_and_says_why():
    numbered_job(2)
    done = with_processes(3, "run", "job.yaml")
    assert done.returncode == 1
    assert "raise `ulimit -u`" in done.stderr
    assert "NO GPU FOUND" not in done.stderr


def test_a_sweep_that_loses_its_room_midway_fails_and_blames_no_variant(monkeypatch):
    """The compiler of variant 1 lowers the limit of its rank, and so of all later children."""
    wrapper = Path("crowded").resolve()
    wrapper.write_text(
        """#!/bin/sh
for word; do
    if [ -f "$word" ] && grep -q 'define k 1' "$word"; then
        for pid in $(ps -o ppid= -p $PPID) $$; do prlimit --pid "$pid" --nproc=1; done
    fi
done
c++ "$@"
"""
    )
    wrapper.chmod(0o755)
    monkeypatch.setenv("KSWEEP_CXX", str(wrapper))
    numbered_job(3)
    done = with_processes(100, "run", "job.yaml", "--device=host", "--compilers=1")
    assert done.returncode == 1
    assert re.search("not even one compiler can work: .* raise `ulimit -u`", done.stderr)
    assert {row["status"] for row in shown_rows()} <= {"ok"}
    monkeypatch.delenv("KSWEEP_CXX")
    ksweep("run", "job.yaml", "--device=host")
    assert {row["status"] for row in each_once(range(3))} == {"ok"}


def test_words_that_only_sound_like_a_failed_fork_are_the_variants_own_failure():
    code = "#if k == 1\n#error Resource temporarily unavailable\n#endif\n"
    write(
        code + each("int *c", "c[i] = k;", "add"),
        kernel="add",
        params={"k": "range(3)"},
        arguments=[output("c", "int32")],
    )
    ksweep(*COMPILE)
    assert [row["status"] for row in each_once(range(3))] == [
        "compiled",
        "compile_error",
        "compiled",
    ]
