"""Each distinct program is compiled once: within a run, and through the cache between runs."""

import os
import random
import string
import subprocess
from pathlib import Path

import pytest
from harness import command, read_rows, read_table
from nvrtc import recompile
from sweeps import OUT, compile_only, each, output, run, value, write

# Ways for a text to add the value of the macro NAME to `sum`. HEAD and TAIL are its halves.
USES = [
    "sum += NAME;",
    "sum += HEAD\\\nTAIL;",
    "\n#if NAME\nsum += 1;\n#endif\n",
    "\n#define JOIN_UNIQUE(a, b) a##b\nsum += JOIN_UNIQUE(HEAD, TAIL);",
    "\n#define JOIN_UNIQUE(a) a %:%: TAIL\nsum += JOIN_UNIQUE(HEAD);",
    "\n#define JOIN_UNIQUE(a) HEAD #\\\n# a\nsum += JOIN_UNIQUE(TAIL);",
    'sum += sizeof("/*") + NAME + sizeof("*/");',
    'sum += sizeof("\\"//") + NAME;',
    'sum += \'"\' + sizeof("//") + NAME;',
    "sum += 1'000 + sizeof(\"'//\") + NAME;",
    "/* // */ sum += NAME;",
    "// /*\nsum += NAME; // */",
    "/\\\n* */ sum += NAME;",
    "OPTION",
    "VALUE",
    "DEFINE",
]
RAW_STRING = 'sum += sizeof(R"(" /*)") + NAME; /* */'
MENTIONS = ["// NAME", "/* sum += NAME; */", "// \\\nsum += NAME;", "int NAME_too = 0;", ""]


def random_job(rng):
    """Returns the parameters that matter, and those that do not."""
    names = ["".join(rng.choices(string.ascii_uppercase, k=10)) for _ in range(12)]
    used, unused = names[:9], names[9:]
    ways = [*rng.sample(USES, 8), RAW_STRING, *rng.sample(MENTIONS, 3)]
    keys = {"params": {name: [0, 1] for name in names}, "compiler_options": [], "defines": {}}
    pieces = []
    for k, (name, way) in enumerate(zip(names, ways, strict=True)):
        if way == "OPTION":
            keys["compiler_options"].append(f"-Dvia{k}={name}")
        elif way == "VALUE":
            keys["params"][f"via{k}"] = f"['({name})']"
        elif way == "DEFINE":
            keys["defines"][f"via{k}"] = f"{name} + 1"
        cut = rng.randrange(1, len(name))
        text = f"sum += via{k};" if way in ("OPTION", "VALUE", "DEFINE") else way
        parts = {"NAME": name, "HEAD": name[:cut], "TAIL": name[cut:], "UNIQUE": str(k)}
        for mark, part in parts.items():
            text = text.replace(mark, part)
        if way == RAW_STRING or rng.random() < 0.3:
            Path(f"part{k}.h").write_text(text + "\n")
            text = f'\n# /* */ include "part{k}.h"'
        pieces.append(text + "\nsum *= 3;\n")
    rng.shuffle(pieces)
    write(
        each("long long *c", f"long long sum = 1;\n{''.join(pieces)} c[i] = sum;"),
        restrictions=[" + ".join(names) + " <= 1"],
        arguments=[output("c", "int64")],
        **keys,
    )
    return used, unused


@pytest.mark.parametrize("seed", range(6))
def test_variants_share_a_compile_only_when_nvrtc_agrees(seed):
    used, unused = random_job(random.Random(seed))
    done = compile_only()
    assert [row["status"] for row in done.rows] == ["compiled"] * (len(used + unused) + 1)
    for row in done.rows:
        assert recompile(OUT, row) == row["ptx"]
    assert len({row["ptx"] for row in done.rows}) == done.compiled == len(used) + 1


@pytest.mark.parametrize(
    ("code", "keys"),
    [
        ("template <int V>" + each("int *c", "c[i] = V;"), {"kernel": "k<X>"}),
        (
            "template <int V>" + each("int *c", "c[i] = V;"),
            {"kernel": "k<ALIAS>", "compiler_options": ["-DALIAS=X"]},
        ),
        (each("int *c", "c[i] = ALIAS;"), {"defines": {"ALIAS": "'X'"}}),
        ('#define FILE "alias.h"\n#include FILE' + each("int *c", "c[i] = ALIAS;"), {}),
        (each("int *c", "c[i] = block_size_x;"), {"block": "X"}),
        (each("int *c", "c[i] = grid_size_x;"), {"grid": "X", "problem_size": None}),
        (
            each("int *c", "c[i] = ALIAS;"),
            {"compiler_options": ["--pre-include=alias.h"], "include_dirs": "."},
        ),
    ],
    ids=["template", "template_macro", "text", "open_include", "block", "grid", "pre_include"],
)
def test_a_parameter_that_the_source_never_spells_can_still_matter(code, keys):
    Path("alias.h").write_text("#define ALIAS X\n")
    write(code, params={"X": [1, 2]}, arguments=[output("c", "int32")], **keys)
    first, second = compile_only().rows
    assert first["status"] == second["status"] == "compiled"
    assert first["ptx"] != second["ptx"]


