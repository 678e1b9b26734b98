"""Measures a model on the validation set."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from sacrebleu.metrics.bleu import BLEU, BLEUScore

from minrisk.config.decoding import Decoding
from minrisk.config.metrics import Metric, better_sign, metric_key
from minrisk.config.runs import Training
from minrisk.data.binary import BinarySplit, read_references, read_sources
from minrisk.data.codec import Codec
from minrisk.data.lengths import cut_long
from minrisk.data.sequences import Sequences, slices_within_budget
from minrisk.metrics.corpus import bleu_metric, bleu_tokenizer
from minrisk.metrics.eval_set import EvalSet
from minrisk.metrics.rewards import RewardOfIds
from minrisk.metrics.scorers import build_scorer
from minrisk.models.base import Model
from minrisk.models.fixed_weights import searching
from minrisk.objectives.likelihood import sequence_log_probs
from minrisk.search.translate import translate
from minrisk.training.guard import Guard

MetricRow = dict[str, float]  # one point of a curve: its step, and each measure by name


class Sample:
    """Evenly spaced sentences of a split, or all of them."""

    def __init__(self, split: BinarySplit, codec: Codec, size: int | None) -> None:
        count = len(split.sources)
        self.rows = rows = np.linspace(0, count - 1, min(size or count, count)).astype(int)
        self.sources = cut_long(split.sources, "validation source").select(rows)
        self.targets = cut_long(split.targets, "validation target").select(rows)
        self.references = [[lines[row] for row in rows] for lines in read_references(split.folder)]
        self.codec = codec

    @cached_property
    def bleu(self) -> BLEU:
        return bleu_metric(bleu_tokenizer(self.codec.text.target), self.references)

    def translate(self, model: Model, settings: Decoding) -> tuple[list[list[int]], BLEUScore]:
        outputs = translate(model, self.sources, settings)
        return outputs, self.bleu.corpus_score(list(map(self.codec.target.text, outputs)), None)


class Validator(Sample):
    """Its search has settings of its own, so that those of decoding never change a model."""

    def __init__(
        self,
        split: BinarySplit,
        codec: Codec,
        settings: Training,
        reward: RewardOfIds | None,
        device: str = "cpu",
        bfloat16: bool = False,
    ) -> None:
        super().__init__(split, codec, settings.valid_sentences)
        self.reward, self.bfloat16 = reward, bfloat16
        self.select = "step" if settings.select == "last" else metric_key(settings.select)
        self.pairs = replace(
            split.pairs, sources=self.sources, targets=self.targets, lines=self.rows
        )
        sources = read_sources(split.folder, codec)
        text = EvalSet(codec.text.target, [sources[row] for row in self.rows], self.references)
        metrics: list[Metric] = ["chrf"] if self.references and settings.model is None else []
        if self.select not in ("loss", "bleu", "reward", "step"):
            metrics.append(settings.select)
        self.scorers = {metric_key(x): build_scorer(x, text, device) for x in metrics}
        self.guard = None
        if reward and settings.guard and settings.model is None:
            self.guard = Guard(text, reward.settings, settings.guard_points)
        self.translations: list[str] = []  # the latest
        # Small batches for a wide beam, or validation would set the job's peak memory.
        beam = settings.valid_beam
        self.decoding = Decoding(beam=beam, batch_tokens=2048 // min(beam, 4))

    @torch.no_grad()
    def _loss(self, model: Model) -> float:
        """Cross-entropy a token, in nats, without smoothing."""
        sources = cut_long(self.sources, "validation source", model.limits.source_pieces)
        targets = cut_long(self.targets, "validation target", model.limits.target_tokens - 1)
        order, total = np.argsort(targets.lengths, kind="stable"), 0.0
        costs = np.maximum(sources.lengths, targets.lengths)[order] + model.prompt_tokens
        for part in slices_within_budget(costs, self.decoding.batch_tokens):
            memory = model.encode(sources.select(order[part]))
            total -= sequence_log_probs(model, memory, targets.select(order[part])).sum()
        return float(total / len(targets.tokens))

    def __call__(self, model: Model) -> MetricRow:
        model.eval()
        with searching(model, self.bfloat16):
            scores = {"loss": self._loss(model)} if self.references else {}
            if self.select == "loss" and not self.guard:
                return scores
            outputs = translate(model, self.sources, self.decoding)
        self.translations = list(map(self.codec.target.text, outputs))
        if self.references:
            bleu = self.bleu.corpus_score(self.translations, None)
            scores |= {"bleu": bleu.score, "length_ratio": bleu.ratio}
        if self.reward is not None:
            rewards = self.reward(Sequences.of(outputs), self.pairs, np.arange(len(outputs)))
            scores["reward"] = float(rewards.mean())
            parts = self.reward.reward.last_parts
            scores |= {f"part_{name}": float(part.mean()) for name, part in parts.items()}
        for key, scorer in self.scorers.items():
            totals = scorer.statistics(self.translations).sum(0, keepdims=True)
            scores[key] = float(scorer.scores(totals)[0])
        return scores

    def merit(self, scores: MetricRow) -> tuple[float, float]:
        """Higher is better. The loss breaks ties, as between two BLEU scores of zero."""
        return better_sign(self.select) * scores[self.select], -scores.get("loss", 0.0)
