"""nvcc as the second compiler: when it is chosen, and that it gets what NVRTC gets."""

from pathlib import Path

import pytest
from harness import ksweep, needs_nvcc, read_table
from sweeps import OUT, TIMING, array, compile_only, each, on_each_device, output, run, write

pytestmark = needs_nvcc

STORE = each("int *c", "c[i] = X;")
INTEGERS = [output("c", "int32", expect="X")]
MAIN = "int main() { return 0; }\n"


def job(code=STORE, values=(1,), **keys):
    write(code, **{"params": {"X": list(values)}, "arguments": INTEGERS, **keys})


def compilers(rows):
    return [row["compiler"].split()[0] for row in rows]


@pytest.mark.parametrize(
    ("head", "keys", "compiler"),
    [
        ("", {}, "nvrtc"),
        ("#include <cmath>\n// int main() { k<<<1, 1>>>(0); }\n", {}, "nvrtc"),
        ("#if 0\n#include <iostream>\n#endif\n", {}, "nvrtc"),
        (MAIN, {"compiler_options": ["-default-device", "-Dmain=unused"]}, "nvrtc"),
        (MAIN, {}, "nvcc"),
        ("#include <unistd.h>\n", {}, "nvcc"),
        ("#if X\n#include <ctime>\n#endif\n", {}, "nvcc"),
        ("#define HOST static\nHOST int helper() { return 1; }\n", {}, "nvcc"),
        ("", {"compiler_options": ["-O3", "-Xcompiler", "-Wall"]}, "nvcc"),
        ("", {"compiler": "nvcc"}, "nvcc"),
    ],
)
def test_nvcc_is_chosen_only_for_what_needs_it(head, keys, compiler):
    job(head + STORE, **keys)
    rows = compile_only().rows
    assert [row["status"] for row in rows] == ["compiled"], rows[0]["log"]
    assert compilers(rows) == [compiler]


def test_a_job_that_insists_on_nvrtc_gets_its_error():
    job(MAIN + STORE, compiler="nvrtc")
    (row,) = compile_only(status=1).rows
    assert (row["status"], compilers([row])) == ("compile_error", ["nvrtc"])


def test_compiles_are_shared_between_ranks_cached_and_stored():
    Path("odd $(name) 'folder'").mkdir()
    Path("odd $(name) 'folder'/part.h").write_text("#define TWICE(x) (2 * (x))\n")
    job(
        '#include "part.h"\n' + MAIN + each("int *c", "c[i] = TWICE(X);"),
        params={"X": [1111, 2222], "block_size_x": [32, 64]},
        block=None,
        include_dirs=["odd $(name) 'folder'"],
    )
    first = compile_only(ranks=2)
    assert first.compiled == 2
    assert compilers(first.rows) == ["nvcc"] * 4
    for row in first.rows:
        assert f"#define X {row['X']}\n" in row["source"]
        assert f", {2 * row['X']};" in row["ptx"]
        assert "ksweep" not in row["ptx"]
        assert (row["entry"], row["registers"] > 0) == ("_Z1kPi", True)
    assert [header["name"] for header in read_table(OUT, "job/headers")] == ["part.h"]
    again = compile_only("--overwrite")
    assert again.compiled == 0
    assert {row["ptx"] for row in again.rows} == {row["ptx"] for row in first.rows}


def test_a_macro_that_names_the_toolkits_header_leaves_the_job_whole():
    Path("names.h").write_text("#define STD(name) <cuda/std/name>\n")
    job('#include "names.h"\n#include STD(cstdint)\n' + MAIN + STORE)
    assert "not stored" not in compile_only().stderr
    assert compile_only("--overwrite").compiled == 0
    Path("names.h").write_text("#define STD(name) <name>\n")
    assert "not stored" in compile_only("--overwrite").stderr


@on_each_device
def test_a_programs_own_define_gives_way_to_the_parameter(device):
    job("#define X 7\n" + MAIN + STORE, values=[1, 2])
    run(device=device).assert_all_verified(2)


def test_a_log_starts_with_the_reason_in_the_users_own_lines():
    Path("part.h").write_text("\n#if X == 2\n#error no twos\n#endif\n")
    code = '#include "part.h"\n#if X == 1\n#warning first\n__device__ int bad = ;\n#endif\n'
    job(code + MAIN + STORE, values=[1, 2])
    rows = compile_only(status=1).by("X")
    assert rows[1]["log"].startswith("job.cu(4): error")
    assert rows[2]["log"].startswith("part.h(3): ")
    assert not any("/tmp" in row["log"] or "ksweep" in row["log"] for row in rows.values())


def test_an_nvcc_that_never_ends_costs_one_row():
    Path("slow").write_text(
        '#!/bin/sh\n! grep -qs "define X 1" variant.cu || sleep 600\nexec nvcc "$@"\n'
    )
    Path("slow").chmod(0o755)
    job(MAIN + STORE, values=[1, 2], timing={**TIMING, "compile_timeout": 8})
    done = compile_only(env={"KSWEEP_NVCC": str(Path("slow").resolve())})
    assert done.statuses("X") == {1: "compile_timeout", 2: "compiled"}


