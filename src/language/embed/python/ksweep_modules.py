"""Runs a Triton source or a generator, and imports its job's modules from memory.

Nothing is read from the job's folder, which a rank may not have, and no path of the machine gets
into the PTX. job_file/module_snapshot.c names the modules.
"""

import contextlib
import importlib.abc
import importlib.machinery
import linecache
import re
import sys
import types
from collections.abc import Iterator, Sequence

SOURCE_MODULE = "ksweep_variant"
# Relative imports need the source to be in a package. This one stands for the highest folder that
# they reach, and its subpackages `_`, `_._` and so on for the way down to the source's own.
FOLDER_PACKAGE = "ksweep_folder"
PACKAGE_FILE = "__init__.py"


def run(name: str, text: str, module: types.ModuleType) -> None:
    """Triton asks `inspect` for a function's text, hence the line cache."""
    linecache.cache[name] = (len(text), None, re.findall(r".*\n", text + "\n"), name)
    module.__file__ = name
    exec(compile(text, name, "exec"), vars(module))


class StoredModules(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self, files: dict[str, str]) -> None:
        self.files = files
        self.height = max((name.count("../") for name in files), default=0)

    def path_of(self, module_name: str) -> str:
        """As the start of its files' names."""
        words = module_name.split(".")
        if words[0] == FOLDER_PACKAGE:
            words, height = words[1:], self.height
            while height and words[:1] == ["_"]:
                words, height = words[1:], height - 1
            words = [".."] * height + words
        return "".join(f"{word}/" for word in words)

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: types.ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        parent = fullname.rpartition(".")[0]
        if parent and not self.has_loaded(sys.modules.get(parent)):
            return None
        folder = self.path_of(fullname)
        for file, is_package in ((folder + PACKAGE_FILE, True), (folder[:-1] + ".py", False)):
            if file in self.files:
                return importlib.machinery.ModuleSpec(
                    fullname, self, origin=file, is_package=is_package
                )
        if folder.strip("./") and not any(name.startswith(folder) for name in self.files):
            return None
        # A folder without a package's file gives way to an installed module.
        installed = None if parent else importlib.machinery.PathFinder.find_spec(fullname)
        if installed and installed.origin:
            return None
        return importlib.machinery.ModuleSpec(fullname, self, is_package=True)

    def exec_module(self, module: types.ModuleType) -> None:
        if module.__spec__ and (file := module.__spec__.origin):
            run(file, self.files[file], module)

    def has_loaded(self, module: types.ModuleType | None) -> bool:
        return isinstance(module, types.ModuleType) and vars(module).get("__loader__") is self


@contextlib.contextmanager
def loaded(name: str, source: str, files: dict[str, str]) -> Iterator[types.ModuleType]:
    """The modules are forgotten afterwards, so that no variant inherits another's state."""
    finder = StoredModules(files)
    # In the place of the script's folder: after Python's built-in modules, and before all others.
    sys.meta_path.insert(sys.meta_path.index(importlib.machinery.PathFinder), finder)
    module = sys.modules[SOURCE_MODULE] = types.ModuleType(SOURCE_MODULE)
    module.__package__ = FOLDER_PACKAGE + "._" * finder.height
    try:
        run(name, source, module)
        yield module
    finally:
        sys.meta_path.remove(finder)
        for key in [key for key, each in sys.modules.items() if finder.has_loaded(each)]:
            del sys.modules[key]
