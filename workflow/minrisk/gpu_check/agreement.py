"""Checks that the card's gradients and translations are the CPU's."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from minrisk.config.decoding import Decoding, Mbr, Precision
from minrisk.config.presets import Presets
from minrisk.config.rewards import RewardSettings
from minrisk.data.lengths import LengthLimits
from minrisk.gpu_check.cases import OBJECTIVES, model_names, tiny_model
from minrisk.metrics.rewards import RewardOfIds
from minrisk.models.base import Model
from minrisk.models.ensemble import Ensemble
from minrisk.models.fixed_weights import searching
from minrisk.objectives import build_objective
from minrisk.objectives.base import Compute
from minrisk.objectives.made_up import IDS_ONLY, random_batch
from minrisk.objectives.means import RunningMeans
from minrisk.search.mbr import mbr_translations
from minrisk.search.sampling import Sampling, generate
from minrisk.search.translate import n_best, translate
from minrisk.shipping.devices import set_precision

CPU = torch.device("cpu")
BATCH = random_batch([3, 1, 2], step=2)
# How far a gradient may lie from the CPU's in float32, as a share of its size. None is TF32.
TOLERANCES: dict[Precision | None, float] = {"float32": 1e-3, None: 0.05, "bfloat16": 0.5}
LOG_PROB_TOLERANCE = 1e-3


class Check(NamedTuple):
    name: str
    error: Callable[[], float]  # how far the card is from what is right
    tolerance: float


def _gradient(
    name: str, objective_name: str, device: torch.device, precision: Precision | None
) -> Tensor:
    entry = {"objective": OBJECTIVES[objective_name] | {"dropout": False}}
    run, model = Presets().resolve(entry, "", finetuning=True), tiny_model(name)
    teacher = tiny_model(name, seed=1).to(device) if run.teacher else None
    compute = Compute(999, set_precision(precision, device))
    objective = build_objective(run.objective, compute, model.to(device), IDS_ONLY, teacher)
    objective.to(device).backward(model, BATCH, means := RunningMeans())
    parts = [x.grad.flatten().cpu() for x in model.parameters() if x.grad is not None]
    return torch.cat(parts) * (1 if all(map(math.isfinite, means.means().values())) else math.nan)


def _gradient_error(
    name: str, objective: str, card: torch.device, precision: Precision | None
) -> float:
    expected = _gradient(name, objective, CPU, "float32")
    return float((_gradient(name, objective, card, precision) - expected).norm() / expected.norm())


def _greedy(model: Model) -> Sequence[float]:
    return list(chain.from_iterable(translate(model, BATCH.sources, Decoding(beam=1))))


def _beam(model: Model) -> Sequence[float]:
    found = n_best(model, BATCH.sources, Decoding(beam=3), count=3)
    return [*found.sequences.tokens, *found.log_probs]


def _sampling(model: Model) -> Sequence[float]:
    rows, limits = np.repeat(np.arange(len(BATCH)), 2), np.full(len(BATCH), 4)
    noise, memory = BATCH.noise(2, limits, stream=0), model.encode(BATCH.sources)
    found = generate(model, memory, rows, limits[rows], noise, sampling=Sampling(1.5, 5, 0.01))
    return [*found.sequences.tokens, *found.log_probs]


def _mbr(model: Model) -> Sequence[float]:
    search = partial(mbr_translations, reward=RewardOfIds(RewardSettings(), IDS_ONLY))
    settings = Decoding(beam=1, mbr=Mbr(samples=3))
    return list(chain.from_iterable(translate(model, BATCH.sources, settings, search=search)))


# Each gives the tokens that it finds, and any log-probabilities.
Search = Callable[[Model], Sequence[float]]
SEARCHES = {"greedy search": _greedy, "beam search": _beam, "sampling": _sampling, "mbr": _mbr}


def _found(names: list[str], search: Search, device: torch.device) -> Sequence[float]:
    members = list(map(tiny_model, names))
    model = (Ensemble(members) if len(members) > 1 else members[0]).to(device)
    model.limits = LengthLimits(ratio=0.5, margin=1)
    with searching(model, set_precision("float32", device)):
        return search(model)


def _search_error(names: list[str], search: Search, card: torch.device) -> float:
    found, expected = (np.array(_found(names, search, device)) for device in (card, CPU))
    return float(abs(found - expected).max()) if len(found) == len(expected) else math.inf


def agreement_checks(card: torch.device) -> Iterator[Check]:
    def gradient(name: str, objective: str, precision: Precision | None = "float32") -> Check:
        error = partial(_gradient_error, name, objective, card, precision)
        return Check(f"{name}: {objective} in {precision or 'TF32'}", error, TOLERANCES[precision])

    names = model_names()
    yield from (gradient(name, "mrt") for name in names)
    yield from (gradient("transformer", x) for x in OBJECTIVES if x != "mrt")
    yield gradient("transformer", "mle", None)
    if set_precision("auto", card):
        yield from (gradient(name, "mle", "bfloat16") for name in names)
    searched = [[x] for x in names if "with" not in x or "lora" in x]
    for members in [*searched, ["transformer", "lstm with local attention"]]:
        for name, search in SEARCHES.items():
            error = partial(_search_error, members, search, card)
            yield Check(f"{' and '.join(members)}: {name}", error, LOG_PROB_TOLERANCE)
