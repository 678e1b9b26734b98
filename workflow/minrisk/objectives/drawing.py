"""Draws a model's own translations, without gradients and so many rows at a time."""

import numpy as np

from minrisk.config.decoding import Decoding
from minrisk.config.objectives import SamplingSettings, SequenceSettings
from minrisk.data.batching import Batch
from minrisk.data.codec import Codec
from minrisk.data.sequences import Floats, Ints, Sequences, slices_within_budget
from minrisk.metrics.rewards import RewardOfIds
from minrisk.models.base import Memory, Model
from minrisk.objectives.base import Compute
from minrisk.objectives.means import RunningMeans
from minrisk.objectives.mle import Mle
from minrisk.objectives.sample_log import SampleLog
from minrisk.search.beam import beam_search
from minrisk.search.hypotheses import Hypotheses
from minrisk.search.sampling import Sampling, generate

# Without a reference, a source's length stands in. A translation may need this many more pieces.
PIECES_PER_SOURCE_PIECE = 4 / 3


class Drawing(Mle):
    settings: SamplingSettings
    reads_start = False  # whether it needs the frozen start even without `kl`

    def __init__(
        self, settings: SamplingSettings, compute: Compute, model: Model, codec: Codec
    ) -> None:
        super().__init__(settings, compute, model, codec)
        self.longest_target = model.limits.target_tokens
        self.needs_start = self.reads_start or bool(settings.kl)
        if self.needs_start:
            model.keep_start()

    def prefixes(self, batch: Batch) -> Sequences | None:
        """The start that each source's samples are given."""
        return None

    def limits(self, batch: Batch) -> Ints:
        """The most tokens that each source's candidates may have."""
        ratio = self.settings.length_ratio * (
            1 if batch.has_references else PIECES_PER_SOURCE_PIECE
        )
        stretched = (ratio * batch.targets.lengths).astype(np.int64)
        return np.minimum(stretched + self.settings.length_margin, self.longest_target)

    def candidates(
        self, model: Model, memory: Memory, batch: Batch, means: RunningMeans
    ) -> Hypotheses:
        """`samples` for each source. A beam may find fewer. How much they vary is logged."""
        if self.settings.candidates == "sample":
            found = self.draw(model, memory, batch, self.settings.samples, stream=0)
        else:
            found = self._beam(model, memory, batch)
        given = self.prefixes(batch)
        forced = 0 if given is None else int(given.lengths[found.source_index].sum())
        means.add("entropy", -float(found.log_probs.sum()), len(found.sequences.tokens) - forced)
        means.add("distinct", len(found.distinct()), len(batch))
        return found

    def _beam(self, model: Model, memory: Memory, batch: Batch) -> Hypotheses:
        count, limits, parts = self.settings.samples, self.limits(batch), []
        costs = (limits + model.context_tokens(memory)) * count
        for part in slices_within_budget(costs, self.compute.cached_tokens):
            rows = np.arange(len(batch))[part]
            settings = Decoding(beam=count)
            found = beam_search(model, memory.select(rows), limits[part], settings, count)
            parts.append(Hypotheses(found.sequences, rows[found.source_index], found.log_probs))
        return self._counted(Hypotheses.join(parts))

    def draw(
        self, model: Model, memory: Memory, batch: Batch, count: int, stream: int | None
    ) -> Hypotheses:
        """`count` samples a source from one of its random streams, or greedy output for None."""
        source_index, limits = np.repeat(np.arange(len(batch)), count), self.limits(batch)
        given, parts = self.prefixes(batch), []
        noise = None if stream is None else batch.noise(count, limits, stream)
        costs = limits + model.context_tokens(memory)
        for part in slices_within_budget(costs[source_index], self.compute.cached_tokens):
            sources, local_index = np.unique(source_index[part], return_inverse=True)
            found = generate(
                model,
                memory.select(sources),
                local_index,
                limits[source_index[part]],
                None if noise is None else noise[part],
                None if given is None else given.select(source_index[part]),
                Sampling(self.settings.temperature, self.settings.top_k, self.settings.epsilon),
            )
            parts.append(Hypotheses(found.sequences, source_index[part], found.log_probs))
        return self._counted(Hypotheses.join(parts))

    def _counted(self, found: Hypotheses) -> Hypotheses:
        self.count(1, targets=found.sequences)
        return found


class Rewarding(Drawing):
    """Also has a reward for what it draws."""

    settings: SequenceSettings
    reward: RewardOfIds
    sample_log: SampleLog

    def __init__(
        self, settings: SequenceSettings, compute: Compute, model: Model, codec: Codec
    ) -> None:
        super().__init__(settings, compute, model, codec)
        self.reward = RewardOfIds(settings.reward, codec, str(model.device))
        self.sample_log = SampleLog(self.reward)

    def rewarded(self, candidates: Hypotheses, batch: Batch, means: RunningMeans) -> Floats:
        """The candidates' rewards, to train on. Logs get them before any part is normalised."""
        rewards = self.reward(candidates.sequences, batch, candidates.source_index)
        self.sample_log.add(batch, candidates, rewards)
        means.add("reward", float(rewards.sum()), len(rewards))
        for name, part in self.reward.reward.last_parts.items():
            means.add(f"part_{name}", float(part.sum()), len(part))
        means.add("reward_spread", float(np.ptp(rewards)), 1)
        expected = int(batch.targets.lengths[candidates.source_index].sum())
        means.add("length_ratio", len(candidates.sequences.tokens), expected)
        return self.reward.reward.within_groups(rewards, candidates.source_index)

    def earned_before(self, found: Hypotheses, batch: Batch) -> Floats:
        """For each token, the reward of the tokens before it."""
        sequences = found.sequences
        prefixes = sequences.select(sequences.rows, sequences.positions)
        earned = self.reward(prefixes, batch, found.source_index[sequences.rows])
        return np.where(sequences.positions == 0, 0.0, earned)
