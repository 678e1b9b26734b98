"""One update of a model, and the state that it leaves behind."""

import math

import numpy as np
import torch
from torch import nn

from minrisk.data.batching import Batches
from minrisk.models.base import Model
from minrisk.objectives.base import Objective, RunningMeans
from minrisk.shipping.tensors import Tensors, under
from minrisk.training.optimizers import build_optimizer, learning_rate
from minrisk.training.parallel import Team


class Learner:
    def __init__(self, model: Model, objective: Objective, batches: Batches, team: Team) -> None:
        self.model, self.objective, self.batches, self.team = model, objective, batches, team
        self.settings = settings = batches.settings
        self.steps = settings.steps or math.ceil((settings.epochs or 1) * batches.steps_per_epoch)
        self.trained = nn.ModuleDict({"model": model, "objective": objective})
        self.weights = dict(self.trained.named_parameters())
        self.optimizer = build_optimizer(list(self.weights.values()), settings)
        team.adopt(self.trained)

    def update(self, step: int, figures: RunningMeans) -> int:
        """Take one step. Returns the number of reference tokens in it."""
        entropy = np.random.SeedSequence([self.batches.seed, step, self.team.rank])
        torch.manual_seed(int(entropy.generate_state(1)[0]))
        self.optimizer.zero_grad()
        update = self.batches.update(step)
        for batch in update:
            self.objective.backward(self.model, self.team.share(batch), figures)
        self.team.sum_gradients()
        weights = list(self.weights.values())
        norm = nn.utils.get_total_norm([x.grad for x in weights if x.grad is not None])
        if self.settings.clip:
            nn.utils.clip_grads_with_norm_(weights, self.settings.clip, norm)
        figures.add("gradient_norm", norm, 1)
        self.optimizer.param_groups[0]["lr"] = learning_rate(self.settings, step, self.steps)
        self.optimizer.step()
        return update[0].total_tokens

    def tensors(self) -> Tensors:
        moments = {
            f"optimizer/{name}/{key}": value
            for name, weight in self.weights.items()
            for key, value in self.optimizer.state.get(weight, {}).items()
        }
        return {f"weights/{name}": x.detach() for name, x in self.weights.items()} | moments

    def restore(self, tensors: Tensors) -> None:
        self.trained.load_state_dict(under("weights/", tensors))
        saved = (under(f"optimizer/{name}/", tensors) for name in self.weights)
        state = {index: moments for index, moments in enumerate(saved) if moments}
        self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": state})
