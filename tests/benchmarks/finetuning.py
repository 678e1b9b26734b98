"""What MRT's step and its reward cost, and the IWSLT Transformer's rate on a GPU."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from contest import Contestant, Row, contest
from nltk.translate.gleu_score import sentence_gleu
from workload import SMALL, TRANSFORMER, Workload

from minrisk.config.presets import Presets, built_in
from minrisk.config.rewards import RewardSettings
from minrisk.data.codec import Codec
from minrisk.data.pairs import Pairs
from minrisk.data.sequences import Sequences
from minrisk.metrics.rewards import RewardOfIds
from minrisk.run_state import RunState
from minrisk.training.job import Job, train

SAMPLES = 5
# Trained just until its samples have the lengths of real sentences.
BARELY = {"model": TRANSFORMER, "steps": 200, "batch_tokens": 1024, "sort_batches": 4, "lr": 2e-3}


def _pretrained(folder: str, entry: dict[str, Any], workload: Workload) -> str:
    state = RunState(Path(folder))
    if not state.model.exists():
        entry = entry | {"select": "loss", "validate_every": entry["steps"]}
        run = Presets().resolve(entry, "run", finetuning=False)
        folders = map(Path, ("train", "valid", "subwords"))
        train(Job(run, 1, *folders, state, workload.threads), lambda: False)
    return str(state.model)


def fine_tuning(workload: Workload, objective: str) -> dict[str, Any]:
    """A trained model, with the batches and the sampling that MRT has by default."""
    start = _pretrained("trained", {"model": "transformer-quick", "steps": 600}, workload)
    defaults = built_in()["adapting"]["same-corpus"]["mrt"]
    run = defaults | {"objective": objective}
    task = replace(workload, batch_tokens=run["batch_tokens"]).training(SMALL, "auto")
    return task | {"init": start, "run": run}


def _mrt_over_mle(measure: str, mle: dict[str, Any], mrt: dict[str, Any]) -> Row:
    timings = contest({"mle": Contestant("minrisk", mle), "mrt": Contestant("minrisk", mrt)})
    return Row.of(measure, timings.speedups("mle", "mrt"), timings.rates("reference tokens/s"))


def mrt_step(workload: Workload) -> Iterator[Row]:
    task = workload.training(TRANSFORMER, "auto")
    task |= {"init": _pretrained("pretrained", BARELY, workload), "amounts": task["amounts"][:9]}
    run = {"batch_tokens": workload.batch_tokens, "sort_batches": 100, "clip": 1.0}
    mrt = {"name": "mrt", "samples": SAMPLES, "reward": "bleu", "epsilon": 0}
    yield _mrt_over_mle("mrt_step", *(task | {"run": run | {"objective": x}} for x in ("mle", mrt)))
    yield _mrt_over_mle("mrt_step_default", *(fine_tuning(workload, x) for x in ("mle", "mrt")))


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
