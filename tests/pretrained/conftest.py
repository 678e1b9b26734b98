import itertools
from pathlib import Path

import pytest

from by_hand import step
from minrisk.config.presets import Presets
from minrisk.run_state import RunState
from minrisk.training import job
from tiny_models import tiny_codec, transformers_folder
from toys import TOY_DATASET


@pytest.fixture
def adapt(corpora):
    """Fine-tunes a tiny model, or the folder `start`, on the toy corpus into the folder `name`."""

    def run(family, name, stop_after=None, start=None, codec=None, **changes):
        codec = codec or tiny_codec(family).folder
        for split in (x for x in ("train", "valid") if not Path(x).exists()):
            common = {"settings": TOY_DATASET, "threads": 1, "subwords": codec}
            words = Path("tokenized", split)
            step("tokenize", **common, split=split, output=words, for_subwords=codec)
            step("binarize", **common, tokenized=words, output=Path(split))
        entry = {"steps": 6, "batch_sentences": 4, "lr": 0.02, "select": "loss", **changes}
        settings = Presets().resolve(entry, "", finetuning=True, situation="pretrained")
        state, polls = RunState(Path(name)), itertools.count()
        splits, start = (Path("train"), Path("valid")), start or transformers_folder(family)
        job.train(
            job.Job(settings, 1, *splits, start, state, 1, codec=codec),
            lambda: next(polls) == stop_after,
        )
        return state

    return run
