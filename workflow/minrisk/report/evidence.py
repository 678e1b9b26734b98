"""Each judged line's statistics, from which a verdict follows again without any text or model."""

import json
import lzma
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from minrisk.config.base import Entry
from minrisk.data.sequences import Floats
from minrisk.metrics.eval_set import EvalSet
from minrisk.metrics.resampling import Measured
from minrisk.metrics.scorers import SACREBLEU_METRICS, SacreScorer, Scorer
from minrisk.metrics.significance import Difference, compare
from minrisk.metrics.verdicts import Verdict, decide
from minrisk.report.judgements import Judgement
from minrisk.storage import check_stamp, staged, stamp


def _columns(seeds: list[Measured]) -> list[list[list[float]]]:
    """[seeds, statistics, lines], as a statistic's values compress best side by side."""
    return [measured.statistics.T.tolist() for measured in seeds]


def _entry(judgement: Judgement) -> Entry:
    first = judgement.rivals[0]
    return {
        **{"run": judgement.asked.run, "name": first.names[0], "test": judgement.test_set},
        **{"metric": first.metric, "level": first.difference.level},
        "margin": first.difference.margin,
        "statistics": _columns(max((x.sides[1] for x in judgement.rivals), key=len)),
        "rivals": [
            {"run": x.request.baseline, "role": x.request.role, "name": x.opponent}
            | {"statistics": _columns(x.sides[0])}
            for x in judgement.rivals
        ],
    }


def write_evidence(path: Path, judgements: list[Judgement]) -> None:
    content = stamp("statistics") | {"verdicts": [_entry(x) for x in judgements if x.rivals]}
    with staged(path) as scratch:
        scratch.write_bytes(lzma.compress(json.dumps(content).encode(), preset=1))


class _Mean(Scorer):
    def statistics(self, hypotheses: list[str]) -> Floats:
        raise NotImplementedError("only stored statistics are summed")


@dataclass(frozen=True)
class Evidence:
    """Of one verdict. `entry` is as it was stored."""

    entry: Entry

    @cached_property
    def _scorer(self) -> Scorer:
        metric, no_text = self.entry["metric"], EvalSet("und", None, [[""]])
        return (SacreScorer if metric in SACREBLEU_METRICS else _Mean)(metric, no_text)

    def measured(self, system: Entry) -> list[Measured]:
        """The seeds of the run's entry, or of a rival's."""
        return [Measured([], np.array(x).T, self._scorer) for x in system["statistics"]]

    @cached_property
    def differences(self) -> list[Difference]:
        """Against each rival."""
        own, rivals = self.measured(self.entry), self.entry["rivals"]
        rules: Entry = {key: self.entry[key] for key in ("level", "margin")}
        rules["rivals"] = len(rivals)
        found = (compare(self.measured(rival), own) for rival in rivals)
        return [replace(x, identical=not x.uncertainty.changed, **rules) for x in found]

    @property
    def decision(self) -> tuple[Verdict, int]:
        return decide(self.differences)


def read_evidence(path: Path) -> list[Evidence]:
    content = json.loads(lzma.decompress(path.read_bytes()))
    check_stamp(content, "statistics", path)
    return list(map(Evidence, content["verdicts"]))
