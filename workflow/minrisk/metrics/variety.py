"""How good several translations of one text are, and how much they differ."""

from itertools import permutations
from statistics import fmean

import numpy as np

from minrisk.metrics.eval_set import EvalSet
from minrisk.metrics.scorers import build_scorer, corpus_score


def variety(outputs: list[list[str]], text: EvalSet) -> dict[str, float]:
    """`outputs` holds two or more whole translations."""
    mutual = [
        corpus_score("bleu", text.language, None, one, [other])
        for one, other in permutations(outputs, 2)
    ]
    differing = fmean(len(set(line)) > 1 for line in zip(*outputs, strict=True))
    figures = {"mutual_bleu": fmean(mutual), "differing": 100 * differing}
    if not text.references:
        return figures
    bleu = build_scorer("bleu", text)
    statistics = np.stack([bleu.statistics(output) for output in outputs])
    winners = np.stack([bleu.sentence_scores(own) for own in statistics]).argmax(0)
    best = statistics[winners, np.arange(len(winners))]
    return figures | {
        "mean_bleu": float(bleu.scores(statistics.sum(1)).mean()),
        "best_bleu": float(bleu.scores(best.sum(0, keepdims=True))[0]),
    }
