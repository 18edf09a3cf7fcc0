"""Rows, the cache and resuming all know which ptxas Triton runs."""

import re
import subprocess
from pathlib import Path

import pytest
import yaml
from fake_gpus import FakeGpus
from harness import ksweep, read_rows
from triton_cases import CLUSTERS, this_python, triton  # noqa: F401

OWN = Path(triton.__file__).parent / "backends" / "nvidia" / "bin"
VARIABLES = {"ptxas": "TRITON_PTXAS_PATH", "ptxas-blackwell": "TRITON_PTXAS_BLACKWELL_PATH"}


@pytest.fixture(autouse=True)
def job(monkeypatch):
    for name in VARIABLES.values():
        monkeypatch.delenv(name, raising=False)
    keys = CLUSTERS.write(params={"num_warps": [4]})
    keys["arguments"][0] |= {"access": "inout", "fill": 1, "expect": 1}  # a fake GPU runs no code
    Path("job.yaml").write_text(yaml.safe_dump(keys))


def name_of(tool, program):
    said = subprocess.check_output([OWN / program, "--version"], text=True)
    return f"triton {triton.__version__} with {tool} {re.search(r'V([0-9.]+)', said)[1]}"


def compile_job(arch, env=None):
    """Gives the row's compiler, and whether its program came from the cache."""
    words = ["job.yaml", "--arch", arch, "--compilers", 1, "-o", "out.h5", "--overwrite"]
    said = ksweep("compile", *words, env=env).stdout
    return read_rows("out.h5")[0]["compiler"], "1 from the cache" in said


@pytest.mark.parametrize(("arch", "tool"), [("sm_90", "ptxas"), ("sm_100", "ptxas-blackwell")])
def test_another_ptxas_misses_the_cache_even_if_its_version_is_the_same(arch, tool):
    name, wrapper = name_of(tool, tool), Path("wrapper").resolve()
    assert compile_job(arch) == (name, False)
    env = {VARIABLES[tool]: str(wrapper)}
    for options, is_cached in (("", False), ("", True), ("--opt-level 1", False)):
        wrapper.write_text(f'#!/bin/sh\nexec {OWN / tool} {options} "$@"\n')
        wrapper.chmod(0o755)
        assert compile_job(arch, env) == (name, is_cached)


def test_a_path_that_triton_passes_over_changes_nothing():
    name, _ = compile_job("sm_90")
    assert compile_job("sm_90", {"TRITON_PTXAS_PATH": "/no/ptxas"}) == (name, True)


def test_times_of_two_versions_are_neither_resumed_nor_merged():
    own = FakeGpus().env
    other = own | {"TRITON_PTXAS_PATH": str(OWN / "ptxas-blackwell")}
    run = ["run", "job.yaml", "--device", "cuda", "--compilers", 1, "-o"]
    ksweep(*run, "own.h5", env=own)
    ksweep(*run, "own.h5", env=own)
    ksweep(*run, "other.h5", env=other)
    assert read_rows("other.h5")[0]["compiler"] == name_of("ptxas", "ptxas-blackwell")
    assert "the compiler has changed" in ksweep(*run, "other.h5", env=own, status=2).stderr
    assert "cannot merge" in ksweep("merge", "own.h5", "other.h5", "-o", "both.h5", status=2).stderr
