"""What a study's table says, given what its runs left on disk."""

import re
from pathlib import Path

import pytest
from sacrebleu import corpus_bleu

from made_up import REFERENCES, translations, write_study
from minrisk.config import paths
from minrisk.config.base import parse
from minrisk.report.judgements import comparison_rows
from minrisk.report.lengths import gains_by_length
from minrisk.report.markup import latex_text, markdown_text
from minrisk.report.request import TableRequest
from minrisk.report.study import StudyReport
from minrisk.report.tables import spread
from minrisk.storage import read_json, write_json, write_lines

CONTROLLED = "studies: {toy: {controls: true}}"
CONTROLS = [f"toy-mrt.{kind}" for kind in ("more-mle", "constant", "equal-compute")]
KEPT_START = {"best": {"step": 0}}


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def report_of(request):
    return StudyReport(parse(TableRequest, request, ""))


def verdicts(report, run="toy-mrt", metric="bleu"):
    rows = comparison_rows(report.comparisons, report.judgements)
    return [(x["pairwise"], x["verdict"]) for x in rows if (x["run"], x["metric"]) == (run, metric)]


def judged(report):
    """The one row of verdicts.tsv, and its line of text."""
    (judgement,) = report.judgements
    return judgement.row(), judgement.headline


def page(report):
    return report.markdown()[0]


def test_a_run_that_beats_its_start_and_every_control_helped():
    report = report_of(write_study(CONTROLLED, {"toy-mrt": 0.2, CONTROLS[1]: 0.25}))
    row, line = judged(report)
    assert list(row)[:9] == "run metric verdict against difference low high seeds lines".split()
    assert [row[key] for key in ("verdict", "against", "seeds", "lines")] == [
        *("helped", CONTROLS[1], 1, 120)
    ]
    scores = [corpus_bleu(translations(x, 1), [REFERENCES]).score for x in (0.2, 0.25)]
    assert row["difference"] == f"{scores[0] - scores[1]:.2f}"
    assert line == (
        f"toy-mrt: helped. +{row['difference']} BLEU against a constant reward, the closest of 5 "
        f"rivals (+{row['low']} to +{row['high']}; 1 seed, 120 lines)."
    )
    assert report.ending()[0].endswith(f"|\n\n{line}")
    assert verdicts(report) == [("better", "helped")] * 5
    assert verdicts(report, metric="chrf") == [("better", None)] * 5
    assert "cover the choice of test sentences alone" in page(report)
    assert [cell[-2:] for cell in report.paper.plain.cells[1][1:]] == ["*†", ")*"]


@pytest.mark.parametrize(
    ("slips", "verdict", "against"),
    [
        ({"toy-mrt": 0.35} | dict.fromkeys(CONTROLS, 0.5), "hurt", "toy_mle"),
        ({"toy-mrt": 0.2, CONTROLS[2]: 0.1}, "no gain", CONTROLS[2]),
        ({"toy-mrt": 0.2, "toy_mle.tuned-search": 0.2}, "no gain", "toy_mle.tuned-search"),
        ({"toy-mrt": 0.2, CONTROLS[2]: 0.203}, "cannot tell", CONTROLS[2]),
    ],
)
def test_any_one_rival_keeps_a_run_from_having_helped(slips, verdict, against):
    report = report_of(write_study(CONTROLLED, slips))
    row, _ = judged(report)
    assert (row["verdict"], row["against"]) == (verdict, against)
    assert [x for _, x in verdicts(report) if x] == [verdict]
    assert "†" not in report.paper.plain.cells[1][1]


def test_the_primary_metric_and_the_margin_decide():
    def row(keys):
        return judged(report_of(write_study(f"studies: {{toy: {{{keys}}}}}", {"toy-mrt": 0.297})))[
            0
        ]

    assert [row(x)["metric"] for x in ("", "metrics: [ter, chrf]", "primary: chrf")] == [
        *("bleu", "ter", "chrf")
    ]
    assert [row(x)["verdict"] for x in ("margin: 0.1", "margin: 9")] == ["cannot tell", "no gain"]


