"""Measures a model on the validation set."""

import numpy as np
import torch
from sacrebleu.metrics.bleu import BLEUScore

from minrisk.config.decoding import Decoding
from minrisk.config.runs import Training
from minrisk.data.binary import BinarySplit, read_references
from minrisk.data.codec import Codec
from minrisk.data.lengths import cut_long
from minrisk.data.sequences import Sequences, slices_within_budget
from minrisk.metrics.corpus import bleu_metric, bleu_tokenizer
from minrisk.metrics.rewards import Reward
from minrisk.models.base import Model
from minrisk.objectives.likelihood import sequence_log_probs
from minrisk.search.translate import translate


class Sample:
    """Evenly spaced sentences of a split, or all of them."""

    def __init__(self, split: BinarySplit, codec: Codec, size: int | None) -> None:
        count = len(split.sources)
        rows = np.linspace(0, count - 1, min(size or count, count)).astype(int)
        self.sources = cut_long(split.sources, "validation source").select(rows)
        self.targets = cut_long(split.targets, "validation target").select(rows)
        references = [[lines[row] for row in rows] for lines in read_references(split.folder)]
        self.codec, self.bleu = codec, bleu_metric(bleu_tokenizer(codec.text.target), references)

    def translate(self, model: Model, settings: Decoding) -> tuple[list[list[int]], BLEUScore]:
        outputs = translate(model, self.sources, settings)
        return outputs, self.bleu.corpus_score(list(map(self.codec.target.text, outputs)), None)


class Validator(Sample):
    """Its search has settings of its own, so that those of decoding never change a model."""

    def __init__(
        self, split: BinarySplit, codec: Codec, settings: Training, reward: Reward | None
    ) -> None:
        super().__init__(split, codec, settings.valid_sentences)
        self.reward, self.select = reward, settings.select
        # Small batches for a wide beam, or validation would set the job's peak memory.
        beam = settings.valid_beam
        self.decoding = Decoding(beam=beam, batch_tokens=2048 // min(beam, 4))

    @torch.no_grad()
    def _loss(self, model: Model) -> float:
        """Cross-entropy a token, in nats, without smoothing."""
        order, total = np.argsort(self.targets.lengths, kind="stable"), 0.0
        costs = np.maximum(self.sources.lengths, self.targets.lengths)[order]
        for run in slices_within_budget(costs, self.decoding.batch_tokens):
            memory = model.encode(self.sources.select(order[run]))
            total -= sequence_log_probs(model, memory, self.targets.select(order[run])).sum()
        return float(total / len(self.targets.tokens))

    def __call__(self, model: Model) -> dict[str, float]:
        model.eval()
        scores = {"loss": self._loss(model)}
        if self.select != "loss":
            outputs, bleu = self.translate(model, self.decoding)
            scores |= {"bleu": bleu.score, "length_ratio": bleu.ratio}
            if self.reward is not None:
                rewards = self.reward(Sequences.of(outputs), self.targets, np.arange(len(outputs)))
                scores["reward"] = float(rewards.mean())
        return scores

    def merit(self, scores: dict[str, float]) -> tuple[float, float]:
        """Higher is better. The loss breaks ties, as between two BLEU scores of zero."""
        return (0.0 if self.select == "loss" else scores[self.select], -scores["loss"])
