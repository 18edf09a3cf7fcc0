"""Structs, addresses within arrays, symbols that copy arguments, and the rules for views."""

import random

import pytest
from harness import ksweep
from sweeps import N, array, each, on_each_device, output, sweep, value, write

LANES = {
    "char": 1,
    "short": 1,
    "int": 1,
    "float": 1,
    "double": 1,
    "long long": 1,
    "uchar2": 2,
    "short3": 3,
    "float2": 2,
    "float3": 3,
    "int4": 4,
    "double2": 2,
}


def random_struct(rng, depth, path, checks):
    """Gives a struct's C body and its fields, and adds a C condition for each of its numbers."""
    members, fields = [], []
    for k in range(rng.randint(1, 5)):
        name, kind, number = f"{path}.m{k}", rng.random(), rng.randint(1, 90)
        if kind < 0.2 and depth:
            body, inner = random_struct(rng, depth - 1, name, checks)
            members.append(f"struct {{ {body} }} m{k};")
            fields.append({"fields": inner})
        elif kind < 0.4:
            members.append(f"const float *m{k};")
            fields.append({"array": "x", "offset": number})
            checks.append(f"*{name} == {number}")
        elif kind < 0.5:
            members.append(f"alignas(32) short m{k}[3];")
            fields.append({"type": "short", "size": 3, "value": [0, 0, number], "align": 32})
            checks.append(f"{name}[2] == {number}")
        else:
            ctype, lanes = rng.choice(list(LANES.items()))
            members.append(f"{ctype} m{k};")
            fields.append({"type": ctype, "value": [number + lane for lane in range(lanes)]})
            last = f".{'xyzw'[lanes - 1]}" if lanes > 1 else ""
            checks.append(f"{name}{last} == {number + lanes - 1}")
    return " ".join(members), fields


@on_each_device
def test_structs_are_laid_out_as_the_compiler_does(device):
    rng, code, launches = random.Random(12), "", []
    for k in range(25):
        checks = []
        body, fields = random_struct(rng, 2, "s", checks)
        code += f"struct S{k} {{ {body} }};\n"
        code += f"__global__ void k{k}(int *y, S{k} s) {{ y[{k}] = {' && '.join(checks)}; }}\n"
        launches.append({"kernel": f"k{k}", "arguments": ["y", {"fields": fields}]})
    arguments = [output("y", "int32", 25, expect=1), array("x", fill="i")]
    done = sweep(device, code, kernel=None, launches=launches, grid=1, block=1, arguments=arguments)
    done.assert_all_verified(1)


@on_each_device
def test_arrays_that_a_struct_holds_are_not_passed_again(device):
    code = "struct Pair { float *y; const float *x; int n; };" + each(
        "Pair p", "p.y[i] = p.x[i] + p.n;"
    )
    fields = [{"array": "y"}, {"array": "x"}, {"argument": "n"}]
    arguments = [
        output("y", expect="i + 7"),
        array("x", fill="i"),
        value("n", 7),
        {"name": "p", "fields": fields},
    ]
    sweep(device, code, arguments=arguments).assert_all_verified(1)


@on_each_device
def test_symbols_copy_arguments_hold_structs_and_may_be_short(device):
    code = f"""
    __constant__ float copy[{N + 2}] = {{0}};
    __constant__ int count, table[3] = {{0, 0, 5}};
    struct Settings {{ char sign; const float *x; }};
    __constant__ Settings settings;
    __device__ const float *pointer;
    """ + each(
        "int *y, const float *x, int n",
        "y[i] = (copy[i] == x[i]) + (count == n) + (table[1] == 2 && table[2] == 5)"
        " + (settings.sign == -1 && settings.x == x) + (pointer == x + 3);",
    )
    symbols = [
        {"name": "copy", "fill": {"argument": "x"}},
        {"name": "count", "fill": {"argument": "n"}},
        array("table", "int32", 2, fill=2),
        {"name": "settings", "fields": [{"type": "char", "value": -1}, {"array": "x"}]},
        {"name": "pointer", "array": "x", "offset": 3},
    ]
    arguments = [output("y", "int32", expect=5), array("x", fill="random"), value("n", 9)]
    sweep(device, code, arguments=arguments, symbols=symbols).assert_all_verified(1)


