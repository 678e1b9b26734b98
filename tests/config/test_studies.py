"""Controls, baselines, sweeps and other datasets' test sets."""

import re

import pytest
import yaml

from minrisk.config.base import overlay
from minrisk.errors import UserError
from minrisk.planning.experiment import load_experiment
from studies import CONFIG


def load(changes):
    return load_experiment(overlay(CONFIG, yaml.safe_load(changes)))


def test_controls_have_the_budget_of_their_run():
    experiment = load("studies: {toy: {controls: true}}")
    run, more, constant = (experiment.runs[f"toy-mrt{x}"] for x in ("", ".more-mle", ".constant"))
    for control in (more, constant):
        assert control.model_dump(exclude={"objective"}) == run.model_dump(exclude={"objective"})
    assert more.objective.kind == "mle"
    assert (constant.objective.reward.name, constant.objective.baseline) == ("constant", "none")
    assert experiment.designs["toy"].baselines["toy-mrt"] == {
        "start": "toy_mle",
        "more-mle": "toy-mrt.more-mle",
        "constant": "toy-mrt.constant",
    }


def test_a_control_is_shared_by_runs_of_one_budget_only():
    design = load(
        """
        runs:
          own: {like: toy-mrt, objective: mle}
          same: {like: toy-mrt, objective: {samples: 9}}
          faster: {like: toy-mrt, lr: 0.5}
        studies: {toy: {runs: [toy-mrt, own, same, faster], controls: true}}
        """
    ).designs["toy"]
    assert design.baselines["same"]["constant"] == "same.constant"
    assert design.baselines["same"]["more-mle"] == "own"
    assert design.baselines["faster"]["more-mle"] == "faster.more-mle"


def test_lists_make_a_grid_and_its_control_gets_the_same_rates():
    experiment = load(
        """
        runs: {toy-mrt: {lr: [1e-3, 0.01], objective: {name: mrt, reward: [gleu, chrf]}}}
        studies: {toy: {controls: true}}
        """
    )
    points = [experiment.runs[name] for name in experiment.registry.points("toy-mrt")]
    assert {(x.lr, x.objective.reward.name) for x in points} == {
        (lr, reward) for lr in (0.001, 0.01) for reward in ("gleu", "chrf")
    }
    controls = experiment.registry.points("toy-mrt.more-mle")
    assert [experiment.runs[name].lr for name in controls] == [0.001, 0.01]


def test_another_datasets_test_set_goes_to_the_runs_of_its_languages():
    design = load(
        """
        datasets: {other: {like: toy}, back: {like: toy, source: en, target: de}}
        runs: {back: {dataset: back}}
        studies: {toy: {runs: [toy_mle, back], tests: [other/news]}}
        """
    ).designs["toy"]
    assert design.tests == {"toy_mle": ["news", "other@news"], "back": ["news"]}


def test_a_baseline_is_compared_once_with_each_written_run():
    design = load(
        """
        datasets: {finer: {like: toy, subwords: {size: 50}}}
        runs: {finer: {dataset: finer}}
        studies: {toy: {runs: [toy_mle, toy-mrt, finer], controls: true, baseline: toy_mle}}
        """
    ).designs["toy"]
    roles = {
        run: [role for role, other in against.items() if other == "toy_mle"]
        for run, against in design.baselines.items()
    }
    assert roles == {
        "toy-mrt": ["start"],
        "toy-mrt.more-mle": ["start"],
        "toy-mrt.constant": ["start"],
        "finer": ["baseline"],
    }


@pytest.mark.parametrize(
    "change",
    ["lowercase: true", "tests: {news: elsewhere}", "tests: {more: x}", "source: en, target: de"],
)
def test_a_baseline_needs_the_same_test_sets(change):
    with pytest.raises(UserError, match="other and toy_mle differ in their test sets"):
        load(
            f"""
            datasets: {{other: {{like: toy, {change}}}}}
            runs: {{other: {{dataset: other}}}}
            studies: {{toy: {{runs: [toy_mle, other], baseline: toy_mle}}}}
            """
        )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (f"runs: {{toy-mrt: {{steps: {list(range(1, 300))}}}}}", "299 runs, and the limit is 256"),
        ("runs: {toy-mrt: {lr: []}}", "runs.toy-mrt.lr: the list is empty"),
        ("runs: {toy-mrt: {valid_beam: [1, 5]}}", "takes one value"),
        ("runs: {toy-mrt: {lr: [0.1, -1]}}", "runs.toy-mrt.lr: the value should be greater"),
        ("runs: {toy-mrt: {decode: {beam: 5000}}}", "beam: the value should be less than"),
        ("runs: {toy-mrt: {objective: {name: mrt, samples: 5000}}}", "samples: the value should"),
        ("studies: {toy: {tests: [toy/new]}}", "Did you mean 'news'?"),
        ("studies: {toy: {baseline: toy-mle}}", "Did you mean 'toy_mle'?"),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_or_a_limit_is_named(changes, message):
    with pytest.raises(UserError, match=re.escape(message)):
        load(changes)
