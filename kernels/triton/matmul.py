import triton
import triton.language as tl


@triton.jit
def matmul(c, a, b, m, n, k, TILE_M: tl.constexpr, TILE_N: tl.constexpr, TILE_K: tl.constexpr):
    """c = a @ b for row-major matrices, summed in float32. A program makes one tile of c."""
    row = tl.program_id(1) * TILE_M + tl.arange(0, TILE_M)[:, None]
    column = tl.program_id(0) * TILE_N + tl.arange(0, TILE_N)[None, :]

    total = tl.zeros((TILE_M, TILE_N), dtype=tl.float32)
    for start in range(0, k, TILE_K):
        across = start + tl.arange(0, TILE_K)[None, :]
        down = start + tl.arange(0, TILE_K)[:, None]
        left = tl.load(a + row * k + across, mask=(row < m) & (across < k), other=0.0)
        right = tl.load(b + down * n + column, mask=(down < k) & (column < n), other=0.0)
        total = tl.dot(left, right, total)

    tl.store(c + row * n + column, total.to(c.dtype.element_ty), mask=(row < m) & (column < n))
