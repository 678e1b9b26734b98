"""A study's comparisons, and what they add up to for each fine-tuned run."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Literal

from minrisk.config.metrics import metric_title
from minrisk.metrics.scorers import shown
from minrisk.metrics.significance import Difference, Outcome, compare, corrected
from minrisk.report.markup import Row
from minrisk.report.request import ComparisonRequest
from minrisk.report.results import Results
from minrisk.report.seeds import mismatch

Verdict = Literal["helped", "hurt", "cannot tell"]
VERDICTS: dict[Outcome, Verdict] = {
    "better": "helped",
    "worse": "hurt",
    "cannot tell": "cannot tell",
}
CONTROLS = {
    "more-mle": "more MLE",
    "self-training": "self-training",
    "control": "a control",
    "constant": "a constant reward",
    "entropy": "MLE with an entropy bonus",
    "equal-compute": "MLE of equal compute",
    "sequence-level": "sequence-level distillation of equal compute",
}
ROLES = CONTROLS | {
    "start": "its start",
    "decoding": "its model's own decoding",
    "members": "its single seeds",
    "baseline": "the baseline",
    "outside": "the outside system",
}
AVERAGES = ("bleu_difference", "difference", "low", "high", "p_uncorrected", "p_corrected")


def _listed(words: list[str], conjunction: str = "and") -> str:
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else words[0]


@dataclass(frozen=True)
class Comparison:
    """One run against one other, on one test set and metric."""

    request: ComparisonRequest
    difference: Difference
    names: tuple[str, str]  # the run's and the baseline's, as shown
    test_set: str
    starts_kept: int = 0  # the seeds in which a control kept step 0
    unlike_seeds: bool = False

    @property
    def outcome(self) -> Outcome:
        return "cannot tell" if self.unlike_seeds else self.difference.outcome

    @property
    def opponent(self) -> str:
        """Its role, or its name where a run may have several in that role."""
        role = self.request.role
        return ROLES[role] if role in ("start", *CONTROLS) and role != "control" else self.names[1]

    @property
    def _against(self) -> str:
        seeds, aside = len(self.request.seeds), ""
        if self.starts_kept == seeds:
            aside = ", which kept step 0 and so is just the start"
        elif self.starts_kept:
            aside = f", which kept step 0, the start, in {self.starts_kept} of {seeds} seeds"
        return f"{ROLES[self.request.role]} ({self.names[1]}{aside})"

    @property
    def sentence(self) -> str:
        found, run, against = self.difference, self.names[0], self._against
        if self.unlike_seeds:
            return f"{run} gets no verdict against {against}, as seeds were not made alike."
        if found.identical:
            return f"{run} gives the same translations of {self.test_set} as {against}."
        opening = {
            "better": f"{run} beats {against}",
            "worse": f"{run} is worse than {against}",
            "cannot tell": f"We cannot tell {run} from {against}",
        }[self.outcome]
        seeds = f" over {len(found.by_seed)} seeds" if len(found.by_seed) > 1 else ""
        said = f"{opening} on {self.test_set}{seeds}: {found.figures}. {found.advice}".rstrip()
        alone = (
            self.request.role == "outside" and not seeds
        )  # as an ensemble is, whatever its seeds
        return said + " This covers the choice of test sentences alone." * alone


@dataclass(frozen=True)
class Finding:
    """Whether a run's training helped, on one test set and metric; or any other one comparison."""

    comparisons: list[Comparison]
    kept_start: bool = False  # the run did, in every seed
    is_control: bool = False

    @property
    def of_training(self) -> bool:
        return self.comparisons[0].request.role in ("start", *CONTROLS)

    @property
    def metric(self) -> str:
        return self.comparisons[0].difference.metric

    @property
    def _lacks_start(self) -> bool:
        return self.of_training and all(x.request.role != "start" for x in self.comparisons)

    def _roles(self, outcome: Outcome) -> list[str]:
        return [x.opponent for x in self.comparisons if x.outcome == outcome]

    @property
    def verdict(self) -> Verdict:
        """To have helped, a run must beat its start and every control."""
        if self.kept_start:
            return "cannot tell"
        if len(self._roles("better")) == len(self.comparisons) and not self._lacks_start:
            return "helped"
        hurt = ROLES["start"] in self._roles("worse") if self.of_training else self._roles("worse")
        return "hurt" if hurt else "cannot tell"

    def verdict_of(self, comparison: Comparison) -> Verdict:
        """Beating one baseline is not yet to have helped."""
        if self.kept_start or comparison.outcome == "better":
            return "helped" if self.verdict == "helped" else "cannot tell"
        return VERDICTS[comparison.outcome]

    @property
    def _needs_summary(self) -> bool:
        says_more = len(self.comparisons) > 1 or self.comparisons[0].outcome != "cannot tell"
        return self.of_training and not self.is_control and says_more

    @property
    def headline(self) -> str:
        first = self.comparisons[0]
        run, where = first.names[0], f"{metric_title(self.metric)} on {first.test_set}"
        if self.kept_start:
            same = all(
                x.difference.identical for x in self.comparisons if x.request.role == "start"
            )
            return f"{run} kept step 0, so it is just its start{'' if same else ', decoded anew'}."
        if not self._needs_summary:
            return first.sentence
        better, worse, unsure = map(self._roles, VERDICTS)
        parts = [f"beats {_listed(better)}"] if better else []
        parts += [f"is worse than {_listed(worse)}"] if worse else []
        parts += [f"cannot be told from {_listed(unsure, 'or')}"] if unsure else []
        opening = f"{run} {self.verdict} {where}"
        if self.verdict == "cannot tell":
            opening = f"We cannot tell that {run} helped {where}"
        alone = self.verdict == "helped" and better == [ROLES["start"]]
        caveat = " With no control, that does not show its objective to be the cause." * alone
        if self._lacks_start:
            caveat = " Its start was not scored: make that a run with `steps: 0`, and use `init`."
        return f"{opening}: it {'; it '.join(parts)}.{caveat}"

    @property
    def details(self) -> list[Comparison]:
        """The comparisons that say more than the headline."""
        if self.kept_start:
            return [x for x in self.comparisons if not x.difference.identical]
        return self.comparisons if self._needs_summary else []

    def row(self, comparison: Comparison) -> Row:
        asked, found, metric = comparison.request, comparison.difference, self.metric
        row = {
            **asked.model_dump(include={"run", "baseline", "role", "test"}),
            "seeds": ",".join(map(str, dict.fromkeys(asked.seeds + (asked.baseline_seeds or [])))),
            "bleu_difference": found.mean if metric == "bleu" else None,
            "low": shown(metric, found.low),
            "high": shown(metric, found.high),
            "p_value": ",".join(f"{p:.4f}" for p in found.bootstrap_p_values),
            "verdict": self.verdict_of(comparison),
            "metric": metric,
            "difference": shown(metric, found.mean),
            "p_uncorrected": f"{found.p_value:.4f}",
            "p_corrected": f"{found.corrected_p:.4f}",
            "pairwise": comparison.outcome,
            "note": "seeds were not made alike" if comparison.unlike_seeds else found.advice,
        }
        return row | dict.fromkeys(AVERAGES if comparison.unlike_seeds else ())


