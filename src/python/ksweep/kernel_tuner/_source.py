"""A kernel's source, macros and compiler in Kernel Tuner's terms, as a job's keys."""

import os
import re
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ksweep._program import Json
from ksweep.kernel_tuner import util
from ksweep.kernel_tuner._errors import NotOffered

KERNEL_LANGUAGES = "CUDA", "CUPY", "NVCUDA", "PYCUDA"
ARCH_OPTIONS = "-arch", "--gpu-architecture", "-code", "-gencode"

# CUDA 12 has dropped texture references, so each becomes an object in constant memory.
TEXTURES = """template <class T, int...> struct ksweep_texture {
    cudaTextureObject_t object;
    __device__ operator cudaTextureObject_t() const { return object; }
};
""" + "".join(
    f"template <class T, int... more, class... At> __device__ T {fetch}("
    f"const ksweep_texture<T, more...> &t, At... at) {{ return {fetch}<T>(t.object, at...); }}\n"
    for fetch in ("tex1Dfetch", "tex1D", "tex2D", "tex3D")
)


def is_file(source: Any) -> bool:
    return isinstance(source, os.PathLike) or util.looks_like_a_filename(source)


def with_texture_objects(text: str, names: Sequence[str]) -> str:
    pattern = rf"\btexture\s*(<[^;{{}}]*>\s*(?:{'|'.join(map(re.escape, names))})\s*;)"
    if re.search(r"\btexture\s*<[^;{}]*cudaReadModeNormalizedFloat", text):
        raise NotOffered("texture references with cudaReadModeNormalizedFloat")
    text, count = re.subn(pattern, r"__constant__ ksweep_texture\1", text)
    return f"{TEXTURES}#line 1\n{text}" if count else text


def options_of(given: Sequence[str] | None) -> list[str]:
    """A script's folders are relative to its working folder, and a job's to the job."""
    options = []
    words = map(str, given or ())
    for word in words:
        if word == "-I" or word in ARCH_OPTIONS or word == "--include-path":
            word += "=" * (word != "-I") + next(words, "")
        if re.split("[= ]", word)[0] in ARCH_OPTIONS:
            warnings.warn(
                f"ksweep compiles for each GPU's own architecture, not {word}", stacklevel=1
            )
        elif folder := re.fullmatch(r"(?:-I|--include-path[= ])\s*(.+)", word):
            options.append(f"-I{os.path.abspath(folder[1])}")
        else:
            options.append(word)
    return options


class Source:
    def __init__(
        self,
        kernel_source: Any,
        defines: Mapping[str, Any] | None,
        textures: Sequence[str],
        tune_params: Mapping[str, Any],
    ) -> None:
        self.main, *self.others = (
            kernel_source if isinstance(kernel_source, list | tuple) else [kernel_source]
        )
        if not all(map(is_file, self.others)):
            raise NotOffered("further sources that are not files")
        self.textures = textures
        self.defines = dict(defines or {})
        # With `defines`, only the parameters that it passes on are macros.
        self.macros = {
            name for name in tune_params if defines is None or str(self.defines.get(name)) == name
        }
        for name in self.macros:
            self.defines.pop(name, None)
        self._param_names = {*tune_params}

    @property
    def needs_python(self) -> bool:
        return callable(self.main) or any(
            callable(value) or {*re.findall(r"\w+", str(value))} & self._param_names
            for value in self.defines.values()
        )

    def text(self, params: Mapping[str, Any]) -> str:
        text = util.get_kernel_string(self.main, dict(params))
        if self.textures:
            text = with_texture_objects(text, self.textures)
        lines = ""
        for name, rule in self.defines.items():
            value = (
                rule(dict(params))
                if callable(rule)
                else util.replace_param_occurrences(str(rule), params)
            )
            lines += f"#define {name} {value}".replace("\n", "\\\n") + "\n"
        return f"{lines}#line 1\n{text}" if lines else text

    def is_host_code(self, lang: str | None, params: Mapping[str, Any]) -> bool:
        text = self.text(params)
        guess = "CUDA" if "__global__" in text else "OpenCL" if "__kernel" in text else "C"
        language = (lang or guess).upper()
        if language in KERNEL_LANGUAGES:
            return False
        text += "".join(map(util.read_file, self.others))
        if language != "C" or not re.search(r"__global__|<<<|\bcu(da|blas|fft|dnn|sparse)", text):
            raise NotOffered(
                f"{lang or guess} code" + " that does not use CUDA" * (language == "C")
            )
        return True

    def job_keys(self, params: Mapping[str, Any], folder: Path) -> Json:
        """A source that Python makes is written as it is for these parameters."""
        files = [Path(one).resolve() for one in (self.main, *self.others) if is_file(one)]
        folders = dict.fromkeys([*(str(file.parent) for file in files), os.getcwd()])
        if is_file(self.main) and not self.defines and not self.textures:
            path = files[0]
        else:
            path = folder / "kernel.cu"
            util.write_file(path, self.text(params))
        return {"source": str(path), "include_dirs": list(folders)}

    def line_keys(self, params: Mapping[str, Any]) -> Json:
        return {"source": self.text(params)} if self.needs_python else {}
