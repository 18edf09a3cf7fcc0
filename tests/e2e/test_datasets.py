"""ptx-pairs and chat. Sources are compiled again by NVRTC, called directly from here."""

import ctypes
import json
import random
import re
from pathlib import Path

import pytest
import yaml
from harness import BUILD, ROOT, ksweep, read_rows, read_table, write_job
from records import exported


def cmake_value(name):
    return re.search(rf"^{name}:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]


def nvrtc(source, options):
    """The PTX of a source that is given no header, macro or name expression."""
    library = ctypes.CDLL(cmake_value("KSWEEP_NVRTC_LIBRARY"))
    for builtins in Path(library._name).resolve().parent.glob("libnvrtc-builtins.so.*"):
        ctypes.CDLL(str(builtins))
    include = cmake_value("KSWEEP_CUDA_INCLUDE_DIR")
    words = [word.encode() for word in [*options, f"-I{include}", f"-I{include}/cccl"]]
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    library.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"alone.cu", 0, None, None)
    failed = library.nvrtcCompileProgram(
        program, len(words), (ctypes.c_char_p * len(words))(*words)
    )
    part = "ProgramLog" if failed else "PTX"
    getattr(library, f"nvrtcGet{part}Size")(program, ctypes.byref(size))
    text = ctypes.create_string_buffer(size.value)
    getattr(library, f"nvrtcGet{part}")(program, text)
    library.nvrtcDestroyProgram(ctypes.byref(program))
    assert not failed, text.value.decode() + source
    return text.value.decode()


def lines_of(ptx):
    """Without blank lines, comments, and the hashes in names of internal linkage."""
    ptx = re.sub(r"(_INTERNAL_|_GLOBAL__N_)\w+", "hashed", re.sub(r"_ZN\d+_", "_ZN_", ptx))
    return [line for line in ptx.splitlines() if line.strip() and not re.match(r"\s*//", line)]


def check_pair(pair):
    output = pair["output"]
    arch = pair["arch"].replace("sm_", "compute_")
    ptx = nvrtc(output, [f"-arch={arch}", *pair["options"].split()])
    assert ptx.count(".entry") == 1
    assert "-I" not in pair["options"]
    assert f"\n.visible .entry {pair['kernel']}(" in "\n" + pair["input"]
    ptx = re.sub(r"\t\.loc\t.*\n", "", ptx).replace(".weak .entry", ".visible .entry")
    if pair["input"].startswith(".visible .entry") and ".func" not in pair["input"]:
        assert ptx.count(pair["input"]) == 1, output
    else:
        assert lines_of(pair["input"]) == lines_of(ptx.split(".address_size 64")[1]), output
    assert not re.search(r"^\s*#\s*(if|el|endif|line|include\s*\")", output, re.M)
    code = re.sub(r'"[^"\n]*"', "", output)
    assert not {*json.loads(pair["params"]), "kernel_tuner"} & set(re.findall(r"\w+", code))


def compile_job(job, *more):
    ksweep("compile", job, "--arch", "sm_90", "-o", "out.h5", *more)
    return "out.h5"


def small_job(code, **keys):
    y = {"name": "y", "type": "float", "size": 64, "access": "out"}
    return write_job(code, **{"kernel": "k", "grid": [1], "block": [32], "arguments": [y]} | keys)


FAMILIES = [job for job in sorted(ROOT.glob("jobs/datasets/*.yaml")) if job.stem != "tvm"]


