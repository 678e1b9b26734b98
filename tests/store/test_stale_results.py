"""An edit redoes all that it bears on, and nothing else."""

import os
import shutil
from collections import Counter
from pathlib import Path

import pytest

import minrisk
from in_process import configure, plan, run, to_do, trained
from minrisk.errors import UserError
from minrisk.storage import read_json
from toys import write_corpus

V1 = Path(__file__).parents[1] / "formats/v1"
SCORING = {"decode": 2, "score": 2}
TRAINING = {"pretrain": 1, "finetune": 1, **SCORING}
SUBWORDS = {"learn_subwords": 1, "binarize": 3, **TRAINING}
ONE_RUN = {"decode": 1, "score": 1}
CHANGES = {
    "nothing but the folder": ("{}", {}),
    "how jobs run": ("{mirror: x, runs: {mle: {save_every: 7, gpus: 2, chunk_tokens: 9}}}", {}),
    "defaults spelt out": ("runs: {mrt: {objective: {dropout: false, kl: 0}}}", {}),
    "another study": ("{runs: {x: {dataset: toy}}, studies: {x: {runs: [x]}}}", {}),
    "a paper's scale": ("runs: {mrt: {paper: {scale: words}}}", {"score": 1}),
    "one run's beam": ("runs: {mrt: {decode: {beam: 2}}}", ONE_RUN),
    "an inherited beam": ("runs: {mle: {decode: {beam: 2}}}", SCORING),
    "a new test set": (
        "datasets: {toy: {tests: {more: data/train}}}",
        {"tokenize": 1, "binarize": 1, **SCORING},
    ),
    "a preset": ("objectives: {mrt: {alpha: 9}}", {"finetune": 1, **ONE_RUN}),
    "a new seed": ("studies: {toy: {seeds: [1, 2]}}", TRAINING),
    "controls": (
        "studies: {toy: {controls: true}}",
        {"finetune": 3, "tune_decoding": 1, "copy_model": 1, "decode": 4, "score": 4},
    ),
    "another decoding of a model": (
        "{runs: {x: {reuse: mle, decode: {beam: 3}}}, studies: {toy: {runs: [mle, mrt, x]}}}",
        {"copy_model": 1, **ONE_RUN},
    ),
    "the beams to try": ("beams: [1, 3]", {"try_beams": 2}),
    "a model": ("runs: {mle: {model: {width: 16}}}", TRAINING),
    "subwords": ("datasets: {toy: {subwords: {size: 50}}}", SUBWORDS),
    "cleaning": ("datasets: {toy: {clean: {max_length: 5}}}", {"tokenize": 1, **SUBWORDS}),
    "casing": ("datasets: {toy: {lowercase: true}}", {"tokenize": 3, **SUBWORDS}),
}
OWN_METRIC = "score_metrics toy, mle, seed 1, news"
REWARD = "from {} import value\n\ndef score(hypotheses, sources):\n    return value(hypotheses)\n"


def planned():
    """How many jobs of each rule the study needs, beside its table."""
    return Counter(label.split()[0] for label in to_do() if label != "table toy")


def changed_by(edit):
    """The labels of the jobs whose fingerprints an edit changes."""
    before = plan().jobs.keys()
    edit()
    return [job.label for name, job in plan().jobs.items() if name not in before]


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_setting(finished, change):
    changes, jobs = CHANGES[change]
    configure(changes)
    assert planned() == jobs


@pytest.mark.parametrize(
    ("name", "jobs"),
    [
        ("news", {"binarize": 1, **SCORING}),
        ("valid", {"binarize": 1, **TRAINING}),
        ("train", SUBWORDS),
    ],
)
def test_changed_text_even_if_its_files_look_older(finished, name, jobs):
    write_corpus(Path("data", name), 25, seed=7)
    for file in Path("data").glob(f"{name}.*"):
        os.utime(file, (1, 1))
    assert planned() == {"tokenize": 1, **jobs}


def test_a_moved_run_does_not_stand_for_other_settings(finished):
    Path("results/runs/mrt").rename("results/runs/new")
    configure("runs: {new: {like: mrt, steps: 1}}")
    assert trained("results/runs/new/seed-1/model") == ["new"]
    assert read_json(Path("results/runs/new/seed-1/model/provenance.json"))["steps"] == 1
    assert not Path("results/runs/new/seed-1/news.txt").exists()
    assert not Path("results/store/displaced").exists()


