"""--unique structure, splits, and what the card says of them."""

import json
import re
from pathlib import Path

import h5py
import pytest
import yaml
from harness import ksweep
from made_up import row, write
from records import exported
from test_datasets import compile_job, small_job

BASE = """
__device__ float twice(float v) { return 2 * v; }
__global__ void k(float *y, int n) {
    #pragma unroll 4
    for (int i = threadIdx.x; i < n; i += 32) y[i] = twice(expf(y[i])) + 1.5f;
}
"""
SAME = {
    "names": re.sub(r"\b(twice|v|y|n|i)\b", r"\1_b", BASE),
    "numbers": BASE.replace("32", "0x40").replace("1.5f", "-3e-2").replace(" 4", " 8"),
    "layout": BASE.replace("{ ", "{ /* why */\n").replace("; i", ";i") + "// end",
    "dead branch": BASE.replace("    for", "#if __CUDA_ARCH__ < 700\nreturn;\n#endif\nfor"),
    "macros": "#define N (32)\n#define AT(i) y[i]\n"
    + BASE.replace("32", "N").replace("y[i]", "AT(i)"),
    "unused code": "__global__ void other(int *p) { *p = 1; }\n" + BASE,
}
OTHER = {
    "operator": BASE.replace("2 * v", "2 + v"),
    "library function": BASE.replace("expf", "sinf"),
    "type": BASE.replace("float v", "double v"),
    "built-in": BASE.replace("threadIdx", "blockIdx"),
    "axis": BASE.replace("Idx.x", "Idx.y"),
    "pragma": BASE.replace("#pragma unroll 4", ""),
}
PYTHON = """import triton.language as tl

def k(y, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    if n > 1:
        i = i // 2
    tl.store(y + i, tl.exp(i), mask=i < n)
"""
SAME_PYTHON = {
    "names": re.sub(r"\b(k|y|n|i|BLOCK)\b", r"\1_b", PYTHON),
    "numbers": PYTHON.replace("2", "1e-3").replace("> 1", "> -7"),
    "layout": PYTHON.replace("    ", "\t")
    .replace("(y + i,", "(\n y+i,  # it's\n")
    .replace("< n)", "< n,\n)"),
    "docstring": PYTHON.replace("    i = tl", '    """It\'s "it".\n"""\n    i = tl'),
    "settings": PYTHON + "\nKSWEEP_VARIANT = {'constexprs': {'n': 1}}\n",
}
OTHER_PYTHON = {
    "after a floor division": PYTHON.replace("// 2", "// 2 + n"),
    "library function": PYTHON.replace("exp(", "sin("),
    "nesting": PYTHON.replace("    tl.store", "        tl.store"),
    "embedded C++": PYTHON + "src = '''void f(int a) { a += 1; }'''\n",
    "other embedded C++": PYTHON + "src = '''void f(int a) { a *= 1; }'''\n",
}
SAME_PYTHON["embedded names"] = PYTHON + 'code = """void g(int b) {\n b += 2; }"""\n'


def rows_of(sources, metas=None, **columns):
    texts = {"entry": "_Z1kPfi", "run": 0, "arch": 90}
    texts["ptx"] = ".target sm_90\n.visible .entry _Z1kPfi()\n{\n}\n"
    return [
        row([number], 1.0, source=source, meta=json.dumps(meta) if meta else "", **texts, **columns)
        for number, (source, meta) in enumerate(
            zip(sources, metas or [None] * len(sources), strict=True)
        )
    ]


def kept(path, names):
    return [names[line["params"]["x"]] for line in exported(path, "--unique", "structure")]


def test_structure_ignores_names_and_numbers_and_nothing_else():
    sources = {"base": BASE} | OTHER | SAME
    path = write(rows_of(list(sources.values())), params={"x": [0]})
    assert kept(path, list(sources)) == ["base", *OTHER]


def test_python_has_structures_too():
    sources = {"base": PYTHON} | OTHER_PYTHON | SAME_PYTHON
    path = write(rows_of(list(sources.values())), params={"x": [0]})
    with h5py.File(path, "r+") as file:
        file["job/language"][()] = "triton"
    assert kept(path, list(sources)) == ["base", *OTHER_PYTHON]


