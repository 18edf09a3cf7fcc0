"""The quick way to compile a CUDA source: in two halves, so that nvcc never reads PyTorch."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from . import extension_header as header
from . import extension_preludes as preludes
from .extension_commands import GIVE_UP_EARLY, Commands, version_of
from .extension_request import INCLUDE, Source, read_text, write_text

UNOPTIMISED = ("-O0",)
# nvcc's flags that mean nothing to host code, but for its speed.
FOR_DEVICE = re.compile(
    r"-O\d?|-[gGw]|--?(use_fast_math|lineinfo|generate-line-info|restrict|res-usage|resource-usage"
    r"|expt-relaxed-constexpr|(expt-)?extended-lambda|extra-device-vectorization"
    r"|allow-unsupported-compiler|Wno-deprecated-gpu-targets)|-l\w+|-t\d+|--?std=c\+\+17"
    r"|--?(arch|gpu-architecture|code|gpu-code|gencode|generate-code|Xptxas|ptxas-options|ftz|fmad"
    r"|maxrregcount|prec-div|prec-sqrt|threads|diag-suppress|Xfatbin|Xcudafe)=.*"
    r"|(-Xcompiler|--compiler-options)=((-O\d|-fPIC|-Wall|-Wno-[\w-]+|-funroll-loops),?)+"
)
TAKES_VALUE = re.compile(
    r"-[DUI]|--?(arch|gpu-architecture|code|gpu-code|gencode|generate-code|Xptxas|ptxas-options"
    r"|maxrregcount|threads|diag-suppress|Xfatbin|Xcudafe|Xcompiler|compiler-options)"
)
# These can be set after PyTorch's headers. Any other macro might change or break them.
LATE_MACRO = re.compile(r"-[DU](__CUDA_NO_\w+|NDEBUG)")


class Unsure(Exception):
    """The halves might not mean what the whole does."""


@dataclass(frozen=True)
class Compiled:
    objects: Sequence[str]
    ptx: str
    has_companion: bool


def _host_flags(cuda_cflags: Sequence[str]) -> tuple[list[str], list[str]]:
    """Of nvcc's flags, the late macros, and the others that the host's half needs."""
    from torch.utils import cpp_extension

    macros, others = [], []
    rest = iter([*cpp_extension.COMMON_NVCC_FLAGS, *cuda_cflags])
    for flag in rest:
        if TAKES_VALUE.fullmatch(flag):
            flag += ("" if len(flag) == 2 else "=") + next(rest, "")
        if LATE_MACRO.fullmatch(flag):
            macros.append(flag)
        elif re.fullmatch(r"-[DUI][^,]+|-std=c\+\+20", flag):
            others.append(flag)
        elif not FOR_DEVICE.fullmatch(flag):
            raise Unsure(f"nvcc is given {flag}")
    return macros, others


def _check_headers(commands: Commands, cuda: Source) -> None:
    if not header.starts_with_torch(cuda.text):
        raise Unsure("it does not start by including PyTorch")
    if commands.request.own_headers(cuda):
        raise Unsure("it has headers of its own")
    if not (commands.toolkit / "include/cuda_runtime.h").is_file():
        raise Unsure("the toolkit's headers are not beside nvcc")
    uses_more = header.parts_for(cuda.text) or re.search(r"\bpy::|pybind11|PYBIND11", cuda.text)
    if uses_more and not header.has_whole(cuda.text):
        raise Unsure("it may lack an #include that the precompiled header would supply")


def _lends_no_header(companion: Source, cuda: Source) -> bool:
    own = {*INCLUDE.findall(cuda.text), *header.WHOLE}
    return header.starts_with_torch(companion.text) and all(
        name in own or name.isidentifier() for name in INCLUDE.findall(companion.text)
    )


def _is_deaf_to(companion: Source, flag: str) -> bool:
    macro = re.match(r"-[DU](?!_|TORCH_|AT_|C10_|PY|Py)(\w+)", flag)
    return macro is not None and macro[1] not in companion.text


def _symbols(commands: Commands, file: str, *flags: str) -> list[str]:
    listing = commands.run("nm", "--no-sort", *flags, file)
    return re.findall(r"^[0-9a-f ]+ \w (.*)$", listing, re.MULTILINE)


def _wanted_kernels(commands: Commands, host: str, names: Sequence[str]) -> dict[str, str]:
    """The kernels that the host's object needs, as they are mangled and as C++ spells them."""
    is_kernel = re.compile(rf"(void )?(\w+::)*({'|'.join(map(re.escape, names))})([<(].*)?")
    pairs = zip(_symbols(commands, host, "-u"), _symbols(commands, host, "-uC"), strict=True)
    return {symbol: spelt for symbol, spelt in pairs if is_kernel.fullmatch(spelt)}


def _visible_templates(nvcc: str) -> list[str]:
    release = re.search(r"release (\d+)\.(\d+)", version_of(nvcc))
    has_flag = release and (int(release[1]), int(release[2])) >= (12, 8)
    return ["-static-global-template-stub=false"] if has_flag else []


def _split(commands: Commands, sources: Sequence[Source]) -> dict[str, str]:
    folder = commands.scratch / "ks_split"
    folder.mkdir()
    commands.run(commands.tools.ksweep, "--split-child", folder.name, *(s.name for s in sources))
    files = {path.name: read_text(path) for path in folder.iterdir()}
    if "refusal" in files:
        raise Unsure(files["refusal"])
    return files


def compile_in_halves(commands: Commands, cuda: Source, companion: Source | None) -> Compiled:
    """Also compiles `companion`, a C++ source that needs no flags, if that comes for free.

    A BuildError from here does not show that the source is wrong.
    """
    scratch = commands.scratch
    macros, flags = _host_flags(commands.request.cuda_cflags)
    _check_headers(commands, cuda)
    if companion and not (
        _lends_no_header(companion, cuda) and all(_is_deaf_to(companion, flag) for flag in flags)
    ):
        companion = None
    split = _split(commands, [cuda, companion] if companion else [cuda])

    host = header.lighten(split["host"], scratch, cuda.name)
    host = preludes.host_text(host, cuda.name, macros, commands.toolkit)
    if companion and "between" in split:
        first = header.lighten(companion.text, scratch, companion.name)
        between = f'\n\n#line 1 "ks_host.cpp"\n{split["between"]}'
        host = f'#line 1 "{companion.name}"\n{first}{between}{host}'
    write_text(scratch / "ks_host.cpp", host)
    flags += UNOPTIMISED
    flags += header.header_flags(commands.tools.headers, flags, scratch)
    host_object = commands.compile_cxx("ks_host.cpp", [*flags, "-w", GIVE_UP_EARLY])

    kernels = _wanted_kernels(commands, host_object, split["kernels"].split())
    instances = [spelt for spelt in kernels.values() if spelt.startswith("void ")]
    write_text(
        scratch / "ks_device.cu", preludes.device_text(split["device"], cuda.name, instances)
    )
    device_object, ptx = commands.compile_cuda(
        "ks_device.cu", _visible_templates(commands.tools.nvcc)
    )
    if missing := set(kernels) - set(_symbols(commands, device_object, "-g", "--defined-only")):
        raise Unsure(f"nvcc did not make {kernels[min(missing)]}")
    return Compiled([host_object, device_object], ptx, "between" in split)
