import re
import subprocess
import sys

import pytest
import yaml

from minrisk.config import corpora, datasets, models, objectives, presets, runs
from minrisk.config.base import Settings, overlay
from minrisk.config.presets import Presets
from minrisk.config.yaml_text import HOME, shipped_config, shipped_file
from minrisk.errors import UserError
from minrisk.jobs.targets import plan_targets
from minrisk.planning.experiment import Config, load_experiment

USER_FILE = """
datasets:
  mine:
    source: de
    target: en
    train: data/train
    valid: data/valid
    tests: {news: data/news}
    subwords: {kind: sentencepiece, size: 4000}
runs:
  mine-mle: {dataset: mine, model: transformer-tiny, objective: mle, steps: 2000}
  mine-mrt: {init: mine-mle, objective: mrt, steps: 400}
studies:
  mine: {runs: [mine-mle, mine-mrt], seeds: [1]}
"""
SHIPPED = shipped_config()


def load(changes="{}"):
    return load_experiment(overlay(SHIPPED, yaml.safe_load(USER_FILE), yaml.safe_load(changes)))


def test_the_minimal_user_file_gets_whole_settings():
    pretraining, finetuning = (load().runs[name] for name in ("mine-mle", "mine-mrt"))
    model = pretraining.model
    assert (model.encoder_layers, model.decoder_layers, model.heads) == (3, 3, 4)
    assert (model.width, model.feed_forward, model.norm, model.tie) == (128, 512, "pre", "all")
    assert (pretraining.batch_tokens, pretraining.schedule) == (2048, "linear")
    assert (finetuning.dataset, finetuning.objective.dropout) == ("mine", False)


def test_yamls_surprises_are_read_as_meant():
    experiment = load(
        "{datasets: {mine: {source: no, tests: {2016: x}}}, runs: {mine-mle: {lr: 1e-4}}}"
    )
    assert experiment.datasets["mine"].source == "no"
    assert "2016" in experiment.datasets["mine"].tests
    assert experiment.runs["mine-mle"].lr == 0.0001


def test_layers_apply_in_order_and_a_length_replaces_the_other_kind():
    experiment = load(
        """
        models: {wide: {name: bilstm, hidden: 64, defaults: {lr: 0.5, clip: 2}}}
        runs:
          a: {dataset: mine, model: {name: wide, layers: 1}, clip: 3, steps: 7}
          b: {like: a, model: {dropout: 0.5}, epochs: 2}
          c: {init: b, objective: {name: thesis-mrt, reward: chrf}}
        """
    )
    a, b, c = (experiment.runs[name] for name in "abc")
    assert (a.model.hidden, a.model.layers, a.lr, a.clip, a.steps, a.epochs) == (
        64,
        1,
        0.5,
        3,
        7,
        None,
    )
    assert (b.model.hidden, b.model.dropout, b.steps, b.epochs) == (64, 0.5, None, 2)
    assert (c.objective.reward.name, c.optimizer, c.decode.length_penalty) == (
        "chrf",
        "sgd",
        "gnmt",
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            "runs: {mine-mle: {lerning_rate: 1}}",
            "runs.mine-mle.lerning_rate: unknown key. Did you mean 'lr'?",
        ),
        ("dataset: {}", "dataset: unknown key. Did you mean 'datasets'?"),
        (
            "datasets: {mine: {subwords: {sise: 1}}}",
            "datasets.mine.subwords.sise: unknown key. Did you mean 'size'?",
        ),
        ("datasets: {mine: {subwords: {kind: sentencepeace}}}", "Did you mean 'sentencepiece'?"),
        ("runs: {mine-mle: {model: transformer-tini}}", "runs.mine-mle.model: unknown model"),
        (
            "runs: {mine-mrt: {objective: {name: mrt, sampels: 2}}}",
            "runs.mine-mrt.objective.sampels",
        ),
        ("runs: {mine-mrt: {objective: {name: mrt, reward: glue}}}", "Did you mean 'gleu'?"),
        (
            "runs: {mine-mle: {steps: -1}}",
            "runs.mine-mle.steps: the value should be greater than or",
        ),
        ("runs: {mine-mle: {epochs: 2}}", "give either `steps` or `epochs`"),
        ("runs: {mine-mle: {objective: mrt}}", "runs.mine-mle: mrt needs `init`"),
        ("runs: {mine-mrt: {init: mine-mel}}", "Did you mean 'mine-mle'?"),
        ("runs: {mine-mrt: {init: mine-mrt}}", "circle"),
        ("runs: {mine-mrt: {model: bilstm}}", "takes its model from that start"),
        ("runs: {'a/b': {dataset: mine}}", "runs.a/b: a name starts with"),
        ("runs: {x: 3}", "runs.x: expected a mapping"),
        ("studies: {mine: {runs: [mine-mrtt]}}", "studies.mine.runs: unknown run"),
        ("studies: {score: {runs: [mine-mle]}}", "the name of a rule"),
        ("datasets: {x: {source: de}}", "datasets.x.target: this key is required"),
    ],
)
def test_a_mistake_is_named_with_its_path(changes, message):
    with pytest.raises(UserError, match=re.escape(message)):
        load(changes)