def split(*args, format="jsonl"):
    train = exported(*args, "--test-output", "test.jsonl", format=format)
    return train, [json.loads(line) for line in Path("test.jsonl").read_text().splitlines()]


@pytest.fixture(scope="module")
def family(tmp_path_factory):
    """Five structures, each in three workloads that differ only in a number."""
    folder = tmp_path_factory.mktemp("family")
    job = small_job(
        "__global__ void k(int *y) { y[0] = y[1] op size; }",
        job_file=folder / "family.yaml",
        params={"op": list("+-*/%")},
        constants={"n": 1},
        defines={"size": "n"},
        workloads=[{"name": f"w{n}", "n": n} for n in (3, 5, 7)],
        arguments=[{"name": "y", "type": "int32", "size": 2, "access": "inout"}],
    )
    ksweep("compile", job, "--arch", "sm_90", "-o", folder / "family.h5")
    return folder / "family.h5"


@pytest.mark.parametrize("seed", range(3))
def test_each_structure_and_each_workload_is_on_one_side(family, seed):
    sides = split(family, "--unique", "structure", "--seed", seed, format="ptx-pairs")
    train, test = ([json.loads(pair["params"])["op"] for pair in side] for side in sides)
    assert (sorted(train + test), len(test)) == (sorted("+-*/%"), 1)
    assert not {pair["file"] for pair in sides[0]} & {pair["file"] for pair in sides[1]}


def test_a_split_by_structure_keeps_every_row(family):
    train, test = split(family, "--split-by", "structure", "--test-fraction", 0.4)
    ops = [{line["params"]["op"] for line in side} for side in (train, test)]
    assert (len(train), len(test), ops[0] & ops[1]) == (9, 6, set())


def test_the_card_counts_structures_and_their_overlap(family):
    def card(*args):
        return ksweep("export", family, "--format", "card", *args).stdout

    assert "5 distinct structures." in card()
    leaky = card("--split-by", "workload")
    assert "15 variants" in leaky
    assert "| train | 5 | 5 | 10 |\n| test | 5 | 5 | 5 |" in leaky
    clean = card("--unique", "structure", "--test-output", "test.md")
    for text in (clean, Path("test.md").read_text()):
        assert "| train | 4 | 0 | 4 |\n| test | 1 | 0 | 1 |" in text
        assert "train and test: 0 of the 1 test" in text


def test_a_kernel_that_two_rows_share_is_on_one_side():
    code = """__global__ void a(float *y) { y[0] += 1; }
    __global__ void b(float *y) { y[0] = y[1] op 3; }"""
    steps = [{"kernel": name, "grid": [1], "block": [1], "arguments": ["y"]} for name in "ab"]
    Path("two.cu").write_text(code)
    y = {"name": "y", "type": "float", "size": 2, "access": "inout"}
    job = {"source": "two.cu", "params": {"op": ["*", "/"]}, "launches": steps, "arguments": [y]}
    Path("job.yaml").write_text(yaml.safe_dump(job))
    options = ["--unique", "structure", "--split-by", "op"]
    train, test = split(compile_job("job.yaml"), *options, format="ptx-pairs")
    assert sorted(pair["kernel"] for pair in train + test) == ["_Z1aPf", "_Z1bPf", "_Z1bPf"]
    assert train and test


def test_splits_go_by_any_metadata_or_by_job():
    metas = [{"operator": name, "job": name} for name in "aabbccdd"] + [None]
    path = write(rows_of([BASE] * 9, metas), params={"x": [0]})
    for key in ("operator", "meta.job"):
        train, test = split(path, "--split-by", key, "--test-fraction", 0.5)
        names = [{json.loads(r["meta"] or "{}").get("job") for r in side} for side in (train, test)]
        assert (len(train), len(test), names[0] & names[1]) == (5, 4, set())
        assert None in names[0]

    other = write(rows_of([BASE] * 2), "other.h5", params={"x": [0]}, name="other")
    sides = split(path, other, "--split-by", "job")
    assert sorted(len(side) for side in sides) == [2, 9]

    done = ksweep("export", path, "--split-by", "operater", "--test-output", "t.csv", status=2)
    assert "operater" in done.stderr
    assert "--test-output" in ksweep("export", path, "--split-by", "job", status=2).stderr
