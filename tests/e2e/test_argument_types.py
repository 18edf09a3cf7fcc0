"""Arguments are held against their parameters' types, and only sure misreadings are refused.

A table is tried with one compile: the kernel has a parameter for each of its lines, and each
variant gives one of them a type from that line."""

import json
from pathlib import Path

import pytest
from harness import ksweep, needs_nvcc
from sweeps import array, compile_only, each, output, run, value, write

HEADERS = """#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <stdint.h>
struct Point { float x, y; };
enum Mode { SLOW, FAST };
typedef float real;
using index_list = const int *;
"""

# A parameter, the arrays that it takes, and those that it refuses.
ARRAYS = [
    ("const float *__restrict__ @", "float float4 uint8 int8 uint32", "double int32 half bool"),
    ("real @[]", "float", "double"),
    ("float (*@)[4]", "float", "double"),
    ("double *@", "double double2 uint64", "float int64 uint32"),
    ("float4 *@", "float half int32", "double"),
    ("index_list @", "int32 uint32 int4 float half", "int64 int16 double bool"),
    ("long unsigned *@", "int64 uint32 double", "int32"),
    ("uint32_t *@", "int32 uint16 half bfloat16 float", "int64 double"),
    ("short *@", "uint16 half bfloat16", "float int32"),
    ("int4 *@", "half float double int64", ""),
    ("__half *@", "half half2 uint16 int16 uint32", "bfloat16 float int32"),
    ("__nv_bfloat162 *@", "bfloat16 int32", "half float"),
    ("bool *@", "bool int8 uint8", "int32 float"),
    ("void *@", "double int32", ""),
    ("unsigned char *@", "double bool", ""),
    ("Point *@", "float uint8 double", ""),
    ("float **@", "uint64 uint8", "float double"),
    ("size_t @", "float", ""),
]

# The same for scalars, all of the parameter's size.
SCALARS = [
    ("float @", "float", "int32 uint32 half2"),
    ("const real @", "float", "int32"),
    ("double @", "double", "int64 float2"),
    ("int @", "int32 uint32 half2", "float"),
    ("uint64_t @", "int64 int2 float2", "double"),
    ("float2 @", "float2", "int2 double"),
    ("__half @", "half uint16", "bfloat16"),
    ("bool @", "bool uint8", ""),
    ("Mode @", "int32 uint32", "float"),
    ("Point @", "float2 uint64", ""),
    ("float *@", "", "uint64 double"),
    ("Point *@", "", "int64"),
]


def judge_table(arrays, scalars, code, **keys):
    """`code` has a %s for the parameters. Asserts that each line of the tables holds."""
    lines = [*arrays, *scalars]
    expected = {"none": "compiled"}
    arguments = []
    for k, (_, taken, refused) in enumerate(lines):
        expected |= {f"{k}:{name}": "compiled" for name in taken.split()}
        expected |= {f"{k}:{name}": "launch_error" for name in refused.split()}
        names = {f"{k}:{name}": name for name in (taken + " " + refused).split()}
        chosen = "".join(f"'{name}' if case == '{case}' else " for case, name in names.items())
        dtype = f"{chosen}'{next(iter(names.values()))}'"
        number = f"1 if case in {list(names)} else 0"
        arguments.append(
            array(f"p{k}", dtype, fill=1) if k < len(arrays) else value(f"p{k}", number, dtype)
        )
    signature = ", ".join(line[0].replace("@", f"p{k}") for k, line in enumerate(lines))
    params = {"case": {"values": list(expected), "define": False}}
    write(code % signature, params=params, arguments=arguments, **keys)
    assert compile_only().statuses("case") == expected


@pytest.mark.parametrize(
    "head, keys",
    [
        ("__global__ void k(%s)", {}),
        ('extern "C" __global__ void __launch_bounds__(32) k(%s)', {}),
        pytest.param("__global__ void k(%s)", {"compiler": "nvcc"}, marks=needs_nvcc),
        pytest.param(
            "void k(cudaStream_t, %s)",
            {"kernel": None, "function": "k", "block": None, "problem_size": None},
            marks=needs_nvcc,
        ),
    ],
    ids=["mangled", "extern_c", "nvcc", "host_function"],
)
def test_only_sure_misreadings_are_refused(head, keys):
    judge_table(ARRAYS, SCALARS, HEADERS + head + " {}", **keys)


def test_templates_are_seen_through():
    code = """namespace a { template <class T, int N, class... More>
              __global__ void k(%s) {} }"""
    arrays = [("T *@", "double", "float")]
    scalars = [("More... @", "float", "int32")]
    judge_table(arrays, scalars, code, kernel="a::k<double, (1 > 0), float>")


def test_macros_and_typedefs_of_an_extern_c_kernel_are_resolved():
    code = """
    #ifndef REAL
    #define REAL double
    #endif
    #ifdef NEVER_SET
    typedef double chosen;
    #else
    typedef REAL chosen;
    #endif
    #define IN(type, name) const type *__restrict__ name
    #define KERNEL extern "C" __global__ void
    KERNEL k(%s) {}"""
    arrays = [("IN(chosen, @)", "float", "double"), ("OTHER *@", "int32", "int64")]
    scalars = [("chosen @", "float", "int32")]
    keys = {"defines": {"REAL": "'float'"}, "compiler_options": ["-DOTHER=int"]}
    judge_table(arrays, scalars, code, **keys)


