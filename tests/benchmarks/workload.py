"""What every contestant gets: Multi30k in 8,000 pieces, the model sizes, and the same batches."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from minrisk.config import paths
from minrisk.config.decoding import Decoding
from minrisk.config.presets import Presets
from minrisk.data.batching import Batches
from minrisk.data.binary import BinarySplit
from minrisk.data.codec import Codec
from minrisk.data.downloads import fetch
from minrisk.data.sequences import Sequences, slices_within_budget
from minrisk.jobs.data import BinarizeRequest, LearnSubwordsRequest, TokenizeRequest
from minrisk.planning.experiment import load_experiment
from minrisk.planning.layers import layered_config
from minrisk.steps.binarize import binarize
from minrisk.steps.learn_subwords import learn_subwords
from minrisk.steps.tokenize import tokenize

SMALL = {"name": "transformer-tiny"}
TRANSFORMER = {"name": "transformer-tiny", "width": 256, "feed_forward": 1024}
LSTM = {"kind": "lstm", "layers": 2, "embedding": 256, "hidden": 512, "dropout": 0.2}
FORCED_STEPS = 15
SPLITS = {"train": "train", "valid": "valid", "test": "test-test2016"}


def _plain(sequences: Sequences) -> list[list[int]]:
    """Without the end token, and clear of the ids 0 to 3, which the peers reserve."""
    return [[max(token, 4) for token in ids[:-1]] for ids in sequences.tolist()]


@dataclass(frozen=True)
class Workload:
    """Its files lie in the working folder."""

    threads: int
    device: str
    batch_tokens: int
    rounds: int

    def prepare(self, mirror: Path | None) -> None:
        experiment = load_experiment(layered_config())
        dataset = experiment.datasets["multi30k"]
        for split in dataset.splits:
            for name in dataset.corpora(split)[0].downloads:
                if not (file := Path(paths.download(name))).exists():
                    fetch(experiment.config.downloads[name], file, mirror)
        settings = dataset.model_dump(exclude_defaults=True) | {"subwords": {"size": 8000}}
        common, codec = {"settings": settings, "threads": self.threads}, Path("subwords")
        for folder, split in SPLITS.items():
            words = Path("tokenized", folder)
            tokenize(TokenizeRequest(**common, split=split, output=words))
            if split == "train":
                learn_subwords(LearnSubwordsRequest(**common, tokenized=words, output=codec))
            binarize(
                BinarizeRequest(
                    tokenized=words, subwords=codec, threads=self.threads, output=Path(folder)
                )
            )

    def split(self, name: str) -> BinarySplit:
        return BinarySplit(Path(name), Codec(Path("subwords")))

    def training(self, model: dict[str, Any], precision: str) -> dict[str, Any]:
        run = {"model": model, "batch_tokens": self.batch_tokens, "precision": precision}
        run |= {"lr": 1e-4, "clip": 1.0}
        settings, split = Presets().resolve(run, "run", finetuning=False), self.split("train")
        batches = Batches(split.pairs, settings, 1, settings.max_length)
        updates = [batches.update(step + 1)[0] for step in range(self.rounds + 1)]
        assert settings.model is not None
        return {
            "threads": self.threads,
            "device": self.device,
            "precision": precision,
            "vocabulary": len(Codec(Path("subwords")).target),
            "model": settings.model.model_dump(),
            "batches": [[_plain(batch.sources), _plain(batch.targets)] for batch in updates],
            "amounts": [batch.total_tokens for batch in updates],
            "beam": None,
            "run": run,
            "init": None,
        }

    def decoding(self, beam: int) -> dict[str, Any]:
        """The test set, batched as `translate` does it. The first batch also warms up."""
        sources = self.split("test").sources
        order = np.argsort(-sources.lengths, kind="stable")
        runs = slices_within_budget(sources.lengths[order], Decoding().batch_tokens)
        batches = [_plain(sources.select(order[run])) for run in (runs[0], *runs)]
        return self.training(TRANSFORMER, "float32") | {
            "batches": [[batch, []] for batch in batches],
            "amounts": list(map(len, batches)),
            "beam": beam,
            "steps": FORCED_STEPS,
        }

    def whole_file(self, beam: int) -> dict[str, Any]:
        """Each round is the whole test set, to batch and to share between cores as one likes."""
        sources, rounds = _plain(self.split("test").sources), 1 + self.rounds // 2
        whole = {"batches": [[sources, []]] * rounds, "amounts": [len(sources)] * rounds}
        return self.decoding(beam) | whole
