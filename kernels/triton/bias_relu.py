import triton
import triton.language as tl


@triton.jit
def bias_relu(y, x, bias, count, columns, BLOCK: tl.constexpr):
    """y = max(x + bias, 0) for a row-major matrix of `count` elements."""
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < count
    total = tl.load(x + at, mask=inside) + tl.load(bias + at % columns, mask=inside)
    tl.store(y + at, tl.maximum(total, 0.0), mask=inside)
