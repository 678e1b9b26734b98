"""How a study is shown: its names, its tables' cells, its edits, its colours and its shares."""

import numpy as np
import pytest
from matplotlib.colors import to_hex
from sacrebleu import corpus_bleu

from made_up import REFERENCES, translations, write_study
from minrisk.config.base import parse
from minrisk.config.decoding import Decoding
from minrisk.metrics.eval_set import EvalSet
from minrisk.metrics.resampling import Measured
from minrisk.metrics.scorers import build_scorer
from minrisk.report import breakdowns, curves, lengths
from minrisk.report.edits import marked
from minrisk.report.markup import Table
from minrisk.report.methods import search_text
from minrisk.report.names import display_name
from minrisk.report.request import TableRequest
from minrisk.report.shares import shares_of_gain
from minrisk.report.study import StudyReport

BLACK = "#000000"  # of the line at zero


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def report_of(*study):
    return StudyReport(parse(TableRequest, write_study(*study), ""))


def names_of(runs, names):
    rows = [{"run": run, "dataset": "toy", "test": "news"} for run in runs]
    request = TableRequest(study="toy", rows=rows, names=names)
    return [display_name(request, run) for run in runs]


def test_controls_have_readable_names_unless_the_study_names_them():
    runs = ["constant", "a.lr-0.1", "a.more-mle", "a.sequence-level", "a.entropy", "a.reranked"]
    assert names_of(runs, {"a": "MRT", "a.entropy": "Mine"}) == [
        *("constant", "a.lr-0.1", "More MLE", "Sequence-level distillation"),
        *("Mine", "MRT with reranking"),
    ]


def test_a_control_names_its_run_where_several_runs_have_controls():
    assert names_of(["a.more-mle", "b.constant", "b.tuned-search"], {"a": "MRT"}) == [
        *("More MLE for MRT", "Constant reward for b", "b with tuned search")
    ]


def test_a_kept_start_is_called_so_and_has_no_difference():
    report = report_of("{}", {}, {("toy-mrt", 1): {"best": {"step": 0}}})
    start, run = report.paper.plain.cells
    assert run == ["toy-mrt (kept its start)", *start[1:]]
    assert "(kept its start)" in report.paper.latex() and "+0" not in report.paper.latex()
    assert [row[-1] for row in report.summary.scores.cells] == ["", "kept its start (1 of 1)"]


def test_latex_cuts_decimals_at_their_points_and_pads_deviations():
    cells = [["-8.5 ± 12.25", "7", "0:00:05"], ["112 ± 3.50", "120", "1:00:00"], ["", "", ""]]
    lines = Table(["A", "B", "C"], cells, [True] * 3).latex().splitlines()
    assert lines[0] == r"\begin{tabular}{r@{}lrr}"
    assert lines[4:7] == [
        r"$-8$&.5 $\pm$ 12.25 & 7 & 0:00:05 \\",
        r"$112$& $\pm$ \phantom{0}3.50 & 120 & 1:00:00 \\",
        r"& &  &  \\",
    ]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Yes[,] he came home.", "Yes he[,] came home."),
        ("a [red ]cat", "a cat[ sat]"),
        ("the [big red] cat", "the [small grey] cat"),
        ("He came[ ].", "He came."),
        ("यह [किताब] है", "यह [किताबें] है"),
        ("", "[Hello.]"),
    ],
)
def test_only_what_changed_is_marked(before, after):
    plain = (x.replace("[", "").replace("]", "") for x in (before, after))
    shown = ["".join(f"[{x}]" if changed else x for x, changed in y) for y in marked(*plain)]
    assert shown == [before, after]


def test_text_without_spaces_is_marked_by_character():
    assert marked("我回家", "我们回家", True)[1] == [("我", False), ("们", True), ("回家", False)]


@pytest.mark.parametrize(
    ("search", "text"),
    [
        ({"beam": 4, "alpha": 0.6}, "beam 4, length penalty 0.6 (power)"),
        ({"rerank": {"name": "length"}}, "beam 5, length penalty 1 (power), reranked by length"),
        ({"mbr": True, "style": 2}, "MBR by gleu over 32 samples, epsilon 0.02, style 2"),
    ],
)
def test_a_search_is_described(search, text):
    assert search_text(Decoding(**search)) == text


def test_a_run_has_one_colour_in_every_plot():
    report = report_of("{}", {"toy-mrt": 0.1})
    results = report.results

    def colours(figure):
        lines = (line for axes in figure.axes for line in axes.lines if len(line.get_xdata()))
        return list(dict.fromkeys(x for line in lines if (x := to_hex(line.get_color())) != BLACK))

    start, run = colours(lengths.plot_lengths(results))
    assert colours(breakdowns.plot_compute(results)) == [start, run]
    assert colours(curves.plot_curves("", results)) == [start, run]
    assert colours(curves.plot_diagnostics(results)) == [run]
    assert colours(breakdowns.plot_gains(results, report.comparisons.main)) == [run]
    gains = lengths.gains_by_length(report.comparisons)
    assert colours(lengths.plot_gains_by_length(results, gains)) == [run]


def test_shares_add_up_where_the_brevity_penalty_moves_and_an_unchanged_group_has_none():
    """The start is too short in one group and too long in another, and has one seed to two."""
    start = translations(0.3, 1)
    start[:40] = [" ".join(line.split()[:4]) for line in start[:40]]
    start[40:80] = [f"{line} and more" for line in start[40:80]]
    seeds = [translations(0.2, seed)[:80] + start[80:] for seed in (1, 2)]
    scorer = build_scorer("bleu", EvalSet("en", None, [REFERENCES]))
    old, *new = (Measured.of(lines, scorer) for lines in [start, *seeds])
    shares = shares_of_gain([old], new, np.split(np.arange(120), 3))
    before, *after = (corpus_bleu(lines, [REFERENCES]).score for lines in [start, *seeds])
    assert sum(share.mean for share in shares) == pytest.approx(np.mean(after) - before)
    assert shares[0].mean > 1
    assert (shares[2].low, shares[2].high) == (0, 0)
