"""Gives each half of a CUDA source what the whole would have had from nvcc and from PyTorch."""

import re
from collections.abc import Sequence
from pathlib import Path

from .extension_request import INCLUDE, read_text

# Any other header stays in both halves, since it might hold an overload that changes a result.
NOT_FOR_DEVICE = re.compile(
    r"torch/(extension|torch|types|all|library|script|cuda|nn/.*)\.h|pybind11/.*|Python\.h"
    r"|ATen/(ATen|Context|Dispatch|Functions|NativeFunctions|Parallel|Tensor|TensorUtils)\.h"
    r"|ATen/(core/Tensor|ops/.*|cudnn/.*|cuda/(CUDAContext\w*|CUDABlas|CUDAEvent|Exceptions))\.h"
    r"|c10/cuda/CUDA(Guard|Stream|Exception|Functions|CachingAllocator)\.h|c10/util/Optional\.h"
    r"|cublas(_v2|Lt)?\.h|cudnn\.h|cusparse\.h|cusolverDn\.h"
    r"|iostream|sstream|string|vector|stdexcept|map|unordered_map|mutex|chrono|memory"
)
NOT_FOR_HOST = re.compile(
    r".*\.cuh|mma\.h|cooperative_groups.*|cuda_(pipeline|awbarrier).*|cuda/.*|thrust/.*"
    r"|device_(launch_parameters|functions)\.h|c10/cuda/CUDAMathCompat\.h"
)

# All of these come with torch/types.h under nvcc, so none of them mends a missing #include.
FOR_BOTH = {
    r"": "math.h stdlib.h cmath cfloat climits cstdint cstdio cstring cassert limits type_traits",
    r"half|\b__h[a-z]": "cuda_fp16.h",
    r"bfloat16": "cuda_bf16.h",
    r"fp8": "cuda_fp8.h",
}
FOR_DEVICE = {
    r"\bstd::(min|max|clamp|swap|fill|copy|sort)|namespace\s+std\b": "algorithm",
    r"\bstd::(pair|make_pair|move|forward|\w+_sequence)": "utility",
    r"\bstd::array\b": "array",
    r"\bstd::(tuple|tie|make_tuple)\b": "tuple",
    r"\bC10_(?!CUDA_(KERNEL_LAUNCH_)?CHECK)|CUDA_KERNEL_ASSERT": "c10/macros/Macros.h",
    r"\bHalf\b": "c10/util/Half.h",
    r"\bBFloat16\b": "c10/util/BFloat16.h",
    r"\bcomplex\b\s*<": "c10/util/complex.h",
    r"TensorAccessor|PtrTraits": "ATen/core/TensorAccessor.h",
}
NAMESPACES = """\
namespace c10 {}
namespace at { using namespace c10; }
namespace torch { using namespace at; }
"""

LAUNCH = """\
extern "C" unsigned __cudaPushCallConfiguration(dim3, dim3 = 1, size_t = 0, CUstream_st * = 0);
"""
RSQRT = """\
static inline double rsqrt(double a) { return 1.0 / sqrt(a); }
static inline float rsqrtf(float a) { return (float)rsqrt((double)a); }
static inline float rsqrt(float a) { return rsqrtf(a); }
"""
EXP10 = "static inline float exp10(float a) { return exp10f(a); }\n"
RESTRICT = """\
#if __has_include(<torch/headeronly/core/TensorAccessor.h>)
namespace torch::headeronly {
template <typename T> struct RestrictPtrTraits { typedef T *__restrict__ PtrType; };
}
namespace at { using torch::headeronly::RestrictPtrTraits; }
#else
namespace at {
template <typename T> struct RestrictPtrTraits { typedef T *__restrict__ PtrType; };
}
#endif
"""


def _includes(table: dict[str, str], text: str) -> str:
    names = " ".join(names for pattern, names in table.items() if re.search(pattern, text))
    return "".join(f"#include <{name}>\n" for name in names.split())


def _without(unwanted: re.Pattern[str], text: str) -> str:
    return INCLUDE.sub(lambda m: "" if unwanted.fullmatch(m[1]) else m[0], text)


def _min_and_max() -> str:
    """The very overloads that nvcc has, so that the same calls are ambiguous."""
    pairs = [(kind, f"unsigned {kind}") for kind in ("int", "long", "long long")]
    lines = []
    for narrow, wide in (*pairs, ("float", "double")):
        for a, b in ((narrow, narrow), (narrow, wide), (wide, narrow), (wide, wide)):
            result = a if a == b else wide
            for name, sign in (("min", "<"), ("max", ">")):
                value = f"f{name}(x, y)" if narrow == "float" else f"x {sign} y ? x : y"
                body = f"{result} x = a, y = b; return {value};"
                lines.append(f"static inline {result} {name}({a} a, {b} b) {{ {body} }}\n")
    return "".join(lines)


def _runtime_templates(toolkit: Path) -> str:
    """cuda_runtime.h shows only to nvcc the forms that take a variable or a kernel itself."""
    blocks, block, depth = [], "", 0
    for line in read_text(toolkit / "include/cuda_runtime.h").splitlines(keepends=True):
        if depth == 0:
            if re.fullmatch(r"#if defined[ (]__CUDACC__\)?\s*", line):
                block, depth = "#if 1\n", 1
            continue
        block += line
        depth += bool(re.match(r"\s*#\s*if", line)) - bool(re.match(r"\s*#\s*endif", line))
        if depth == 0 and not INCLUDE.search(block):
            blocks.append(block.replace("__CUDA_DEPRECATED", ""))
    return "".join(blocks)


def _macros(flags: Sequence[str]) -> str:
    return "".join(f"#define {f[2:]} 1\n" if f[1] == "D" else f"#undef {f[2:]}\n" for f in flags)


def host_text(half: str, name: str, macro_flags: Sequence[str], toolkit: Path) -> str:
    parts = [_macros(macro_flags), "#include <cuda_runtime.h>\n", _includes(FOR_BOTH, half)]
    parts += [_runtime_templates(toolkit), LAUNCH, _min_and_max()]
    for word, text in (("rsqrt", RSQRT), ("exp10", EXP10), ("RestrictPtrTraits", RESTRICT)):
        if word in half:
            parts.append(text)
    return "".join([*parts, f'#line 1 "{name}"\n', _without(NOT_FOR_HOST, half), "\n"])


def device_text(half: str, name: str, instances: Sequence[str]) -> str:
    """`instances` are demangled kernels. Taking an address also suits one that is specialised."""
    text = _without(NOT_FOR_DEVICE, half) + "\n"
    if not re.search(r"\bcub\b", INCLUDE.sub("", text)):
        text = _without(re.compile(r"cub/cub\.cuh"), text)
    for number, instance in enumerate(instances):
        start, depth = len(instance) - 1, 1
        while depth:
            start -= 1
            depth += (instance[start] == ")") - (instance[start] == "(")
        kernel, parameters = instance[:start].removeprefix("void "), instance[start:]
        address = f"static_cast<void (*){parameters}>(&{kernel})"
        text += f"void *__ks_instance_{number}() {{ return (void *){address}; }}\n"
    prelude = _includes(FOR_BOTH, text) + _includes(FOR_DEVICE, text) + NAMESPACES
    return f'{prelude}#line 1 "{name}"\n{text}'
