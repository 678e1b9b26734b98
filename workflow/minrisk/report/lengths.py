"""Scores and gains by sentence length."""

from itertools import cycle
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from sacrebleu.metrics.bleu import BLEU

from minrisk.config.metrics import metric_title
from minrisk.data.sequences import Ints
from minrisk.metrics.eval_set import EvalSet
from minrisk.metrics.significance import Difference
from minrisk.report.comparisons import MAIN_ROLES, Comparison, Comparisons
from minrisk.report.markup import Row
from minrisk.report.plots import legend_beside, panels, run_colours
from minrisk.report.results import Output, Results
from minrisk.report.shares import shares_of_gain

GROUPS = 5
MARKERS = "osD^v"  # tell apart the baselines of one run


class Group(NamedTuple):
    shortest: int
    longest: int
    lines: Ints

    @property
    def name(self) -> str:
        span = " to ".join(map(str, dict.fromkeys([self.shortest, self.longest])))
        return f"{span}\n({len(self.lines)})"


def _lengths(text: EvalSet) -> Ints:
    """The words of each line's first reference, or failing that of its source."""
    split = BLEU(tokenize=text.bleu_tokenizer).tokenizer
    lines = text.references[0] if text.references else text.sources or []
    return np.array([len(split(line).split()) for line in lines])


def _groups(lengths: Ints) -> list[Group]:
    """Of about equal size."""
    tops = np.unique(np.quantile(lengths, np.arange(1, GROUPS + 1) / GROUPS, method="inverted_cdf"))
    members = (np.flatnonzero(np.searchsorted(tops, lengths) == n) for n in range(len(tops)))
    return [Group(int(lengths[x].min()), int(lengths[x].max()), x) for x in members]


def _axis_label(text: EvalSet) -> str:
    return f"words in the {'reference' if text.references else 'source'} (sentences)"


class Gain(NamedTuple):
    """A group's share of a comparison's difference."""

    comparison: Comparison
    group: Group
    difference: Difference

    def row(self) -> Row:
        """With enough digits for the shares to add up."""
        found = self.difference
        figures = {"difference": found.mean, "low": found.low, "high": found.high}
        return {
            **{key: self.comparison.row()[key] for key in ("run", "baseline", "role", "test")},
            "metric": found.metric,
            "shortest": self.group.shortest,
            "longest": self.group.longest,
            "sentences": len(self.group.lines),
            **{key: f"{value:z.6g}" for key, value in figures.items()},
        }


def gains_by_length(comparisons: Comparisons) -> list[Gain]:
    """Without the groups in which a metric counts no line."""
    gains = []
    for whole in (x for x in comparisons.main if x.request.role in MAIN_ROLES):
        asked, (old, new) = whole.request, whole.sides
        texts = (comparisons.results.judge(asked.dataset, test).text for test in whole.tests)
        parts = zip(texts, comparisons.unseen(asked.run, whole.tests)[0], strict=True)
        groups = _groups(np.concatenate([_lengths(text)[lines] for text, lines in parts]))
        shares = shares_of_gain(old, new, [group.lines for group in groups])
        gains += [
            Gain(whole, group, share)
            for group, share in zip(groups, shares, strict=True)
            if not np.isnan(new[0].select(group.lines).score)
        ]
    return gains


def plot_gains_by_length(results: Results, gains: list[Gain]) -> Figure | None:
    """Runs share a panel if they were judged on the same lines."""
    plots: dict[tuple[str, str, int], dict[tuple[str, str], list[Gain]]] = {}
    for gain in gains:
        whole, asked = gain.comparison, gain.comparison.request
        panel = whole.test_set, whole.metric, whole.difference.uncertainty.sentences
        plots.setdefault(panel, {}).setdefault((asked.run, asked.baseline), []).append(gain)
    if not plots:
        return None
    page, grid = panels(len(plots), 1, (9, 2.8))
    colour = run_colours(results)
    baselines = dict.fromkeys(x.comparison.request.baseline for x in gains)
    marker = dict(zip(baselines, cycle(MARKERS)))
    for axes, ((test_set, metric, _), pairs) in zip(grid, plots.items(), strict=True):
        axes.axhline(0, color="black", linewidth=0.8)
        for number, ((run, baseline), own) in enumerate(pairs.items()):
            axes.errorbar(
                np.arange(len(own)) + 0.5 * ((number + 0.5) / len(pairs) - 0.5),
                [gain.difference.mean for gain in own],
                [gain.difference.high - gain.difference.mean for gain in own],
                fmt=marker[baseline],
                markersize=4,
                color=colour[run],
                label=f"{results.name(run)} less {results.name(baseline)}",
            )
        axes.set_xticks(range(len(own)), [gain.group.name for gain in own])
        asked = own[0].comparison.request
        text = results.judge(asked.dataset, asked.test).text
        axes.set(xlabel=_axis_label(text), ylabel="share of the gain")
        axes.set_title(f"{metric_title(metric)} on {test_set}", fontsize="medium")
        legend_beside(axes)
    return page


def plot_lengths(results: Results) -> Figure | None:
    """Each test set's first metric."""
    tests: dict[str, dict[str, list[Output]]] = {}
    for result in (x for x in results.rows if x.output.measured):
        runs = tests.setdefault(result.request.label, {})
        runs.setdefault(result.request.run, []).append(result.output)
    if not tests:
        return None
    page, grid = panels(len(tests), 1, (9, 3))
    colour = run_colours(results)
    for axes, (test_set, runs) in zip(grid, tests.items(), strict=True):
        judge = next(iter(runs.values()))[0].judge
        groups, metric = _groups(_lengths(judge.text)), next(iter(judge.scorers))
        names = [group.name for group in groups]
        for run, outputs in runs.items():
            scores = [[x.measured[metric].select(y.lines).score for y in groups] for x in outputs]
            label = results.name(run)
            axes.plot(names, np.mean(scores, 0), ".-", color=colour[run], lw=1, label=label)
        axes.set(xlabel=_axis_label(judge.text), ylabel=metric_title(metric))
        axes.set_title(test_set, fontsize="medium")
        legend_beside(axes)
    return page
