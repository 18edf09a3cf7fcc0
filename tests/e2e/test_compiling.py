"""What the compiler is given, and what comes of a compile that goes wrong."""

from pathlib import Path

import pytest
from harness import ksweep
from nvrtc import recompile
from sweeps import OUT, TIMING, N, array, compile_only, each, output, run, sweep, value, write

STORE = each("int *c", "c[i] = X;")
INTEGERS = [output("c", "int32")]


def test_a_template_in_a_namespace_needs_no_c_linkage():
    body = "c[i] = (float)(T)2.5 * COUNT + (NEGATE ? -1000 : 0);"
    kernel = each("float *c", body)
    code = f"namespace a::b {{ template <typename T, int COUNT, bool NEGATE> {kernel} }}"
    values = {"T": ["float", "unsigned int"], "COUNT": [2, 4], "NEGATE": [False]}
    done = sweep(
        "host",
        code,
        kernel="a::b::k<T, COUNT, NEGATE>",
        params={name: {"values": listed, "define": False} for name, listed in values.items()},
        arguments=[output("c", expect="(2.5 if T == 'float' else 2) * COUNT")],
    )
    done.assert_all_verified(4)
    for (name, count), row in done.by("T", "COUNT").items():
        letter = {"float": "f", "unsigned int": "j"}[name]
        assert row["entry"] == f"_ZN1a1b1kI{letter}Li{count}ELb0EEEvPf"
        assert recompile(OUT, row, f"a::b::k<{name}, {count}, false>") == row["ptx"]


def test_headers_are_found_from_anywhere_and_stored_sources_give_the_stored_ptx():
    folder = Path("dossier d'été")
    (folder / "parts").mkdir(parents=True)
    (folder / "beside.h").write_text('#pragma once\n#include "parts/deep.h"\n')
    (folder / "parts/deep.h").write_text("#define TWICE(x) (FACTOR * (x))\n")
    includes = ["<cuda_fp16.h>", "<cuda/std/cstdint>", "<stdint.h>", "<math.h>", '"beside.h"']
    body = (
        "c[i] = (uint8_t)TWICE(tile_x) + (cuda::std::int16_t)sqrtf(__half2float(__float2half(9)));"
    )
    write(
        "".join(f"#include {name}\n" for name in includes) + each("int *c", body),
        job_file=folder / "job.yaml",
        compiler_options=["-DFACTOR=2", "--use_fast_math"],
        params={"tile_x": [1, 2, 3], "block_size_x": [32, 64]},
        block=None,
        arguments=INTEGERS,
    )
    done = compile_only("--compilers", 1, job=folder / "job.yaml")
    assert [row["status"] for row in done.rows] == ["compiled"] * 6
    assert done.compiled == 3
    for (x, threads), row in done.by("tile_x", "block_size_x").items():
        assert f"#define block_size_x {threads}\n" in row["source"]
        assert "nv_hdrstop" in row["source"]  # later compiles use a precompiled header
        assert row["registers"] > 0
        if (x, threads) in ((1, 32), (3, 64)):
            assert recompile(OUT, row) == row["ptx"]
    assert len({row["ptx"] for row in done.rows}) == 3


def test_a_name_that_a_library_header_uses_works_without_its_macro():
    code = "#include <cuda_fp16.h>\ntemplate <int V>" + each("int *c", "c[i] = V;")
    for define, status in ((True, "compile_error"), (False, "compiled")):
        params = {"val": {"values": [4321], "define": define}}
        write(code, kernel="k<val>", params=params, arguments=INTEGERS)
        (row,) = compile_only("--overwrite", status=None).rows
        assert row["status"] == status
    assert "4321" in row["ptx"]


def test_a_log_has_the_users_own_files_and_lines():
    Path("first.cu").write_text("// one\n#include <stdint.h>\n#if X == 1\nint bad = ;\n#endif")
    Path("part.h").write_text("\n#if X == 3\n#error no threes\n#endif\n")
    code = '#include "part.h"\n#if X == 2\n#error no twos\n#endif\n' + STORE
    write(code, source=["first.cu", "job.cu"], params={"X": [1, 2, 3, 4]}, arguments=INTEGERS)
    rows = compile_only().by("X")
    assert rows.pop(4)["status"] == "compiled"
    assert {row["status"] for row in rows.values()} == {"compile_error"}
    first_lines = [rows[x]["log"].splitlines()[0] for x in (1, 2, 3)]
    assert [line.split(":")[0] for line in first_lines] == ["first.cu(4)", "job.cu(3)", "part.h(3)"]
    assert "no twos" in first_lines[1]
    assert all(row["source"] and not row["ptx"] for row in rows.values())


def test_a_compiler_that_never_ends_costs_one_row_and_is_not_cached():
    tripling = "".join(f"#define A{k + 1} A{k} A{k} A{k}\n" for k in range(39))
    code = "#define A0\n" + tripling + "#if X == 2\nA39\n#endif\n" + STORE
    write(code, params={"X": [1, 2, 3]}, arguments=INTEGERS, timing={"compile_timeout": 15})
    done = compile_only("--compilers", 1)
    assert done.statuses("X") == {1: "compiled", 2: "compile_timeout", 3: "compiled"}
    assert "timing.compile_timeout" in done.by("X")[2]["log"]
    assert compile_only(output="again.h5").compiled == 1


def test_a_compiler_that_exhausts_its_memory_costs_one_row():
    code = f"#if X == 2\n__device__ int deep = {'(' * 10**6}1{')' * 10**6};\n#endif\n"
    limit = {"compile_memory_mb": 500}
    write(code + STORE, params={"X": [1, 2, 3]}, arguments=INTEGERS, timing=limit)
    done = compile_only("--compilers", 1)
    assert done.statuses("X") == {1: "compiled", 2: "compile_error", 3: "compiled"}
    assert "timing.compile_memory_mb" in done.by("X")[2]["log"]


