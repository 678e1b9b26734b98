"""What MRT's step and its reward cost, and the IWSLT Transformer's rate on a GPU."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from contest import Contestant, Row, contest
from nltk.translate.gleu_score import sentence_gleu
from workload import TRANSFORMER, Workload

from minrisk.config.presets import Presets
from minrisk.config.rewards import RewardSettings
from minrisk.data.codec import Codec
from minrisk.data.pairs import Pairs
from minrisk.data.sequences import Sequences
from minrisk.metrics.rewards import RewardOfIds
from minrisk.run_state import RunState
from minrisk.training.job import Job, train

SAMPLES = 5


def _pretrained(workload: Workload) -> str:
    """Trained just until its samples have the lengths of real sentences."""
    state = RunState(Path("pretrained"))
    if not state.model.exists():
        entry = {"model": TRANSFORMER, "steps": 200, "batch_tokens": 1024, "sort_batches": 4}
        entry |= {"lr": 2e-3, "select": "loss", "validate_every": 200}
        run = Presets().resolve(entry, "run", finetuning=False)
        folders = map(Path, ("train", "valid", "subwords"))
        train(Job(run, 1, *folders, state, workload.threads), lambda: False)
    return str(state.model)


def mrt_step(workload: Workload) -> Iterator[Row]:
    task = workload.training(TRANSFORMER, "auto") | {"init": _pretrained(workload)}
    task["amounts"] = task["amounts"][:9]
    run = {"batch_tokens": workload.batch_tokens, "sort_batches": 100, "clip": 1.0}
    mrt = {"name": "mrt", "samples": SAMPLES, "reward": "bleu", "epsilon": 0}
    objectives = {"mle": "mle", "mrt": mrt}
    timings = contest(
        {
            name: Contestant("minrisk", task | {"run": run | {"objective": objective}})
            for name, objective in objectives.items()
        }
    )
    yield Row.of("mrt_step", timings.speedups("mle", "mrt"), timings.rates("reference tokens/s"))


def reward(workload: Workload) -> Iterator[Row]:
    """On one step's worth of hypotheses: references with three tokens in ten replaced."""
    targets, random = workload.split("train").targets, np.random.default_rng(0)
    ours, ratios, rates = RewardOfIds(RewardSettings(), Codec(Path("subwords"))), [], []
    for _ in range(50):
        references = targets.select(random.integers(len(targets), size=128))
        source_index = np.repeat(np.arange(len(references)), SAMPLES)
        copies = references.select(source_index)
        kept = random.random(len(copies.tokens)) < 0.7
        tokens = np.where(kept, copies.tokens, random.permutation(copies.tokens))
        pairs = zip(copies.tolist(), Sequences(tokens, copies.lengths).tolist(), strict=True)
        batch = Pairs(references, references, np.arange(len(references)))
        started = time.perf_counter()
        expected = [sentence_gleu([reference], hypothesis) for reference, hypothesis in pairs]
        between = time.perf_counter()
        found = ours(Sequences(tokens, copies.lengths), batch, source_index)
        seconds = np.array([time.perf_counter() - between, between - started])
        assert np.allclose(found, expected)
        ratios.append(seconds[1] / seconds[0])
        rates.append(len(source_index) / seconds)
    detail = "rewards/s: minrisk {:,.0f}, NLTK {:,.0f}".format(*np.median(rates, 0))
    yield Row.of("reward", ratios, detail)


def compiling(workload: Workload) -> Iterator[Row]:
    task = workload.training({"name": "transformer-iwslt"}, "auto")
    compiled = task | {"run": task["run"] | {"compile": True}}
    timings = contest(
        {"eager": Contestant("minrisk", task), "compiled": Contestant("minrisk", compiled)}
    )
    rates = timings.rates("IWSLT Transformer, target tokens/s")
    yield Row.of("compile", timings.speedups("compiled", "eager"), rates)
