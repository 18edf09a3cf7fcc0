"""The snapshot of headers, against real NVRTC and the host device."""

import h5py
import pytest
from harness import ROOT, ksweep, read_rows
from job_reader import job_file, load, write

STANDARD = sorted(path.name for path in (ROOT / "src" / "job_file" / "embed" / "std").iterdir())
THROUGH_LIBCUDACXX = ["array", "limits", "type_traits", "utility"]


def includes(names):
    return "".join(f"#include <{name}>\n" for name in names)


def answer_job(head, answer, **keys):
    """A job whose kernel must work out 42."""
    write("kernels/k.cu", f"{head}\n__global__ void k(int *c) {{ c[0] = {answer}; }}\n")
    out = {"name": "c", "type": "int", "size": 1, "access": "out", "expect": 42}
    keys = {"source": "kernels/k.cu", "block": 1, "problem_size": 1, "arguments": [out], **keys}
    return job_file(**keys)


def verified(job):
    done = ksweep("run", job, "--device", "host", "-o", "out.h5")
    assert [(row["status"], row["verified"]) for row in read_rows("out.h5")] == [("ok", 1)]
    return done


def compile_log(job):
    ksweep("compile", job, "--arch", "sm_90", "-o", "out.h5", status=None)
    (row,) = read_rows("out.h5")
    assert row["status"] == "compiled", row["log"]
    return row["log"] or ""


def test_nested_folders_parents_and_equal_names(monkeypatch):
    write("kernels/a/all.h", '#include "value.h"\n#include "../../common/once.h"\n')
    write("kernels/a/value.h", "#define A 2\n")
    write("kernels/b/all.h", '#  include /* here */ "./value.h"\n#include <once.h>\n')
    write("kernels/b/value.h", "#define B 3\n")
    write("kernels/value.h", "#define NEAR 7\n")
    write("value.h", "#define FAR 1\n")
    write("common/once.h", '#pragma once\n#include "once.h"\nenum { ONCE = 0 };\n')
    head = "".join(f'#include "{x}"\n' for x in ("a/all.h", "b/all.h", "value.h", "../value.h"))
    job = answer_job(head, "A * B * NEAR * FAR + ONCE", include_dirs=["common"]).resolve()
    names = ["a/all.h", "b/all.h", "value.h", "2/value.h", "a/value.h", "common/once.h"]
    assert list(load(job)["headers"]) == [*names, "b/value.h"]
    monkeypatch.chdir(write("elsewhere/empty", "").parent)
    verified(job)
    with h5py.File("out.h5") as file:
        assert len(file["job/headers/name"]) == 7


def test_folders_and_files_among_the_options():
    write("one/a.h", "#define A 6\n")
    write("two words/b.h", "#define B 7\n")
    options = ["-I", "one", "", "--include-path=two words", "-include", "./b.h"]
    job = answer_job("#include <a.h>", "A * B", compiler_options=options)
    assert load(job)["options"] == ["--pre-include=b.h"]
    verified(job)


def test_includes_that_are_not_found_or_not_real_are_left_alone():
    write("kernels/old.h", "")
    head = '// #include "old.h"\n/*\n#include "old.h"\n*/\n#if 0\n#include "none.h"\n#endif'
    job = answer_job(head, 42)
    assert load(job)["headers"] == {}
    compile_log(job)


def test_a_macro_may_name_the_header():
    write("kernels/chosen.h", "#include <stdint.h>\nconstexpr int32_t X = 42;\n")
    job = answer_job("#include WHICH", "X", params={"WHICH": ['"chosen.h"']})
    assert "a resume will not notice" in verified(job).stderr


USES = (
    "std::max(std::uint8_t(2), uint8_t(1)) + std::sqrt(1600.f) + (INFINITY < FLT_MAX)"
    " + (INT32_MAX != INT_MAX) + !std::isnan(NAN) + (M_PI < 3) + uint(0) + offsetof(int2, x)"
)


def test_standard_headers_need_no_flags_and_no_new_dialect():
    head = includes(name for name in STANDARD if name not in THROUGH_LIBCUDACXX)
    verified(answer_job(head, USES, compiler_options=["-std=c++11"]))


@pytest.mark.parametrize("order", [1, -1])
def test_standard_headers_coexist_with_the_toolkits(order):
    toolkit = ["cuda_fp16.h", "cuda/std/cstdint", "cuda/std/climits", "cuda_runtime.h"]
    head = includes([*STANDARD, *toolkit][::order])
    job = answer_job(head, f"{USES} + std::numeric_limits<std::size_t>::min()")
    assert "warning" not in compile_log(job)
