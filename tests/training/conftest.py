import itertools
from dataclasses import replace
from pathlib import Path

import pytest

from minrisk.config.presets import Presets
from minrisk.run_state import RunState
from minrisk.training import job
from toys import TOY_DATASET, TOY_RUN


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
