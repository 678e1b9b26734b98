"""The training batches. Each is a function of the seed and the step, so any step can resume."""

from dataclasses import dataclass

import numpy as np

from minrisk.config.runs import Training
from minrisk.data.pairs import Pairs
from minrisk.data.sequences import Floats, Ints, slices_within_budget
from minrisk.errors import UserError


@dataclass(frozen=True)
class Batch(Pairs):
    """Some of one update's sentences. The totals are the whole update's, over all processes."""

    seed: int
    step: int  # counted from 1
    total_tokens: int
    total_sentences: int

    def chunks(self, tokens: int, prompt_tokens: int = 0) -> list["Batch"]:
        """Parts of at most `tokens` tokens, to bound memory."""
        costs = _costs(self.sources.lengths, self.targets.lengths) + prompt_tokens
        return [self.select(rows) for rows in slices_within_budget(costs, tokens)]

    def noise(self, count: int, limits: Ints, stream: int) -> Floats:
        """Uniform numbers [sentences * count, longest limit] to sample with.

        Each sentence has its own, so its samples depend neither on chunks nor on processes.
        """
        noise = np.zeros((len(self), count, limits.max()), np.float32)
        for row, (line, limit) in enumerate(zip(self.lines, limits, strict=True)):
            random = np.random.default_rng([self.seed, self.step, line, stream])
            noise[row, :, :limit] = random.random((count, limit), np.float32)
        return noise.reshape(len(self) * count, -1)


def _costs(source_lengths: Ints, target_lengths: Ints) -> Ints:
    """Batches count target tokens, unless a source is over twice as long as its target."""
    costs: Ints = np.maximum(target_lengths, source_lengths // 2)
    return costs


class Batches:
    def __init__(self, corpus: Pairs, settings: Training, seed: int, max_length: int) -> None:
        """The corpus's `lines` are an epoch's pairs, some of which may repeat."""
        self.corpus, self.settings, self.seed = corpus, settings, seed
        self.sources, self.targets, lines = corpus.sources, corpus.targets, corpus.lines
        pieces = np.maximum(self.sources.lengths, self.targets.lengths) - 1
        self.lines = lines[pieces[lines] <= max_length]
        self.too_long = len(lines) - len(self.lines)
        if not len(self.lines):
            raise UserError(f"every training pair is over max_length ({max_length}).")
        self._epochs: dict[int, list[Ints]] = {}
        self._per_epoch = len(self._epoch(0))

    @property
    def steps_per_epoch(self) -> float:
        return self._per_epoch / self.settings.accumulate

    def _epoch(self, epoch: int) -> list[Ints]:
        """Shuffle, sort by length within pools of `sort_batches` batches, cut, shuffle again."""
        if epoch not in self._epochs:
            random = np.random.default_rng([self.seed, epoch])
            lines = random.permutation(self.lines)
            source, target = self.sources.lengths[lines], self.targets.lengths[lines]
            size = self.settings.batch_tokens or self.settings.batch_sentences or 1
            costs = _costs(source, target) if self.settings.batch_tokens else np.ones_like(lines)
            pools = (np.cumsum(costs) - 1) // (size * self.settings.sort_batches)
            order = np.lexsort((source, target, pools))
            # Cutting at multiples of the size gives every epoch equally many batches.
            totals = np.cumsum(costs[order])
            cuts = np.searchsorted(totals, np.arange(size, totals[-1], size), "right")
            batches = np.split(lines[order], cuts)
            self._epochs = {epoch: [batches[index] for index in random.permutation(len(batches))]}
        return self._epochs[epoch]

    def _lines(self, index: int) -> Ints:
        """A batch that a sentence longer than the size left empty yields to the next one."""
        epoch, place = divmod(index, self._per_epoch)
        lines = self._epoch(epoch)[place]
        return lines if len(lines) else self._lines(index + 1)

    def update(self, step: int) -> list[Batch]:
        """The `accumulate` batches of one step."""
        count = self.settings.accumulate
        parts = [self._lines(index) for index in range((step - 1) * count, step * count)]
        tokens = sum(int(self.targets.lengths[lines].sum()) for lines in parts)
        totals = (tokens, sum(map(len, parts)))
        return [
            Batch(
                *(self.sources.select(at), self.targets.select(at), at, self.seed, step, *totals),
                spelled_targets=self.corpus.spelled_targets,
                texts=self.corpus.texts,
                has_references=self.corpus.has_references,
            )
            for at in parts
        ]
