"""Checks that a training job which is stopped and resumed ends as one that was left alone."""

import itertools
import random
from pathlib import Path
from tempfile import TemporaryDirectory

from minrisk.config.base import Entry
from minrisk.config.presets import Presets
from minrisk.gpu_check.cases import NATIVE
from minrisk.jobs.data import BinarizeRequest, LearnSubwordsRequest, TokenizeRequest
from minrisk.run_state import RunState
from minrisk.steps.binarize import binarize
from minrisk.steps.learn_subwords import learn_subwords
from minrisk.steps.tokenize import tokenize
from minrisk.storage import read_json, write_lines
from minrisk.training.job import Job, train

WORDS = {"de": "eins zwei drei vier".split(), "en": "one two three four".split()}
STEPS = 4
TOLERANCE = 1e-3  # of the validation loss. A card does not add up in the same order twice.


def _prepare(folder: Path) -> None:
    """A binarised split of made-up text, with its subwords."""
    lines = [random.Random(seed).choices(range(4), k=3) for seed in range(20)]
    for language, own in WORDS.items():
        write_lines(folder / f"text.{language}", (" ".join(own[x] for x in y) for y in lines))
    text, subwords = str(folder / "text"), folder / "subwords"
    dataset: Entry = {"source": "de", "target": "en", "subwords": {"kind": "words"}}
    dataset |= {"train": text, "valid": text, "tests": {"test": text}}
    for split in ("train", "valid"):
        words, common = folder / f"{split}.words", {"settings": dataset}
        tokenize(TokenizeRequest.from_options(common | {"split": split, "output": words}))
        if split == "train":
            options = common | {"tokenized": words, "output": subwords}
            learn_subwords(LearnSubwordsRequest.from_options(options))
        binarize(BinarizeRequest(tokenized=words, subwords=subwords, output=folder / split))


def _last_loss(folder: Path, name: str, optimizer: str, stops: list[int | None]) -> float:
    """Of a run that takes one job for each of `stops`, and is told to stop after so many steps."""
    entry = {"model": NATIVE["transformer"].model_dump(), "optimizer": optimizer, "steps": STEPS}
    entry |= {"batch_sentences": 2, "lr": 0.05, "valid_sentences": 2, "select": "loss"}
    run = Presets().resolve(entry | {"precision": "float32"}, "", finetuning=False)
    state = RunState(folder / name)
    job = Job(run, 1, folder / "train", folder / "valid", folder / "subwords", state)
    for stop in stops:
        train(job, (step == stop for step in itertools.count()).__next__)
    return float(read_json(state.model / "curves.json")["valid"][-1]["loss"])


def resuming_error(optimizer: str) -> float:
    with TemporaryDirectory() as scratch:
        _prepare(folder := Path(scratch))
        alone = _last_loss(folder, "alone", optimizer, [None])
        return abs(_last_loss(folder, "resumed", optimizer, [STEPS // 2, None]) / alone - 1)
