import itertools
import os
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from by_hand import step
from minrisk.config.presets import Presets
from minrisk.run_state import RunState
from minrisk.training import job
from toys import TOY_DATASET, TOY_RUN, write_corpora

settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
torch.set_num_threads(1)
os.environ["SLURM_CONF"] = "/dev/null"  # the Slurm test names its own


def pytest_collection_modifyitems(items):
    """Files with slow tests go first, so that no worker is left with one of them at the end."""
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: (item.path.parent.name != "workflow", item.path not in slow))


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and "MINRISK_TEST_SLOW" not in os.environ:
        pytest.skip("slow: set MINRISK_TEST_SLOW to run it")


@pytest.fixture(scope="session")
def real_data():
    if "MINRISK_TEST_DATA" not in os.environ:
        pytest.skip("MINRISK_TEST_DATA does not name a folder of real corpora")
    return Path(os.environ["MINRISK_TEST_DATA"]).resolve()


@pytest.fixture
def prepare(tmp_path):
    """Runs the data steps on a dataset's settings, and returns the folder that they filled."""

    def run(settings, splits=("train", "valid"), folder=tmp_path / "prepared", threads=1):
        common = {"settings": settings, "threads": threads, "subwords": folder / "subwords"}
        for split in splits:
            step("tokenize", **common, split=split, output=folder / "tokenized" / split)
        train = folder / "tokenized/train"
        step("learn_subwords", **common, tokenized=train, output=folder / "subwords")
        for split in splits:
            tokenized = folder / "tokenized" / split
            step("binarize", **common, tokenized=tokenized, output=folder / split)
        return folder

    return run


@pytest.fixture
def corpora(tmp_path, monkeypatch):
    """A working folder with the toy dataset's text."""
    monkeypatch.chdir(tmp_path)
    write_corpora(tmp_path / "data")
    return tmp_path / "data"


@pytest.fixture
def train(corpora, prepare):
    """Trains the toy run in this process, into the folder `name`."""
    data = prepare(TOY_DATASET)

    def run(name, stop_after=None, init=None, seed=1, matched=None, in_sweep=False, **changes):
        entry = {**TOY_RUN, "steps": 24, "save_every": 5, "select": "loss", **changes}
        settings = Presets().resolve(
            {k: v for k, v in entry.items() if not (init and k == "model")},
            "",
            finetuning=bool(init),
        )
        state, polls = RunState(Path(name)), itertools.count()
        start = init.model if init else data / "subwords"
        work = job.Job(settings, seed, data / "train", data / "valid", start, state, 1)
        work = replace(work, matched=matched, in_sweep=in_sweep)
        job.train(work, lambda: next(polls) == stop_after)
        return state

    return run
