"""What a pretrained model is trained on, and what its rewards are shown."""

import logging
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from minrisk.config.decoding import Decoding
from minrisk.config.presets import Presets
from minrisk.data.binary import BinarySplit, binarize
from minrisk.objectives.means import RunningMeans
from minrisk.run_state import RunState
from minrisk.storage import write_json, write_lines
from minrisk.training.assembly import Job, assemble, validation_reader
from minrisk.training.validation import Validator

PAIRS = {
    "Hi {name}, off to Łódź?": "Hallo {name}, auf nach Łódź?",
    "Thanks 😀. See you. Bye.": "Danke 😀. Bis dann. Cześć.",
    "Yes. It is.": "Ja, so ist es.",
    "😀": "😀",
}


@pytest.fixture
def started(spelling_model, spelling_codec, tmp_path):
    """The parts of a job whose every batch is all its text."""

    def start(pairs=PAIRS, source_only=False, **settings):
        words, split = tmp_path / "words", tmp_path / "split"
        write_lines(words / "source.txt", pairs)
        write_lines(words / "target.txt", pairs.values())
        write_json(words / "counts.json", {"pairs": len(pairs), "source_only": source_only})
        split.mkdir()
        binarize(words, spelling_codec, split, threads=1)
        entry = {"batch_sentences": len(pairs), "precision": "float32", **settings}
        run = Presets().resolve(entry, "", finetuning=True, situation="pretrained")
        job = Job(run, 1, split, split, spelling_model, RunState(tmp_path), 1)
        return run, *assemble(replace(job, codec=spelling_codec.folder), torch.device("cpu"))

    return start


@pytest.fixture
def shown(monkeypatch):
    """What the reward `watching:score` has been given."""
    calls = []

    def score(hypotheses, references, sources):
        calls.extend(zip(sources, hypotheses, references or [None] * len(sources), strict=True))
        return list(map(len, hypotheses))

    monkeypatch.setitem(sys.modules, "watching", SimpleNamespace(score=score))
    return calls


def rows_of(learner, codec):
    batch = learner.prepare(learner.batches.update(1)[0])
    sides = ((codec.source, batch.sources), (codec.target, batch.targets))
    return dict(zip(*(map(side.text, ids.tolist()) for side, ids in sides), strict=True))


def test_mle_reads_sentences_with_stand_ins_and_no_reference_loses_a_letter(started, caplog):
    caplog.set_level(logging.INFO, "minrisk")
    _, learner, folder, _ = started(objective="mle")
    assert rows_of(learner, folder.codec) == {
        "Hi X1, off to X2?": "Hallo X1, auf nach X2?",
        "Thanks X1.": "Danke X1.",
        "See you.": "Bis dann.",
        "Bye.": "Cze&347;&263;.",
        "Yes. It is.": "Ja, so ist es.",
    }
    assert "3 references hold characters that the model's tokenizer lacks" in caplog.text


def test_without_split_it_reads_whole_lines(started):
    _, learner, folder, _ = started(objective="mle", decode={"split": False})
    assert "Thanks X1. See you. Bye." in rows_of(learner, folder.codec)


def test_a_letter_that_the_references_translate_is_read_and_not_carried_over(started):
    pairs = {f"{n} był w Łodzi": f"{n} war in Łodzi" for n in range(5)}
    _, learner, folder, _ = started(pairs, objective="mle")
    assert rows_of(learner, folder.codec)["0 by&322; w X1"] == "0 war in X1"


@pytest.mark.parametrize("source_only", [False, True])
def test_a_reward_gets_raw_text_and_the_line_that_a_user_would(started, shown, source_only):
    greedy = {"top_k": 1, "length_ratio": 2.25, "length_margin": 10}  # as long as in decoding
    objective = {"name": "grpo", "samples": 2, "reward": "watching:score", **greedy}
    run, learner, folder, split = started(source_only=source_only, objective=objective)
    found = folder.translate_lines(list(PAIRS), Decoding(beam=1))
    expected = [(x.line.text, x.text, None if source_only else PAIRS[x.line.text]) for x in found]
    reader = validation_reader(folder, split)
    Validator(split, folder.codec, run, learner.objective.reward, reader=reader)(folder.model)
    assert shown == expected
    shown.clear()
    learner.update(1, RunningMeans())
    assert {(x, z) for x, _, z in shown} == {(x, z) for x, _, z in expected[:3]}
    assert len(shown) == 2 * 6 and (not source_only or set(shown) == set(expected[:3]))


def test_a_reward_on_ids_counts_the_whole_line(started):
    objective = {"name": "mrt", "reward": "bleu"}
    _, learner, folder, _ = started({"Hi {a} 😀": "Hallo {a} 😀"}, objective=objective)
    batch = learner.prepare(learner.batches.update(1)[0])
    written = type(batch.targets).of([folder.codec.target.encode(x) for x in ("Hallo", "Hi X1")])
    right, wrong = learner.objective.reward(written, batch, batch.lines.repeat(2))
    assert right == pytest.approx(1) and wrong < 0.9


@pytest.mark.parametrize("search", ["rerank", "mbr"])
def test_a_reward_that_chooses_the_output_gets_raw_text_too(started, shown, search):
    _, _, folder, _ = started(objective="mle")
    reward, source = "watching:score", next(iter(PAIRS))
    choice = {"reward": reward, "samples": 2} if search == "mbr" else reward
    [found] = folder.translate_lines([source], Decoding(beam=2, **{search: choice}))
    assert {x for x, _, _ in shown} == {source}
    assert found.text == max((x for _, x, _ in shown), key=len) and "Łódź" in found.text


def test_a_split_without_raw_text_still_trains(started):
    _, learner, folder, split = started(objective="mle")
    (split.folder / "raw-source.txt").unlink()
    learner.batches.corpus = BinarySplit(split.folder, folder.codec).pairs
    assert len(rows_of(learner, folder.codec)) == len(PAIRS)
