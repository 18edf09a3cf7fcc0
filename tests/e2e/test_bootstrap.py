"""What ./bootstrap decides. Nothing is installed here: packaging/check-platforms does that."""

import os
import re
import subprocess
import sys
from pathlib import Path

import private_slurm
import pytest
from harness import ROOT
from skips import remedy_for


def provision(script, **programs):
    """Runs a script in which each of programs is a shell function that stands for it."""
    stand_ins = "".join(
        f"{name.replace('_smi', '-smi')}() {{ {body}; }}\n" for name, body in programs.items()
    )
    return subprocess.run(
        ["bash", "-euc", f'source "$0"\n{stand_ins}{script}', ROOT / "packaging/provision.sh"],
        env={"PATH": os.environ["PATH"]},
        capture_output=True,
        text=True,
        check=False,
    )


def toolkit(name, version, headers=("nvrtc.h", "nvml.h")):
    for path in (*(f"include/{header}" for header in headers), "lib64/libnvrtc.so"):
        Path(name, path).parent.mkdir(parents=True, exist_ok=True)
        Path(name, path).touch()
    Path(name, "include/cuda.h").write_text(f"#define CUDA_VERSION {version}\n")
    return name


@pytest.mark.parametrize(
    ("gpus", "newest"),
    [
        ("580.65.06, 9.0", ""),
        ("550.54.15, 9.0", "12"),
        ("580.65.06, 9.0\n580.65.06, 7.0", "12"),
        ("NVIDIA-SMI has failed", ""),
    ],
)
def test_old_drivers_and_gpus_get_cuda_12(gpus, newest):
    assert provision("newest_usable_cuda", nvidia_smi=f"echo '{gpus}'").stdout.strip() == newest


def test_a_toolkit_that_is_too_old_or_too_new_is_passed_over():
    roots = f"CUDAToolkit_ROOT={toolkit('a', 11080)} CUDA_HOME={toolkit('b', 13000)}"
    script = f"{roots} CUDA_PATH={toolkit('c', 12040)}; find_toolkit 12; find_toolkit 13"
    assert provision(script).stdout.split() == ["c", "b"]


@pytest.mark.parametrize(("headers", "fetched"), [(["nvml.h"], ""), ([], "nvml\n")])
def test_only_what_the_toolkit_lacks_is_fetched(headers, fetched):
    script = f"CUDA_HOME={toolkit('a', 12040, ['nvrtc.h', *headers])}; need_cuda"
    assert provision(script, need_nvidia_wheels='echo "$1"').stdout == fetched


def test_without_root_it_lists_what_is_missing():
    done = provision("need_packages cmake no-such-package", as_root="false")
    assert done.returncode == 1
    assert "\n    no-such-package\n" in done.stderr


def test_bad_usage_installs_nothing():
    done = subprocess.run([ROOT / "bootstrap", "dmeo"], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr[:6]) == (2, "Usage:")


SKIPPING_MODULES = {
    "test_whole": "pytest.importorskip('absent_package.part')",
    "test_part": """
@pytest.mark.parametrize("case", range(2))
@pytest.mark.skip(reason="no GPU")
def test_on_gpu(case): pass
def test_odd(): pytest.skip("an odd reason")
def test_fails(): assert False
""",
    "test_other": "def test_on_gpu(): pytest.skip('no GPU')\ndef test_passes(): pass",
    "test_sound": "def test_passes(): pass",
}


def bootstrap_test(pattern):
    """Runs bootstrap's run_tests on a build folder of made-up tests, with real CTest and pytest."""
    Path("build").mkdir(exist_ok=True)
    tests = ["add_test(unit.test_c sh -c \"echo '  Test: a ...skipped: no GPU'\")"]
    for name, code in SKIPPING_MODULES.items():
        Path("build", f"{name}.py").write_text(f"import pytest\n{code}\n")
        tests += [f'add_test(e2e.{name} "{sys.executable}" -m pytest -q -ra {name}.py)']
    Path("build/CTestTestfile.cmake").write_text("\n".join(tests) + "\n")
    function = re.search(r"^run_tests\(\).*?^}", (ROOT / "bootstrap").read_text(), re.M | re.S)[0]
    settings = f"build='{Path('build').resolve()}' cores=1 KSWEEP_TESTS='{pattern}'"
    stand_in = f"function /bin/python() {{ '{sys.executable}' \"$@\"; }}; venv="
    return provision(f"{function}\n{stand_in}\n{settings}; cd '{ROOT}'; run_tests")


def test_skips_are_listed_by_reason_with_a_remedy_even_after_a_failure():
    done = bootstrap_test("")
    assert done.returncode != 0
    listed = re.findall(r"^  (.*)\n    skipped: +(.*)\n    to run: +(.*)", done.stdout, re.M)
    assert [(reason, tests) for reason, tests, _ in listed] == [
        ("an odd reason", "1 in e2e.test_part"),
        ("no GPU", "1 in e2e.test_other, 2 in e2e.test_part, all of unit.test_c"),
        ("no Python package absent_package", "all of e2e.test_whole"),
    ]
    assert "NVIDIA GPU" in listed[1][2]
    assert re.search("pip install .* absent_package$", listed[2][2])

    done = bootstrap_test("sound")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "No test was skipped.")


def test_a_machine_without_slurm_is_told_how_to_get_it(monkeypatch):
    monkeypatch.setattr(private_slurm, "PATH", "/nowhere")
    assert ".ci/run tools" in remedy_for(private_slurm.why_not())
