"""What a study's table says, given what its runs left on disk."""

from pathlib import Path

import pytest

from made_up import write_study
from minrisk.config import paths
from minrisk.config.base import parse
from minrisk.report.lengths import gains_by_length
from minrisk.report.markup import latex_text, markdown_text
from minrisk.report.request import TableRequest
from minrisk.report.sentences import marked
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


def verdicts(report, run="toy-mrt"):
    rows = (finding.row(x) for finding in report.findings for x in finding.comparisons)
    return [(row["pairwise"], row["verdict"]) for row in rows if row["run"] == run]


def page(report):
    return report.markdown()[0]


def test_a_run_that_beats_its_start_and_every_control_helped():
    report = report_of(write_study(CONTROLLED, {"toy-mrt": 0.2}))
    assert verdicts(report) == [("better", "helped")] * 4
    assert "- toy-mrt helped BLEU on news: it beats its start, more MLE, a constant" in page(report)
    assert "cover the choice of test sentences alone" in page(report)
    assert report.paper.plain.cells[1][1].endswith(")*†")


def test_a_run_below_its_start_never_helped_though_it_beats_its_controls():
    report = report_of(write_study(CONTROLLED, {"toy-mrt": 0.35} | dict.fromkeys(CONTROLS, 0.5)))
    assert verdicts(report) == [("worse", "hurt")] + [("better", "cannot tell")] * 3
    assert "- toy-mrt hurt BLEU on news" in page(report)


def test_a_run_that_one_control_matches_did_not_help():
    report = report_of(write_study(CONTROLLED, {"toy-mrt": 0.2, CONTROLS[2]: 0.201}))
    assert [verdict for _, verdict in verdicts(report)] == ["cannot tell"] * 4
    assert "; it cannot be told from MLE of equal compute." in page(report)
    assert report.paper.plain.cells[1][1].endswith(")*")


def test_a_control_that_kept_step_0_is_called_the_start():
    kept = {(control, 1): KEPT_START for control in CONTROLS[:2]}
    report = report_of(write_study(CONTROLLED, {"toy-mrt": 0.2, CONTROLS[1]: 0.4}, kept))
    assert f"({CONTROLS[0]}, which kept step 0 and so is just the start)" in page(report)
    assert f"- {CONTROLS[0]} kept step 0, so it is just its start.\n" in page(report)
    assert f"- {CONTROLS[1]} kept step 0, so it is just its start, decoded anew.\n" in page(report)
    assert verdicts(report, CONTROLS[1]) == [("worse", "cannot tell")]


def test_equal_scores_are_not_called_the_same_translations():
    request = write_study("{}", {})
    assert "toy-mrt gives the same translations of news as its start" in page(report_of(request))
    path = Path(paths.run_folder("toy-mrt", 1), "news.txt")
    write_lines(path, path.read_text().replace("drow", "DROW").splitlines())
    assert "We cannot tell toy-mrt from its start (toy_mle) on news: +0.00" in page(
        report_of(request)
    )


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        (({}, {"settings": {"objective": {"alpha": 0.5}}}), "objective.alpha is 0.005 with seed 1"),
        (({"reward_code": "a"}, {"reward_code": "b"}), "the reward's code differs"),
    ],
)
def test_seeds_that_were_not_made_alike_are_not_averaged(records, cause):
    provenance = {("toy-mrt", seed): record for seed, record in enumerate(records, 1)}
    report = report_of(write_study("studies: {toy: {seeds: [1, 2]}}", {"toy-mrt": 0}, provenance))
    assert cause in report.alerts[0]
    assert report.summary.scores.cells[1][3] == report.paper.plain.cells[1][1] == "100.00 / 100.00"
    assert verdicts(report) == [("cannot tell", "cannot tell")]
    (finding,) = report.findings
    assert finding.row(finding.comparisons[0])["difference"] is None
    assert not gains_by_length(report.results)


def test_a_seed_from_before_a_setting_existed_is_like_the_others():
    request = write_study("studies: {toy: {seeds: [1, 2]}}", {})
    record = read_json(path := Path(paths.run_folder("toy-mrt", 1), "model/provenance.json"))
    del record["settings"]["both_directions"]
    write_json(path, record)
    assert not report_of(request).alerts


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
    assert flags == ["diverged (1 of 1)", "flat reward (1 of 1)", "", "", ""]


def test_each_metric_and_outside_system_is_a_column_or_row_with_verdicts():
    study = "studies: {toy: {seeds: [1, 2, 3], metrics: [ter], outside: {theirs: {news: x}}}}"
    report = report_of(write_study(study, {"toy-mrt": 0.1, "theirs": 0.6}))
    rows = report.summary.by_seed
    assert [row["run"] for row in rows] == ["toy_mle"] * 3 + ["toy-mrt"] * 3 + ["theirs"]
    assert rows[3]["ter"] < rows[0]["ter"] < rows[6]["ter"]
    assert (rows[0]["valid_best"], rows[0]["valid_last"]) == ("35", "33")
    assert verdicts(report) == [("better", "helped")] * 4
    assert "corrected for 6 comparisons" in page(report)


def test_a_test_set_without_references_is_judged_by_the_metrics_that_need_none():
    request = write_study("studies: {toy: {metrics: [chrf, length]}}", {"toy-mrt": 0.1})
    Path(paths.binary("toy", "test-news"), "reference.txt").unlink()
    report = report_of(request)
    assert [finding.metric for finding in report.findings] == ["length"]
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


def test_changed_words_or_characters_are_marked():
    assert marked("a red cat", "a cat sat") == (
        [("a ", False), ("red ", True), ("cat ", False)],
        [("a ", False), ("cat ", False), ("sat ", True)],
    )
    assert marked("我回家", "我们回家", True)[1] == [("我", False), ("们", True), ("回家", False)]


def test_a_run_whose_start_was_not_scored_never_helped():
    request = write_study(CONTROLLED, {"toy-mrt": 0.2})
    request["comparisons"] = [x for x in request["comparisons"] if x["role"] != "start"]
    assert verdicts(report_of(request)) == [("better", "cannot tell")] * 3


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
    assert [x.difference.metric for x in gains_by_length(report.results)].count("keeps") == 1
