"""Whether one system's BLEU differs from another's by more than the choice of test sentences."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.significance import PairedTest

from minrisk.data.sequences import Floats, Ints
from minrisk.metrics.corpus import References, bleu_metric

RESAMPLES = 1000
LEVEL = 0.05


@dataclass(frozen=True, eq=False)
class Output:
    """One system's translations of a test set."""

    lines: list[str]
    references: References
    tokenize: str

    @cached_property
    def counts(self) -> Floats:
        """[sentences, 10]. BLEU of any set of sentences follows from the sum of their rows."""
        metric = BLEU(tokenize=self.tokenize, force=True, effective_order=True)
        sentences = zip(self.lines, *self.references, strict=True)
        scores = (metric.sentence_score(line, expected) for line, *expected in sentences)
        return np.array([[x.sys_len, x.ref_len, *x.counts, *x.totals] for x in scores], float)

    @cached_property
    def reference_lengths(self) -> Ints:
        """Of the first reference, in sacreBLEU's words."""
        split = BLEU(tokenize=self.tokenize).tokenizer
        return np.array([len(split(line).split()) for line in self.references[0]])

    @property
    def bleu(self) -> float:
        return bleu_of(self.counts.sum(0))


def bleu_of(counts: Floats) -> float:
    length, expected, *grams = map(round, counts.tolist())
    return BLEU.compute_bleu(grams[:4], grams[4:], length, expected, smooth_method="exp").score


@dataclass(frozen=True)
class Difference:
    """A system less its baseline, in BLEU: the mean over seeds, and its 95% interval."""

    baseline_bleu: float
    bleu: float
    low: float
    high: float
    by_seed: list[float]
    p_values: list[float]

    @property
    def mean(self) -> float:
        return self.bleu - self.baseline_bleu

    @property
    def verdict(self) -> Literal["helped", "hurt", "cannot tell"]:
        if round(self.mean, 2) and (len(self.by_seed) > 1 or self.p_values[0] < LEVEL):
            if self.low > 0 and min(self.by_seed) > 0:
                return "helped"
            if self.high < 0 and max(self.by_seed) < 0:
                return "hurt"
        return "cannot tell"


def _p_value(baseline: Output, system: Output) -> float:
    """sacreBLEU's paired bootstrap. Given no difference at all, that would give its lowest p."""
    if baseline.bleu == system.bleu:
        return 1.0
    systems = [("baseline", baseline.lines), ("system", system.lines)]
    metrics = {"BLEU": bleu_metric(system.tokenize, system.references)}
    result = PairedTest(list(systems), metrics, None, "bs", RESAMPLES)()[1]["BLEU"][1]
    assert not isinstance(result, str) and result.p_value is not None
    return result.p_value


def compare(pairs: list[tuple[Output, Output]]) -> Difference:
    """Takes a baseline and a system for each seed. The interval resamples sentences and seeds."""
    random, size = np.random.default_rng(0), len(pairs[0][0].lines)
    weights = random.multinomial(size, np.full(size, 1 / size), RESAMPLES).astype(float)
    scores = np.array([[list(map(bleu_of, weights @ x.counts)) for x in pair] for pair in pairs])
    seeds = random.integers(len(pairs), size=(len(pairs), RESAMPLES))
    differences = np.take_along_axis(scores[:, 1] - scores[:, 0], seeds, 0).mean(0)
    low, high = np.quantile(differences, [LEVEL / 2, 1 - LEVEL / 2]).tolist()
    before, after = np.mean([[x.bleu for x in pair] for pair in pairs], 0).tolist()
    by_seed = [system.bleu - baseline.bleu for baseline, system in pairs]
    return Difference(before, after, low, high, by_seed, [_p_value(*pair) for pair in pairs])
