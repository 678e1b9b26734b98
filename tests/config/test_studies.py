"""Controls, baselines, sweeps and other datasets' test sets."""

import re

import pytest
import yaml

from minrisk.config.base import overlay
from minrisk.errors import UserError
from minrisk.planning.experiment import load_experiment
from studies import CONFIG, DATA


def load(changes):
    return load_experiment(overlay(CONFIG, yaml.safe_load(changes)))


def test_controls_have_the_budget_of_their_run():
    experiment = load("studies: {toy: {controls: true}}")
    names = ("", ".more-mle", ".constant", ".equal-compute")
    run, more, constant, equal = (experiment.runs[f"toy-mrt{x}"] for x in names)
    for control in (more, constant):
        assert control.model_dump(exclude={"objective"}) == run.model_dump(exclude={"objective"})
    assert more.objective.kind == "mle"
    assert (constant.objective.reward.name, constant.objective.baseline) == ("constant", "none")
    assert equal == more.model_copy(update={"match_compute": "toy-mrt"})
    assert experiment.designs["toy"].baselines["toy-mrt"] == {
        "tuned-search": "toy_mle.tuned-search",
        "start": "toy_mle",
        "more-mle": "toy-mrt.more-mle",
        "constant": "toy-mrt.constant",
        "equal-compute": "toy-mrt.equal-compute",
    }


def controls_of(other, first="toy-mrt", second="other"):
    """The controls of the second run in a study of two."""
    design = load(
        f"""
        runs: {{other: {{like: toy-mrt, {other}}}}}
        studies: {{toy: {{runs: [{first}, {second}], controls: true}}}}
        """
    ).designs["toy"]
    return [design.baselines[second][kind] for kind in ("more-mle", "constant", "equal-compute")]


@pytest.mark.parametrize(
    ("change", "owners"),
    [
        ("objective: {reward: chrf}, save_every: 3", ["toy-mrt", "toy-mrt", "other"]),
        ("objective: {temperature: 0.5}", ["toy-mrt", "other", "other"]),
        ("objective: {samples: 9}", ["toy-mrt", "other", "other"]),
        *(
            (change, ["other"] * 3)
            for change in (
                *("lr: 0.5", "lr: [0.001, 0.5]", "clip: 0.3", "warmup: 3", "patience: 2"),
                *("select: loss", "valid_beam: 2", "decode: {alpha: 2}", "decode: {alpha: [1, 2]}"),
            )
        ),
    ],
)
def test_a_control_is_shared_only_where_it_is_the_same_job(change, owners):
    assert [name.rpartition(".")[0] for name in controls_of(change)] == owners


@pytest.mark.parametrize(
    ("written", "control"),
    [
        ("objective: mle", "other"),
        ("objective: rdrop", "toy-mrt.more-mle"),
        ("objective: {name: mle, label_smoothing: 0.3}", "toy-mrt.more-mle"),
        ("objective: mle, average: 2", "toy-mrt.more-mle"),
    ],
)
def test_a_written_run_is_more_mle_only_if_it_is_the_same_job(written, control):
    assert controls_of(written, first="other", second="toy-mrt")[0] == control


def test_controls_choose_by_the_reward_that_their_run_chooses_by():
    runs = load(
        """
        runs: {toy-mrt: {select: reward, objective: {name: mrt, reward: chrf}}}
        studies: {toy: {controls: true}}
        """
    ).runs
    assert {runs[f"toy-mrt.{x}"].select for x in ("more-mle", "constant")} == {"chrf"}


def test_lists_in_decode_reach_every_row_and_train_nothing():
    plain = load("studies: {toy: {controls: true}}").registry
    tuned = load(
        """
        runs:
          toy_mle: {decode: {alpha: [1, 2], beam: 3}}
          wider: {reuse: toy-mrt, decode: {beam: [4, 8]}}
          fixed: {reuse: toy-mrt, decode: {alpha: 3}}
        studies: {toy: {controls: true}}
        """
    ).registry
    assert (tuned.runs["toy-mrt"].trained_settings(), tuned.sweeps) == (
        plain.runs["toy-mrt"].trained_settings(),
        plain.sweeps,
    )
    for run in ("toy_mle", "toy-mrt", "toy-mrt.more-mle", "toy-mrt.equal-compute"):
        assert [(x.alpha, x.beam) for x in tuned.decodings[run]] == [(1, 3), (2, 3)]
    assert (len(tuned.decodings["wider"]), "fixed" in tuned.decodings) == (4, False)


