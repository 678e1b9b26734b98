"""One update of a model, and the state that it leaves behind."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import nn

from minrisk.data.batching import Batch, Batches
from minrisk.models.base import Model
from minrisk.objectives.base import Objective
from minrisk.objectives.means import RunningMeans
from minrisk.tensors import Tensors, assign, placed_like, under, whole
from minrisk.training.optimizers import build_optimizers, learning_rate
from minrisk.training.parallel import ProcessGroup
from minrisk.training.reward_statistics import RewardStatistics


def _weights_of(optimizer: torch.optim.Optimizer) -> list[torch.Tensor]:
    return [weight for group in optimizer.param_groups for weight in group["params"]]


class Learner:
    def __init__(
        self,
        model: Model,
        objective: Objective,
        batches: Batches,
        processes: ProcessGroup,
        steps: int | None = None,
        budget: float | None = None,
        prepare: Callable[[Batch], Batch] | None = None,
    ) -> None:
        """`steps`, or a `budget` of operations, takes the place of the settings' own steps.
        `prepare` turns a stored batch into what the model reads."""
        self.budget, self.prepare = budget, prepare
        self.model, self.objective = model, objective
        self.batches, self.processes = batches, processes
        self.settings = settings = batches.settings
        by_epochs = math.ceil((settings.epochs or 0) * batches.steps_per_epoch)
        self.steps = steps or settings.steps or by_epochs
        self.weights = {f"model.{name}": x for name, x in model.trained_weights().items()}
        self.weights |= {f"objective.{name}": x for name, x in objective.named_parameters()}
        corpus_rewards = objective.reward.corpus_rewards if objective.reward else []
        self.reward_statistics = RewardStatistics(corpus_rewards, processes)
        own = objective.own_optimizers()
        apart = {weight for optimizer in own for weight in _weights_of(optimizer)}
        trained = [weight for weight in self.weights.values() if weight.requires_grad]
        on_schedule = [weight for weight in trained if weight not in apart]
        self.scheduled = build_optimizers(model, on_schedule, settings, objective.compute.bfloat16)
        self.optimizers = [*self.scheduled, *own]
        processes.adopt(trained)

    def update(self, step: int, means: RunningMeans) -> int:
        """Take one step. Returns the number of reference tokens in it."""
        entropy = np.random.SeedSequence([self.batches.seed, step, self.processes.rank])
        torch.manual_seed(int(entropy.generate_state(1)[0]))
        for optimizer in self.scheduled:
            optimizer.param_groups[0]["lr"] = learning_rate(self.settings, step, self.steps)
        batches, self.objective.planned_steps = self.batches.update(step), self.steps
        shares = [self.processes.share(x, self.objective.settings.is_parallel) for x in batches]
        if self.prepare:
            with self.processes.using_models():
                shares = list(map(self.prepare, shares))
        shares = list(filter(len, shares))  # a line may have nothing to translate
        for _ in range(self.objective.updates_per_step):
            self._optimize(shares, means)
        return batches[0].total_tokens

    def _optimize(self, batches: list[Batch], means: RunningMeans) -> None:
        for optimizer in self.optimizers:
            optimizer.zero_grad()
        with self.processes.using_models(learning=True):
            for batch in batches:
                self.objective.backward(self.model, batch, means)
        self.processes.sum_gradients()
        groups = [_weights_of(optimizer) for optimizer in self.scheduled]
        gradients = ([x.grad for x in weights if x.grad is not None] for weights in groups)
        norms = [whole(nn.utils.get_total_norm(x)).to(self.model.device) for x in gradients]
        norm = torch.stack(norms).norm()
        if self.settings.clip:
            for weights in groups:
                nn.utils.clip_grads_with_norm_(weights, self.settings.clip, norm)
        means.add("gradient_norm", norm, 1)
        for optimizer in self.optimizers:
            optimizer.step()
        self.model.after_update()

    def replan(self, step: int, spent: float | None) -> None:
        """Under a budget, the run has as many steps as that pays for at their mean cost so far."""
        if self.budget is not None and spent:
            self.steps = max(step, round(step * self.budget / spent))

    def take_operations(self) -> float:
        """Those of all processes since the last call."""
        spent, self.objective.operations = self.objective.operations, 0.0
        return self.processes.sum(spent)

    def tensors(self) -> Tensors:
        moments = {
            f"optimizer/{name}/{key}": value
            for optimizer in self.optimizers
            for name, weight in self.weights.items()
            for key, value in optimizer.state.get(weight, {}).items()
        }
        state = {f"objective/{name}": x for name, x in self.objective.saved_state().items()}
        state |= self.reward_statistics.tensors()
        return {f"weights/{name}": x.detach() for name, x in self.weights.items()} | moments | state

    def restore(self, tensors: Tensors) -> None:
        assign(self.weights, under("weights/", tensors))
        self.objective.restore_state(
            {k: x.clone() for k, x in under("objective/", tensors).items()}
        )
        self.reward_statistics.restore(tensors)
        names = {weight: name for name, weight in self.weights.items()}
        for optimizer in self.optimizers:
            state = {}
            for index, weight in enumerate(_weights_of(optimizer)):
                if saved := under(f"optimizer/{names[weight]}/", tensors):
                    state[index] = {
                        k: placed_like(x, weight, weight.device) for k, x in saved.items()
                    }
            optimizer.load_state_dict({**optimizer.state_dict(), "state": state})