def test_a_release_that_retunes_a_preset_trains_its_runs_again(monkeypatch):
    def fingerprints():
        jobs = plan_targets(load(), ["multi30k-mrt"]).jobs
        return [name for name, job in jobs.items() if job.trains]

    before = fingerprints()
    retuned = overlay(presets.built_in(), {"objectives": {"mrt": {"samples": 9}}})
    monkeypatch.setattr(presets, "built_in", lambda: retuned)
    assert [x == y for x, y in zip(before, fingerprints(), strict=True)] == [True, False]


def test_no_two_shipped_files_share_a_name():
    files = [shipped_file(x) for x in (HOME / "config.yaml", *HOME.glob("workflow/studies/*"))]
    for section, entries in SHIPPED.items():
        assert sum(len(file.get(section, ())) for file in files) == len(entries)
    assert all(x.stem in shipped_file(x)["studies"] for x in HOME.glob("workflow/studies/*"))


def test_the_thesis_is_its_two_halves():
    studies = load().config.studies
    assert studies["thesis-de"].runs + studies["thesis-ne"].runs == studies["thesis"].runs


@pytest.mark.parametrize("study", ["thesis", "mixer"])
def test_a_small_study_has_the_rows_of_the_full_one(study):
    experiment = load()
    full, small = (experiment.config.studies[name].runs for name in (study, f"{study}-small"))
    assert small == [f"small-{name}" for name in full]
    for name in full:
        big, little = experiment.runs[name], experiment.runs[f"small-{name}"]
        assert (big.objective.kind, big.paper) == (little.objective.kind, little.paper)


def test_the_thesis_study_holds_the_ten_published_figures():
    experiment = load()
    papers = [experiment.runs[name].paper for name in experiment.config.studies["thesis"].runs]
    published = [35.07, 29.96, 29.93, 30.79, 31.20, 3.19, 0.73, 1.10, 1.74, 1.98]
    assert [paper.bleu for paper in papers if paper.bleu] == published


def test_the_reference_page_covers_every_key():
    page = (HOME / "docs/config.md").read_text(encoding="utf-8")
    modules = (corpora, datasets, models, objectives, runs)
    members = [x for module in modules for x in vars(module).values()]
    classes = [x for x in members if isinstance(x, type) and issubclass(x, Settings)]
    keys = {key for kind in (*classes, Config) for key in kind.model_fields}
    assert {key for key in keys if f"`{key}`" not in page} == set()


def test_planning_and_the_data_steps_import_no_torch():
    steps = ("download", "tokenize", "learn_subwords", "binarize", "score", "table")
    planning = ["minrisk.orchestration.pipeline"]
    modules = [*planning, *(f"minrisk.steps.{step}" for step in steps)]
    code = f"import sys, {', '.join(modules)}; print({{'torch', 'snakemake'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_the_quick_preset_is_the_tiny_model_with_another_optimiser():
    tiny, quick = (
        Presets().resolve({"model": name}, "run", finetuning=False)
        for name in ("transformer-tiny", "transformer-quick")
    )
    assert quick.model == tiny.model
    assert (quick.optimizer, quick.batch_tokens, quick.clip) == ("muon", 2048, 1.0)
    assert quick.steps < tiny.steps
