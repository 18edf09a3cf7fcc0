"""The layering of src/: which folder may include which, and who owns each outside header."""

import re
import subprocess
from graphlib import CycleError, TopologicalSorter

from harness import BUILD, ROOT

SOURCE = ROOT / "src"
# A folder includes only itself and those before it.
ORDER = [
    *("base", "expr", "cxx", "job", "space", "search", "variant", "process", "language"),
    *("backend", "probe", "job_file", "compiler", "runner", "store", "cluster", "source", "replay"),
    *("sweep", "score", "formats", "cli", "python"),
]
OWNERS = {
    r"yaml\.h": "job_file",
    r"nvrtc\.h": "language",
    r"cuda\.h|nvml\.h|cupti\w*\.h": "backend",
    r"hdf5(_hl)?\.h|H5\w+\.h": "store",
    r"mpi\.h": "cluster",
    r"openssl/.*": "base",
}
INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)[>"]', re.MULTILINE)


def includes(path):
    return INCLUDE.findall(path.read_text())


def sources():
    """Files under embed/ are text for other compilers, and have those compilers' headers."""
    return [p for p in SOURCE.rglob("*.[ch]") if "embed" not in p.relative_to(SOURCE).parts]


def folder_of(path):
    return path.relative_to(SOURCE).parts[0]


def reachable(path, seen):
    """Adds to seen every header that path includes, directly or through others of ours."""
    for name in includes(path):
        if name not in seen:
            seen.add(name)
            for header in (SOURCE / name, path.parent / name):
                if header.is_file():
                    reachable(header, seen)
    return seen


def unit_of(path):
    """A .c file and its header count as one."""
    return str(path.resolve().relative_to(SOURCE).with_suffix(""))


def a_cycle_in(needs):
    try:
        TopologicalSorter({unit: others - {unit} for unit, others in needs.items()}).prepare()
    except CycleError as error:
        return error.args[1]
    return None


def linker_needs():
    """For each compiled file, the symbols that it takes from others of ours, with their homes."""
    folder = BUILD / "CMakeFiles/ksweep_core.dir/src"
    objects = {folder / f"{path.relative_to(SOURCE)}.o": unit_of(path) for path in sources()}
    built = [path for path in objects if path.exists()]
    listing = subprocess.check_output(["nm", "-g", "-A", *built], text=True)
    symbols = [
        (objects[folder / name], kind, symbol)
        for name, kind, symbol in re.findall(r"^(.*\.o):\w*\s+(\w) (ks_\w+)$", listing, re.M)
    ]
    homes = {symbol: unit for unit, kind, symbol in symbols if kind != "U"}
    needs = {}
    for unit, kind, symbol in symbols:
        if kind == "U" and symbol in homes:
            needs.setdefault(unit, {})[symbol] = homes[symbol]
    assert len(needs) > 100
    return needs


def test_every_folder_has_a_place_in_the_order():
    assert {p.name for p in SOURCE.iterdir() if p.is_dir()} <= set(ORDER)


def test_folders_include_only_those_above_them():
    pairs = [
        (path, name, folder_of(header.resolve()))
        for path in sources()
        for name in includes(path)
        for header in (SOURCE / name, path.parent / name)
        if header.is_file()
    ]
    assert pairs
    assert [
        f"{path.relative_to(ROOT)} includes {name}"
        for path, name, folder in pairs
        if ORDER.index(folder) > ORDER.index(folder_of(path))
    ] == []


def test_outside_headers_stay_with_their_owners():
    uses = [
        (path, name, owner)
        for path in sources()
        for name in reachable(path, set())
        for pattern, owner in OWNERS.items()
        if re.fullmatch(pattern, name)
    ]
    assert uses
    assert [
        f"{path.relative_to(ROOT)} sees {name}, which belongs to {owner}/"
        for path, name, owner in uses
        if folder_of(path) != owner
    ] == []


def test_a_cycle_would_be_found():
    assert set(a_cycle_in({"a": {"a", "b"}, "b": {"c"}, "c": {"a"}, "d": {"a"}})) == set("abc")


def test_no_two_files_include_each_other():
    needs = {}
    for path in sources():
        headers = [SOURCE / name for name in includes(path)]
        needs.setdefault(unit_of(path), set()).update(unit_of(h) for h in headers if h.is_file())
    assert "sweep/job_run" in needs["sweep/coordinator"]
    assert a_cycle_in(needs) is None


def test_no_two_files_call_each_other():
    """Includes alone would miss files that reach each other through a header that they share."""
    assert a_cycle_in({unit: set(used.values()) for unit, used in linker_needs().items()}) is None


def test_only_the_tables_know_the_languages_and_the_back_ends():
    rows = {
        symbol: home
        for table in ("language/languages", "backend/backends")
        for symbol, home in linker_needs()[table].items()
        if re.fullmatch(r"ks_\w+_(language|backend)", symbol)
    }
    names = "|".join({symbol.split("_")[1] for symbol in rows})
    assert len(rows) >= 5
    asks = re.compile(rf'cmp\([^;]*"({names})"|\b({"|".join(rows)})\b|#include "backend/({names})/')
    assert [
        f"{path.relative_to(ROOT)}: {found.group()}"
        for path in sources()
        if folder_of(path) not in ("language", "backend")
        for found in asks.finditer(path.read_text())
    ] == []