def test_doubtful_declarations_refuse_nothing():
    """Each of these is truly a double, but looks like a float to a careless reader."""
    code = """
    #if __CUDA_ARCH__ < 500
    typedef float by_arch;
    #define NARROW
    #else
    typedef double by_arch;
    #endif
    #ifdef NARROW
    #define SECOND_HAND float
    #else
    #define SECOND_HAND double
    #endif
    namespace other { typedef float scoped; }
    typedef double scoped;
    typedef double half;
    #define TWICE float
    #undef TWICE
    #define TWICE double
    extern "C" __global__ void k(%s) {}
    #undef TWICE
    #define TWICE float
    """
    names = ["by_arch", "SECOND_HAND", "scoped", "half", "TWICE"]
    judge_table([(f"{name} *@", "double", "") for name in names], [], code)


def refusal(signature, arguments, **keys):
    """What `check` has against the job, or None."""
    write(f"__global__ void k({signature}) {{}}", arguments=arguments, **keys)
    done = ksweep("check", "job.yaml", status=None)
    assert done.returncode in (0, 2), done.stderr
    return done.stderr if done.returncode else None


@pytest.mark.parametrize(
    "command",
    [["check"], ["run", "--device", "host"], ["compile", "--arch", "sm_90"]],
    ids=lambda words: words[0],
)
def test_refusal_names_the_argument_its_place_and_both_types(command):
    Path("twice.cu").write_text(each("float *y, const float *x", "y[i] = 2 * x[i];"))
    Path("job.yaml").write_text(
        "source: twice.cu\nkernel: k\nblock: 32\nproblem_size: 100\narguments:\n"
        "  - {name: y, type: float, size: 100, access: out}\n"
        "  - {name: x, type: double, size: 100, fill: random}\n"
    )
    assert (
        "job.yaml:7: the argument 'x' is an array of double, but parameter 2 of the kernel 'k' is "
        "float *; make its type float"
    ) in ksweep(command[0], "job.yaml", *command[1:], status=2).stderr


def test_zeros_fit_any_type_unless_they_are_compared():
    blank = [array("a", "double"), array("b", "double", access="scratch", fill=0)]
    zeros = [value("null", 0, "uint64"), value("zero", 0)]
    assert not refusal("float *, float *, float *, float", blank + zeros)
    assert "'y' is an array of double" in refusal("float *", [output("y", "double", fill=0)])
    assert "'a' is an array of double" in refusal("double", [array("a", "double")])


def test_aliases_and_views_have_the_types_of_what_they_pass():
    x, n = array("x", fill="i"), value("n", 3)
    more = [
        {"name": "rest", "array": "x", "offset": 4},
        {"name": "again", "argument": "n"},
        {"name": "image", "texture": {"array": "x"}},
    ]

    def with_types(types):
        return refusal(f"float *, int, {types}", [x, n, *more])

    assert not with_types("float *, int, cudaTextureObject_t")
    assert "'rest' is an array of float" in with_types("double *, int, cudaTextureObject_t")
    assert "'again' is a scalar of type int32" in with_types("float *, float, cudaTextureObject_t")
    assert "'image' is a texture" in with_types("float *, int, float *")


def test_a_struct_passes_bits_on_purpose():
    arguments = [
        output("y", expect=1),
        array("x", "int32", fill=0x3F000000),
        {"name": "x_bits", "fields": [{"array": "x"}]},
        {"name": "two", "fields": [{"type": "int32", "value": 0x40000000}]},
    ]
    write(each("float *y, const float *x, float a", "y[i] = a * x[i];"), arguments=arguments)
    run().assert_all_verified(1)


def test_steps_and_references_are_checked():
    code = "__global__ void k(float *) {}\n__global__ void wide(double *) {}"
    steps = [{"kernel": "k"}, {"kernel": "wide"}]
    for keys in ({"kernel": None, "launches": steps}, {"verify": {"kernel": "wide"}}):
        write(code, arguments=[output("y")], **keys)
        assert "the kernel 'wide' is double *" in ksweep("check", "job.yaml", status=2).stderr


def test_a_tuned_type_is_checked_in_each_variant():
    code = 'extern "C" __global__ void k(T *y, float *x) {}'
    arguments = [output("y", "T"), array("x", "T", fill=1)]
    write(code, params={"T": ["float", "double"]}, arguments=arguments)
    first, cached = compile_only(), compile_only(output="again.h5")
    assert first.statuses("T") == {"float": "compiled", "double": "launch_error"}
    assert (cached.compiled, cached.statuses("T")) == (0, first.statuses("T"))


def test_a_candidate_of_the_wrong_types_fails_alone():
    def ptx(kind):
        return (
            ".version 7.0\n.target sm_52\n.address_size 64\n"
            f".visible .entry k(.param .u64 y, .param {kind} a) {{ ret; }}"
        )

    candidates = [
        {"id": "right", "source": "__global__ void k(float *y, float a) {}"},
        {"id": "doubles", "source": 'extern "C" __global__ void k(double *y, float a) {}'},
        *({"id": kind, "ptx": ptx(f".{kind}")} for kind in ("f32", "b32", "u32")),
    ]
    Path("set.jsonl").write_text("".join(json.dumps(one) + "\n" for one in candidates))
    arguments = [output("y", expect=0), value("a", 1.5, "float")]
    job = {"candidates": "set.jsonl", "kernel": "k", "block": 1, "grid": 1, "arguments": arguments}
    Path("job.yaml").write_text(json.dumps(job))
    rows = compile_only().by("id")
    assert {name for name, row in rows.items() if row["status"] != "compiled"} == {"doubles", "u32"}
    assert rows["doubles"]["status"] == rows["u32"]["status"] == "launch_error"
    assert "is double *" in rows["doubles"]["log"]
