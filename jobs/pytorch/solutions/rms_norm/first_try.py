import torch
import triton
import triton.language as tl
from torch import nn


@triton.jit
def rms_norm(y, x, gain, WIDTH: tl.constexpr):
    columns = tl.arange(0, WIDTH)
    places = tl.program_id(0) * WIDTH + columns
    row = tl.load(x + places)
    scale = tl.rsqrt(tl.sum(row * row) + 1e-6)
    tl.store(y + places, row * scale * tl.load(gain + columns))


class ModelNew(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.gain = nn.Parameter(torch.randn(width))

    def forward(self, x):
        y = torch.empty_like(x)
        rms_norm[(x.shape[0],)](y, x, self.gain, x.shape[1])
        return y
