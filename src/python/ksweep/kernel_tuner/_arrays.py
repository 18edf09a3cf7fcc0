"""NumPy, CuPy and PyTorch values as a job's arguments, and arrays back from a runner."""

from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from ksweep._program import Json
from ksweep.kernel_tuner._errors import NotOffered
from ksweep.kernel_tuner._expressions import fits_json
from ksweep.kernel_tuner.accuracy import Tunable, TunablePrecision

Array = npt.NDArray[Any]
TYPES = {
    *("bool", "float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *("float8_e4m3fn", "float8_e5m2"),
}
RELATIVE_TOLERANCE = 1e-5  # of numpy.allclose, with which Kernel Tuner compares


def library_of(value: Any) -> str:
    return type(value).__module__.split(".")[0]


def is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) or library_of(value) in ("cupy", "torch")


def type_of(value: Any) -> str:
    """A job's name for it; bytes stand for a struct."""
    name = str(value.dtype).removeprefix("torch.")
    if name not in TYPES and value.dtype.kind != "V":
        raise NotOffered(f"arguments of the type {name}")
    return name if name in TYPES else "uint8"


def on_host(value: Any) -> Array:
    """With NumPy's own type if it has one, else with bits of the same width."""
    if library_of(value) == "cupy":
        return np.asarray(value.get(order="A"))
    if library_of(value) != "torch":
        return np.asarray(value)
    import torch

    tensor = value.detach().cpu().contiguous()
    if type_of(value) == "bfloat16" or type_of(value).startswith("float8"):
        tensor = tensor.view(torch.int16 if tensor.element_size() == 2 else torch.uint8)
    return np.asarray(tensor.numpy())


def in_memory_order(array: Array) -> Array:
    return array.ravel(order="A")


def as_numbers(value: Any) -> Array:
    """For comparing, where NumPy may lack the type."""
    is_odd = hasattr(value, "dtype") and str(value.dtype).removeprefix("torch.").startswith(
        ("bfloat", "float8")
    )
    if is_odd:
        value = value.float() if library_of(value) == "torch" else value.astype(np.float32)
    return on_host(value)


def array_keys(value: Any, path: Path) -> Json:
    items = in_memory_order(on_host(value))
    data = items.view(np.uint8)
    count = data.size if type_of(value) == "uint8" else items.size
    keys: Json = {
        "type": type_of(value),
        "size": max(count, 1),
    }  # an empty one needs an address too
    if data.any():
        data.tofile(path)
        keys["fill"] = {"raw": str(path)}
    return keys


def scalar_keys(value: np.generic) -> Json:
    if isinstance(value, np.void) or not fits_json(value.item()):
        return {"fields": [{"type": "uint8", "value": byte} for byte in value.tobytes()]}
    if np.iscomplexobj(value):
        return {"type": type_of(value), "value": [float(value.real), float(value.imag)]}
    return {"type": type_of(value), "value": value.item()}


def precision_keys(value: TunablePrecision, path: Path) -> Json:
    choices = [
        f"{dtype!r} if ({value.param_key}) == {option!r} else "
        for option, dtype in value.dtypes.items()
    ]
    keys: Json = {"type": "".join(choices) + "'no precision for this value'"}
    if isinstance(value.original, np.generic):
        return {**keys, "value": value.original.item()}
    np.save(path.with_suffix(".npy"), in_memory_order(value.original))
    return {**keys, "file": str(path.with_suffix(".npy"))}


def argument_keys(value: Any, path: Path) -> Json:
    """An array's contents are saved at `path`."""
    if isinstance(value, TunablePrecision) and isinstance(value.param_key, str):
        return precision_keys(value, path)
    if isinstance(value, Tunable):
        raise NotOffered("a Tunable argument, but for a TunablePrecision whose key is a text")
    if isinstance(value, np.generic):
        return scalar_keys(value)
    if not is_array(value):
        raise TypeError(
            f"an argument must be an array of NumPy, CuPy or PyTorch, or a NumPy scalar such as "
            f"numpy.int32(1), not {type(value).__name__}"
        )
    return array_keys(value, path)


def expect_keys(answer: Any, argument: Any, atol: float, path: Path) -> Json:
    if isinstance(answer, Tunable):
        raise NotOffered("a Tunable answer")
    like = argument.original if isinstance(argument, TunablePrecision) else argument
    if not is_array(like):
        raise TypeError("only an array can have an answer")
    like, answer = on_host(like), as_numbers(answer)
    if answer.size != like.size or np.iscomplexobj(answer) != np.iscomplexobj(like):
        raise TypeError(
            f"an answer of {answer.size} {answer.dtype} does not fit "
            f"its argument of {like.size} {like.dtype}"
        )
    answer = answer.reshape(like.shape).ravel(order="F" if np.isfortran(like) else "C")
    parts = np.uint8 if answer.dtype.kind == "V" else answer.real.dtype
    np.save(path, answer.view(parts))
    return {
        "access": "inout",
        "expect": {"file": str(path)},
        "rtol": RELATIVE_TOLERANCE,
        "atol": float(atol),
    }


def read_output(argument: Any, path: Path) -> Array:
    """What an argument holds after a launch. A runner saves only those that were written."""
    like = on_host(argument)
    if not path.exists():
        return like.copy(order="A")
    data = np.fromfile(path, like.dtype, like.size)
    path.unlink()
    return data.reshape(like.shape, order="F" if np.isfortran(like) else "C")


def as_tensor(array: Array, like: Any) -> Any:
    import torch

    return torch.from_numpy(array).view(like.dtype)
