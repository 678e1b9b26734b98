"""The sentences that fine-tuning changed most, with the changed words marked."""

from difflib import SequenceMatcher
from typing import NamedTuple

from sacrebleu.metrics.chrf import CHRF

from minrisk.report.results import ComparisonRequest, Results

EACH_WAY = 3
Marked = list[tuple[str, bool]]  # runs of words, and whether the other translation lacks them


class Example(NamedTuple):
    line: int
    gain: float  # in chrF
    source: str
    reference: str
    before: Marked
    after: Marked


def marked(before: str, after: str) -> tuple[Marked, Marked]:
    old, new = before.split(), after.split()
    edits = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return (
        [(" ".join(old[a:b]), kind != "equal") for kind, a, b, _, _ in edits if a < b],
        [(" ".join(new[a:b]), kind != "equal") for kind, _, _, a, b in edits if a < b],
    )


def most_changed(results: Results, asked: ComparisonRequest) -> tuple[int, list[Example]]:
    """For the first seed: how many lines changed, and the largest gains and losses."""
    old, new = (
        results.output(run, asked.dataset, asked.test, asked.seeds[0])
        for run in (asked.baseline, asked.run)
    )
    metric, gains = CHRF(), {}
    for row, (before, after, *expected) in enumerate(
        zip(old.lines, new.lines, *new.references, strict=True)
    ):
        if before != after:
            scores = [metric.sentence_score(line, expected).score for line in (before, after)]
            gains[row] = scores[1] - scores[0]
    order = sorted(gains, key=lambda row: -gains[row])
    sources = results.sources(asked.dataset, asked.test)
    return len(order), [
        Example(
            *(row + 1, gains[row], sources[row], new.references[0][row]),
            *marked(old.lines[row], new.lines[row]),
        )
        for row in dict.fromkeys(order[:EACH_WAY] + order[-EACH_WAY:])
    ]
