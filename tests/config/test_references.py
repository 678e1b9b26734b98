"""What needs references is refused on text without them, before any job."""

from pathlib import Path

import pytest
import yaml

from minrisk.config.base import overlay
from minrisk.config.yaml_text import parse_yaml
from minrisk.errors import UserError
from minrisk.jobs.preflight import check_run
from minrisk.jobs.targets import plan_targets
from minrisk.planning.experiment import load_experiment
from studies import CONFIG, DATA
from toys import write_corpora

DATASETS = """
datasets:
  bare: {source: de, target: en, train: {source_only: new.de}}
  half: {like: bare, valid: data/valid}
  back: {like: toy, source: en, target: de}
"""


def load(run, study=""):
    changes = f"runs: {{new: {{init: toy_mle, {run}}}, reverse: {{like: toy_mle, dataset: back}}}}"
    changes += f"\nstudies: {{toy: {{runs: [toy_mle, toy-mrt, new], {study}}}}}"
    return load_experiment(overlay(CONFIG, yaml.safe_load(DATASETS), parse_yaml(changes, "")))


@pytest.mark.parametrize(
    ("run", "cause"),
    [
        ("objective: mle", "MLE needs references"),
        ("objective: mrt", "the reward corpus-bleu needs references"),
        ("objective: {name: mixer, reward: length}", "MIXER needs"),
        ("objective: {name: mrt, reward: length, add_reference: true}", "`add_reference` needs"),
        ("objective: {name: grpo, reward: length, mle_weight: 0.1}", "`mle_weight` needs"),
        ("objective: {name: grpo, reward: comet}", "the reward comet needs"),
        (
            "objective: {name: dpo, reward: {name: similarity, references: true}}",
            "similarity needs",
        ),
        ("objective: {name: cpo, reward: {name: sum, parts: {a: keeps, b: gleu}}}", "gleu needs"),
        ("objective: {name: grpo, reward: length}, select: chrf", "select: chrf needs"),
        ("objective: self-training, lr: [0.1, 0.2]", "a sweep needs one metric"),
        ("objective: {name: grpo, reward: {name: length, ratio: [1, 2]}}", "needs one metric"),
    ],
)
def test_refusals_name_their_cause(run, cause):
    with pytest.raises(UserError, match=f"runs.new.*{cause}"):
        load(f"dataset: bare, {run}")


@pytest.mark.parametrize(
    ("run", "select"),
    [
        ("dataset: bare, objective: {name: grpo, reward: similarity}", "reward"),
        (
            "dataset: bare, objective: {name: grpo, reward: {name: comet, references: false}}",
            "reward",
        ),
        ("dataset: bare, objective: self-training", "last"),
        ("dataset: half, objective: self-training", "bleu"),
        ("dataset: half, objective: {name: best-of-n, rank: mbr}", "bleu"),
        ("objective: {name: grpo, reward: length}", "reward"),
    ],
)
def test_a_run_selects_by_what_it_can_measure(run, select):
    assert load(run).runs["new"].select == select


def test_a_users_function_is_tried_without_references(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tried.py").write_text(
        "def free(hypotheses, sources): return [len(x) for x in hypotheses]\n"
        "def needy(hypotheses, references): return [x in references for x in hypotheses]\n"
    )
    check_run(load("dataset: bare, objective: {name: grpo, reward: 'tried:free'}"), "new")
    with pytest.raises(UserError, match="tried:needy needs references"):
        check_run(load("dataset: bare, objective: {name: grpo, reward: 'tried:needy'}"), "new")


def test_self_training_takes_the_place_of_more_mle_among_the_controls():
    experiment = load("dataset: bare, objective: {name: grpo, reward: length}", "controls: true")
    controls = experiment.designs["toy"].baselines["new"]
    assert controls.keys() == {
        *("start", "self-training", "constant", "equal-compute", "tuned-search", "start-reranked")
    }
    for kind in ("self-training", "equal-compute"):
        assert experiment.runs[controls[kind]].objective.self_training == 5


def test_auto_among_a_runs_named_controls_adds_the_usual_ones():
    def rivals(controls):
        return set(load("objective: mrt, lr: 0.01", controls).designs["toy"].rivals["new"])

    usual = rivals("controls: true")
    assert len(usual) > 3
    assert rivals("controls: {new: [auto, toy-mrt]}") == usual | {"toy-mrt"}


def test_a_study_can_name_a_runs_controls():
    pairings = load("lr: 0.01", "controls: {new: toy-mrt}").designs["toy"].pairings
    assert [(x.run, x.baseline) for x in pairings if x.role == "control"] == [("new", "toy-mrt")]
    with pytest.raises(UserError, match=r"controls\.new: unknown other run of this study 'new'"):
        load("lr: 0.01", "controls: {new: [new]}")


def test_a_round_trips_reverse_run_is_trained_first_and_must_translate_back(corpora):
    reward = "objective: {name: grpo, reward: {name: round-trip, run: %s}}"
    write_corpora(Path(DATA))
    jobs = plan_targets(load(reward % "reverse", "seeds: [2]"), ["toy"]).jobs.values()
    assert {x.names["seed"] for x in jobs if x.names.get("run") == "reverse"} == {"1"}
    with pytest.raises(UserError, match="toy_mle must translate en to de"):
        load(reward % "toy_mle")
