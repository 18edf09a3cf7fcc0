"""Names the compiler: Triton, and the ptxas that it runs for an architecture."""

import hashlib
import importlib
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

# Triton has one ptxas up to Hopper and one from Blackwell on, each with a variable to replace it.
TOOLS = {90: "ptxas", 100: "ptxas-blackwell"}


def digest(path: str) -> str:
    """Of a file, or of a program that is found on PATH."""
    found = Path(path if "/" in path else shutil.which(path) or path)
    return hashlib.sha256(found.read_bytes()).hexdigest() if found.is_file() else "missing"


class Compiler:
    """No path goes into a name, since all ranks must agree on them."""

    def __init__(self, triton: Any) -> None:
        self.backend = importlib.import_module("triton.backends.nvidia.compiler")
        self.plain_name = f"triton {triton.__version__}"
        self.names: dict[tuple[str, str], str] = {}
        knobs = triton.knobs.nvidia
        lines = [f"Triton {triton.__version__}"]
        for arch, tool in TOOLS.items():
            try:
                path = self.backend.get_ptxas(arch).path
            except RuntimeError:
                continue  # only a compile for those GPUs need fail
            said = subprocess.check_output([path, "--version"], text=True, stderr=subprocess.STDOUT)
            version = re.search(r"\bV(\d[\w.]*)", said) or re.search(r"release ([\d.]+)", said)
            name = f"{self.plain_name} with {tool} {version[1] if version else '?'}"
            self.names[tool, path] = name
            # Another's may be a wrapper or a patched build, which its version does not show.
            is_tritons = Path(path).is_relative_to(Path(triton.__file__).parent)
            lines += [name] if is_tritons else [name, f"{tool} {digest(path)}"]
        if knobs.libdevice_path:
            lines.append(f"libdevice {digest(knobs.libdevice_path)}")
        settings = triton._C.libtriton.get_cache_invalidating_env_vars()
        lines += [f"options {knobs.ptxas_options} {knobs.disable_ptxas_opt}"]
        lines += [str(sorted(settings.items()))]
        # All that decides the output, besides the program. A resume looks for a row's name in it.
        self.identity = "".join(f"{line}\n" for line in lines)

    def name_for(self, arch: int) -> str:
        """Says nothing of a ptxas that the source has chosen for itself."""
        tool = TOOLS[100 if arch >= 100 else 90]
        try:
            return self.names.get((tool, self.backend.get_ptxas(arch).path), self.plain_name)
        except RuntimeError:
            return self.plain_name
