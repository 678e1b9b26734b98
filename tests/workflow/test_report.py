"""A study with seeds, controls, a sweep and another dataset's test set, and its report."""

import csv
import shutil

import pytest

import studies
from made_up import MARKUP
from minrisk.storage import read_json

pytestmark = pytest.mark.slow

CHANGES = f"""
beams: []
datasets:
  other: {{source: de, target: en, train: "a $b.tsv", tests: {{web: "a $b.tsv"}}}}
runs: {{toy-mrt: {{steps: 10, lr: [0.003, 1.0]}}}}
studies: {{toy: {{controls: true, tests: [other/web], note: "{MARKUP} 100% {{a_b}}"}}}}
"""


@pytest.fixture(scope="module")
def study(finished, tmp_path_factory):
    folder = shutil.copytree(finished[0], tmp_path_factory.mktemp("report") / "study")
    sources, targets = ((folder / studies.DATA / f"valid.{x}").read_text() for x in ("de", "en"))
    rows = zip(sources.splitlines(), targets.splitlines(), strict=True)
    (folder / "a $b.tsv").write_text("".join(f"{a}\t{b} {MARKUP}\n" for a, b in rows))
    studies.configure(folder, CHANGES)
    studies.run(folder)
    return folder


def rows_of(study, name):
    with (study / "results/studies/toy" / name).open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def test_each_run_is_compared_with_its_start_and_controls_on_each_test_set(study):
    bleu = {(row["run"], row["test"]): float(row["bleu"]) for row in rows_of(study, "table.tsv")}
    compared = [row for row in rows_of(study, "comparisons.tsv") if row["run"] == "toy-mrt"]
    assert [(row["test"], row["role"]) for row in compared] == [
        (test, role)
        for test in ("news", "other@web")
        for role in ("start", "more-mle", "constant", "equal-compute")
    ]
    for row in compared:
        difference = bleu["toy-mrt", row["test"]] - bleu[row["baseline"], row["test"]]
        assert float(row["bleu_difference"]) == pytest.approx(difference, abs=0.016)


def test_a_sweep_keeps_its_best_validation_and_a_rate_of_one_collapses(study):
    points = [study / f"results/runs/toy-mrt.lr-{lr}/seed-1/model" for lr in (0.003, 1.0)]
    gentle, wild = (read_json(point / "provenance.json") for point in points)
    chosen = read_json(study / "results/runs/toy-mrt/seed-1/model/provenance.json")
    assert chosen["best"]["bleu"] == max(gentle["best"]["bleu"], wild["best"]["bleu"])
    assert (bool(gentle["collapse"]), wild["best"]["step"]) == (False, 0)
    assert "validation BLEU fell" in wild["collapse"]["signs"][0]
    assert "COLLAPSED" in studies.journal(study, "toy-mrt.lr-1.0")


def test_tensorboard_has_the_curves(study):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    run = study / "results/runs/toy-mrt.lr-0.003/seed-1"
    board, curves = EventAccumulator(str(run / "tensorboard")), read_json(run / "model/curves.json")
    for name in ("reward", "entropy", "distinct", "length_ratio"):
        shown = [event.value for event in board.Reload().Scalars(f"train/{name}")]
        assert shown == pytest.approx([point[name] for point in curves["train"]])


EVERYTHING = """
beams: []
runs:
  tuned: {reuse: toy_mle, decode: {beam: [1, 3], alpha: [0, 1]}}
studies:
  toy:
    runs: [toy_mle, tuned]
    seeds: [1, 2]
    ensembles: [toy_mle]
    metrics: [{name: "own:words", args: {weight: 2}}]
    outside: {perfect: {news: my data (neu)/news.en}}
"""
OWN = """
def words(hypotheses, references, weight):
    return [weight * len(line.split()) for line in hypotheses]
"""


def test_tuned_decoding_an_ensemble_an_outside_system_and_a_users_metric(moved):
    studies.configure(moved, EVERYTHING)
    (moved / "own.py").write_text(OWN)
    studies.run(moved)
    rows = {(row["run"], row["seed"]): row for row in rows_of(moved, "table.tsv")}
    references = (moved / studies.DATA / "news.en").read_text().splitlines()
    words = 2 * len(" ".join(references).split()) / len(references)
    assert rows["perfect", "1"]["bleu"] == "100.00"
    assert float(rows["perfect", "1"]["own:words"]) == pytest.approx(words, rel=1e-5)
    assert [seed for run, seed in rows if run == "toy_mle.ensemble-1-2"] == ["1"]
    roles = {row["role"] for row in rows_of(moved, "comparisons.tsv")}
    assert roles == {"decoding", "members", "outside"}

    source, runs = (moved / studies.DATA / "news.de").read_text(), moved / "results/runs"
    members = [runs / f"toy_mle/seed-{seed}/model" for seed in (1, 2)]
    for row, models in (
        ("tuned", [runs / "tuned/seed-1/model"]),
        ("toy_mle.ensemble-1-2", members),
    ):
        translated = studies.call(moved, [*studies.MINRISK, "translate", *models], source).stdout
        assert translated == (runs / row / "seed-1/news.txt").read_text()

    (moved / "own.py").write_text(OWN.replace("weight *", "weight +"))
    assert studies.planned(moved) == {"score_metrics": 6, "table": 1}