def test_each_further_verdict_or_look_widens_the_intervals():
    def width(study):
        config = f"runs: {{other: {{like: toy-mrt, lr: 0.1}}}}\nstudies: {{toy: {{{study}}}}}"
        row = report_of(write_study(config, {"toy-mrt": 0.2})).judgements[0].row()
        return float(row["high"]) - float(row["low"])

    three = "seeds: [1, 2, 3]"
    assert width(three) < width(f"{three}, runs: [toy-mrt, other]") < width("seeds: auto")


def test_cannot_tell_ends_with_the_config_line_that_would_and_its_hours():
    request = write_study("studies: {toy: {seeds: [1, 2, 3], margin: 0.1}}", {"toy-mrt": 0.295})
    usage = {"logs/finetune/a.usage.json": 3000, "logs/decode/a.usage.json": 600}
    for name, seconds in usage.items():
        write_json(Path(paths.RESULTS, name), {"seconds": seconds})
    request["verdicts"][0]["usage"] = list(usage)
    _, line = judged(report_of(request))
    seeds, hours = re.search(
        r"To tell: `seeds: {up_to: (\d+)}` \((\S+) hours more\)", line
    ).groups()
    assert float(hours) == int(seeds) - 3 > 0


def test_a_run_or_control_that_kept_step_0_is_called_the_start():
    report = report_of(write_study(CONTROLLED, {"toy-mrt": 0.2}, {(CONTROLS[0], 1): KEPT_START}))
    assert "Against more MLE, which kept step 0 and so is just the start:" in page(report)
    for slips, ending in ((0.3, "its start."), (0.2, "its start, decoded anew.")):
        request = write_study("{}", {"toy-mrt": slips}, {("toy-mrt", 1): KEPT_START})
        row, line = judged(report_of(request))
        assert row["verdict"] == "no gain" and line.endswith(f"kept step 0, so it is just {ending}")
        assert row["low"] == ("0.00" if slips == 0.3 else None)


@pytest.mark.parametrize(("slips", "said"), [(0.1, "does as well"), (0.203, "may do"), (0.3, "")])
def test_the_verdict_says_if_reranking_alone_does_as_well(slips, said):
    config = f"{CONTROLLED}\nruns: {{toy-mrt: {{objective: {{name: mrt, reward: length}}}}}}"
    report = report_of(write_study(config, {"toy-mrt": 0.2, "toy-mrt.start-reranked": slips}))
    row, line = judged(report)
    assert row["verdict"] == "helped" and said in line and ("Reranking" in line) == bool(said)
    assert [cells[0] for cells in report.summary.scores.cells[-2:]] == [
        *("The start of toy-mrt with reranking", "toy-mrt with reranking")
    ]


def _start_says(lines):
    write_lines(Path(paths.run_folder("toy_mle", 1), "news.txt"), lines)


def test_a_gain_in_length_alone_is_put_down_to_the_brevity_penalty():
    request = write_study("{}", {"toy-mrt": 0})
    _start_says(" ".join(line.split()[:-1]) for line in REFERENCES)
    row, _ = judged(report_of(request))
    assert row["from_length"] == row["over_start"] == row["difference"]
    assert 0 < float(row["from_worst_lines"]) < float(row["difference"]) / 20


def test_a_gain_from_a_few_lines_that_looped_is_put_down_to_them():
    request, lines = write_study("{}", {}), translations(0.3, 1)
    _start_says([*lines[:-2], *(f"{line} {'und ' * 50}" for line in lines[-2:])])
    report = report_of(request)
    row, _ = judged(report)
    assert row["from_worst_lines"] == row["over_start"] != row["from_length"] == "0.00"
    assert f"+{row['over_start']} comes from the 3 lines that the start did worst on" in page(
        report
    )