def _compare_runs(results: Results) -> list[Comparison]:
    asked_for, differences = [], []
    for asked in results.request.comparisons:
        sides = results.sides(asked)
        for metric in sides[1][0].judge.compared:
            asked_for.append(asked)
            differences.append(compare(*([x.measured[metric] for x in side] for side in sides)))
    unlike = cache(lambda system: bool(mismatch(results, system)))
    return [
        Comparison(
            *(asked, difference, (results.name(asked.run), results.name(asked.baseline))),
            results.label(asked.run, asked.test),
            sum(x.kept_start for x in results.models_of(asked.baseline) if asked.role in CONTROLS),
            unlike(asked.run) or unlike(asked.baseline),
        )
        for asked, difference in zip(asked_for, corrected(differences), strict=True)
    ]


def grouped(comparisons: list[Comparison], kept_start: Callable[[str], bool]) -> list[Finding]:
    """A run's comparisons with its start and its controls make one finding."""
    groups: dict[tuple[str, ...], list[Comparison]] = {}
    for comparison in comparisons:
        asked = comparison.request
        other = "" if asked.role in ("start", *CONTROLS) else asked.baseline
        key = (asked.run, asked.test, comparison.difference.metric, other)
        groups.setdefault(key, []).append(comparison)
    controls = {x.request.baseline for x in comparisons if x.request.role in CONTROLS}
    return [
        Finding(group, kept_start=not other and kept_start(run), is_control=run in controls)
        for (run, _, _, other), group in groups.items()
    ]


def find(results: Results) -> list[Finding]:
    def kept_start(run: str) -> bool:
        return all(model.kept_start for model in results.models_of(run))

    return grouped(_compare_runs(results), kept_start)


def worth_saying(findings: list[Finding]) -> list[Finding]:
    """Without those that repeat another word for word. The controls' own come last."""
    distinct = {(x.headline, *(y.sentence for y in x.details)): x for x in findings}
    return sorted(distinct.values(), key=lambda finding: finding.is_control)
