import torch
from torch import nn


class Model(nn.Module):
    """A classifier's head: the probability of each class, and the likeliest."""

    def __init__(self, features, classes):
        super().__init__()
        self.linear = nn.Linear(features, classes)

    def forward(self, x):
        logits = self.linear(x)
        return logits.softmax(dim=1), logits.argmax(dim=1)


def get_inputs():
    return [torch.randn(256, 512)]


def get_init_inputs():
    return [512, 1000]