@pytest.mark.parametrize("command", [["check"], ["run", "--device", "host", "-o", OUT]])
def test_a_missing_nvcc_is_named_with_its_remedy_before_the_sweep(command):
    job("#include <iostream>\n" + STORE)
    said = ksweep(
        command[0], "job.yaml", *command[1:], env={"KSWEEP_NVCC": "none"}, status=1
    ).stderr
    for words in ("job.cu includes <iostream>", "cannot find nvcc", "pip install nvidia-cuda-nvcc"):
        assert words in said
    assert not Path(OUT).exists()
    job()
    ksweep(command[0], "job.yaml", *command[1:], env={"KSWEEP_NVCC": "none"})


def test_no_option_or_macro_reaches_a_shell():
    job(MAIN + STORE, compiler_options=['-DTEXT="$(touch $HOME/ran)"'])
    home = {"HOME": str(Path.cwd())}
    assert [row["status"] for row in compile_only(env=home).rows] == ["compiled"]
    job(MAIN + STORE, compiler_options=["-Xcompiler=-I$(touch${IFS}$HOME/ran)"])
    said = ksweep("check", "job.yaml", env=home, status=None)
    assert "to a shell" in said.stderr
    assert not Path("ran").exists()


@pytest.mark.parametrize("compiler", ["nvrtc", "nvcc"])
def test_options_are_tuned(compiler):
    write(
        each("float *c, const float *a", "c[i] = sinf(a[i]);"),
        compiler=compiler,
        params={"fast": [False, True], "regs": [24]},
        tuned_options={"--use_fast_math": "fast", "--maxrregcount": "regs"},
        arguments=[output("c"), array("a")],
    )
    rows = compile_only().by("fast")
    assert rows[0]["options"] == "-arch=sm_90\n--maxrregcount=24"
    assert rows[1]["options"] == "-arch=sm_90\n--use_fast_math\n--maxrregcount=24"
    assert ["sin.approx" in rows[fast]["ptx"] for fast in (0, 1)] == [False, True]
    assert max(row["registers"] for row in rows.values()) <= 24


@pytest.mark.parametrize(
    ("option", "rule"), [("--dopt", "'on'"), ("-DY", "X"), ("-Xptxas=-O", "X"), ("-w", "X == 1")]
)
def test_a_rarer_option_can_be_tuned_too(option, rule):
    job(tuned_options={option: rule})
    (row,) = compile_only().rows
    assert (row["status"], option in row["options"]) == ("compiled", True)


@pytest.mark.parametrize("compiler", ["nvrtc", "nvcc"])
def test_the_assemblers_reason_is_in_the_log(compiler):
    body = "__shared__ int s[100000]; s[i] = c[i]; __syncthreads(); c[i] = s[c[0]];"
    job(each("int *c", body), compiler=compiler)
    (row,) = compile_only(status=1).rows
    assert "too much shared data" in row["log"].splitlines()[0]


@pytest.mark.parametrize("compiler", ["nvrtc", "nvcc"])
def test_an_architectures_own_instructions_need_no_flag(compiler):
    job(each("int *c", 'asm volatile("wgmma.fence.sync.aligned;");'), compiler=compiler)
    (row,) = compile_only().rows
    assert (row["status"], row["options"], row["arch"]) == ("compiled", "-arch=sm_90a", 90)
    assert ".target sm_90a" in row["ptx"]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"compiler": "nvc"}, "nvcc"),
        ({"compiler": "nvrtc", "compiler_options": ["-O3"]}, "-O3 is an option of nvcc"),
        ({"compiler_options": ["-shared"]}, "remove the option -shared"),
        ({"tuned_options": {"maxrregcount": "X"}}, "such as --maxrregcount"),
        ({"tuned_options": {"--maxrregcount": [32, 64]}}, "list its values under `params`"),
        ({"tuned_options": {"--maxrregcount": "regs"}}, "regs"),
        ({"tuned_options": {"-arch": "X"}}, "give the job an `arch`"),
        ({"tuned_options": {"-I": "X"}}, "cannot be tuned"),
        ({"tuned_options": {"--use_fast_math": "'yes'"}}, "true or false"),
        ({"tuned_options": {"--maxregcount": "X"}}, "did you mean '--maxrregcount'"),
        ({"libraries": ["cublass"]}, "'cublas'"),
        ({"arch": "sm_80a"}, "sm_90"),
    ],
)
def test_a_mistake_is_refused_with_its_line_and_remedy(keys, words):
    job(**keys)
    said = ksweep("run", "job.yaml", "--device", "host", "-o", OUT, status=2).stderr
    assert words in said
    assert "job.yaml:" in said
    assert not Path(OUT).exists()
