import os
from argparse import Namespace
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from minrisk.steps.binarize import binarize
from minrisk.steps.learn_subwords import learn_subwords
from minrisk.steps.tokenize import tokenize
from toys import write_corpora

settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
torch.set_num_threads(1)
os.environ["SLURM_CONF"] = "/dev/null"  # the Slurm test names its own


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
            tokenize(Namespace(**common, split=split, output=folder / "tokenized" / split))
        train = folder / "tokenized/train"
        learn_subwords(Namespace(**common, tokenized=train, output=folder / "subwords"))
        for split in splits:
            tokenized = folder / "tokenized" / split
            binarize(Namespace(**common, tokenized=tokenized, output=folder / split))
        return folder

    return run


@pytest.fixture
def corpora(tmp_path, monkeypatch):
    """A working folder with the toy dataset's text."""
    monkeypatch.chdir(tmp_path)
    write_corpora(tmp_path / "data")
    return tmp_path / "data"
