"""A study's comparisons, each on the lines that neither side has seen."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from minrisk.config.datasets import TEST_PREFIX
from minrisk.config.metrics import metric_title
from minrisk.data.sequences import Ints
from minrisk.metrics.resampling import Measured
from minrisk.metrics.scorers import shown
from minrisk.metrics.significance import Difference, Outcome, compare
from minrisk.metrics.verdicts import default_margin, level_for
from minrisk.report.markup import Row, Table
from minrisk.report.request import ComparisonRequest
from minrisk.report.results import Output, Results

POOLED = "pooled"  # the name of a run's test sets together
# Once lines have been seen, a comparison needs this many others, or else half of all.
LEAST_UNSEEN = 50
Tests = tuple[str, ...]  # a run's names for test sets that are judged together

CONTROLS = {
    "more-mle": "more MLE",
    "self-training": "self-training",
    "control": "a control",
    "constant": "a constant reward",
    "entropy": "MLE with an entropy bonus",
    "equal-compute": "MLE of equal compute",
    "sequence-level": "sequence-level distillation",
}
ROLES = CONTROLS | {
    "start": "its start",
    "tuned-search": "its start with a tuned search",
    "start-reranked": "its reranked start",
    "reranked": "its model's own decoding",
    "decoding": "its model's own decoding",
    "members": "its single seeds",
    "baseline": "the baseline",
    "outside": "the outside system",
}
ORIGINS = ("start", "decoding", "reranked", "members")  # the roles of what a row was made from
MAIN_ROLES = ("start", "decoding", "members", "baseline", "outside")  # shown line by line too
HEADINGS = {
    "run": "Run",
    "against": "Against",
    "test": "Test",
    "lines": "Lines",
    "metric": "Metric",
    "difference": "Difference",
    "interval": "Interval",
}


@dataclass(frozen=True)
class Comparison:
    """One run against one other, on one metric, and on one test set or several together."""

    request: ComparisonRequest  # with the first of those
    tests: Tests
    test_set: str  # as shown
    names: tuple[str, str]  # the run's and the baseline's, as shown
    sides: tuple[list[Measured], list[Measured]]  # the baseline's seeds and the run's
    difference: Difference
    starts_kept: int = 0  # the seeds in which a control kept step 0

    @property
    def metric(self) -> str:
        return self.difference.metric

    @property
    def outcome(self) -> Outcome:
        return self.difference.outcome

    @property
    def is_significant(self) -> bool:
        return self.outcome in ("better", "worse")

    @property
    def opponent(self) -> str:
        """Its role, or its name where a run may have several in that role."""
        role = self.request.role
        return self.names[1] if role in ("control", "baseline", "outside") else ROLES[role]

    @property
    def sentence(self) -> str:
        found, seeds, aside = self.difference, len(self.sides[0]), ""
        if self.starts_kept == seeds:
            aside = ", which kept step 0 and so is just the start"
        elif self.starts_kept:
            aside = f", which kept step 0, the start, in {self.starts_kept} of {seeds} seeds"
        after, before = (shown(found.metric, x) for x in (found.score, found.baseline_score))
        figures = f"{after} to its {before}, {found.amount} ({found.interval})"
        figures = "the same translations" if found.identical else figures
        return f"Against {self.opponent}{aside}: {figures}."

    def row(self) -> Row:
        asked, found, metric = self.request, self.difference, self.metric
        seeds = dict.fromkeys(asked.seeds + (asked.baseline_seeds or []))
        return {
            **asked.model_dump(include={"run", "baseline", "role"}),
            "test": asked.test if len(self.tests) == 1 else POOLED,
            "seeds": ",".join(map(str, seeds)),
            "bleu_difference": found.mean if metric == "bleu" else None,
            "low": found.shown_bound(found.low),
            "high": found.shown_bound(found.high),
            "p_value": ",".join(f"{p:.4f}" for p in found.bootstrap_p_values),
            "verdict": None,
            "metric": metric,
            "difference": shown(metric, found.mean),
            "p_uncorrected": f"{found.p_value:.4f}",
            "p_corrected": f"{found.corrected_p:.4f}",
            "pairwise": self.outcome,
            "note": None,
            "lines": found.uncertainty.sentences,
        }


class Comparisons:
    """All have one level, that of the study's verdicts, so no interval is at odds with one."""

    def __init__(self, results: Results) -> None:
        self.results, self.request = results, results.request
        self.level = level_for(self.request.looks, len(self.request.verdicts))
        self._asked = {(x.run, x.baseline, x.test): x for x in self.request.comparisons}
        self._pools = {x.run: x.tests for x in self.request.verdicts}
        self._rivals = {x.run: x.rivals for x in self.request.verdicts}
        self._datasets = {x.run: x.dataset for x in self.request.rows}
        self.unseen, self._joined = cache(self._unseen), cache(self._join)

    def _unseen(self, run: str, tests: Tests) -> tuple[list[Ints], int]:
        """The lines to compare of each test set, and the number of the others that were seen.

        A line that an earlier test set has too counts once.
        """
        chosen, seen_count, earlier = list[Ints](), 0, set[frozenset[str]]()
        for split in ((self._datasets[run], TEST_PREFIX + test) for test in tests):
            seen = self.results.seen.among(split, self.request.seen_texts.get(run, []))
            wordings = self.results.seen.wordings[split]
            is_new = np.array([line not in earlier for line in wordings])
            chosen.append(np.flatnonzero(is_new & ~np.array(seen)))
            seen_count += int((is_new & np.array(seen)).sum())
            earlier.update(wordings)
        return chosen, seen_count

    def margin(self, metric: str) -> float:
        given = self.request.margin if metric == self.request.primary else None
        return default_margin(metric) if given is None else given

    def metrics(self, run: str, tests: Tests) -> dict[str, Tests]:
        """Each metric that some of the run's test sets allow, with those. The primary is first."""
        allowed: dict[str, Tests] = {self.request.primary: ()}
        for test in tests:
            for metric in self.results.judge(self._datasets[run], test).scorers:
                allowed[metric] = (*allowed.get(metric, ()), test)
        return {metric: own for metric, own in allowed.items() if own}

    def _join(self, run: str, tests: Tests, metric: str, outputs: tuple[Output, ...]) -> Measured:
        """One seed's translations of those of the run's lines that count."""
        parts = zip(outputs, self.unseen(run, tests)[0], strict=True)
        return Measured.joined([output.measured[metric].select(lines) for output, lines in parts])

    def _compared(self, run: str, baseline: str, tests: Tests, metric: str) -> Comparison | None:
        """None where too few lines are left."""
        results, (lines, seen) = self.results, self.unseen(run, tests)
        if sum(map(len, lines)) < max(min(LEAST_UNSEEN, seen), 1):
            return None
        asked = [self._asked[run, baseline, test] for test in tests]
        before, after = (
            [self._joined(run, tests, metric, seed) for seed in zip(*side, strict=True)]
            for side in zip(*map(results.sides, asked), strict=True)
        )
        if np.isnan(after[0].score):  # the metric passes over all of these lines
            return None
        rivals = self._rivals.get(run, [])
        found = replace(
            compare(before, after),
            level=self.level,
            margin=self.margin(metric),
            rivals=len(rivals) if baseline in rivals else 1,
        )
        models = results.models_of(baseline)[: len(before)] if asked[0].role in CONTROLS else []
        return Comparison(
            *(asked[0], tests, results.label(run, tests[0]) if len(tests) == 1 else POOLED),
            *((results.name(run), results.name(baseline)), (before, after), found),
            starts_kept=sum(model.kept_start for model in models),
        )

    def _wanted(self) -> Iterator[tuple[str, str, Tests, str]]:
        for run, baseline, test in self._asked:
            pool = self._pools.get(run, ())
            is_shared = all((run, baseline, x) in self._asked for x in pool)
            for tests in [*[pool] * is_shared, (test,)]:
                for metric, own in self.metrics(run, tests).items():
                    yield run, baseline, own, metric

    @cached_property
    def all(self) -> list[Comparison]:
        return list(filter(None, (self._compared(*x) for x in dict.fromkeys(self._wanted()))))

    @cached_property
    def main(self) -> list[Comparison]:
        """Those of the runs that get a verdict, without the parts of a pool."""
        judged = [x for x in self.all if x.request.run in self._rivals or not self._rivals]

        def is_part(one: Comparison) -> bool:
            key = one.request.run, one.request.baseline, one.metric
            same = (x for x in judged if (x.request.run, x.request.baseline, x.metric) == key)
            return any({*one.tests} < {*other.tests} for other in same)

        return [x for x in judged if not is_part(x)]


def comparison_table(comparisons: list[Comparison]) -> Table:
    rows = [
        {"run": x.names[0], "against": x.opponent, "test": x.test_set}
        | {"lines": x.difference.uncertainty.sentences, "metric": metric_title(x.metric)}
        | {"difference": shown(x.metric, x.difference.mean, "+"), "interval": x.difference.interval}
        for x in comparisons
    ]
    return Table.of(rows, HEADINGS, words=("run", "against", "test", "metric"))
