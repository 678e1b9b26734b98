"""Measures the card on the IWSLT Transformer, with random weights and text."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace

import torch

from minrisk.config.base import Entry
from minrisk.config.decoding import Decoding
from minrisk.config.presets import Presets
from minrisk.data.batching import Batches
from minrisk.data.lengths import LengthLimits
from minrisk.data.pairs import Pairs
from minrisk.models import build_model
from minrisk.models.base import Model
from minrisk.models.fixed_weights import searching
from minrisk.objectives import build_objective
from minrisk.objectives.base import Compute
from minrisk.objectives.made_up import IDS_ONLY, random_batch
from minrisk.objectives.means import RunningMeans
from minrisk.search.translate import translate
from minrisk.shipping.devices import peak_megabytes, set_precision
from minrisk.training.learner import Learner
from minrisk.training.parallel import ProcessGroup

MODEL: object = "transformer-iwslt"
VOCABULARY, SENTENCES, LENGTH, CHUNK_TOKENS = 10_000, 160, 25, 8192
SECONDS = 3  # for each measure, after one step to warm up
SAMPLES = 8
MRT = {"name": "mrt", "samples": SAMPLES, "reward": "gleu", "epsilon": 0}
MRT |= {"length_ratio": 1, "length_margin": 1}


def _measured(step: Callable[[], int], card: torch.device) -> Entry:
    """`step` returns the number of its references' tokens, or of a search's own."""
    torch.cuda.reset_peak_memory_stats(card)
    step()
    torch.cuda.synchronize(card)
    started, tokens = time.perf_counter(), 0
    while not tokens or time.perf_counter() - started < SECONDS:
        tokens += step()
    torch.cuda.synchronize(card)
    rate = round(tokens / (time.perf_counter() - started))
    return {"tokens_a_second": rate, "peak_megabytes": peak_megabytes(card)["gpu"]}


def _training(model: Model, text: Pairs, objective: object, bfloat16: bool) -> Callable[[], int]:
    entry = {"objective": objective, "batch_sentences": len(text), "lr": 1e-6}
    run = Presets().resolve(entry, "", finetuning=True)
    built = build_objective(run.objective, Compute(CHUNK_TOKENS, bfloat16), model, IDS_ONLY)
    learner = Learner(model, built, Batches(text, run, 1, LENGTH), ProcessGroup(model.device))
    return lambda: learner.update(1, RunningMeans())


def _search(model: Model, text: Pairs, beam: int) -> Callable[[], int]:
    def search() -> int:
        with searching(model, set_precision(None, model.device)):
            return sum(map(len, translate(model, text.sources, Decoding(beam=beam))))

    return search


def speeds(card: torch.device) -> Iterator[tuple[str, Entry]]:
    settings = Presets().resolve({"model": MODEL}, "", finetuning=False).model
    assert settings is not None
    model = build_model(settings, VOCABULARY, VOCABULARY).to(card)
    # Its output is then as long as a trained model's.
    model.special_ids = replace(model.special_ids, banned=model.special_ids.ends)
    model.limits = LengthLimits(ratio=1, margin=0)
    text = random_batch([LENGTH - 1] * SENTENCES, 1, VOCABULARY)
    if has_bfloat16 := set_precision("auto", card):
        yield "mle in bfloat16", _measured(_training(model, text, "mle", True), card)
    few = text.select(slice(None, None, SAMPLES))  # whose samples fill a batch
    yield f"mrt with {SAMPLES} samples", _measured(_training(model, few, MRT, has_bfloat16), card)
    yield (
        "mle in float32",
        _measured(_training(model, text, "mle", set_precision("float32", card)), card),
    )
    yield "greedy search", _measured(_search(model, text, 1), card)
    yield "beam search of 5", _measured(_search(model, text, 5), card)
