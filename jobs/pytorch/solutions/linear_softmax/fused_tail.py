import torch
import triton
import triton.language as tl
from torch import nn


@triton.jit
def softmax_and_argmax(chances, best, logits, classes, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    places = tl.program_id(0) * classes + columns
    row = tl.load(logits + places, mask=columns < classes, other=float("-inf"))
    weights = tl.exp(row - tl.max(row))
    tl.store(chances + places, weights / tl.sum(weights), mask=columns < classes)
    tl.store(best + tl.program_id(0), tl.argmax(row, 0))


class ModelNew(nn.Module):
    def __init__(self, features, classes):
        super().__init__()
        self.linear = nn.Linear(features, classes)

    def forward(self, x):
        logits = self.linear(x)
        rows, classes = logits.shape
        chances = torch.empty_like(logits)
        best = torch.empty(rows, dtype=torch.int64, device=x.device)
        softmax_and_argmax[(rows,)](chances, best, logits, classes, triton.next_power_of_2(classes))
        return chances, best
