"""`ksweep compile` on a folder or JSON Lines file of whole sources."""

import json
import random
import re
import subprocess
from pathlib import Path

import pytest
from harness import ksweep, needs_nvcc, read_rows, write_job
from job_reader import load, write

KERNEL = 'extern "C" __global__ void %s(int *y) { y[0] = %s; }\n'


def compile_rows(path, *flags, **how):
    ksweep("compile", path, "--arch", "sm_90", "-o", "c.h5", *flags, **how)
    return {row["id"]: row for row in read_rows("c.h5")}


def entries(row):
    return set(re.findall(r"\.entry (\w+)\(", row["ptx"]))


def test_each_file_of_a_tree_is_one_row_that_stands_alone():
    write("corpus/a/k.cu", '#include "size.h"\n' + KERNEL % ("one", "SIZE") + KERNEL % ("two", 2))
    write("corpus/b/k.cu", "\ufeff#include <size.h>\r\n" + KERNEL % ("three", "SIZE"))
    write("corpus/b/k.json", '{"licence": "MIT"}')
    write("corpus/a/size.h", "#define SIZE 1111")
    write("corpus/b/include/size.h", "#include <stdint.h>\n#define SIZE int32_t(2222)")
    write("corpus/other/stdint.h", "#error not the system's")
    write("corpus/a/wrong.cu", '// one\n#include "size.h" // two\nint three = ;')
    write("corpus/none.cu", "template <class T> __global__ void unused(T *) {}")
    write("corpus/binary.cu", b"\0\1")
    write("corpus/.git/hidden.cu", "")
    Path("corpus/a/loop").symlink_to("..")
    rows = compile_rows("corpus/")
    assert {name: row["status"] for name, row in rows.items()} == {
        **dict.fromkeys(["a/k.cu", "b/k.cu", "none.cu"], "compiled"),
        **dict.fromkeys(["a/wrong.cu", "binary.cu"], "compile_error"),
    }
    assert [entries(rows[name]) for name in ("a/k.cu", "none.cu")] == [{"one", "two"}, set()]
    for name, size in [("a/k.cu", "1111"), ("b/k.cu", "2222")]:
        assert size in rows[name]["ptx"]
        assert size in rows[name]["source"]
    assert rows["a/k.cu"]["registers"] > 0
    assert rows["b/k.cu"]["meta"] == '{"licence":"MIT"}'
    assert rows["a/wrong.cu"]["log"].startswith("a/wrong.cu(3): error")
    write("corpus/c/new.cu", KERNEL % ("four", 4))
    write("corpus/b/include/size.h", "#define SIZE 3333")
    again = compile_rows("corpus")
    assert len(read_rows("c.h5")) == 6
    assert "3333" in again["b/k.cu"]["ptx"]
    assert entries(again["c/new.cu"]) == {"four"}
    assert again["a/k.cu"]["timestamp_s"] == rows["a/k.cu"]["timestamp_s"]


def test_lines_need_no_ids():
    lines = [
        {"content": KERNEL % ("a", 1), "repo": "r"},
        {"id": 7, "source": KERNEL % ("b", 2)},
        {},
    ]
    write("set.jsonl", "".join(json.dumps(line) + "\n" for line in lines) + '{"source": "cu')
    rows = compile_rows("set.jsonl")
    assert (entries(rows["line 1"]), entries(rows["7"])) == ({"a"}, {"b"})
    assert rows["line 1"]["meta"] == '{"repo":"r"}'
    assert "set.jsonl:3: a line of a corpus needs its text" in rows["line 3"]["log"]
    assert "set.jsonl:4: bad JSON" in rows["line 4"]["log"]


@needs_nvcc
def test_whole_programs_go_to_nvcc():
    template = "template <int N> __global__ void k(int *y) { y[0] = N; }\n"
    write("corpus/main.cu", template + "int main() { k<1><<<1, 1>>>(0); k<2><<<1, 1>>>(0); }")
    write("corpus/host.cu", "int main() { return 0; }")
    rows = compile_rows("corpus")
    assert [row["status"] for row in rows.values()] == ["compiled"] * 2
    assert entries(rows["main.cu"]) == {"_Z1kILi1EEvPi", "_Z1kILi2EEvPi"}


