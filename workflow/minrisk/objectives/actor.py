"""The actor's loss of soft actor-critic, which is a sum over every next token a:

    sum over a of p(a) (alpha log p(a) - worth(a))

So it needs whole distributions, where other objectives need only the drawn tokens' probabilities.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from minrisk.config.objectives import DiversitySettings, SacSettings
from minrisk.models.base import Model
from minrisk.objectives.base import Compute
from minrisk.objectives.likelihood import blocks
from minrisk.objectives.means import RunningMeans

TABLES = 4  # of about the size of the logits, which a block of tokens holds at once


def backpropagate_actor(
    model: Model,
    states: Tensor,
    start_states: Tensor | None,
    worth: Callable[[slice, Tensor], Tensor],
    settings: SacSettings | DiversitySettings,
    compute: Compute,
    scale: float,
    means: RunningMeans,
) -> None:
    """`worth` takes a block of the states and their p, and gives [block, vocabulary].

    `start_states` are the frozen start's, for `kl`. With whole distributions, that term is exact.
    """
    inputs = states.detach().requires_grad_()
    for block in blocks(model, len(states), passes=TABLES):
        with compute.autocast(model):
            log_p = model.logits(inputs[block]).log_softmax(1)
        p = log_p.exp()
        loss = (
            settings.actor_weight * (p * (settings.alpha * log_p - worth(block, p.detach()))).sum()
        )
        if settings.kl:
            assert start_states is not None
            with model.frozen_start() as start, compute.autocast(model):
                start_log_p = start.logits(start_states[block]).log_softmax(1)
            divergence = (p * (log_p - start_log_p)).sum()
            means.add("kl", divergence.detach(), len(p))
            loss = loss + settings.kl * divergence
        torch.autograd.backward(scale * loss)
    states.backward(inputs.grad)
