"""MLE with two passes over a batch, whose predictions P and Q are pulled together.

    R-Drop (Liang et al. 2021)    (CE(P) + CE(Q)) / 2 + weight (KL(P, Q) + KL(Q, P)) / 4
    SimCut (Gao et al. 2022)      CE(P) + weight KL(P, Q)

The passes differ in their dropout masks. With `cutoff`, the second also loses some tokens.
"""

import numpy as np
import torch
from torch import Tensor

from minrisk.config.objectives import MleSettings
from minrisk.data.batching import Batch
from minrisk.data.codec import Codec
from minrisk.models.base import Model
from minrisk.models.layout import on_device
from minrisk.models.softmax import probs_, products
from minrisk.objectives.base import WITH_GRADIENTS, Compute, Objective
from minrisk.objectives.likelihood import blocks, surprisal
from minrisk.objectives.means import RunningMeans


class Consistency(Objective):
    settings: MleSettings

    def __init__(self, settings: MleSettings, compute: Compute, model: Model, codec: Codec) -> None:
        super().__init__(settings, compute, model, codec)
        # Each pass's weights: of its cross-entropy, and of its divergence from the other pass.
        self.likelihoods = (0.5, 0.5) if settings.rdrop else (1.0, 0.0)
        self.divergences = (settings.rdrop / 4 + settings.simcut, settings.rdrop / 4)

    def add_gradient(self, model: Model, batch: Batch, scale: float, means: RunningMeans) -> None:
        passes = []
        for cutoff in (0.0, self.settings.cutoff):
            with self.compute.autocast(model), model.cutting(cutoff):
                memory = model.encode(batch.sources)
                passes.append(model.decode(memory, batch.targets, np.arange(len(batch))))
            self.count(WITH_GRADIENTS, batch.sources, batch.targets)
        tokens = on_device(batch.targets.tokens, model.device)[:, None]
        table = model.output_table
        way = self._by_hand if table is not None and table.requires_grad else self._by_autograd
        way(model, torch.stack(passes), tokens, scale, means)

    def _by_autograd(
        self, model: Model, states: Tensor, tokens: Tensor, scale: float, means: RunningMeans
    ) -> None:
        inputs, smoothing = states.detach().requires_grad_(), self.settings.label_smoothing
        for block in blocks(model, len(tokens), passes=2):
            with self.compute.autocast(model):
                p, q = (model.logits(part[block]).log_softmax(1) for part in inputs)
            loss = p.new_zeros(())
            for own, other, fit, pull in zip(
                (p, q), (q, p), self.likelihoods, self.divergences, strict=True
            ):
                plain = -own.gather(1, tokens[block]).sum()
                divergence = (own.exp() * (own - other)).sum()
                loss = loss + fit * ((1 - smoothing) * plain - smoothing * own.mean(1).sum())
                loss = loss + pull * divergence
                means.add("divergence", divergence.detach(), len(own))
            means.add("loss", -p.detach().gather(1, tokens[block]).sum(), len(p))
            (scale * loss).backward()
        states.backward(inputs.grad)

    def _by_hand(
        self, model: Model, states: Tensor, tokens: Tensor, scale: float, means: RunningMeans
    ) -> None:
        table = model.output_table
        assert table is not None
        with torch.no_grad():
            fast = torch.bfloat16 if self.compute.bfloat16 else table.dtype
            inputs, matrix = states.to(fast), table.to(fast)
            state_gradient, table_gradient = torch.empty_like(states), torch.zeros_like(table)
            for block in blocks(model, len(tokens), passes=2):
                logits = [products(part[block], matrix) for part in inputs]
                for own, error in enumerate(self._logit_gradients(logits, tokens[block], means)):
                    state_gradient[own, block] = error @ matrix
                    table_gradient += error.T @ inputs[own, block]
        torch.autograd.backward([states, table], [scale * state_gradient, scale * table_gradient])

    def _logit_gradients(
        self, logits: list[Tensor], tokens: Tensor, means: RunningMeans
    ) -> list[Tensor]:
        """With D for P's logits less Q's, KL(P, Q) has the gradient P (D - D's mean under P) in
        P's logits, and Q - P in Q's. The two divergences add up to D's mean under P, less under Q.
        """
        smoothing, size = self.settings.label_smoothing, logits[0].shape[1]
        gaps, exact = logits[0] - logits[1], torch.promote_types(logits[0].dtype, torch.float32)
        probs, gradients = [probs_(part) for part in logits], []
        means.add("loss", surprisal(probs[0].gather(1, tokens).to(exact)), len(tokens))
        for own, other, sign in ((0, 1, 1), (1, 0, -1)):
            fit, pull = self.likelihoods[own], self.divergences[own]
            pulled = self.divergences[other]
            gradient = probs[own] * gaps
            mean_gaps = sign * gradient.sum(1, keepdim=True)
            torch.add(fit + pulled - pull * mean_gaps, gaps, alpha=sign * pull, out=gradient)
            gradient.mul_(probs[own]).sub_(probs[other], alpha=pulled).sub_(fit * smoothing / size)
            gradient.scatter_add_(1, tokens, torch.full_like(mean_gaps, -fit * (1 - smoothing)))
            means.add("divergence", mean_gaps.sum(dtype=exact), len(tokens))
            gradients.append(gradient)
        return gradients
