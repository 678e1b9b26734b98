"""Planning runs that start from another corpus's model, or from a pretrained one."""

import pytest
import yaml

from minrisk import extras
from minrisk.config.base import overlay
from minrisk.errors import UserError
from minrisk.jobs.preflight import check_run
from minrisk.planning.experiment import load_experiment

BASE = """
datasets:
  old: {source: en, target: de, train: old}
  new: {like: old, train: new}
  french: {like: old, target: fr}
runs:
  native: {dataset: old}
  t5: {dataset: old, pretrained: owner/t5, steps: 0, prompt: "German: "}
"""


def plan(**runs):
    written = {name: yaml.safe_load(entry) for name, entry in runs.items()}
    return load_experiment(overlay(yaml.safe_load(BASE), {"runs": written}))


def test_a_run_reads_its_text_in_the_subwords_of_its_first_model():
    experiment = plan(
        moved="{init: native, dataset: new}",
        further="{init: moved}",
        back="{init: moved, dataset: old}",
        adapted="{init: t5}",
        french="{init: t5, dataset: french}",
    )
    folders = [experiment.data_of(x) for x in ("native", "moved", "further", "back")]
    assert folders == ["old", "new@old", "new@old", "old"]
    assert experiment.data_of("adapted") == experiment.data_of("t5") != "old"
    assert (experiment.runs["adapted"].prompt, experiment.runs["french"].prompt) == (
        "German: ",
        None,
    )


def test_defaults_follow_the_start_and_stay_out_of_the_rerun_key():
    experiment = plan(
        same="{init: native, objective: mle}",
        moved="{init: native, objective: mle, dataset: new}",
        whole="{init: t5, objective: mle}",
        lora="{init: t5, objective: mle, lora: 4}",
    )
    rate = {name: run.lr for name, run in experiment.runs.items()}
    assert rate["whole"] < rate["lora"] and rate["same"] < rate["moved"]


def test_mle_written_like_the_default_mrt_trains_as_far():
    runs = plan(risk="{init: native}", more="{like: risk, objective: mle}").runs
    assert runs["risk"].objective.reward.name == "corpus-bleu"
    of_mrt = {"objective": runs["risk"].objective, "guard_points": 1}
    assert runs["more"].model_copy(update=of_mrt) == runs["risk"]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (
            "{init: native, dataset: french}",
            "french is en to fr, and its start translates en to de",
        ),
        ("{init: native, pretrained: a/b}", "not both"),
        ("{init: native, prompt: x}", "only a `pretrained` model takes a prompt"),
        ("{init: native, model: {width: 8}}", "can change only dropout"),
        (
            "{init: native, model: {input_dropout: 0.1}}",
            "a transformer model has no `input_dropout`",
        ),
        ("{init: t5, prompt: '{text}'}", "unknown placeholder"),
        ("{dataset: old, lora: 4}", "`lora` needs a trained start"),
        ("{dataset: old, steps: 0}", "`steps: 0` needs a trained start"),
        ("{pretrained: a/b}", "give a `dataset`"),
        ("{dataset: old, pretrained: ./models/t5}", "no such folder"),
        ("{dataset: old, pretrained: .}", "holds no model"),
        ("{init: native, objective: {name: mrt, reward: 'absent_module:f'}}", "No module named"),
    ],
)
def test_a_wrong_start_is_refused_before_any_job(entry, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match=f"runs.wrong.*{message}"):
        check_run(plan(wrong=entry), "wrong")


def test_a_missing_extra_is_named_only_for_the_runs_that_need_it(monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    check_run(plan(), "native")
    with pytest.raises(UserError, match="extra `pretrained`: pip install transformers peft"):
        check_run(plan(), "t5")
