"""The layering of src/: which folder may include which, and who owns each outside header."""

import re

from harness import ROOT

SOURCE = ROOT / "src"
# A folder includes only itself and those before it.
ORDER = [
    *("base", "expr", "cxx", "job", "space", "search", "variant", "process", "compiler"),
    *("backend", "runner", "store", "cluster", "sweep", "formats", "cli", "python"),
]
OWNERS = {
    r"yaml\.h": "job",
    r"nvrtc\.h": "compiler",
    r"cuda\.h|nvml\.h": "backend",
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