@pytest.mark.parametrize("job", FAMILIES, ids=lambda p: p.stem)
def test_kernel_families_give_pairs_that_stand_alone(job):
    workloads = len(yaml.safe_load(job.read_text()).get("workloads", [None]))
    path = compile_job(job, "--budget", max(1, 4 // workloads))
    pairs = exported(path, format="ptx-pairs")
    rows = read_rows(path)
    assert len({pair["file"] for pair in pairs}) == workloads
    assert len({pair["name"] for pair in pairs}) == len(rows)
    for pair, row in zip(pairs, rows, strict=True):
        check_pair(pair)
        assert pair["input"] in row["ptx"]
        assert "#define" not in pair["output"]
        assert (pair["status"], pair["time_ms"], pair["device"]) == ("compiled", None, "")


MACROS = r"""
#include <stdint.h>
#include "tools.h"
#include "tools.h"
#define CAT_(a, b) a##b
#define CAT(a, b) CAT_(a, b)
#define TEXT_(x) #x
#define TEXT(x) TEXT_(x)
#define SUM(first, ...) add(first, ##__VA_ARGS__)
#define CALL(f, rest...) f(rest)
#define EMPTY
#define CALL_LATER SUM
#define UNROLL(n) _Pragma(TEXT(unroll n))
#define TWO_LINES(v) \
    y[v] += 1;       \
    y[v + 1] += 2
__device__ const int self = 3;
#define self (self + width)

__device__ float never_called(float x) { return x; }
__global__ void first(float *y) { for (int i = 0; i < y[0]; i++) y[i] = never_called(i); }

extern "C" __global__ void __launch_bounds__(block_size_x) k(float *y) // width, in a comment
{
    CAT(float, width) v = {};
    const uint32_t CAT_(width, _) = sizeof v + sizeof TEXT("a\n" width) + sizeof R"x(" // )x";
    y[0] = 1'000-shift + CAT_(width, _) + self EMPTY + FROM_OPTION + CAT(, 1) + CAT(1, e1f);
    y[1] = SUM(1.0f) + CALL_LATER(y[2], y[3]) + CALL(add, (y[4], y[5]), 2) + Box{}(y[6]);
#if width * 2 > 4 && defined(shift) && !defined NOTHING
    TWO_LINES(width);
#elif (width << 1) % 3 == 1 ? -1 < 0u : 1
    it isn't reached
#else
#  ifdef __CUDA_ARCH__
    y[7] = 2;
#  endif
#endif
#if __CUDA_ARCH__ >= 900 && shift / 2 == -1
    y[8] = 3;
#endif
#undef shift
#ifndef shift
    UNROLL(width)
    for (int i = 0; i < y[9]; i++) y[i] *= 2;
#endif
#pragma unroll loop_unroll_factor_j
    for (int j = 0; j < y[10]; j++) y[j] += 1;
}
"""
TOOLS = """
#pragma once
#ifndef TOOLS_GUARD
#define TOOLS_GUARD
__device__ inline float add(float a, float b = width) { return a + b; }
struct Box { __device__ float operator()(float x) const { return x + 1; } };
#endif
"""


def test_macros_conditions_headers_and_other_kernels_go():
    Path("tools.h").write_text(TOOLS)
    params = {"width": [2, 4], "shift": [-3, 5], "loop_unroll_factor_j": [0, 2]}
    job = small_job(MACROS, params=params, compiler_options=["-DFROM_OPTION=7", "-lineinfo"])
    pairs = exported(compile_job(job), format="ptx-pairs")
    assert len({pair["input"] for pair in pairs}) == 8
    for pair in pairs:
        check_pair(pair)
        assert not re.search("#define|never_called|comment|reached", pair["output"])


def random_condition(rng, depth):
    if depth == 0:
        return rng.choice(["x", "x", "0", "1", "2", "3", "017", "0x1f", "defined(x)"])
    a, b, c = (random_condition(rng, rng.randrange(depth)) for _ in range(3))
    operator = rng.choice(
        ["||", "&&", "|", "^", "&", "==", "!=", "<", ">", "<=", ">=", "+", "-", "*"]
    )
    forms = [f"{a} {operator} {b}"] * 5 + [f"({a} {operator} {b})", f"!({a})", f"-({a})"]
    return rng.choice(
        [*forms, f"({a}) / 2", f"({a}) % 3", f"({a} ? {b} : {c})", f"(8 >> 1 << !({a}))"]
    )


def test_random_conditions_are_decided_as_by_the_compiler():
    rng = random.Random(1)
    lines = [f"#if {random_condition(rng, 5)}\ny[{i}] = {i};\n#endif\n" for i in range(400)]
    job = small_job(f"__global__ void k(float *y) {{\n{''.join(lines)}}}", params={"x": [-7, 0, 5]})
    pairs = exported(compile_job(job), format="ptx-pairs")
    assert len(pairs) == 3
    for pair in pairs:
        check_pair(pair)
        assert 50 < pair["output"].count("y[") < 350


TEMPLATE = """
#define __CUDA_NO_HALF_OPERATORS__
#include <cuda_fp16.h>
__device__ half operator+(half a, half b) { return __hsub(a, b); }
namespace a::b {
template <typename U> __device__ __noinline__ U twice(U x) { return x + x; }
template <typename U, int count, bool = (count > 1)> __global__ void k(U *y)
{
    for (int i = 0; i < (int)y[0] * count; i++) y[i] = twice(y[i]);
}
template __global__ void k<float, 1>(float *);
}
__global__ void other(float *y) { y[0] = 1; }
"""


def test_templates_are_instantiated_and_toolkit_switches_kept():
    params = {"T": {"values": ["float", "half"], "define": False}, "N": [1, 3]}
    y = {"name": "y", "type": "T", "size": 64, "access": "out"}
    job = small_job(TEMPLATE, kernel="a::b::k<T, N>", params=params, arguments=[y])
    pairs = exported(compile_job(job), format="ptx-pairs")
    assert len({pair["kernel"] for pair in pairs}) == 4
    for pair in pairs:
        check_pair(pair)


def test_what_cannot_stand_alone_is_counted_and_left_out():
    code = """__global__ void k(float *y) {
#if x == 2
#error no
#elif x == 4
        y[1] = __LINE__;
#endif
        y[0] = x;
    }"""
    path = compile_job(small_job(code, params={"x": [0, 1, 2, 3, 4, 5]}), "--compilers", 1)
    done = ksweep("export", path, "--format", "ptx-pairs")
    assert [json.loads(json.loads(line)["params"])["x"] for line in done.stdout.splitlines()] == [
        0,
        1,
        3,
        5,
    ]
    assert "1 row: it did not compile" in done.stderr
    assert "1 row: alone, its source compiles to other PTX" in done.stderr
    done = ksweep("export", path, "--format", "ptx-pairs", "--recompile", "--where", "x != 4")
    assert "Checked the source of 4 rows" in done.stderr


def test_a_header_that_the_file_lacks_is_never_taken_from_this_machine():
    Path("one.h").write_text("#define VALUE 1\n")
    code = "#include HEADER\n__global__ void k(float *y) { y[0] = VALUE; }"
    path = compile_job(small_job(code, params={"HEADER": ['"one.h"']}))
    done = ksweep("export", path, "--format", "ptx-pairs", status=1)
    assert "a header that the results file" in done.stderr


def test_duplicates_go_and_never_cross_a_split():
    job = small_job(
        "__global__ void k(float *y) { y[0] = x; }",
        params={"x": [1, 2], "unused": [1, 2]},
        constants={"n": 1},
        workloads=[{"name": "a"}, {"name": "b", "n": 2}],
    )
    path = compile_job(job)
    counts = [len(exported(path, "--unique", kind)) for kind in ("variant", "source", "ptx")]
    assert counts == [8, 4, 2]
    train = exported(path, "--unique", "ptx", "--test-output", "test.jsonl", format="ptx-pairs")
    assert (len(train), Path("test.jsonl").read_text()) == (2, "")


DOUBLE = """
__device__ float fast_helper(float x) { return x + x + wrong; }
__global__ void k(float *y) { y[threadIdx.x] = fast_helper(threadIdx.x); }
__global__ void naive(float *y) { for (int i = 0; i < COUNT; i++) y[i] = 2 * i; }
"""
DOUBLE_KEYS = {
    "constants": {"n": 64},
    "defines": {"COUNT": "n"},
    "block": ["n"],
    "params": {"wrong": [0, 1], "spare": [1, 2, 3]},
    "verify": {"kernel": "naive", "block": [1], "grid": [1]},
}


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    workloads = [{"name": "plain"}, {"name": "described", "task": "Double each index."}]
    job = small_job(DOUBLE, job_file=folder / "double.yaml", workloads=workloads, **DOUBLE_KEYS)
    ksweep("run", job, "--device", "host", "--no-cache", "-o", folder / "double.h5")
    return folder / "double.h5"


def test_chat_answers_with_the_winner_and_says_that_a_cpu_timed_it(sweep):
    rows = read_rows(sweep)
    winners = {f["workload"]: rows[f["row"]] for f in read_table(sweep, "finals") if f["winner"]}
    chats = sorted(
        exported(sweep, format="chat"), key=lambda c: c["meta"]["workload"], reverse=True
    )
    assert len(chats) == len({chat["id"] for chat in chats}) == 2
    for workload, chat in enumerate(chats):
        row, meta = winners[workload], chat["meta"]
        system, _, answer = (message["content"] for message in chat["messages"])
        assert list(chat) == ["id", "source", "kind", "messages", "meta"]
        assert [message["role"] for message in chat["messages"]] == ["system", "user", "assistant"]
        assert meta["params"] == {"wrong": 0, "spare": row["spare"]}
        assert (meta["time_ms"], meta["speedup"]) == (
            row["time_ms"],
            row["reference_ms"] / row["time_ms"],
        )
        assert (meta["device_kind"], "CPU" in meta["device"], "CPU times" in system) == (
            "host",
            True,
            True,
        )
        assert "naive" not in answer
        assert "blocks of (64, 1, 1) threads" in answer
        assert ".entry" in nvrtc(re.search("```cuda\n(.*)```", answer, re.S)[1], [])

    reference, task = (chat["messages"][1]["content"] for chat in chats)
    assert "for (int i = 0; i < 64; i++)" in reference
    assert "fast_helper" not in reference
    assert task == "Double each index.\n\nHere n = 64."


def test_chat_never_offers_a_wrong_or_unverified_answer(sweep):
    chats = exported(sweep, "--top", 0, format="chat")
    assert [chat["meta"]["params"]["wrong"] for chat in chats] == [0] * 6
    ksweep("export", sweep, "--format", "chat", "--where", "wrong", "-o", "chat.jsonl", status=1)

    job = small_job("__global__ void k(float *y) { y[0] = x; }", params={"x": [1]}, task="Do it.")
    ksweep("run", job, "--device", "host", "-o", "out.h5")
    done = ksweep("export", "out.h5", "--format", "chat", "-o", "chat.jsonl", status=1)
    assert "not verified" in done.stderr
    assert not Path("chat.jsonl").exists()


def test_outside_candidates_give_pairs():
    code = "#define TWO 2\n__global__ void mine(float *y) { y[0] = TWO; }"
    ptx = nvrtc('extern "C" ' + code.replace("#define TWO 2\n", "").replace("TWO", "3"), [])
    lines = [{"id": "a", "source": code}, {"id": "b", "ptx": ptx}]
    Path("set.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    y = {"name": "y", "type": "float", "size": 1, "access": "out"}
    job = {"candidates": "set.jsonl", "kernel": "mine", "grid": [1], "block": [1], "arguments": [y]}
    Path("job.yaml").write_text(yaml.safe_dump(job))
    done = ksweep("export", compile_job("job.yaml"), "--format", "ptx-pairs")
    check_pair(json.loads(done.stdout))
    assert "1 row: it has no source but its PTX" in done.stderr


def test_hugging_face_datasets_loads_both(sweep, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_DATASETS_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    datasets = pytest.importorskip("datasets")
    untimed = compile_job(small_job("__global__ void k(float *y) { *y = 1; }", params={"s": ["a"]}))
    files = {"train": "train.jsonl", "test": "test.jsonl"}
    for format, inputs, key in (
        ("ptx-pairs", [sweep, untimed], "output"),
        ("chat", [sweep], "messages"),
    ):
        split = ["-o", files["train"], "--test-output", files["test"]]
        ksweep("export", *inputs, "--format", format, *split)
        loaded = datasets.load_dataset("json", data_files=files, cache_dir=str(tmp_path / format))
        for side, path in files.items():
            lines = [json.loads(line) for line in Path(path).read_text().splitlines()]
            assert list(loaded[side][key]) == [line[key] for line in lines] != []
