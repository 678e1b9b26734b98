"""Dropout whose mask is cheap on a CPU, where torch's own costs as much as the layer before it."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional


class Dropout(nn.Module):
    """On a CPU it draws 16 bits an element, so the rate is rounded to a multiple of 1/65536."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.rate:
            return x
        if x.device.type != "cpu" or torch.compiler.is_compiling():
            return functional.dropout(x, self.rate)
        generator = np.random.SFC64(int(torch.randint(2**62, ())))
        bits = generator.random_raw(x.numel() // 4 + 1).view(np.uint16)[: x.numel()]
        dropped = min(round(self.rate * 65536), 65535)
        kept = torch.from_numpy((bits >= dropped).view(np.uint8)).view(x.shape)
        return x * kept.float().mul_(65536 / (65536 - dropped))
