"""What ./bootstrap decides. Nothing is installed here: packaging/check-platforms does that."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import ROOT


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