def test_test_sets_are_pooled_unless_the_study_says_not_to():
    two = "datasets: {toy: {tests: {test: x}}}\nstudies: {toy: {pool: %s}}"
    request = write_study(two % "true", {"toy-mrt": 0.2})
    write_lines(Path(paths.run_folder("toy-mrt", 1), "test.txt"), translations(0.4, 1))
    report = report_of(request)
    row, _ = judged(report)
    outputs = (translations(0.2, 1) + translations(0.4, 1), translations(0.3, 1) * 2)
    after, before = (corpus_bleu(lines, [REFERENCES * 2]).score for lines in outputs)
    assert (row["test"], row["lines"], row["difference"]) == (
        "pooled",
        240,
        f"{after - before:.2f}",
    )
    assert report.paper.plain.cells[1][-1].startswith(f"{after:.2f}")
    shares = [x.difference for x in gains_by_length(report.comparisons)]
    assert sum(x.mean for x in shares if x.metric == "bleu") == pytest.approx(after - before)
    apart = report_of(write_study(two % "false", {"toy-mrt": 0.2})).judgements
    assert [x.headline.split(":")[0] for x in apart] == ["toy-mrt on news", "toy-mrt on test"]
    write_lines(Path(paths.tokenized("toy", "test-test"), "source.txt"), ["Test-news 7"] * 120)
    assert judged(report_of(request))[0]["lines"] == 120


def test_what_went_wrong_is_flagged():
    records = {
        ("toy_mle", 1): {"diverged": {"step": 7, "cause": "the loss is NaN"}},
        ("toy-mrt", 1): {"constant_reward": True},
        (CONTROLS[1], 1): {"constant_reward": True},
    }
    request = write_study(CONTROLLED, {}, records)
    points = [{"run": "x", "values": {"lr": lr}, "diverged": lr > 1} for lr in (0.1, 9)]
    write_json(Path(paths.run_folder("toy-mrt", 1), "model", paths.SWEEP), points)
    manifest = Path(paths.binary("toy", "train"), "binary.json")
    write_json(manifest, read_json(manifest) | {"missing": ["bank.zip"]})
    report = report_of(request)
    assert report.alerts == [
        "The runs on toy trained without an optional corpus, as bank.zip is missing.",
        "toy_mle diverged by step 7 with seed 1: the loss is NaN. Its model is that of step 5.",
        "In the sweep of toy-mrt, the point (lr: 9) diverged with seed 1.",
        "The reward of toy-mrt never varied with seed 1, so it could teach nothing.",
    ]
    assert all(alert in page(report) for alert in report.alerts)
    flags = [cells[-1] for cells in report.summary.scores.cells]
    assert flags == ["diverged (1 of 1)", "flat reward (1 of 1)", "", "", "", "diverged (1 of 1)"]


def test_each_metric_and_outside_system_is_a_column_or_row_with_verdicts():
    study = "studies: {toy: {seeds: [1, 2, 3], metrics: [ter], outside: {theirs: {news: x}}}}"
    report = report_of(write_study(study, {"toy-mrt": 0.1, "theirs": 0.6}))
    rows = report.summary.by_seed
    assert [row["run"] for row in rows] == ["toy_mle"] * 3 + ["toy-mrt"] * 3 + ["theirs"]
    assert rows[3]["ter"] < rows[0]["ter"] < rows[6]["ter"]
    assert (rows[0]["valid_best"], rows[0]["valid_last"]) == ("35", "33")
    assert verdicts(report, metric="ter") == [("better", "helped"), ("better", None)]
    assert [x.row()["against"] for x in report.judgements] == ["theirs", "toy_mle"]
    assert "widened to allow for 2 verdicts" in page(report)


