"""Search runs for a stretch of tokens on the device, and only then tells the host what it found.

The host drops the finished rows between stretches. A GPU would idle while it is waited for, so it
rather computes some rows in vain. A CPU has nothing to wait for, and drops each row at once.
"""

import numpy as np
import torch
from torch import Tensor

from minrisk.data.sequences import Floats

CPU_STRETCH, GPU_STRETCH = 1, 8


def stretch_length(device: torch.device) -> int:
    return CPU_STRETCH if device.type == "cpu" else GPU_STRETCH


def stretches(positions: int, device: torch.device) -> list[range]:
    size = stretch_length(device)
    return [range(first, min(first + size, positions)) for first in range(0, positions, size)]


def to_host(tensors: list[Tensor]) -> list[Floats]:
    """All in one trip. They arrive in double precision, which holds any id exactly."""
    joined = torch.cat([tensor.flatten().double() for tensor in tensors]).cpu().numpy()
    parts = np.split(joined, np.cumsum([tensor.numel() for tensor in tensors[:-1]]))
    return [part.reshape(tensor.shape) for part, tensor in zip(parts, tensors, strict=True)]
