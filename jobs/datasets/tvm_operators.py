"""The operators of tvm.yaml, as tensor expressions that are not yet scheduled.

Each takes its inputs in order, and any constants of the workload that it names. Its last stage is
called `out`. Images are [batch][channels][height][width].
"""

import inspect
import math
from collections.abc import Callable
from typing import Any

import tvm
from tvm import te

Tensor = te.Tensor
INPUTS = ("a", "b", "c")
EPSILON = 1e-5


def shape_of(tensor: Tensor) -> list[int]:
    return [int(extent) for extent in tensor.shape]


def require_shape(tensor: Tensor, shape: list[int]) -> None:
    """TVM does not check indices, so a kernel would read past the end of a smaller array."""
    if shape_of(tensor) != shape:
        raise ValueError(f"'{tensor.op.name}' is {shape_of(tensor)}, but must be {shape}")


def axis(extent: int, name: str) -> Any:
    return te.reduce_axis((0, extent), name)


def padded(image: Tensor, border: int, spacing: int = 1) -> Tensor:
    """The image with a border of zeros, and spacing - 1 zeros between its pixels."""
    if border == 0 and spacing == 1:
        return image
    batch, channels, *sides = shape_of(image)
    spans = [(side - 1) * spacing + 1 for side in sides]

    def pixel(n: Any, c: Any, y: Any, x: Any) -> Any:
        y, x = y - border, x - border
        inside = [y >= 0, y < spans[0], x >= 0, x < spans[1]]
        if spacing > 1:
            inside += [y % spacing == 0, x % spacing == 0]
        return te.if_then_else(te.all(*inside), image[n, c, y // spacing, x // spacing], 0.0)

    return te.compute((batch, channels, *(span + 2 * border for span in spans)), pixel, "padded")


def positions(image: Tensor, window: int, stride: int) -> list[int]:
    """How many times a window fits down and across the image."""
    return [(side - window) // stride + 1 for side in shape_of(image)[2:]]


def bias_relu(sums: Tensor, bias: Tensor) -> Tensor:
    require_shape(bias, shape_of(sums)[1:2])
    return te.compute(sums.shape, lambda n, f, y, x: te.max(sums[n, f, y, x] + bias[f], 0.0), "out")


def conv2d(a: Tensor, b: Tensor, c: Tensor, stride: int, padding: int) -> Tensor:
    """Grouped, or depthwise, where a filter has fewer channels than the image."""
    batch, channels = shape_of(a)[:2]
    filters, depth, window, _ = shape_of(b)
    groups = channels // depth
    if channels % depth or filters % groups:
        raise ValueError(f"groups of {depth} channels must share out 'a' and the filters evenly")
    require_shape(b, [filters, depth, window, window])
    image = padded(a, padding)
    rc, ry, rx = axis(depth, "rc"), axis(window, "ry"), axis(window, "rx")

    def total(n: Any, f: Any, y: Any, x: Any) -> Any:
        channel = f // (filters // groups) * depth + rc if groups > 1 else rc
        pixel = image[n, channel, y * stride + ry, x * stride + rx]
        return te.sum(pixel * b[f, rc, ry, rx], [rc, ry, rx])

    shape = (batch, filters, *positions(image, window, stride))
    return bias_relu(te.compute(shape, total, "conv"), c)


def conv2d_transposed(a: Tensor, b: Tensor, c: Tensor, stride: int, padding: int) -> Tensor:
    channels, filters, window, _ = shape_of(b)
    require_shape(b, [shape_of(a)[1], filters, window, window])
    last = window - 1
    image = padded(a, last - padding, stride)
    rc, ry, rx = axis(channels, "rc"), axis(window, "ry"), axis(window, "rx")

    def total(n: Any, f: Any, y: Any, x: Any) -> Any:
        return te.sum(image[n, rc, y + ry, x + rx] * b[rc, f, last - ry, last - rx], [rc, ry, rx])

    shape = (a.shape[0], filters, *positions(image, window, 1))
    return bias_relu(te.compute(shape, total, "conv"), c)


def pooled(image: Tensor, window: int, stride: int, reduce: Callable, name: str) -> Tensor:
    ry, rx = axis(window, "ry"), axis(window, "rx")
    return te.compute(
        (*shape_of(image)[:2], *positions(image, window, stride)),
        lambda n, c, y, x: reduce(image[n, c, y * stride + ry, x * stride + rx], [ry, rx]),
        name,
    )


def max_pool(a: Tensor, window: int, stride: int) -> Tensor:
    return pooled(a, window, stride, te.max, "out")


def average_pool(a: Tensor, window: int, stride: int, padding: int) -> Tensor:
    sums = pooled(padded(a, padding), window, stride, te.sum, "sums")
    return te.compute(sums.shape, lambda n, c, y, x: sums[n, c, y, x] / window**2, "out")


def product(a: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
    """The sums of a dense layer, before its bias."""
    require_shape(weights, [shape_of(weights)[0], shape_of(a)[1]])
    require_shape(bias, shape_of(weights)[:1])
    k = axis(a.shape[1], "k")
    shape = (a.shape[0], weights.shape[0])
    return te.compute(shape, lambda i, j: te.sum(a[i, k] * weights[j, k], k), "product")


def dense(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    sums = product(a, b, c)
    return te.compute(sums.shape, lambda i, j: sums[i, j] + c[j], "out")


def dense_gelu(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    sums = product(a, b, c)

    def gelu(i: Any, j: Any) -> Any:
        x = sums[i, j] + c[j]
        return 0.5 * x * (1.0 + te.erf(x * math.sqrt(0.5)))

    return te.compute(sums.shape, gelu, "out")


def batched_product(a: Tensor, b: Tensor) -> Tensor:
    require_shape(b, [shape_of(a)[0], shape_of(a)[2], shape_of(b)[-1]])
    k = axis(a.shape[2], "k")
    shape = (a.shape[0], a.shape[1], b.shape[2])
    return te.compute(shape, lambda n, i, j: te.sum(a[n, i, k] * b[n, k, j], k), "out")


def along_rows(a: Tensor, reduce: Callable, term: Callable, name: str) -> Tensor:
    k = axis(a.shape[1], "k")
    return te.compute(a.shape[:1], lambda i: reduce(term(i, k), k), name)


def softmax(a: Tensor) -> Tensor:
    most = along_rows(a, te.max, lambda i, k: a[i, k], "most")
    powers = te.compute(a.shape, lambda i, j: te.exp(a[i, j] - most[i]), "powers")
    sums = along_rows(a, te.sum, lambda i, k: powers[i, k], "sums")
    return te.compute(a.shape, lambda i, j: powers[i, j] / sums[i], "out")


def inverse_rms(a: Tensor) -> Tensor:
    squares = along_rows(a, te.sum, lambda i, k: a[i, k] * a[i, k], "squares")
    columns = shape_of(a)[1]
    return te.compute(a.shape[:1], lambda i: te.rsqrt(squares[i] / columns + EPSILON), "scale")


def layer_norm(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    require_shape(b, shape_of(a)[1:])
    require_shape(c, shape_of(a)[1:])
    sums = along_rows(a, te.sum, lambda i, k: a[i, k], "sums")
    centred = te.compute(a.shape, lambda i, j: a[i, j] - sums[i] / shape_of(a)[1], "centred")
    scale = inverse_rms(centred)
    return te.compute(a.shape, lambda i, j: centred[i, j] * scale[i] * b[j] + c[j], "out")


def rms_norm(a: Tensor, b: Tensor) -> Tensor:
    require_shape(b, shape_of(a)[1:])
    scale = inverse_rms(a)
    return te.compute(a.shape, lambda i, j: a[i, j] * scale[i] * b[j], "out")


def global_average(a: Tensor) -> Tensor:
    batch, channels, height, width = shape_of(a)
    ry, rx = axis(height, "ry"), axis(width, "rx")
    sums = te.compute((batch, channels), lambda n, c: te.sum(a[n, c, ry, rx], [ry, rx]), "sums")
    return te.compute(sums.shape, lambda n, c: sums[n, c] / (height * width), "out")


def column_sum(a: Tensor) -> Tensor:
    k = axis(a.shape[0], "k")
    return te.compute(a.shape[1:], lambda j: te.sum(a[k, j], k), "out")


def swiglu(a: Tensor, b: Tensor) -> Tensor:
    require_shape(b, shape_of(a))
    gate = te.compute(a.shape, lambda i, j: a[i, j] * te.sigmoid(a[i, j]), "gate")
    return te.compute(a.shape, lambda i, j: gate[i, j] * b[i, j], "out")


def residual_relu(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    require_shape(b, shape_of(a))
    sums = te.compute(a.shape, lambda n, f, y, x: a[n, f, y, x] + b[n, f, y, x], "sums")
    return bias_relu(sums, c)


OPERATORS: dict[str, Callable[..., Tensor]] = {
    operator.__name__: operator
    for operator in (
        *(conv2d, conv2d_transposed, max_pool, average_pool, dense, dense_gelu, batched_product),
        *(softmax, layer_norm, rms_norm, global_average, column_sum, swiglu, residual_relu),
    )
}


def define(constants: dict[str, Any]) -> tvm.IRModule:
    """A workload's computation. Raises ValueError if its constants do not describe one."""
    name = constants["operator"]
    if name not in OPERATORS:
        raise ValueError(f"there is no operator '{name}'; use one of {', '.join(OPERATORS)}")
    given = {
        key: te.placeholder(constants[key], "float32", key) if key in INPUTS else constants[key]
        for key in inspect.signature(OPERATORS[name]).parameters
    }
    out = OPERATORS[name](**given)
    if shape_of(out) != list(constants["out"]):
        raise ValueError(f"'out' is {constants['out']}, but {name} gives {shape_of(out)}")
    inputs = [given[key] for key in INPUTS if key in given]
    return tvm.IRModule({"main": te.create_prim_func([*inputs, out])})