def test_each_kernel_of_a_corpus_is_one_pair():
    write("corpus/k.cu", '#include "size.h"\n' + KERNEL % ("one", "SIZE") + KERNEL % ("two", 2))
    write("corpus/size.h", "#pragma once\n#define SIZE 1111")
    write("corpus/none.cu", "// no kernel")
    compile_rows("corpus")
    lines = ksweep("export", "c.h5", "--format", "ptx-pairs").stdout.splitlines()
    pairs = {pair["kernel"]: pair for pair in map(json.loads, lines)}
    assert list(pairs) == ["one", "two"]
    assert "1111" in pairs["one"]["input"]
    assert "1111" in pairs["one"]["output"]
    assert "1111" not in pairs["two"]["input"] + pairs["two"]["output"]


def test_a_prototype_keeps_no_other_kernel_in_a_pair():
    code = """
        __global__ void other(int *y);
        __device__ int later(int);
        __device__ int first(1), second(2);
        __device__ float (*pointer)(int);
        __global__ void k(int *y) { y[0] = later(second) + !pointer; }
        __global__ void other(int *y) { y[1] = 0; }
        __device__ int later(int x) { return x + 1; }
    """
    arguments = [{"name": "y", "type": "int32", "size": 2, "access": "out"}]
    job = write_job(code, kernel="k", block=1, grid=1, arguments=arguments)
    ksweep("compile", job, "--arch", "sm_90", "-o", "c.h5")
    pair = json.loads(ksweep("export", "c.h5", "--format", "ptx-pairs", "--recompile").stdout)
    assert "x + 1" in pair["output"]
    assert "other" not in pair["output"]


def test_a_job_gives_a_corpus_its_options():
    write("src/k.cu", "#include <lib.h>\n" + KERNEL % ("k", "A + B"))
    write("elsewhere/lib.h", "#define A 4000")
    write("job.yaml", "{corpus: src, include_dirs: [elsewhere], defines: {B: 321}, licence: MIT}")
    assert "4321" in compile_rows("job.yaml")["k.cu"]["ptx"]
    assert "1 variants" in ksweep("check", "job.yaml").stdout


def test_what_a_corpus_cannot_do_is_refused():
    write("corpus/k.cu", KERNEL % ("k", 1))
    write("empty/notes.txt", "")
    write("job.yaml", "{corpus: corpus, block: 32}")
    for args, words in [
        (["run", "corpus", "--device", "host"], "use `ksweep compile`"),
        (["compile", "corpus"], "needs --arch"),
        (["compile", "empty", "--arch", "sm_90"], "holds no sources (.cu files)"),
        (["compile", "job.yaml", "--arch", "sm_90"], "'block'"),
    ]:
        assert words in ksweep(*args, status=2).stderr


def random_text(rng, number, count):
    lines = []
    for _ in range(rng.randint(1, 3)):
        other = rng.randrange(number + 1, count + 1)
        include = f'#include "h{other}.h"' if other < count else ""
        condition = f"#if {rng.randint(0, 1)}\n{include}\n#else\nelse{number}\n#endif"
        lines += [rng.choice([include, condition, f"/*\n{include}\n*/"]), f"word{number}"]
    body = "\n".join(lines)
    guarded = f"#ifndef G{number}\n#define G{number}\n{body}\n#endif"
    forms = [
        body,
        guarded,
        f"{guarded}\nafter{number}",
        f'#pragma once\n#include "h{number}.h"\n{body}',
    ]
    return rng.choice(forms) if number else body


@pytest.mark.parametrize("seed", range(4))
def test_inlined_headers_preprocess_as_the_files_do(seed):
    def words(*args, **how):
        command = ["c++", "-E", "-P", "-x", "c++", *args]
        return subprocess.run(
            command, capture_output=True, text=True, check=True, **how
        ).stdout.split()

    rng = random.Random(seed)
    for tree in range(8):
        for number in range(6):
            write(f"corpus/{tree}/h{number}.{'h' if number else 'cu'}", random_text(rng, number, 6))
    candidates = load("corpus")["candidates"]
    assert len(candidates) == 8
    for candidate in candidates:
        ((name, text),) = candidate["sources"].items()
        assert words("-", input=text) == words(f"corpus/{name}")
