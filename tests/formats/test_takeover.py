"""v2/ is a working folder as minrisk 0.1.0 left it, with a version 2 codec and its job records.

`start` and both LoRA points of `lora` are finished, and `half` was killed at step 20.
"""

import shutil
from argparse import Namespace
from pathlib import Path

import pytest

import minrisk
from in_process import run, to_do, trained
from minrisk.commands import clean
from minrisk.errors import UserError
from minrisk.storage import read_json

V2 = Path(__file__).with_name("v2")
BY_BLEU = "select: bleu"
MODELS = {"start": "start", "lora.lr-0.01": "lora.lr-1e-2", "lora.lr-0.001": "lora.lr-1e-3"}


@pytest.fixture
def earlier(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(V2, tmp_path / "study"))
    # That release's defaults, written out as CHANGELOG.md says.
    edit("config.yaml", "samples: 2}", f"samples: 2, kl: 0, epsilon: 0}}, {BY_BLEU}")
    edit("config.yaml", "lora: 2,", "sort_batches: 1, lora: 2,")
    edit("config.yaml", "select: loss", "select: loss, validate_every: null")


def contents(folder):
    return {file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def edit(file, old, new):
    text = Path(file).read_text()
    assert old in text
    Path(file).write_text(text.replace(old, new))


def to_train():
    return [x.split()[1][:-1] for x in to_do() if x.startswith(("pretrain", "finetune"))]


def test_a_stored_model_translates_as_it_did():
    folder, sources = V2 / "results/runs/start/seed-1", (V2 / "data/news.de").read_text()
    assert read_json(folder / "model/codec/codec.json")["format_version"] == 2
    translations = minrisk.load(folder / "model").translate(sources.splitlines())
    assert translations == (folder / "news.txt").read_text().splitlines()


def test_its_models_are_kept_its_half_done_run_resumes_and_nothing_is_deleted(earlier, capsys):
    assert to_train() == ["half"] and not Path("results/store").exists()
    assert trained("toy") == ["half"]
    assert "resuming from step 20" in Path("results/runs/half/seed-1/training.log").read_text()
    for now, then in MODELS.items():
        kept, old = (
            Path(x, "seed-1/model") for x in (f"results/runs/{now}", V2 / "results/runs" / then)
        )
        assert contents(kept) ^ contents(old) == {
            b"",
            *((x / "model.json").read_bytes() for x in (kept, old)),
        }
        # The manifest has today's default precision, which is the same for weights in float32.
        manifest = read_json(old / "model.json")
        manifest["decode"] |= {"precision": None, "split": None}
        assert read_json(kept / "model.json") == manifest
    assert contents(V2 / "results") <= contents("results")
    assert not Path("results/store/displaced").exists()
    clean.main(Namespace(yes=True, configfile=[]))
    assert not Path("results/store/0.1.0").exists() and run("toy") == []


@pytest.mark.parametrize(
    ("file", "old", "new", "first"),
    [
        ("config.yaml", "lr: 0.03", "lr: 0.02", "start"),
        ("config.yaml", "size: 40", "size: 41", "start"),
        ("config.yaml", "subwords:", "lowercase: true, subwords:", "start"),
        ("config.yaml", "valid: data/valid", "valid: data/news", "start"),
        ("data/train.en", "one", "1", "start"),
        ("config.yaml", "lora: 2, steps: 20", "lora: 3, steps: 20", "lora.lr-0.01"),
        ("config.yaml", "start", "renamed", "half"),
    ],
)
def test_only_what_means_the_same_is_taken_over(earlier, file, old, new, first):
    edit(file, old, new)
    assert to_train()[0] == first


def test_a_typo_in_the_first_run_after_the_upgrade_loses_nothing(earlier):
    edit("config.yaml", "steps: 150", "steps: 15")
    assert trained("start") == ["start"]
    edit("config.yaml", "steps: 15\n", "steps: 150\n")
    assert trained("start") == []
    assert read_json(Path("results/runs/start/seed-1/model/provenance.json"))["steps"] == 150


def test_nothing_is_cleaned_while_an_earlier_study_is_unaccounted_for(earlier):
    run("start")
    edit("config.yaml", "toy: {runs", "other: {runs")
    with pytest.raises(UserError, match="ran the study toy here"):
        clean.main(Namespace(yes=True, configfile=[]))


def test_the_records_are_not_believed_once_other_results_are_published(earlier):
    edit("config.yaml", "size: 40", "size: 41")
    run("results/data/toy/subwords")
    shutil.rmtree("results/store")
    edit("config.yaml", "size: 41", "size: 40")
    assert "learn_subwords toy" in to_do()


@pytest.mark.parametrize("change", [("reward.py", "&", "|"), ("config.yaml", f"{BY_BLEU},", "")])
def test_a_checkpoint_of_another_reward_or_selection_is_not_resumed(earlier, change):
    edit(*change)
    run("half", kill="step-000000020.safetensors")
    (log,) = (x for x in Path("results/store/finetune").glob("*/job.log") if "/60" in x.read_text())
    assert "step 1/60" in log.read_text() and "resuming" not in log.read_text()
