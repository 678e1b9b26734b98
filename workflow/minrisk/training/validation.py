"""Measures a model on the validation set."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import torch
from sacrebleu.metrics.bleu import BLEU

from minrisk.config.decoding import Decoding
from minrisk.config.metrics import Metric, better_sign, metric_key
from minrisk.config.runs import Training
from minrisk.data.binary import BinarySplit, read_references, read_sources
from minrisk.data.codec import Codec
from minrisk.data.lengths import MAX_SOURCE_PIECES, LengthLimits, cut_long
from minrisk.data.pairs import PairText
from minrisk.data.pretrained.sentence_pairs import sentence_pairs
from minrisk.data.reading import Ids, Reader, Reading, Sentence
from minrisk.data.sequences import Floats, Sequences, slices_within_budget
from minrisk.metrics.corpus import bleu_metric, bleu_tokenizer
from minrisk.metrics.eval_set import EvalSet
from minrisk.metrics.rewards import RewardOfIds
from minrisk.metrics.scorers import build_scorer
from minrisk.models.base import Model
from minrisk.models.fixed_weights import searching
from minrisk.objectives.base import Objective
from minrisk.objectives.likelihood import sequence_log_probs
from minrisk.search.lines import Translation, sources_of, translate_lines
from minrisk.search.translate import translate
from minrisk.training.guard import Guard

PROBE_LINES = 100

MetricRow = dict[str, float]  # one point of a curve: its step, and each measure by name


def _whatever_ids(text: str, ids: Ids) -> str:
    return text


class Sample:
    """Evenly spaced lines of a split, or all of them."""

    def __init__(self, split: BinarySplit, codec: Codec, size: int | None) -> None:
        count, sources = len(split.sources), read_sources(split.folder, codec)
        self.rows = rows = np.linspace(0, count - 1, min(size or count, count)).astype(int)
        self.lines, self.ids = [sources[row] for row in rows], split.sources.select(rows)
        self.references = [[lines[row] for row in rows] for lines in read_references(split.folder)]
        self.codec = codec

    @cached_property
    def bleu(self) -> BLEU:
        return bleu_metric(bleu_tokenizer(self.codec.text.target), self.references)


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
        reader: Reader | None = None,
    ) -> None:
        super().__init__(split, codec, settings.valid_sentences)
        self.reward, self.bfloat16 = reward, bfloat16
        self.corpus_rewards = reward.corpus_rewards if reward and self.references else []
        self.select = "step" if settings.select == "last" else metric_key(settings.select)
        self.pairs = split.pairs.select(self.rows)
        self.reader = reader or Reader(codec, LengthLimits(), Reading())
        text = EvalSet(codec.text.target, self.lines, self.references)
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

    def _text(self, place: int) -> PairText:
        return PairText(self.lines[place], self.references[0][place] if self.references else None)

    @cached_property
    def _forced(self) -> tuple[Sequences, Sequences]:
        """The sources and targets of the loss, in the form that training gives them."""
        sources, targets, limits = self.pairs.sources, self.pairs.targets, self.reader.limits
        if self.codec.frame:
            texts = map(self._text, range(len(self.lines)))
            pairs = [sentence_pairs(self.reader, text, reads_targets=True) for text in texts]
            sources = sources_of([sentence for x in pairs for sentence in x.line.sentences])
            targets = Sequences.of([ids for x in pairs for ids in x.targets])
        longest_target = min(MAX_SOURCE_PIECES, limits.target_tokens - 1)
        return (
            cut_long(sources, "the validation loss's sources", limits.source_pieces),
            cut_long(targets, "the validation loss's targets", longest_target),
        )

    def _rewards(self, reward: RewardOfIds, found: list[Translation]) -> Floats:
        """Of the whole lines, as a user would get them."""
        texts = {
            row: replace(self._text(place), translation=partial(_whatever_ids, x.text))
            for place, (row, x) in enumerate(zip(self.rows.tolist(), found, strict=True))
        }
        outputs = Sequences.of([self.reader.output_ids(x.line, x.outputs) for x in found])
        return reward(outputs, replace(self.pairs, texts=texts), np.arange(len(found)))

    @torch.no_grad()
    def _loss(self, model: Model) -> float:
        """Cross-entropy a token, in nats, without smoothing."""
        sources, targets = self._forced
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
            if self.select == "loss" and not (self.guard or self.corpus_rewards):
                return scores
            found = translate_lines(
                self.reader,
                self.lines,
                lambda x: translate(model, sources_of(x), self.decoding),
                self.ids,
            )
        self.translations = [translation.text for translation in found]
        if self.references:
            bleu = self.bleu.corpus_score(self.translations, None)
            scores |= {"bleu": bleu.score, "length_ratio": bleu.ratio}
        for corpus_reward in self.corpus_rewards:
            corpus_reward.follow(self.translations, self.references[0])
        if self.reward is not None:
            scores["reward"] = float(self._rewards(self.reward, found).mean())
            parts = self.reward.reward.last_parts
            scores |= {f"part_{name}": float(part.mean()) for name, part in parts.items()}
        for key, scorer in self.scorers.items():
            totals = scorer.statistics(self.translations).sum(0, keepdims=True)
            scores[key] = float(np.nan_to_num(scorer.scores(totals)[0]))
        return scores

    def probe(self, model: Model, objective: Objective) -> list[str]:
        """Translations of some of its lines. They steer training, so their cost counts."""
        rows = np.unique(np.linspace(0, len(self.lines) - 1, PROBE_LINES).astype(int))

        def search(sentences: list[Sentence]) -> list[Ids]:
            outputs = translate(model, sources := sources_of(sentences), self.decoding)
            objective.count(1, sources=sources)
            objective.count(self.decoding.beam, targets=Sequences.of(outputs))
            return outputs

        with searching(model, objective.compute.bfloat16):
            lines, ids = [self.lines[row] for row in rows], self.ids.select(rows)
            return [x.text for x in translate_lines(self.reader, lines, search, ids)]

    def merit(self, scores: MetricRow) -> tuple[float, float]:
        """Higher is better. The loss breaks ties, as between two BLEU scores of zero."""
        return better_sign(self.select) * scores[self.select], -scores.get("loss", 0.0)
