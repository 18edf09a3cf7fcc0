"""Binds a variant's arguments as Triton's JIT does, and says what its launcher would then pass.

The models are triton/runtime/jit.py and triton/backends/nvidia/driver.py.
"""

import collections
import enum
import itertools
import keyword
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg", "enable_fp_fusion")
MAX_RANK = 5
SWIZZLE_BYTES = (0, 32, 64, 128)


class Refusal(Exception):
    """The job does not fit the kernel, or the kernel does not fit our launch."""


class Pass(enum.IntEnum):
    """As ks_pass in variant/artifact.h."""

    PART = 0
    MAP = 1
    EXTENT = 2
    STRIDE = 3
    HAS_NAN = 4
    SCRATCH = 5


@dataclass
class Source:
    """As ks_param_source. Axes are in CUDA's order, the reverse of Triton's."""

    what: Pass
    part: int = 0
    axis: int = 0
    block_bytes: int = 0
    is_padded_fp4: bool = False
    swizzle_bytes: int = 0
    box: tuple[int, ...] = ()

    def pack(self) -> bytes:
        head = (self.what, self.part, self.axis, self.block_bytes)
        box = self.box + (0,) * (MAX_RANK - len(self.box))
        return struct.pack("<11I", *head, self.is_padded_fp4, self.swizzle_bytes, *box)


@dataclass
class Part:
    """An argument, or an item of a tuple. They are numbered as in variant/parts.h."""

    number: int
    name: str
    kind: str
    known: str
    items: list["Part"]


@dataclass
class Call:
    signature: dict[str, Any] = field(default_factory=dict)
    constexprs: dict[tuple[int, ...], Any] = field(default_factory=dict)
    attributes: dict[tuple[int, ...], Any] = field(default_factory=dict)
    passed: list[Part] = field(default_factory=list)
    # Of those, the integers that equal 1. Triton drops them from the entry, and we put them back.
    dropped: list[Part] = field(default_factory=list)


def read_parts(entries: list[tuple[str, str, Any]], numbers: Iterator[int]) -> list[Part]:
    return [
        Part(next(numbers), name, kind, "any", read_parts(known, numbers))
        if kind == "tuple"
        else Part(next(numbers), name, kind, known, [])
        for name, kind, known in entries
    ]


def choose_arguments(kernel: Any, variant: dict[str, Any]) -> list[Part]:
    wanted = [param.name for param in kernel.params if not param.is_constexpr]
    given = read_parts(variant["arguments"], itertools.count())
    free = [part for part in given if part.name not in variant.get("held", ())]
    for parts in (given, free):
        if len(parts) == len(wanted):
            return parts
    without = f", or {len(free)} without those that others hold" if free != given else ""
    raise Refusal(
        f"{kernel.__name__} takes {len(wanted)} arguments ({', '.join(wanted)}), "
        f"but the job gives {len(given)} ({', '.join(part.name for part in given)}){without}"
    )


def check_settings(kernel: Any, settings: dict[str, Any]) -> None:
    constexprs = [param.name for param in kernel.params if param.is_constexpr]
    for name in settings:
        if name not in constexprs and name not in OPTIONS:
            raise Refusal(
                f"'{name}' is no constexpr of {kernel.__name__} ({', '.join(constexprs)}) and no "
                f"option ({', '.join(OPTIONS)}); a parameter that is neither needs `define: false`"
            )


def constexpr_value(triton: Any, param: Any, settings: dict[str, Any]) -> Any:
    if param.name not in settings and not param.has_default:
        raise Refusal(f"the constexpr '{param.name}' has no value; add it to params or defines")
    value = settings.get(param.name, param.default)
    if isinstance(value, str) and value.startswith("tl."):
        return getattr(triton.language, value.removeprefix("tl."))
    return value


def tuple_type(part: Part, kinds: list[Any]) -> tuple[Any, ...]:
    """A named tuple, if each item has a name that one can take."""
    names = [item.name.rpartition(".")[2] for item in part.items]
    fit = {n for n in names if n.isidentifier() and not keyword.iskeyword(n) and n[0] != "_"}
    if not names or len(fit) < len(names):
        return tuple(kinds)
    make: Any = collections.namedtuple
    named: tuple[Any, ...] = make("Fields", names)(*kinds)
    return named


def bind_part(call: Call, path: tuple[int, ...], part: Part) -> Any:
    """Gives its type in the signature."""
    if part.kind == "tuple":
        kinds = [bind_part(call, (*path, i), item) for i, item in enumerate(part.items)]
        return tuple_type(part, kinds)
    if part.kind == "None" or part.known == "one":
        call.constexprs[path] = None if part.kind == "None" else 1
        if part.known == "one" and len(path) == 1:
            call.passed.append(part)
            call.dropped.append(part)
        return "constexpr"
    if part.known == "multiple of 16":
        call.attributes[path] = [["tt.divisibility", 16]]
    call.passed.append(part)
    return part.kind


def apply_declaration(param: Any, part: Part) -> None:
    """The JIT applies none of this to the items of a tuple."""
    annotation = param.annotation_type
    if param.is_const:
        part.kind = part.kind.replace("*", "*k")
    if part.kind == "None" and annotation and annotation.startswith("*"):
        part.kind = annotation
    if annotation and annotation != part.kind:
        raise Refusal(
            f"'{param.name}' is annotated as {annotation}, "
            f"but the job's argument '{part.name}' is {part.kind}"
        )
    is_barred = annotation if part.known == "one" else param.do_not_specialize_on_alignment
    if is_barred or param.do_not_specialize:
        part.known = "any"


def bind(triton: Any, kernel: Any, variant: dict[str, Any], settings: dict[str, Any]) -> Call:
    check_settings(kernel, settings)
    call = Call()
    parts = iter(choose_arguments(kernel, variant))
    for index, param in enumerate(kernel.params):
        if param.is_constexpr:
            call.signature[param.name] = "constexpr"
            call.constexprs[(index,)] = constexpr_value(triton, param, settings)
        else:
            part = next(parts)
            apply_declaration(param, part)
            call.signature[param.name] = bind_part(call, (index,), part)
    return call


def descriptor_sources(part: Part, layout: dict[str, Any] | None) -> list[Source]:
    axes = range(part.kind.count(","), -1, -1)
    sizes = [Source(what, part.number, ax) for what in (Pass.EXTENT, Pass.STRIDE) for ax in axes]
    if layout is None:  # before sm_90 there is no TMA, and Triton works out the addresses
        return [Source(Pass.PART, part.number), *sizes, Source(Pass.HAS_NAN, part.number), *sizes]
    tensor_map = Source(
        Pass.MAP,
        part.number,
        swizzle_bytes=SWIZZLE_BYTES[layout["swizzle"]],
        box=tuple(reversed(layout["block_size"])),
    )
    for source in (tensor_map, *sizes):
        source.is_padded_fp4 = layout["fp4_padded"]
    return [tensor_map, *sizes]


def param_sources(call: Call, facts: dict[str, Any]) -> list[Source]:
    """One for each parameter of the entry. `facts` is the compiler's metadata."""
    layouts = iter(facts.get("tensordesc_meta") or ())
    sources = []
    for part in call.passed:
        if part.kind.startswith("tensordesc"):
            sources += descriptor_sources(part, next(layouts, None))
        else:
            sources.append(Source(Pass.PART, part.number))
    scratch = (facts["global_scratch_size"], facts["profile_scratch_size"])
    return sources + [Source(Pass.SCRATCH, block_bytes=size or 0) for size in scratch]
