from torch import nn


class ModelNew(nn.Module):
    def forward(self, gate, up, scale):
        return nn.functional.silu(gate).mul_(up).mul_(scale)