def test_a_test_set_without_references_is_judged_by_the_metrics_that_need_none():
    request = write_study("studies: {toy: {metrics: [chrf, length]}}", {"toy-mrt": 0.1})
    Path(paths.binary("toy", "test-news"), "reference.txt").unlink()
    report = report_of(request)
    assert judged(report)[0]["metric"] == "length"
    assert [row["bleu"] for row in report.summary.by_seed] == [None, None]


def test_splits_have_plain_names_and_their_share_of_unknown_pieces():
    shown = page(report_of(write_study("datasets: {toy: {tests: {test: x}}}", {})))
    assert all(text in shown for text in ("| test: news ", "| test ", "1.50%, 1.50%"))
    assert "test-" not in shown


def test_seeds_give_a_mean_and_a_sample_deviation():
    assert spread("bleu", [30, 31, 35]) == "32.00 ± 2.65"


def test_a_users_text_stays_text():
    assert latex_text("[a_b] 5% $x$") == r"{[}a\_b] 5\% \$x\$"
    assert markdown_text("a_b _c_ <i> | *d*") == r"a_b \_c\_ \<i\> \| \*d\*"


def test_a_run_whose_start_was_not_scored_never_helped():
    request = write_study(CONTROLLED, {"toy-mrt": 0.2})
    request["verdicts"][0]["rivals"] = CONTROLS
    report = report_of(request)
    assert judged(report)[1].startswith("toy-mrt: cannot tell. Its start was not scored.")
    assert not report.judgements[0].is_open


def test_a_collapse_is_a_warning_unless_the_reward_is_the_constant_controls():
    collapse = {"collapse": {"step": 9, "signs": ["it fell"]}}
    fallen = {(run, 1): collapse for run in ("toy-mrt.constant", "toy-mrt.more-mle", "own")}
    config = """
        studies: {toy: {controls: true, runs: [toy_mle, toy-mrt, own]}}
        runs: {own: {init: toy_mle, objective: {name: reinforce, reward: constant, baseline: none}}}
    """
    report = report_of(write_study(config, {}, fallen))
    assert [x.split(" collapsed")[0] for x in report.alerts] == ["More MLE"]


def test_a_checkpoint_that_the_guard_rejected_is_flagged_with_its_signs():
    rejected = [{"step": n, "signs": [f"{n}% of its translations copy the source"]} for n in (8, 9)]
    text = page(report_of(write_study("{}", {}, {("toy-mrt", 1): {"rejected": rejected}})))
    assert "gamed its reward (1 of 1)" in text
    assert "rejected steps 8, 9. At step 9, 9% of its translations copy the source." in text


@pytest.mark.parametrize(
    ("reward", "flag", "why"),
    [
        (0.6, "gamed its reward", "gamed its reward"),
        (0.2, "got worse", "got worse while its reward fell from 0.4 to 0.2"),
        (0.4, "got worse", "got worse while its reward stayed at 0.4"),
    ],
)
def test_only_a_reward_that_rose_was_gamed(reward, flag, why):
    rejected = [{"step": 10, "signs": ["50% of its translations are empty"]}]
    request = write_study("{}", {}, {("toy-mrt", 1): {"rejected": rejected}})
    curves = read_json(path := Path(paths.run_folder("toy-mrt", 1), "model/curves.json"))
    valid = [x | {"reward": reward if x["step"] else 0.4} for x in curves["valid"]]
    write_json(path, curves | {"valid": valid})
    text = page(report_of(request))
    assert f"{flag} (1 of 1)" in text and f"toy-mrt {why}" in text
    assert ("gamed" in text) == (reward > 0.4)


def test_the_table_says_how_many_lines_had_something_to_keep(monkeypatch):
    monkeypatch.setattr("made_up.SOURCES", ["Nr. 7", *["Satz"] * 119])
    report = report_of(write_study("studies: {toy: {metrics: [keeps], note: }}", {}))
    assert "| 0.00 (n = 1) |" in page(report)
    assert [x.difference.metric for x in gains_by_length(report.comparisons)].count("keeps") == 1
