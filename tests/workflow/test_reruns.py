"""A change reruns what depends on it, and nothing else."""

import os
import re
import shutil
from base64 import urlsafe_b64encode

import pytest

import studies
from minrisk.orchestration.home import HOME
from studies import DATA
from toys import write_corpus

pytestmark = pytest.mark.slow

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
    "controls": (
        "studies: {toy: {controls: true}}",
        {"finetune": 3, "try_beams": 3, "decode": 3, "score": 3, "table": 1},
    ),
    "another decoding of a model": (
        "{runs: {x: {reuse: toy_mle}}, studies: {toy: {runs: [toy_mle, toy-mrt, x]}}}",
        {"copy_model": 1, "try_beams": 1, **ONE_RUN},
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
    """Even if the new files are older than all that was made from the old ones."""
    write_corpus(moved / DATA / name, 25, seed=7)
    for file in (moved / DATA).glob(f"{name}.*"):
        os.utime(file, (1, 1))
    assert studies.planned(moved) == {"tokenize": 1, **jobs}


def test_a_touched_file_reruns_nothing_however_large(moved):
    for file in (moved / DATA).iterdir():
        file.touch()
    assert studies.planned(moved, "--max-checksum-file-size=1") == {}


def test_text_saved_anew_is_read_again_and_trains_nothing(moved):
    for file in (moved / DATA).glob("train.*"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    printed = studies.run(moved, verbose=False)
    assert re.findall(r"^done in .*: (.*)$", printed, re.MULTILINE) == ["tokenize toy, train"]
    assert studies.planned(moved) == {}


def test_a_copy_of_a_study_from_before_the_records_reruns_only_what_changed(moved):
    shutil.rmtree(moved / "results/.records")
    write_corpus(moved / DATA / "news", 25, seed=7)
    assert studies.planned(moved) == {"tokenize": 1, "binarize": 1, **SCORING}


def test_a_rule_that_has_gained_an_output_since_still_sees_a_change(moved):
    shutil.rmtree(moved / "results/.records")
    gained = urlsafe_b64encode(b"results/studies/toy/table.tex").decode()
    (moved / ".snakemake/metadata" / gained).unlink()
    studies.configure(moved, "studies: {toy: {note: Small.}}")
    assert studies.planned(moved) == {"table": 1}


def test_a_job_that_failed_is_not_hidden_by_older_results_after_it(moved):
    """Snakemake notes a job's settings even if it fails."""
    studies.configure(moved, "datasets: {toy: {clean: {min_length: 50}}}")
    assert "no train pairs are left" in studies.run(moved, status=1)
    assert studies.planned(moved) == {"tokenize": 1, **SUBWORDS}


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
