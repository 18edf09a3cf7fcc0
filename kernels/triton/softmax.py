import triton
import triton.language as tl


@triton.jit
def softmax(y, x, rows, columns, ROWS: tl.constexpr, WIDTH: tl.constexpr):
    """The softmax of each row. A program holds ROWS whole rows, padded to WIDTH."""
    row = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    column = tl.arange(0, WIDTH)[None, :]
    at = row * columns + column
    inside = (row < rows) & (column < columns)

    values = tl.load(x + at, mask=inside, other=float("-inf"))
    weights = tl.exp(values - tl.max(values, axis=1, keep_dims=True))
    tl.store(y + at, weights / tl.sum(weights, axis=1, keep_dims=True), mask=inside)
