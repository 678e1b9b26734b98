"""Self-training (He et al. 2020): MLE on the start's own translations, in place of references."""

from dataclasses import replace

from minrisk.config.decoding import Decoding
from minrisk.config.objectives import MleSettings
from minrisk.data.batching import Batch
from minrisk.data.codec import Codec
from minrisk.data.sequences import Sequences, slices_within_budget
from minrisk.models.base import Model
from minrisk.objectives.base import Compute
from minrisk.objectives.means import RunningMeans
from minrisk.objectives.mle import Mle
from minrisk.search.beam import beam_search


class SelfTraining(Mle):
    settings: MleSettings

    def __init__(self, settings: MleSettings, compute: Compute, model: Model, codec: Codec) -> None:
        super().__init__(settings, compute, model, codec)
        model.keep_start()

    def _translated(self, model: Model, sources: Sequences) -> Sequences:
        search, parts = Decoding(beam=self.settings.self_training or 1), []
        limits = model.limits.of_outputs(sources.lengths)
        with model.frozen_start() as start, self.compute.autocast(model):
            costs = (limits + self.prompt_tokens) * search.beam
            for part in slices_within_budget(costs, self.compute.cached_tokens):
                memory = start.encode(sources.select(part))
                parts.append(beam_search(start, memory, limits[part], search).sequences)
        translations = Sequences.join(parts)
        self.count(1, sources=sources)
        self.count(search.beam, targets=translations)
        return translations

    def add_gradient(self, model: Model, batch: Batch, scale: float, means: RunningMeans) -> None:
        batch = replace(batch, targets=self._translated(model, batch.sources))
        for chunk in batch.chunks(self.compute.chunk_tokens, self.prompt_tokens):
            super().add_gradient(model, chunk, scale, means)