def test_an_ensemble_is_one_row_that_is_compared_with_its_members():
    design = load("studies: {toy: {seeds: [2, 1], ensembles: [toy_mle]}}").designs["toy"]
    assert [row for row in design.rows if "ensemble" in row[0]] == [
        ("toy_mle.ensemble-1-2", "news", 2)
    ]
    assert design.pairings[-1] == ("toy_mle.ensemble-1-2", "news", "members", "toy_mle", "news")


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
    matched = experiment.registry.points("toy-mrt.equal-compute")
    assert [experiment.runs[x].match_compute for x in matched] == experiment.registry.points(
        "toy-mrt"
    )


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
        "toy-mrt.equal-compute": ["start"],
        "finer": ["baseline"],
    }


@pytest.mark.parametrize(
    ("change", "study", "names"),
    [
        ("tokenizer: moses, escape: true", "", ("news", "news")),
        ("clean: {max_pairs: 9}", "", ("news", "news")),
        (f"tests: {{renamed: {DATA}/news, more: x}}", "", ("renamed", "news")),
        ("tests: {more: x}", "tests: [toy/news]", ("toy@news", "news")),
    ],
)
def test_a_baseline_is_paired_on_the_text_that_is_shared(change, study, names):
    (pairing,) = (
        load(
            f"""
            datasets: {{other: {{like: toy, {change}}}}}
            runs: {{other: {{dataset: other}}}}
            studies: {{toy: {{runs: [toy_mle, other], baseline: toy_mle, {study}}}}}
            """
        )
        .designs["toy"]
        .pairings
    )
    assert (pairing.test, pairing.baseline_test) == names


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
        ("runs: {toy-mrt: {decode: {alpha: [1, -1]}}}", "runs.toy-mrt.decode.alpha: the value"),
        ("runs: {toy-mrt: {decode: [{beam: 1}]}}", "give the list for a key"),
        ("studies: {toy: {metrics: [terms]}}", "the reward `terms` needs `glossary`"),
        ("studies: {toy: {metrics: [chrff]}}", "metrics.0: unknown metric 'chrff'. Did you mean"),
        ("studies: {toy: {metrics: [{name: gleu, ordr: 2}]}}", "Did you mean 'order'?"),
        ("studies: {toy: {metrics: [gleu, {name: gleu, order: 2}]}}", "two settings for the"),
        ("studies: {toy: {outside: {theirs: {new: x}}}}", "Did you mean 'news'?"),
        ("studies: {toy: {outside: {toy_mle: {news: x}}}}", "a run has this name"),
        ("studies: {toy: {ensembles: [toy_mle]}}", "needs two `seeds` or more"),
        ("studies: {toy: {names: {toy-mle: MLE}}}", "Did you mean 'toy_mle'?"),
        ("studies: {toy: {tests: [toy/new]}}", "Did you mean 'news'?"),
        ("studies: {toy: {baseline: toy-mle}}", "Did you mean 'toy_mle'?"),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_or_a_limit_is_named(changes, message):
    with pytest.raises(UserError, match=re.escape(message)):
        load(changes)


def test_a_start_translates_the_test_sets_of_a_run_on_another_dataset():
    design = load(
        """
        datasets: {chat: {like: toy, tests: {talk: elsewhere}}}
        runs: {toy-mrt: {dataset: chat}}
        studies: {toy: {tests: [toy]}}
        """
    ).designs["toy"]
    assert [(x.test, x.baseline_test) for x in design.pairings] == [
        ("talk", "chat@talk"),
        ("toy@news", "news"),
    ]
    assert sorted(design.labels.values()) == ["news", "news", "talk", "talk"]
