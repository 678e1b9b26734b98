"""The objective interface. Pretraining and fine-tuning are one loop with different objectives."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from minrisk.config.objectives import LikelihoodSettings
from minrisk.data.batching import Batch
from minrisk.data.codec import Codec
from minrisk.data.sequences import Sequences
from minrisk.metrics.rewards import RewardOfIds
from minrisk.models.base import Model
from minrisk.models.frozen import is_large
from minrisk.objectives.means import RunningMeans
from minrisk.objectives.sample_log import SampleLog
from minrisk.planning.sizes import CACHED_PER_SCORED_TOKEN

WITH_GRADIENTS = 3  # the cost of a pass forward and back, in forward passes


@dataclass(frozen=True)
class Compute:
    chunk_tokens: int  # the most target tokens whose activations are held at once
    bfloat16: bool = False

    @property
    def cached_tokens(self) -> int:
        """The most tokens that search holds at once."""
        return CACHED_PER_SCORED_TOKEN * self.chunk_tokens

    def autocast(self, model: Model) -> torch.autocast:
        """Enter it anew for each phase: it caches a small model's weights, with any gradients."""
        is_cached = self.bfloat16 and not is_large(model)
        return torch.autocast(model.device.type, torch.bfloat16, self.bfloat16, is_cached)


class Objective(nn.Module, ABC):
    """It is a module, so that parameters of its own are trained and saved with the model's."""

    reward: RewardOfIds | None = None  # validation scores by it too
    sample_log: SampleLog | None = None

    def __init__(
        self, settings: LikelihoodSettings, compute: Compute, model: Model, codec: Codec
    ) -> None:
        super().__init__()
        self.settings, self.compute = settings, compute
        self.token_cost, self.prompt_tokens = model.token_cost(), model.prompt_tokens
        self.operations = 0.0
        self.planned_steps = 0  # of the whole run, which the loop keeps up to date

    @property
    def updates_per_step(self) -> int:
        """How often the loop calls `backward` and the optimiser on each step's batches."""
        return 1

    def backward(self, model: Model, batch: Batch, means: RunningMeans) -> None:
        """Add the batch's share of the update's gradient to the parameters' `grad`."""
        model.train(self.settings.dropout)
        for chunk in batch.chunks(self.compute.chunk_tokens, self.prompt_tokens):
            self.add_gradient(model, chunk, self.scale(batch), means)

    def scale(self, batch: Batch) -> float:
        """What a summed loss is multiplied by."""
        by_tokens = self.settings.normalize == "tokens"
        return 1 / (batch.total_tokens if by_tokens else batch.total_sentences)

    @abstractmethod
    def add_gradient(self, model: Model, batch: Batch, scale: float, means: RunningMeans) -> None:
        """Backpropagate `scale` times the sum of the sentences' losses."""

    def cost(self, sources: Sequences | None = None, targets: Sequences | None = None) -> float:
        """The floating-point operations of one forward pass over these."""
        read = len(sources.tokens) + self.prompt_tokens * len(sources) if sources else 0
        written = len(targets.tokens) if targets else 0
        return read * self.token_cost.source + written * self.token_cost.target

    def count(
        self, passes: int, sources: Sequences | None = None, targets: Sequences | None = None
    ) -> None:
        """Add forward passes to `operations`, the measure by which runs get equal compute."""
        self.operations += passes * self.cost(sources, targets)

    def own_optimizers(self) -> list[torch.optim.Optimizer]:
        """For parameters of its own that the run's optimiser and schedule should not train."""
        return []

    def saved_state(self) -> dict[str, Tensor]:
        """What a checkpoint must hold of it besides parameters, such as a replay buffer."""
        return {}

    def restore_state(self, state: dict[str, Tensor]) -> None:
        """Take back what `saved_state` gave."""
