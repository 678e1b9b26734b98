"""Scores sentence by sentence: all of them, and the sentences that a run changed."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from minrisk.config.metrics import better_sign, metric_title
from minrisk.metrics import symptoms
from minrisk.metrics.scorers import shown
from minrisk.report.comparisons import CONTROLS, MAIN_ROLES, ROLES
from minrisk.report.edits import Marked, marked
from minrisk.report.request import ComparisonRequest
from minrisk.report.results import Results


def sentence_lines(results: Results) -> Iterator[str]:
    """sentences.tsv. It holds no text: `line` counts from 1 in the translations' own files."""
    yield "\t".join(["run", "test", "seed", "line", *results.metrics, *symptoms.HEADINGS])
    for result in results.rows:
        asked, measured = result.request, result.output.measured
        for line, flags in enumerate(result.output.symptoms):
            cells = [asked.run, asked.test, str(asked.seed), str(line + 1)]
            cells += (
                shown(key, measured[key].by_sentence[line]) if key in measured else ""
                for key in results.metrics
            )
            yield "\t".join([*cells, *("" if flag is None else str(int(flag)) for flag in flags)])


class Change(NamedTuple):
    line: int
    gains: list[str]  # one for each metric
    source: str
    references: list[str]
    before: Marked
    after: Marked
    symptoms: list[str]  # of the run's translation


class Changes(NamedTuple):
    title: str
    metrics: list[str]
    lines: list[Change]


def _changes(results: Results, asked: ComparisonRequest) -> Changes:
    old, new = (side[0] for side in results.sides(asked))
    text, metrics = new.judge.text, sorted(new.measured, key=lambda key: key != "chrf")
    gains = {key: new.measured[key].by_sentence - old.measured[key].by_sentence for key in metrics}
    lines = [line for line, after in enumerate(new.lines) if after != old.lines[line]]
    for key in metrics[:1]:
        lines.sort(key=(-better_sign(key) * np.nan_to_num(gains[key])).__getitem__)
    changes = [
        Change(
            line + 1,
            [shown(key, gains[key][line], "+") for key in metrics],
            text.sources[line] if text.sources else "",
            text.expected(line),
            *marked(old.lines[line], new.lines[line], text.unspaced),
            [name for name, has in new.symptoms[line]._asdict().items() if has],
        )
        for line in lines
    ]
    test_set = results.label(asked.run, asked.test)
    title = (
        f"{results.name(asked.run)} against {ROLES[asked.role]} ({results.name(asked.baseline)}): "
        f"{len(lines):,} of {len(new.lines):,} lines of {test_set} differ"
    )
    return Changes(title, list(map(metric_title, metrics)), changes)


def main_comparisons(results: Results) -> list[ComparisonRequest]:
    """Those in which neither side is a control, or an added search."""
    asked = results.request.comparisons
    controls = {x.baseline for x in asked if x.role in CONTROLS}
    return [x for x in asked if x.role in MAIN_ROLES and x.run not in controls]


def changed_sentences(results: Results) -> list[Changes]:
    """For the first seed, with the largest gains first."""
    return [_changes(results, asked) for asked in main_comparisons(results)]
