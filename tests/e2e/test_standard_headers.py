"""Mathematics and the standard names, under NVRTC and on the host device, against nvcc."""

import subprocess

import pytest
from harness import ksweep, needs_nvcc, read_rows, read_table
from job_reader import job_file, write
from sweeps import on_each_device

# An expression, its type and its value, where i = 4, u = 4, l = -9, f = 4 and d = 0.5.
TABLE = [
    ("std::sqrt(i)", "double", 2),
    ("sqrt(u)", "double", 2),
    ("std::sqrt(f)", "float", 2),
    ("std::pow(f, 2)", "double", 16),
    ("std::pow(2, f)", "double", 16),
    ("std::pow(f, f)", "float", 256),
    ("std::pow(f, d)", "double", 2),
    ("std::pow(d, 2)", "double", 0.25),
    ("pow(i, 2)", "double", 16),
    ("pow(f, u)", "double", 256),
    ("std::fmax(f, 0.0)", "double", 4),
    ("std::fmax(f, 5)", "double", 5),
    ("std::fmin(f, f)", "float", 4),
    ("fmin(f, d)", "double", 0.5),
    ("std::fma(f, f, i)", "double", 20),
    ("std::fma(f, d, i)", "double", 6),
    ("std::copysign(1, -f)", "double", -1),
    ("std::fmod(i, 3.f)", "double", 1),
    ("std::hypot(3, i)", "double", 5),
    ("std::ldexp(i, 2)", "double", 16),
    ("std::ilogb(i)", "int", 2),
    ("std::lround(l)", "long", -9),
    ("std::ceil(l)", "double", -9),
    ("std::fabs(l)", "double", 9),
    ("std::abs(l)", "long", 9),
    ("std::abs(-f)", "float", 4),
    ("std::isnan(NAN + f)", "bool", 1),
    ("std::isnan(i)", "bool", 0),
    ("std::isinf(HUGE_VAL * d)", "bool", 1),
    ("std::isfinite(INFINITY * f)", "bool", 0),
    ("std::signbit(l)", "bool", 1),
    ("std::min(f, 3.f) + 0", "float", 3),
    ("std::max(l, 2L) + 0", "long", 2),
    ("std::numeric_limits<short>::digits + 0", "int", 15),
    ("INFINITY", "float", "1 / (f - 4)"),
    ("M_PI", "double", 3.141592653589793),
    ("INT_MAX", "int", 2**31 - 1),
    ("uint(i)", "unsigned", 4),
    ("std::size_t(i)", "size_t", 4),
]
# nvcc knows the types of these, but runs them only on the host, or needs an #include.
BEYOND_NVCC = [
    ("std::fpclassify(1e-40f * f)", "int", "FP_SUBNORMAL"),
    ("std::isnormal(1e-40 * f)", "bool", 1),
    ("std::isunordered(NAN, d)", "bool", 1),
    ("std::hypot(f, f, 2.f)", "float", 6),
    ("FLT_MAX", "float", 3.4028234663852886e38),
    ("uint32_t(-1)", "unsigned", 2**32 - 1),
    ("std::uint8_t(-1)", "unsigned char", 255),
]


def table_source(head: str, table: list[tuple[str, str, object]]) -> str:
    lines = "".join(
        f'static_assert(same<decltype({text}), {kind}>::yes, "{text}");\n'
        f"right[{place}] = ({text}) == {value};\n"
        for place, (text, kind, value) in enumerate(table)
    )
    return f"""{head}
template <class, class> struct same {{ enum {{ yes = 0 }}; }};
template <class X> struct same<X, X> {{ enum {{ yes = 1 }}; }};
__global__ void k(int *right) {{
int i = 4 + threadIdx.x; unsigned u = i; long l = -5 - i; float f = i; double d = 2. / i;
{lines}}}
"""


def run(source: str, size: int = 1, device: str = "host", **keys: object) -> dict:
    write("k.cu", source)
    right = {"name": "right", "type": "int", "size": size, "access": "out", "expect": 1}
    job = job_file(source="k.cu", block=1, problem_size=1, arguments=[right], **keys)
    ksweep("run", job, "--device", device, "-o", "out.h5", status=None)
    (row,) = read_rows("out.h5")
    assert (row["status"], row["verified"]) == ("ok", 1), row["log"]
    assert "warning" not in (row["log"] or "")
    return row


@on_each_device
@pytest.mark.parametrize(
    "head",
    ["", "#include <algorithm>\n#include <cmath>\n#include <limits>\nusing namespace std;"],
    ids=["bare", "included"],
)
def test_expressions_have_the_types_and_values_of_cxx(head: str, device: str) -> None:
    table = TABLE + BEYOND_NVCC
    run(table_source(head, table), len(table), device, compiler="nvrtc")


@needs_nvcc
def test_nvcc_agrees_with_the_table() -> None:
    write("k.cu", table_source("", TABLE))
    subprocess.run(["nvcc", "-ptx", "--expt-relaxed-constexpr", "k.cu"], check=True)


def test_a_source_that_declares_the_names_gets_no_header() -> None:
    source = """// NAN
    typedef unsigned long uint64_t;
    using uint32_t = unsigned long;
    const float M_PI = 3;
    enum { RAND_MAX, INT_MAX };
    #ifndef INFINITY
    #define INFINITY 7
    #endif
    struct { int FLT_MIN; } __device__ box;
    namespace std { __device__ int sqrt(int) { return 0; } }
    __global__ void k(int *right) {
        *right = uint64_t(M_PI) + uint32_t(INFINITY) + INT_MAX + FLT_MAX + M_E + DBL_MAX
                 + box.FLT_MIN + std::sqrt(4) == 17;
    }"""
    keys = {"params": {"FLT_MAX": [1]}, "defines": {"M_E": 2}, "compiler_options": ["-DDBL_MAX=3"]}
    assert "#include" not in run(source, **keys)["source"]


def test_a_job_pays_only_for_the_functions_that_it_mentions() -> None:
    run("#include <math.h>\n__global__ void k(int *right) { *right = log2(2); }")
    (header,) = read_table("out.h5", "job/headers")
    assert "log2)" in header["text"] and "tgamma" not in header["text"]


def test_a_parameter_may_have_the_name_of_a_function() -> None:
    source = "#include <math.h>\n__global__ void k(int *right) { *right = fma * T * sqrt(1); }"
    run(source, params={"fma": [1], "T": [1]})