@on_each_device
@pytest.mark.parametrize("kind", ["e4m3", "e5m2"])
def test_eight_bit_floats_agree_with_cudas_conversions(device, kind):
    dtype = f"__nv_fp8_{kind}"
    code = "#include <cuda_fp8.h>\n" + each(
        f"{dtype} *y, int *same, const {dtype} *x, float factor",
        f"float v = (i - 50) * 11.5f; y[i] = {dtype}(factor * v);"
        f"same[i] = x[i].__x == {dtype}(v).__x;",
    )
    arguments = [
        output("y", dtype, expect="(i - 50) * 11.5 / 2"),
        output("same", "int32", expect=1),
        array("x", dtype, fill="(i - 50) * 11.5"),
        value("factor", dtype="float"),
    ]
    done = sweep(device, code, params={"factor": [0.5, 1.0]}, arguments=arguments)
    assert done.statuses("factor") == {0.5: "ok", 1.0: "wrong_result"}


def tensor_map(**keys):
    return {"tensor_map": {"array": "x", "shape": [64, 16], "box": [32, 8], **keys}}


def texture(**keys):
    return {"texture": {"array": "x", **keys}}


MISTAKES = [
    ({"fields": [{"array": "z"}]}, "there is no argument 'z'"),
    ({"fields": [{"argument": "v"}]}, "must be declared before the argument that holds it"),
    ({"fields": [{"type": "int32"}]}, "a field needs a `type` and a `value`"),
    ({"fields": [{"type": "int8", "value": 300}]}, "does not fit in 1 int8"),
    ({"fields": [{"type": "int32", "value": 1}]}, "is 4 bytes, but parameter 1"),
    ({"fields": [{"type": "double", "size": 5000, "value": 1}]}, "the limit of 32764 bytes"),
    ({"fields": [{"array": "x"}], "align": 24}, "a power of two"),
    ({"fields": [{"array": "x"}], "type": "float"}, "unknown key 'type'"),
    ({"type": "float", "size": 4, "offset": 1}, "remove `offset`"),
    ({"type": "float", "size": 4, "access": "scratch", "expect": 1}, "never compared"),
    ({"type": "float", "size": 4, "access": "out", "compare": 5}, "compare is 5"),
    ({"fill": {"argument": "later"}}, "no array or scalar among the arguments above"),
    ({"tensor_map": {"array": "x"}}, "needs a `box`"),
    (tensor_map(swizzle="127B"), "choose from none, 32B, 64B, 128B"),
    (tensor_map(swizzle=64), "no more than the swizzle"),
    (tensor_map(shape=[64, 17]), "reaches past the 4096 bytes"),
    (tensor_map(shape=["2**32"] * 5), "reaches past"),
    (tensor_map(shape=[63, 16]), "must be a multiple of 16; pad"),
    (tensor_map(box=[32]), "box has 1 axes and shape has 2"),
    (tensor_map(box=[32, 257]), "the limit is 256"),
    (tensor_map(strides=[1, 64]), "each axis of shape but the first"),
    (texture(array="n"), "'n' is not an array"),
    (texture(shape=[2, 2, 2, 2]), "give 1 to 3"),
    (texture(type="double"), "such as int2 for double"),
    (texture(type="int32", filter="linear"), "`filter: linear` needs floats"),
    (texture(address="wrap"), "need `coordinates: normalized`"),
    ({"surface": {"array": "x", "filter": "linear"}}, "unknown key 'filter' in surface"),
]


@pytest.mark.parametrize(("argument", "message"), MISTAKES, ids=[m for _, m in MISTAKES])
def test_a_mistake_is_refused_with_its_place(argument, message):
    arguments = [array("x", size=1024), value("n", 1), {"name": "v", **argument}]
    launches = [{"kernel": "k", "arguments": ["v"]}]
    write("__global__ void k(float *x) {}", kernel=None, launches=launches, arguments=arguments)
    error = ksweep("check", "job.yaml", status=2).stderr
    assert message in error
    assert error.split("job.yaml:")[1][0].isdigit(), error