def write_small(values=(1, 2, 3), **keys):
    Path("part.h").touch()
    write(
        '#include "part.h"' + each("int *c, int add", "c[i] = X + add;"),
        params={"X": list(values), "add": [0, 1], **keys.pop("params", {})},
        arguments=[output("c", "int32", expect="X + add"), value("add")],
        **keys,
    )


def test_three_ranks_measure_each_variant_once_and_compile_each_program_once():
    workloads = [{"name": "a", "n": 100}, {"name": "b", "n": 120}]
    write_small(params={"add": list(range(10))}, workloads=workloads, problem_size="n")
    done = run("--no-cache", "--compilers", 1, ranks=3)
    done.assert_all_verified(60)
    rows = done.by("workload", "X", "add")
    assert set(rows) == {(w, x, add) for w in (0, 1) for x in (1, 2, 3) for add in range(10)}
    assert len({row["rank"] for row in done.rows}) > 1
    ranks = read_table(OUT, "ranks")
    assert sum(rank["programs"] for rank in ranks) == done.compiled == 3
    assert sum(rank["variants"] for rank in ranks) == 60
    assert sum(not row["reused"] for row in done.rows) == 3
    for x in (1, 2, 3):
        assert recompile(OUT, rows[1, x, 9]) == rows[1, x, 9]["ptx"]
    assert not Path(os.environ["KSWEEP_CACHE"]).exists()


def test_after_compile_a_run_only_measures():
    write_small([1, 2], verify={"kernel": "k", "params": {"X": 1}})
    compiled = compile_only("--device", "host", ranks=2)
    assert [row["status"] for row in compiled.rows] == ["compiled"] * 4
    done = run("--arch", "sm_90")
    assert done.compiled == 0
    done.assert_all_verified(4)
    assert all(row["reused"] and row["compile_ms"] > 0 for row in done.rows)


def recompiled(*flags, **how):
    done = compile_only("--overwrite", *flags, **how)
    assert {row["status"] for row in done.rows} == {"compiled"}
    return done.compiled


def cache_files(pattern="*"):
    return sorted(Path(os.environ["KSWEEP_CACHE"]).glob(pattern))


def test_the_cache_misses_exactly_when_the_program_could_differ():
    write_small()
    assert [recompiled(), recompiled(), recompiled("--no-cache")] == [3, 0, 3]
    assert recompiled("--cache", "elsewhere") == 3
    assert recompiled(arch="sm_80") == 3
    write_small([3, 4, 1], block=64, metrics={"twice": "2 * X"})
    assert recompiled() == 1
    write_small(compiler_options=["--fmad=false"])
    assert recompiled() == 3
    write_small()
    Path("part.h").write_text("// changed\n")
    assert recompiled() == 3
    Path("job.cu").write_text(Path("job.cu").read_text().replace("+ add", "- add"))
    assert [recompiled(), recompiled()] == [3, 0]


def test_a_header_that_a_macro_names_is_never_stale():
    code = '#define FILE "part.h"\n#include FILE' + each("int *c", "c[i] = V;")
    write(code, arguments=[output("c", "int32")])
    for number in (1234, 5678):
        Path("part.h").write_text(f"#define V {number}\n")
        assert str(number) in compile_only("--overwrite").rows[0]["ptx"]


@pytest.mark.parametrize("ending", ["kspack", "ksindex"])
@pytest.mark.parametrize("harm", ["flip", "cut", "remove"])
def test_a_damaged_cache_costs_only_compiles(ending, harm):
    write_small()
    sound = compile_only().by("X", "add")
    (file,) = cache_files(f"*.{ending}")
    data = bytearray(file.read_bytes())
    data[-7] ^= 1
    file.write_bytes(data if harm == "flip" else data[:-7])
    if harm == "remove":
        file.unlink()
    again = compile_only("--overwrite")
    assert again.compiled == (3 if harm == "remove" else 1)
    assert all(row["ptx"] == sound[key]["ptx"] for key, row in again.by("X", "add").items())
    assert recompiled() == 0


def test_the_cache_keeps_to_its_limit_in_few_files():
    write_small(range(16))
    assert recompiled() == 16
    assert len(cache_files()) == 2
    limit = sum(file.stat().st_size for file in cache_files()) / 2
    write_small(range(16, 24))
    done = compile_only("--overwrite", "--cache-limit", limit / 2**30)
    assert 0 < sum(file.stat().st_size for file in cache_files()) <= limit
    assert "raise --cache-limit" in done.stderr


def test_a_cache_that_cannot_be_made_is_only_a_warning():
    write_small()
    done = compile_only("--cache", "job.yaml/cache")
    assert done.compiled == 3
    assert "without a compile cache" in done.stderr


def test_two_runs_fill_one_cache_at_once():
    write_small(range(6))
    flags = ["compile", "job.yaml", "--arch", "sm_90", "-q"]
    runs = [subprocess.Popen(command(*flags, "--shard", f"{k}/2", "-o", f"{k}.h5")) for k in (0, 1)]
    assert [process.wait() for process in runs] == [0, 0]
    assert len(read_rows("0.h5") + read_rows("1.h5")) == 12
    assert recompiled() == 0