def test_a_compiler_that_crashes_costs_one_row():
    wrapper = Path("crashing-c++").resolve()
    wrapper.write_text(
        "#!/bin/sh\nfor word; do\n"
        """  if [ -f "$word" ] && grep -q 'define X 2' "$word"; then kill -ABRT $PPID; exit; fi\n"""
        'done\nexec c++ "$@"\n'
    )
    wrapper.chmod(0o755)
    write(STORE, params={"X": [1, 2, 3]}, arguments=[output("c", "int32", expect="X")])
    done = run("--compilers", 1, env={"KSWEEP_CXX": str(wrapper)})
    assert done.statuses("X") == {1: "ok", 2: "compile_error", 3: "ok"}
    assert "the compiler crashed" in done.by("X")[2]["log"]


def test_when_nothing_compiles_the_first_log_is_shown_whole_and_once():
    code = each("int *c, int X", "c[i] = X;\n undeclared();")
    write(code, params={"X": [1, 2, 3]}, arguments=[*INTEGERS, value("X")])
    job = Path("job.yaml")
    job.write_text(job.read_text().replace("define: false", "define: true"))
    done = compile_only("--quiet", status=1)
    assert done.stderr.count('job.cu(2): error: expected a ")"') == 1
    assert '"undeclared" is undefined' in done.stderr
    assert "'X' is a macro as well as an argument" in done.stderr
    assert done.stderr.endswith("no variant compiled\n")


@pytest.mark.parametrize(
    ("prefix", "redefines"),
    [
        ("#ifdef X\n#undef X\n#define X 5\n#endif\n", True),
        ("#ifndef X\n#define X 5\n#endif\n", False),
        ("#define X 5\n", False),
    ],
)
def test_a_source_that_overrides_its_parameters_gets_a_warning(prefix, redefines):
    write(prefix + STORE, params={"X": [1, 2]}, arguments=INTEGERS)
    assert ("has the same PTX" in compile_only().stderr) == redefines


def test_a_parameter_that_nothing_uses_gets_a_warning():
    write(STORE, params={"X": [1], "tyle": [1, 2]}, arguments=INTEGERS)
    assert "nor the arguments use the parameter 'tyle'" in compile_only().stderr


def test_a_symbol_may_be_conditional_but_not_always_absent():
    code = "#if X == 1\n__constant__ int table[2];\n#endif\n" + STORE
    keys = {"arguments": INTEGERS, "symbols": [array("table", "int32", 2, fill=1)]}
    write(code, params={"X": [1, 2]}, **keys)
    assert "'table'" not in compile_only().stderr
    write(code, params={"X": [2, 3]}, **keys)
    assert "variable 'table', so it has not been filled" in compile_only("--overwrite").stderr


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (INTEGERS, "the kernel 'k' takes 2 parameters, but the job gives 1 arguments"),
        ([*INTEGERS, value("n", N, "int64")], "'n' (int64) is 8 bytes, but parameter 2 of the"),
        ([value("n", N), *INTEGERS], "'n' (int32) is 4 bytes, but parameter 1 of the kernel"),
    ],
)
def test_arguments_that_do_not_match_are_refused_and_can_be_mended(arguments, complaint):
    code = each("int *c, int n", "c[i] = n;")
    write(code, arguments=arguments)
    assert complaint in ksweep("check", "job.yaml", status=2).stderr
    assert complaint in compile_only(status=2).stderr
    write(code, arguments=[*INTEGERS, value("n", N)])
    assert [row["status"] for row in compile_only().rows] == ["compiled"]


@pytest.mark.parametrize("strategy", ["exhaustive", "auto"])
def test_arguments_that_suit_some_variants_cost_only_the_others(strategy):
    params = {"T": ["int64", "int16", "int8", "uint8", "int32"]}
    arguments = [output("c", "int32", expect=7), value("n", 7, "T")]
    write(each("int *c, int n", "c[i] = n;"), params=params, arguments=arguments)
    done = run("--strategy", strategy, "--budget", 5, "--compilers", 1)
    assert done.statuses("T") == {**dict.fromkeys(params["T"], "launch_error"), "int32": "ok"}


def test_the_reference_is_made_from_a_point_that_compiles():
    """Its arguments take the variant's T, which the first values of X do not all go with."""
    rule = 'static_assert(X != 1 && (X != 2 || sizeof(T) == 4), "");'
    code = rule + each("T *c", "c[i] = 1;") + each("T *c", "c[i] = 1;", "plain")
    params = {"T": ["float", "double"], "X": [1, 2, 3]}
    write(code, params=params, arguments=[output("c", "T")], verify={"kernel": "plain"})
    rows = run("--compilers", 1, "--time-limit", 1000).by("T", "X")
    good = {key for key, row in rows.items() if row["status"] == "ok" and row["verified"]}
    assert good == {("float", 2), ("float", 3), ("double", 3)}


def test_a_reference_that_does_not_compile_or_never_ends_stops_the_sweep():
    keys = {"params": {"X": [1]}, "arguments": INTEGERS}
    write(STORE, **keys, verify={"kernel": "absent"})
    assert "the reference kernel: it does not compile" in compile_only(status=2).stderr
    endless = each("int *c", "while (*(volatile int *)c != 12345) {}", "plain")
    write(STORE + endless, **keys, verify={"kernel": "plain"}, timing={**TIMING, "timeout": 0.05})
    assert "reference" in run(status=2).stderr
