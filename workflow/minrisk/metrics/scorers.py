"""Every metric in one form: a row of statistics for each sentence, and a score from their sum.

So the score of any sample of sentences follows without scoring them again.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from sacrebleu.metrics.base import Metric as SacreMetric
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF
from sacrebleu.metrics.ter import TER

from minrisk.config.metrics import (
    Metric,
    metric_key,
    metric_title,
    needs_references,
    reward_of,
    rewards_among,
)
from minrisk.config.rewards import RewardSettings
from minrisk.data.cleaning import fits_length
from minrisk.data.sequences import Floats
from minrisk.errors import UserError
from minrisk.metrics.base import Reward
from minrisk.metrics.corpus import References, bleu_metric, without_blanks
from minrisk.metrics.eval_set import EvalSet
from minrisk.metrics.rewards import text_reward
from minrisk.metrics.user_reward import UserReward

SACREBLEU_METRICS = ("bleu", "chrf", "chrf++", "ter")
# The rewards that judge only some lines, and what such a line has.
SELECTIVE_REWARDS = {"keeps": "something to keep", "terms": "a term"}


class Scorer(ABC):
    def __init__(self, key: str, text: EvalSet) -> None:
        self.key, self.text = key, text

    @abstractmethod
    def statistics(self, hypotheses: list[str]) -> Floats:
        """[sentences, statistics]"""

    def scores(self, totals: Floats) -> Floats:
        """[samples, statistics] -> [samples]. By default, a sum and a count give a mean,
        which is NaN for a sample without any line that counts."""
        with np.errstate(invalid="ignore"):
            return totals[:, 0] / totals[:, 1]

    def sentence_scores(self, statistics: Floats) -> Floats:
        return self.scores(statistics)

    @property
    def signature(self) -> str | None:
        return None

    @property
    def counted_lines(self) -> int | None:
        """How many lines it judges, if it may pass over some."""
        return None


class SacreScorer(Scorer):
    """Through the two methods that sacreBLEU's own significance tests are built on."""

    def __init__(self, key: str, text: EvalSet) -> None:
        super().__init__(key, text)
        if not text.references:
            raise UserError(f"{metric_title(key)} needs references, and there are none.")
        self._known: dict[tuple[int, str], list[float]] = {}  # systems share many of their lines

    @cached_property
    def _metric(self) -> SacreMetric:
        if self.key == "bleu":
            return bleu_metric(self.text.bleu_tokenizer, self.text.references)
        references = without_blanks(self.text.references)
        if self.key == "ter":
            split = self.text.unspaced
            return TER(normalized=split, asian_support=split, references=references)
        return CHRF(word_order=2 * (self.key == "chrf++"), references=references)

    def statistics(self, hypotheses: list[str]) -> Floats:
        metric: Any = self._metric
        for line, hypothesis in enumerate(hypotheses):
            if (line, hypothesis) not in self._known:
                self._known[line, hypothesis] = metric._compute_segment_statistics(
                    metric._preprocess_segment(hypothesis), metric._ref_cache[line]
                )
        return np.array([self._known[place] for place in enumerate(hypotheses)], float)

    def scores(self, totals: Floats) -> Floats:
        return np.array([self._metric._compute_score_from_stats(x).score for x in totals.tolist()])

    def sentence_scores(self, statistics: Floats) -> Floats:
        if self.key != "bleu":
            return self.scores(statistics)
        metric = BLEU(effective_order=True)  # a short sentence has no 4-grams
        return np.array([metric._compute_score_from_stats(x).score for x in statistics.tolist()])

    @property
    def signature(self) -> str:
        return str(self._metric.get_signature())


def _to_average(values: Floats) -> Floats:
    return np.stack([values, np.ones(len(values))], 1)


