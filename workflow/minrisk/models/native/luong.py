"""Luong et al.'s (2015) attention: dot, general or concat scores; global, or local-p."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from minrisk.config.models import LstmSettings
from minrisk.models.softmax import softmax


class LuongAttention(nn.Module):
    def __init__(self, settings: LstmSettings) -> None:
        super().__init__()
        hidden = settings.hidden
        self.score, self.window = settings.attention, settings.window
        self.scale = hidden**-0.5 if settings.scale_scores else 1.0
        self.key = nn.Identity() if self.score == "dot" else nn.Linear(hidden, hidden, bias=False)
        if self.score == "concat":
            self.query = nn.Linear(hidden, hidden, bias=False)
            self.energy = nn.Linear(hidden, 1, bias=False)
        if self.window:
            self.centre = nn.Sequential(
                nn.Linear(hidden, hidden, bias=False), nn.Tanh(), nn.Linear(hidden, 1, bias=False)
            )
        self.combine = nn.Linear(2 * hidden, hidden)

    def align(self, queries: Tensor, keys: Tensor, mask: Tensor) -> Tensor:
        """Weights [sources, queries, source length], from [sources, ..., hidden] and a mask."""
        if self.score == "concat":
            scores = self.energy((self.query(queries)[:, :, None] + keys[:, None]).tanh())[..., 0]
        else:
            scores = queries @ keys.mT
        scores, visible = scores.to(self.combine.weight.dtype) * self.scale, mask[:, None]
        if not self.window:
            return softmax(scores.masked_fill(~visible, -torch.inf))
        # p = S sigmoid(v tanh(W h)), then a Gaussian of deviation D / 2 within [p - D, p + D].
        centre = visible.sum(2, keepdim=True) * self.centre(queries).to(scores.dtype).sigmoid()
        distance = torch.arange(mask.shape[1], device=mask.device) - centre
        visible = visible & (distance.abs() <= self.window)
        closeness = torch.exp(-2 * (distance / self.window) ** 2)
        return softmax(scores.masked_fill(~visible, -torch.inf)) * closeness

    def context(self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
        """The aligned mean of the values, through a GPU's fused kernel where that computes it."""
        with torch.autocast("cpu", enabled=False):  # many thin products, slow in bfloat16
            queries = queries.to(keys.dtype)
            if self.score == "concat" or self.window or keys.device.type == "cpu":
                return self.align(queries, keys, mask) @ values
            q, k, v, visible = (x[:, None] for x in (queries, keys, values, mask[:, None]))
            return functional.scaled_dot_product_attention(q, k, v, visible, scale=self.scale)[:, 0]

    def forward(self, context: Tensor, states: Tensor) -> Tensor:
        """The attentional state, tanh(W [c; h])."""
        return self.combine(torch.cat([context, states], 1)).tanh()
