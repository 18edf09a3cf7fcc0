"""Each row of the result stands for one construct in rich_extension.py."""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return torch.stack(
            [
                x + 1,
                x * 2,
                x * x,
                x * x,
                x.half().float() * 0.5,
                x + 8,
                x - 3,
                x * 3 + 4,
                x * 5 + 7,
                x + 6,
                x.flip(0),
                x.clamp(-0.5, 0.5),
                x + 10,
                -x,
                x + 12,
                x.sum().expand_as(x) / 1024,
                x * 9,
                x + 13,
            ]
        )


def get_inputs():
    return [torch.randn(1000)]


def get_init_inputs():
    return []