class LengthScorer(Scorer):
    """The percentage of lines within 10% of their source's characters, spaces not counted."""

    def statistics(self, hypotheses: list[str]) -> Floats:
        if self.text.sources is None:
            raise UserError("the metric `length` needs the source text. Name it with --source.")
        return _to_average(100.0 * np.array(list(map(fits_length, self.text.sources, hypotheses))))


class RewardScorer(Scorer):
    """A reward's mean, each sentence against the reference that suits it best.

    A built-in reward is given in percent, like the other metrics, and a user's as it is.
    """

    def __init__(self, key: str, text: EvalSet, settings: RewardSettings, device: str) -> None:
        super().__init__(key, text)
        self.device = device
        self.settings = settings.model_copy(update={"scale": 100.0 if in_percent(key) else 1.0})

    @cached_property
    def _reward(self) -> Reward:
        """It may load a model, which the sums of stored statistics do not need."""
        return text_reward(self.settings, self.text.language, self.device)

    @cached_property
    def _counted(self) -> Floats | None:
        if self.settings.name not in SELECTIVE_REWARDS or self.text.sources is None:
            return None
        return np.array(list(map(self._reward.applies_to, self.text.sources)), float)

    @property
    def counted_lines(self) -> int | None:
        return None if self._counted is None else int(self._counted.sum())

    @property
    def signature(self) -> str | None:
        if self._counted is None:
            return None
        what = SELECTIVE_REWARDS[self.settings.name]
        return f"{self.counted_lines} of {len(self._counted)} lines have {what}"

    def statistics(self, hypotheses: list[str]) -> Floats:
        rows = _to_average(self._rewards(hypotheses))
        return rows if self._counted is None else rows * self._counted[:, None]

    def _rewards(self, hypotheses: list[str]) -> Floats:
        reward, text = self._reward, self.text
        if not text.references:
            return reward(text.sources, hypotheses, None)
        pairs = [(line, x) for line in range(len(hypotheses)) for x in text.expected(line) or [""]]
        lines = [line for line, _ in pairs]
        sources = text.sources and [text.sources[line] for line in lines]
        rewards = reward(sources, [hypotheses[line] for line in lines], [x for _, x in pairs])
        best = np.full(len(hypotheses), -np.inf)
        np.maximum.at(best, lines, rewards)
        return best


def in_percent(key: str) -> bool:
    """Whether a metric runs from 0 to about 100. A user's function has a scale of its own."""
    return ":" not in key and key != "round-trip"


def shown(metric: str, value: float, sign: str = "") -> str:
    """A score, or with the sign "+" a difference, to the digits that it deserves."""
    if np.isnan(value):
        return ""
    return f"{value:{sign}z.2f}" if in_percent(metric) else f"{value:{sign}z.4g}"


def _reads_references(metric: Metric) -> bool:
    own = (x for reward in rewards_among([metric]) for x in reward.leaves() if x.is_users)
    return needs_references(metric) or any(UserReward(x, "und").needs_references() for x in own)


def usable(metrics: list[Metric], text: EvalSet) -> list[Metric]:
    """A test set goes without the metrics that need references or terms which it does not have."""
    possible = (x for x in metrics if text.references or not _reads_references(x))
    return [x for x in possible if build_scorer(x, text).counted_lines != 0]


def build_scorer(metric: Metric, text: EvalSet, device: str = "cpu") -> Scorer:
    """`device` is for a reward that runs a model."""
    key = metric_key(metric)
    if metric in SACREBLEU_METRICS:
        return SacreScorer(key, text)
    if metric == "length":
        return LengthScorer(key, text)
    return RewardScorer(key, text, reward_of(metric), device)


def corpus_score(
    metric: Metric,
    language: str,
    sources: list[str] | None,
    hypotheses: list[str],
    references: References | None,
) -> float:
    """`references` holds a list of lines for each translator."""
    scorer = build_scorer(metric, EvalSet(language, sources, references or []))
    return float(scorer.scores(scorer.statistics(hypotheses).sum(0, keepdims=True))[0])
