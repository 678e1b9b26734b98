"""Notices when a model earns its reward without translating better. Such a model is never kept.

Each validation is compared with the start's: the rates of four symptoms, and a metric that the
reward does not contain. Without references, that is the agreement with the start's translations.
"""

import math

from minrisk.config.metrics import better_sign, metric_title
from minrisk.config.rewards import CORPUS_REWARDS, RewardSettings
from minrisk.metrics.eval_set import EvalSet
from minrisk.metrics.scorers import corpus_score
from minrisk.metrics.symptoms import symptoms_of

MetricRow = dict[str, float]

SYMPTOMS = {
    "copied": "copy the source",
    "wrong_language": "are in the wrong language",
    "repetition": "repeat themselves",
    "empty": "are empty",
}
TOLERATED_RISE = 5.0  # points of a symptom's rate
STANDARD_ERRORS = 2.0  # a smaller rise may be chance, on a small validation set
LEAST_AGREEMENT = 40.0  # in chrF. Two sound translations of one text share more.


def untrained_metric(reward: RewardSettings) -> str:
    trained = {CORPUS_REWARDS.get(x.name, x.name) for x in reward.leaves()}
    if "chrf" not in trained:
        return "chrf"
    return "ter" if trained & {"bleu", "gleu"} else "bleu"


class Guard:
    def __init__(self, text: EvalSet, reward: RewardSettings, points: float) -> None:
        """`points` is how far the untrained metric may fall."""
        self.text, self.metric, self.points = text, untrained_metric(reward), points
        self.lines = len(text.sources or ())

    def sound(self, translations: list[str]) -> list[str]:
        """With a blank for each that has a symptom."""
        return ["" if any(symptoms_of(x, n, self.text)) else x for n, x in enumerate(translations)]

    def measure(self, translations: list[str], of_start: list[str]) -> MetricRow:
        """`of_start` holds the start's `sound` translations, if there are no references."""
        found = [symptoms_of(x, line, self.text) for line, x in enumerate(translations)]
        scores = {key: 100 * sum(getattr(x, key) for x in found) / self.lines for key in SYMPTOMS}
        language = self.text.language
        if self.text.references and self.metric == "ter":  # validation has the other two
            scores["ter"] = corpus_score("ter", language, None, translations, self.text.references)
        if kept := [line for line, x in enumerate(of_start) if x]:
            own, others = ([side[line] for line in kept] for side in (translations, of_start))
            scores["agreement"] = corpus_score("chrf", language, None, own, [others])
        return scores

    def _has_risen(self, before: float, after: float) -> bool:
        error = math.sqrt((before * (100 - before) + after * (100 - after)) / self.lines)
        return after - before > max(TOLERATED_RISE, STANDARD_ERRORS * error)

    def signs(self, start: MetricRow, now: MetricRow) -> list[str]:
        """A start that an older release validated lacks some figures."""
        signs = [
            f"{now[key]:.0f}% of its translations {what}, against {start[key]:.0f}% at the start"
            for key, what in SYMPTOMS.items()
            if key in start and self._has_risen(start[key], now[key])
        ]
        if now["reward"] <= start.get("reward", math.inf):
            return signs
        rose, key = (
            f"the reward rose from {start['reward']:.3g} to {now['reward']:.3g}",
            self.metric,
        )
        if key in start and better_sign(key) * (start[key] - now[key]) > self.points:
            signs.append(
                f"{rose} while {metric_title(key)} went from {start[key]:.1f} to {now[key]:.1f}"
            )
        if (agreement := now.get("agreement", 100)) < LEAST_AGREEMENT:
            signs.append(
                f"{rose} while chrF against the start's translations fell to {agreement:.1f}"
            )
        return signs
