"""A change reruns what depends on it, and nothing else."""

import shutil

import pytest

import studies
from minrisk.orchestration.home import HOME
from studies import DATA
from toys import write_corpus

SCORING = {"decode": 2, "score": 2, "table": 1}
TRAINING = {"pretrain": 1, "finetune": 1, "try_beams": 2, **SCORING}
SUBWORDS = {"learn_subwords": 1, "binarize": 3, **TRAINING}
ONE_RUN = {"decode": 1, "score": 1, "table": 1}
FINETUNING = {"finetune": 1, "try_beams": 1, **ONE_RUN}

CHANGES = {
    "nothing but the folder": ("{}", {}),
    "how jobs run": ("{mirror: x, runs: {toy_mle: {save_every: 7, gpus: 2, chunk_tokens: 9}}}", {}),
    "defaults spelt out": ("runs: {toy-mrt: {objective: {name: mrt, dropout: false}}}", {}),
    "another study": ("{runs: {x: {dataset: toy}}, studies: {x: {runs: [x]}}}", {}),
    "a note": ("studies: {toy: {note: Small.}}", {"table": 1}),
    "a paper's scale": ("runs: {toy-mrt: {paper: {scale: words}}}", {"score": 1, "table": 1}),
    "one run's beam": ("runs: {toy-mrt: {decode: {beam: 2}}}", ONE_RUN),
    "an inherited beam": ("runs: {toy_mle: {decode: {beam: 2}}}", SCORING),
    "a new test set": (
        f"datasets: {{toy: {{tests: {{more: {DATA}/valid}}}}}}",
        {"tokenize": 1, "binarize": 1, **SCORING},
    ),
    "a new fine-tuning run": (
        "{runs: {x: {init: toy_mle}}, studies: {toy: {runs: [toy_mle, toy-mrt, x]}}}",
        FINETUNING,
    ),
    "an objective": ("objectives: {mrt: {samples: 9}}", FINETUNING),
    "a new seed": ("studies: {toy: {seeds: [1, 2]}}", {"pretrain": 1, "finetune": 1, **SCORING}),
    "controls": ("studies: {toy: {controls: true}}", {**SCORING, "finetune": 2, "try_beams": 2}),
    "another decoding of a model": (
        "{runs: {x: {reuse: toy_mle}}, studies: {toy: {runs: [toy_mle, toy-mrt, x]}}}",
        {"try_beams": 1, **ONE_RUN},
    ),
    "the beams to try": ("beams: [1, 3]", {"try_beams": 2, "table": 1}),
    "a model": ("runs: {toy_mle: {model: {width: 16}}}", TRAINING),
    "subwords": ("datasets: {toy: {subwords: {size: 50}}}", SUBWORDS),
    "cleaning": ("datasets: {toy: {clean: {max_length: 5}}}", {"tokenize": 1, **SUBWORDS}),
    "casing": ("datasets: {toy: {lowercase: true}}", {"tokenize": 3, **SUBWORDS}),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_setting(moved, change):
    changes, jobs = CHANGES[change]
    studies.configure(moved, changes)
    assert studies.planned(moved) == jobs


@pytest.mark.parametrize(
    ("name", "jobs"),
    [
        ("news", {"binarize": 1, **SCORING}),
        ("valid", {"binarize": 1, **TRAINING}),
        ("train", SUBWORDS),
    ],
)
def test_changed_text(moved, name, jobs):
    write_corpus(moved / DATA / name, 25, seed=7)
    assert studies.planned(moved) == {"tokenize": 1, **jobs}


def test_a_release_with_other_rules_reruns_nothing(moved, tmp_path):
    release = tmp_path / "release"
    for name in ("workflow/rules", "profiles", "envs"):
        shutil.copytree(HOME / name, release / name)
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(HOME / name, release)
    for rules in release.glob("workflow/rules/*.smk"):
        rules.write_text(rules.read_text().replace("exec {", "exec nice {"))
    assert studies.planned(moved, "--snakefile", release / "Snakefile") == {}


def test_forcing_a_training_rule_trains_again(moved):
    """Even with a finished checkpoint at hand, as after a workflow that failed later on."""
    studies.run(moved, "--forcerun", "finetune", "--until", "finetune", "--no-hooks")
    assert list(moved.glob("results/runs/toy-mrt/seed-1/checkpoints/*"))
    studies.run(moved, "--forcerun", "finetune", "--until", "finetune")
    assert studies.journal(moved, "toy-mrt").count("step 1/40") == 3
    assert studies.journal(moved, "toy_mle").count("step 1/120") == 1
