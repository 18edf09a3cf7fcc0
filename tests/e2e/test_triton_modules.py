"""The modules that a Triton source imports are found, stored and hashed."""

import dataclasses
import json
from pathlib import Path

import pytest
import yaml
from fake_gpus import FakeGpus
from harness import ksweep, read_rows, read_table
from triton_cases import HEAD, MODULES, this_python  # noqa: F401

COMPILE = ["compile", "job.yaml", "--arch", "sm_90", "--compilers", 1]
PLAIN = "@triton.jit\ndef kernel(y, x):\n    tl.store(y, tl.load(x))\n"


def stored_names():
    return {row["name"] for row in read_table("out.h5", "job/headers") if not row["standard"]}


def compile_with(code, files, status=0, **keys):
    dataclasses.replace(MODULES, code=code + "\n" + PLAIN, files=files).write(**keys)
    return ksweep(*COMPILE, "-o", "out.h5", status=status)


def test_each_way_of_importing_is_followed_and_nothing_else():
    code = '''
import os.path, first as one, second
from package import (  # import in_comment
    inner as other,
    VALUE,
)
from starred import *
from bare.deep \\
    import leaf
import importlib; named = importlib.import_module("package.named")
text = """
import in_string
""" + 'it\\'s; import in_string'
def later():
    import in_function
    yield from unused
try:
    import not_there
except ImportError:
    pass
if __name__ == "__main__":
    import only_main

    import only_main
import last
assert (one.N, second.N, other.N, VALUE, listed.N, leaf.N, named.N, last.N) == (*range(8),)
'''
    used = {
        "first.py": "import second\nN = 0",
        "second.py": "import first\nN = 1\n# define BLOCK 4\n# include <cmath>\n",
        "package/__init__.py": "from .values import VALUE",
        "package/inner.py": "N = 2",
        "package/values.py": "VALUE = 3",
        "package/named.py": "from . import inner\nN = 6",
        "starred/__init__.py": "__all__ = [\n  'listed',\n]",
        "starred/listed.py": "N = 4",
        "bare/deep/leaf.py": "from ..shallow import N",
        "bare/shallow.py": "N = 5",
        "in_function.py": "",
        "last.py": "N = 7",
    }
    unused = ["in_comment", "in_string", "unused", "only_main", "package", "starred/unlisted"]
    unused += ["triton/language", "os/other"]
    compile_with(code, used | {f"{name}.py": "1 / 0" for name in unused})
    assert {row["name"]: row["text"] for row in read_table("out.h5", "job/headers")} == used


def test_a_source_inside_a_package_imports_relatively_and_from_include_dirs():
    code = "from .near import A\nfrom ..far import B\nfrom . import C\nfrom lib.more import D\n"
    files = {
        "top/__init__.py": "raise ImportError('it needs all of PyTorch')",
        "top/far.py": "B = 2",
        "top/ops/__init__.py": "C = 3",
        "top/ops/near.py": "from .. import far\nA = far.B - 1",
        "top/ops/inner.py": HEAD + code + "assert (A, B, C, D) == (1, 2, 3, 4)\n" + PLAIN,
        "elsewhere/lib/more.py": "D = 4",
    }
    compile_with("", files, source="top/ops/inner.py", include_dirs=["elsewhere"])
    assert stored_names() == {"near.py", "../far.py", "__init__.py", "lib/more.py"}


def test_a_changed_module_misses_the_cache_and_refuses_a_resume():
    MODULES.write()
    ksweep(*COMPILE, "-o", "out.h5")
    assert stored_names() == set(MODULES.files)
    assert "1 from the cache" in ksweep(*COMPILE, "-o", "same.h5").stdout
    Path("ops/factors.py").write_text(MODULES.files["ops/factors.py"].replace("3", "5"))
    assert "header ops/factors.py" in ksweep(*COMPILE, "-o", "out.h5", status=2).stderr
    assert "0 from the cache" in ksweep(*COMPILE, "-o", "new.h5").stdout
    [old], [new] = read_rows("out.h5"), read_rows("new.h5")
    assert old["ptx"] != new["ptx"]
    assert str(Path.cwd()) not in new["ptx"]


def test_variants_do_not_share_a_modules_state():
    code = "import counter\ncounter.runs += 1\nassert counter.runs == 1"
    compile_with(code, {"counter.py": "runs = 0"}, params={"num_warps": [1, 2]})
    assert [row["status"] for row in read_rows("out.h5")] == ["compiled"] * 2


def test_ranks_need_no_files():
    """The first compile to start removes them."""
    remove = "import shutil\nshutil.rmtree('ops', ignore_errors=True)\n"
    case = dataclasses.replace(MODULES, code=remove + MODULES.code)
    case.write(params={"num_warps": [1, 2, 4, 8]})
    ksweep(*COMPILE, "-o", "out.h5", ranks=2)
    rows = read_rows("out.h5")
    assert [row["status"] for row in rows] == ["compiled"] * 4
    assert not Path("ops").exists()


def test_a_results_file_is_enough_to_launch_and_to_export():
    job = MODULES.write()
    job["arguments"][0] |= {"access": "inout", "fill": "3 * i"}  # a fake GPU runs no code
    Path("job.yaml").write_text(yaml.safe_dump(job))
    env = FakeGpus().env
    ksweep("run", "job.yaml", "--device", "cuda", "--compilers", 1, "-o", "out.h5", env=env)
    for name in ("kernel.py", *MODULES.files):
        Path(name).unlink()
    assert "warning" not in ksweep("launch", "out.h5", "--row", 0, env=env).stderr

    pair = json.loads(ksweep("export", "out.h5", "--format", "ptx-pairs").stdout)
    chat = json.loads(ksweep("export", "out.h5", "--format", "chat").stdout)
    assert pair["output"].endswith("# The kernel's file\n" + read_rows("out.h5")[0]["source"])
    assert pair["output"] in chat["messages"][-1]["content"]
    for name, text in MODULES.files.items():
        assert f"# File: {name}\n{text}" in pair["output"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nimport absent", "tiles.py:2: ModuleNotFoundError: No module named 'absent'; install"),
        ("\n\ndef offsets(:", "tiles.py:3: SyntaxError"),
        (MODULES.files["tiles.py"].replace("0, BLOCK", "0, 3"), "tiles.py:6: ValueError: arange"),
    ],
)
def test_a_fault_in_a_module_has_its_file_and_line(text, message):
    dataclasses.replace(MODULES, files=MODULES.files | {"tiles.py": text}).write()
    assert message in ksweep(*COMPILE, status=1).stderr


def test_a_module_that_is_not_text_is_refused_by_name():
    MODULES.write()
    Path("tiles.py").write_bytes(b"\0\1\2")
    said = ksweep(*COMPILE, status=2).stderr
    assert "job.yaml:1: " in said
    assert "tiles.py" in said
