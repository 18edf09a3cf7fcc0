"""How a CUDA source is split for the host's compiler and for nvcc. No compiler runs."""

import random
import re
from pathlib import Path

import pytest
from harness import ROOT, ksweep

KERNEL = "__global__ void k(float *x) { x[0] = 1; }\n"


def split(cuda, cpp=None):
    folder = Path(f"out{len(list(Path().iterdir()))}")
    folder.mkdir()
    Path("cuda.cu").write_text(cuda)
    Path("main.cpp").write_text(cpp or "")
    ksweep("--split-child", folder, "cuda.cu", *(["main.cpp"] if cpp else []))
    return {path.name: path.read_text() for path in folder.iterdir()}


def bare(text):
    return re.sub(r"[\s\\]", "", text)


def rich_source():
    return (ROOT / "tests/e2e/torch_cases/rich_extension.py").read_text().split('"""')[3]


@pytest.mark.parametrize(
    ("source", "host", "device"),
    [
        ("static __global__ void __launch_bounds__(8) k() { a; }",
         "__global__ void k();", "__global__ void __launch_bounds__(8) k() { a; }"),
        ("void f() { n::k<2><<<g, b>>>(x); }",
         "void f() { (__cudaPushCallConfiguration(g, b) ? (void)0 : n::k<2>(x)); }", ""),
        ("#define L(n) n##_k<<<g, \\\n b>>>(x)",
         "#define L(n) (__cudaPushCallConfiguration(g, b) ? (void)0 : n##_k(x))", None),
        ("namespace { const int n = 1; int m; }",
         "inline namespace unnamed_ { const int n = 1; int m; }",
         "inline namespace unnamed_ { const int n = 1; }"),
        ("__host__ __device__ int f() { return 1; }",
         "inline __host__ __device__ int f() { return 1; }", None),
        ("#define D __device__\nD int f() {\n#pragma unroll\n#define N 1\n}",
         "#define D __device__ #define N 1", None),
        ("template __global__ void k<int>(int *);", "", None),
        ("struct S { torch::Tensor t; }; using V = S; using H = at::Half;",
         None, "using H = at::Half;"),
        ("template <class> struct T {}; template <> struct T<at::Tensor> {};", None, ""),
        ("using namespace nvcuda; typedef cub::BlockReduce<int, 8> R;", "", None),
        ("struct S { int a; __device__ S() : a{1} { b; } };",
         'struct S { int a; __attribute__((error("device only"))) __device__ S(); };', None),
        ("__constant__ int c[2]; __device__ int d() { return c[0]; }", "", None),
        ("PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def(); }", None, ""),
    ],
)  # fmt: skip
def test_each_half_gets_what_its_compiler_needs(source, host, device):
    halves = split(source)
    assert bare(halves["host"]) == bare(source if host is None else host)
    assert bare(halves["device"]) == bare(source if device is None else device)


def test_every_line_keeps_its_number():
    source = rich_source()
    halves = split(source)
    assert halves["host"].count("\n") == halves["device"].count("\n") == source.count("\n")
    assert {"plain", "squares", "from_pointer"} <= set(halves["kernels"].split())


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("void f() { thrust::sort(a, b); }", "Thrust"),
        ("void f() { run([] __device__ (int) {}); }", "lambda"),
        ("#ifdef __CUDACC__\nconst int n = 1;\n#endif", "the compiler"),
        ("#if TORCH_VERSION_MAJOR > 1\n#define N 2\n#endif", "a library"),
        ("#if A\nvoid f() {\n#else\nvoid g() {\n#endif\n}}", "bracket"),
        ("#if A\n__device__\n#endif\nint f() {}", "divides"),
        ("#define K(n) __global__ void n()\nK(a) {}", "macro"),
        ("#define T(t) template <> struct S<t> {};\nT(int)", "macro"),
        ("__managed__ int n;", "managed"),
        ("#include\n", "#include"),
        ("__constant__ const int n = 1; int f() { return n; }", "const"),
        (KERNEL + "void f() { k(0); }", "is called"),
        ("void g() {} void f() { g<<<1, 1>>>(); }", "is launched"),
        ("float erf(int) {} __global__ void k() { erf(1); }", "calls a host function"),
    ],
)
def test_what_might_change_its_meaning_is_refused(source, reason):
    halves = split(source)
    assert list(halves) == ["refusal"]
    assert reason in halves["refusal"]


@pytest.mark.parametrize(
    ("cpp", "cuda", "joins"),
    [
        ("int f(int);", "int f(int a) {}", True),
        ("int f(int a);", "int f(int a) {} int g() { f(1); }", True),
        ("int f(int a);", "int g() { f(1); } int f(int a) {}", False),
        ("int f(int a);", "int f(long a) {} int g() { f(1); }", False),
        ("int f(int a = 1);", "int f(int a = 1) {}", False),
        ("int f();", "inline int f() {}", False),
        ('extern "C" int f();', "int f() {}", False),
        ("static int f(int) {}", "int f(long) {}", False),
        ("using namespace std;", "int f() {}", False),
    ],
)
def test_the_cxx_source_joins_only_if_it_changes_nothing(cpp, cuda, joins):
    assert ("between" in split(cuda, cpp)) == joins


def test_the_cxx_source_keeps_its_macros_to_itself():
    assert split(KERNEL, "#define N 1\nint f();")["between"] == "#undef N\n"


def test_damaged_sources_get_an_answer():
    words = re.findall(r"\w+|\s+|.", rich_source())
    draw = random.Random(1)
    for _ in range(150):
        damaged = list(words)
        for _ in range(3):
            damaged[draw.randrange(len(damaged))] = draw.choice(["", "operator", "<", *words])
        text = "".join(damaged[: draw.choice([None, draw.randrange(len(damaged))])])
        assert {"refusal", "host"} & set(split(text, text))
