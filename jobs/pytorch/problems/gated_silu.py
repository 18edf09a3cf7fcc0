import torch
from torch import nn


class Model(nn.Module):
    """The gate of a SwiGLU layer, with a scale."""

    def forward(self, gate, up, scale):
        return nn.functional.silu(gate) * up * scale


def get_inputs():
    return [torch.randn(512, 4096), torch.randn(512, 4096), 0.5]


def get_init_inputs():
    return []