@pytest.mark.parametrize(
    ("changes", "first"),
    [
        ("runs: {mrt: {objective: {reward: 'own:score'}}}", [OWN_METRIC, "finetune mrt, seed 1"]),
        ("runs: {mrt: {select: 'own:score'}}", ["finetune mrt, seed 1"]),
        ("runs: {mrt: {decode: {beam: 2, rerank: 'own:score'}}}", ["decode mrt, seed 1, news"]),
        ("studies: {toy: {metrics: ['own:score']}}", [OWN_METRIC]),
    ],
)
def test_a_module_that_a_users_function_imports_counts(fresh, monkeypatch, changes, first):
    monkeypatch.setattr("minrisk.jobs.preflight._check_reward", lambda *_, **__: None)
    Path("own.py").write_text(REWARD.format("helpers.lengths"))
    Path("helpers").mkdir()
    Path("helpers/lengths.py").write_text("def value(lines):\n    from .deep import SIGN\n")
    Path("helpers/deep.py").write_text("SIGN = 1\n")
    configure(changes)
    changed = changed_by(lambda: Path("helpers/deep.py").write_text("SIGN = -1\n"))
    assert changed[: len(first)] == first
    assert changed_by(lambda: Path("helpers/unused.py").write_text("SIGN = 1\n")) == []


def test_a_local_reward_model_and_a_glossary_count_by_their_content(fresh):
    shutil.copytree(V1 / "transformer", "back")
    Path("terms.tsv").write_text("eins\tone\n")
    parts = "{a: {name: round-trip, model: back}, b: {name: terms, glossary: terms.tsv}}"
    configure(f"runs: {{mrt: {{objective: {{reward: {{name: sum, parts: {parts}}}}}}}}}")
    assert changed_by(lambda: Path("back/notes.txt").write_text("Mine.")) == []
    for edit in (
        lambda: shutil.copy(V1 / "lstm/model.safetensors", "back"),
        lambda: Path("terms.tsv").write_text("zwei\ttwo\n"),
    ):
        assert changed_by(edit)[0] == "finetune mrt, seed 1"


def test_a_lengths_ratio_reaches_the_controls_that_select_by_it(fresh):
    changes = """{runs: {mrt: {select: reward, objective: {reward: {name: length, ratio: %s}}}},
                  studies: {toy: {controls: true}}}"""
    configure(changes % 0.8)
    labels = changed_by(lambda: configure(changes % 0.9))
    assert sum(label.startswith("finetune") for label in labels) == 4


def test_a_nested_key_that_is_removed_in_mid_run_is_not_resumed(finished):
    Path("own.py").write_text("def score(found, expected, x=0):\n    return [x] * len(found)\n")
    changes = "runs: {mrt: {objective: {reward: {name: 'own:score', args: %s}}}}"
    configure(changes % "{x: 1}")
    run(kill="step-000000002.safetensors")
    configure(changes % "{}")
    assert trained() == ["mrt"]
    assert "resuming" not in Path("results/runs/mrt/seed-1/training.log").read_text()


def test_a_file_that_changes_while_its_job_waits_is_not_stored_under_the_old_name(fresh):
    def edit_once_planned():
        import in_process

        carry_out = in_process._carry_out
        in_process._carry_out = lambda job: (write_corpus(Path("data/train"), 9, 9), carry_out(job))

    with pytest.raises(UserError, match="has changed since it was planned"):
        run(before=edit_once_planned)
    assert not list(Path("results/store").glob("tokenize/*/result"))


def test_a_shared_model_decodes_as_each_of_its_runs_does(finished):
    configure(
        "runs: {wide: {like: mle, decode: {beam: 3}}, mle: {decode: {alpha: [0, 2], beam: 2}}}"
    )
    assert trained("wide", "mle") == []
    wide, mle = (Path(f"results/runs/{name}/seed-1") for name in ("wide", "mle"))
    assert read_json(wide / "model/model.json")["decode"]["beam"] == 3
    assert (
        read_json(mle / "model/model.json")["decode"]
        == read_json(mle / "decoding.json")[0]["decode"]
    )
    sources = Path("data/news.de").read_text().splitlines()
    assert (
        minrisk.load(mle / "model").translate(sources)
        == (mle / "news.txt").read_text().splitlines()
    )
