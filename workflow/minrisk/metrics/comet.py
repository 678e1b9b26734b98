"""COMET (Rei et al. 2020), with references or without.

`unbabel-comet` pins older libraries than minrisk's, so it runs in a process of its own, under
the Python of its own environment.
"""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import weakref
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from minrisk.config.files import expanded
from minrisk.config.rewards import RewardSettings
from minrisk.data.pretrained.scoring_models import locate
from minrisk.data.sequences import Floats
from minrisk.errors import UserError
from minrisk.metrics.base import Reward

WORKER = Path(__file__).with_name("comet_worker.py")


def comet_python(settings: RewardSettings) -> str:
    if settings.python is None and not find_spec("comet"):
        raise UserError(
            "comet needs the package unbabel-comet, in an environment of its own: run `python3 -m "
            "venv comet-env && comet-env/bin/pip install unbabel-comet 'setuptools<81'`, and give "
            "the reward `python: comet-env/bin/python`."
        )
    if found := shutil.which(expanded(settings.python or sys.executable)):
        return str(found)
    raise UserError(f"comet: there is no Python at {settings.python}.")


class _Worker:
    """A line of JSON goes in, and one comes out. It ends when its input does."""

    def __init__(self, python: str, checkpoint: Path, device: str, offline: bool) -> None:
        self.messages = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self.process = subprocess.Popen(
            [python, "-I", WORKER, checkpoint, device],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.messages,
            text=True,
            env={**os.environ, "HF_HUB_OFFLINE": "1"} if offline else None,
        )
        weakref.finalize(self, self.process.communicate)
        self.requires_references: bool = self._answer()

    def _answer(self) -> Any:
        assert self.process.stdout is not None
        if line := self.process.stdout.readline():
            return json.loads(line)
        if (status := self.process.wait()) == -signal.SIGKILL:
            raise OSError(errno.ENOMEM, "comet was killed, perhaps for lack of memory")
        self.messages.seek(0)
        last = (self.messages.read().strip() or f"exit status {status}").splitlines()[-1]
        raise UserError(f"comet failed: {last}")

    def predict(self, samples: list[dict[str, str]]) -> list[float]:
        with suppress(BrokenPipeError):  # it has ended, and the answer says why
            print(json.dumps(samples), file=self.process.stdin, flush=True)
        return self._answer()


class Comet(Reward):
    reads_sources = True

    @cached_property
    def _worker(self) -> _Worker:
        python, model = comet_python(self.settings), self.settings.scoring_model
        assert model is not None
        checkpoint = locate(model) / "checkpoints" / "model.ckpt"
        if not checkpoint.exists():
            raise UserError(
                f"{model.pretrained} is no COMET model: it lacks checkpoints/model.ckpt."
            )
        try:  # unless told not to, transformers asks the hub even about files that it has
            worker = _Worker(python, checkpoint, self.device, offline=True)
        except UserError:
            worker = _Worker(python, checkpoint, self.device, offline=False)
        if worker.requires_references and not self.settings.needs_references:
            raise UserError(f"{model.pretrained} needs references. Set `references: true`.")
        return worker

    def score(
        self, sources: list[str], hypotheses: list[str], references: list[str] | None
    ) -> Floats:
        columns = {"src": sources, "mt": hypotheses}
        if self.settings.needs_references and references is not None:
            columns["ref"] = references
        lines = list(zip(*columns.values(), strict=True))
        distinct = sorted(set(lines), key=lambda line: (len(line[1]), line))  # for less padding
        found = self._worker.predict([dict(zip(columns, x, strict=True)) for x in distinct])
        scores = dict(zip(distinct, found, strict=True))
        return np.array([scores[line] for line in lines])
