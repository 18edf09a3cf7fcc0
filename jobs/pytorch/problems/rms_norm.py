import torch
from torch import nn


class Model(nn.Module):
    """Divides each row by its root mean square, and scales each column."""

    def __init__(self, width):
        super().__init__()
        self.gain = nn.Parameter(torch.randn(width))

    def forward(self, x):
        return x * torch.rsqrt(x.pow(2).mean(dim=1, keepdim=True) + 1e-6) * self.gain


def get_inputs():
    return [torch.randn(256, 8192)]


def get_init_inputs():
    return [8192]
