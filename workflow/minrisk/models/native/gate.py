"""The gate of the gated Transformer (Parisotto et al. 2019), which replaces a residual sum.

    r = sigmoid(Wr y + Ur x)        z = sigmoid(Wz y + Uz x - b)
    h = tanh(Wg y + Ug (r * x))     out = (1 - z) * x + z * h

x is the stream, and y a sublayer's output after a ReLU.
"""

import torch
from torch import Tensor, nn

CLOSED = 2.0  # where b starts, so that a new layer is nearly the identity


class Gate(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.of_output = nn.Linear(width, 3 * width, bias=False)  # Wr, Wz and Wg
        self.of_stream = nn.Linear(width, 2 * width, bias=False)  # Ur and Uz
        self.of_reset_stream = nn.Linear(width, width, bias=False)  # Ug
        self.bias = nn.Parameter(torch.full((width,), CLOSED))

    def forward(self, x: Tensor, output: Tensor) -> Tensor:
        wr_y, wz_y, wg_y = self.of_output(output.relu()).chunk(3, -1)
        ur_x, uz_x = self.of_stream(x).chunk(2, -1)
        r, z = (wr_y + ur_x).sigmoid(), (wz_y + uz_x - self.bias).sigmoid()
        h = (wg_y + self.of_reset_stream(r * x)).tanh()
        return x + z * (h - x)
