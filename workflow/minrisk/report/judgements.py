"""Each judged run's verdict: its line of text, its row of verdicts.tsv, and what is behind it."""

from dataclasses import dataclass
from functools import cached_property

from minrisk.metrics.scorers import shown
from minrisk.metrics.verdicts import Verdict, decide
from minrisk.report.advice import advice
from minrisk.report.comparisons import CONTROLS, POOLED, Comparison, Comparisons, Tests
from minrisk.report.gain_sources import GainSources
from minrisk.report.markup import Row, as_tsv
from minrisk.report.request import VerdictRequest

STARTS = ("start", "tuned-search")
COLUMNS = """run metric verdict against difference low high seeds lines test seen margin over_start
    from_length from_worst_lines note""".split()


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


@dataclass(frozen=True)
class Judgement:
    asked: VerdictRequest
    comparisons: Comparisons

    @cached_property
    def _metric_and_tests(self) -> tuple[str, Tests]:
        """The primary metric, unless it needs references that no test set has."""
        allowed = self.comparisons.metrics(self.asked.run, self.asked.tests)
        return next(iter(allowed.items()), (self.comparisons.request.primary, self.asked.tests))

    @property
    def metric(self) -> str:
        return self._metric_and_tests[0]

    @cached_property
    def _own(self) -> list[Comparison]:
        own = (x for x in self.comparisons.all if x.request.run == self.asked.run)
        return [x for x in own if (x.metric, x.tests) == self._metric_and_tests]

    @cached_property
    def rivals(self) -> list[Comparison]:
        """There are none where too few lines are left."""
        return [x for name in self.asked.rivals for x in self._own if x.request.baseline == name]

    @cached_property
    def _lines_and_seen(self) -> tuple[int, int]:
        lines, seen = self.comparisons.unseen(self.asked.run, self._metric_and_tests[1])
        return sum(map(len, lines)), seen

    @property
    def seen(self) -> int:
        return self._lines_and_seen[1]

    @property
    def _seeds(self) -> int:
        own = (x for x in self.comparisons.request.comparisons if x.run == self.asked.run)
        return max(len(x.seeds) for x in own)

    @property
    def _roles(self) -> list[str]:
        return [rival.request.role for rival in self.rivals]

    @cached_property
    def _kept_start(self) -> bool:
        is_trained = not {*self._roles}.isdisjoint([*STARTS, *CONTROLS])
        return is_trained and self.comparisons.results.kept_start(self.asked.run, self._seeds)

    @cached_property
    def _obstacle(self) -> str:
        """Why no number of seeds would give a verdict, if that is so."""
        lines, seen = self._lines_and_seen
        if not self.rivals and seen:
            return (
                f"It or a rival trained or was selected on {seen:,} of its "
                f"{_counted(lines + seen, 'test line')}. Give it a test set of new text."
            )
        if not self.rivals:
            return f"Its test lines give {self.metric} nothing to judge. Name another `primary`."
        if self._roles[0] in CONTROLS and self._decision[0] == "helped":
            return "Its start was not scored. `controls: true` adds it."
        return ""

    @cached_property
    def _decision(self) -> tuple[Verdict, int]:
        """Only a run's start can show that it hurt."""
        verdict, place = decide([rival.difference for rival in self.rivals])
        return "no gain" if verdict == "hurt" and self._roles[0] in CONTROLS else verdict, place

    @property
    def verdict(self) -> Verdict:
        if self._obstacle:
            return "cannot tell"
        return "no gain" if self._kept_start else self._decision[0]

    @property
    def deciding(self) -> Comparison | None:
        """The comparison whose interval gives the verdict, if one does."""
        if self._obstacle or self.verdict != self._decision[0]:
            return None
        return self.rivals[self._decision[1]]

    @property
    def is_open(self) -> bool:
        """Whether more seeds or lines may give it a verdict."""
        return self.verdict == "cannot tell" and not self._obstacle

    @property
    def beat_controls(self) -> bool:
        return self.verdict == "helped" and bool(CONTROLS.keys() & self._roles)

    @cached_property
    def sources(self) -> GainSources | None:
        if not self.rivals or self._roles[0] not in STARTS or self.rivals[0].difference.identical:
            return None
        return GainSources.of(self.rivals[0])

    @property
    def _on_reranking(self) -> str:
        reranked = [x.difference for x in self._own if x.request.role == "start-reranked"]
        if not reranked or reranked[0].outcome == "better":
            return ""
        does = "does" if reranked[0].gain <= 0 or reranked[0].is_under_margin else "may do"
        return f"Reranking its start by the reward {does} as well."

    @cached_property
    def note(self) -> str:
        if self._obstacle:
            return self._obstacle
        if self._kept_start:
            same = self.rivals[0].difference.identical
            return f"It kept step 0, so it is just its start{'' if same else ', decoded anew'}."
        notes = [self._on_reranking]
        if self.verdict == "helped" and self._roles == ["start"]:
            notes.append("With no control, its objective may not be the cause.")
        if self.is_open:
            differences = [rival.difference for rival in self.rivals]
            notes.append(advice(differences, self.asked, self.comparisons.request))
        return " ".join(filter(None, notes))

    @property
    def test_set(self) -> str:
        run, tests = self.asked.run, self._metric_and_tests[1]
        return self.comparisons.results.label(run, tests[0]) if len(tests) == 1 else POOLED

    def _figures(self, deciding: Comparison) -> str:
        found, (lines, seen) = deciding.difference, self._lines_and_seen
        against = deciding.opponent
        if self.verdict == "helped" and len(self.rivals) > 1:
            against += f", the closest of {len(self.rivals)} rivals"
        interval = found.interval
        if found.margin and self.verdict != "hurt" and found.is_under_margin:
            interval += f", under the margin of {found.margin:g}"
        judged = _counted(lines, "unseen line" if seen else "line")
        judged += f" of {lines + seen:,}" * bool(seen)
        seeds = _counted(self._seeds, "seed")
        return f"{found.amount} against {against} ({interval}; {seeds}, {judged})."

    @property
    def headline(self) -> str:
        results = self.comparisons.results
        has_others = sum(x.run == self.asked.run for x in results.request.verdicts) > 1
        opening = results.name(self.asked.run) + f" on {self.test_set}" * has_others
        figures = self._figures(self.deciding) if self.deciding else ""
        return " ".join(filter(None, (f"{opening}: {self.verdict}.", figures, self.note)))

    @property
    def details(self) -> list[str]:
        if self.deciding is None:
            return []
        others = [x for x in self._own if x.request.role == "start-reranked"]
        shown_too = [*self.rivals, *others] if len(self.rivals) > 1 else []
        sentences = [comparison.sentence for comparison in shown_too]
        return [*sentences, self.sources.sentence] if self.sources else sentences

    def row(self) -> Row:
        lines, seen = self._lines_and_seen
        known: Row = {"run": self.asked.run, "metric": self.metric, "verdict": self.verdict}
        known |= {"against": self.asked.rivals[0], "seeds": self._seeds, "test": self.test_set}
        known |= {"lines": lines, "seen": seen, "note": self.note or None}
        known["margin"] = f"{self.comparisons.margin(self.metric):g}"
        if deciding := self.deciding:
            known |= {key: deciding.row()[key] for key in ("difference", "low", "high")}
            known["against"] = deciding.request.baseline
        if deciding and (sources := self.sources):
            parts = {"over_start": sources.against_start.difference.mean}
            parts |= {"from_worst_lines": sources.worst_lines}
            parts |= {} if sources.length is None else {"from_length": sources.length}
            known |= {key: shown(self.metric, part) for key, part in parts.items()}
        return {column: known.get(column) for column in COLUMNS}


def verdict_lines(judgements: list[Judgement]) -> list[str]:
    return as_tsv([judgement.row() for judgement in judgements]) or ["\t".join(COLUMNS)]


def comparison_rows(comparisons: Comparisons, judgements: list[Judgement]) -> list[Row]:
    """Of comparisons.tsv. A verdict stands only beside an interval that would give it."""
    remarks: dict[int, Row] = {}
    for judgement in judgements:
        beside = judgement.rivals if judgement.verdict == "helped" else [judgement.deciding]
        remark = {"verdict": judgement.verdict, "note": judgement.note or None}
        remarks |= dict.fromkeys(map(id, beside), remark)
    return [x.row() | remarks.get(id(x), {}) for x in comparisons.all]
