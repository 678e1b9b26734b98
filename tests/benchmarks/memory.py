"""Peak memory of the IWSLT Transformer's step, each case in a process of its own."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch
from contest import Row
from matplotlib.figure import Figure
from workload import Workload

from minrisk.config.presets import Presets
from minrisk.data.batching import Batches
from minrisk.data.codec import Codec
from minrisk.data.pairs import Pairs
from minrisk.data.sequences import Sequences
from minrisk.data.special_ids import END
from minrisk.models import build_model
from minrisk.objectives import build_objective
from minrisk.objectives.base import Compute
from minrisk.objectives.means import RunningMeans
from minrisk.shipping.devices import choose_device, peak_megabytes, set_precision
from minrisk.training.learner import Learner
from minrisk.training.parallel import ProcessGroup

SAMPLES, LENGTHS, BUDGET = (5, 20, 100), (25, 50, 100), 1000
VOCABULARIES = (8848, 6632)  # IWSLT14's


def _cut(text: Sequences, length: int, vocabulary: int) -> Sequences:
    """Real text, as one batch of sentences that all have the length."""
    tokens = 1 + text.tokens[:BUDGET].astype(np.int64) % (vocabulary - 1)
    tokens[length - 1 :: length] = END
    return Sequences(tokens, np.full(BUDGET // length, length))


def _peak(workload: Workload, samples: int, length: int) -> int:
    """Of an MLE step for 0 samples. Samples run to the full length, and all differ."""
    mrt = {"name": "mrt", "samples": samples, "length_ratio": 1, "length_margin": 1}
    mrt |= {"reward": "bleu", "epsilon": 0}
    entry = {"objective": mrt if samples else "mle", "batch_tokens": BUDGET}
    run = Presets().resolve(entry, "run", finetuning=True)
    device = choose_device(1, trains_native=True)
    settings = Presets().resolve({"model": "transformer-iwslt"}, "run", finetuning=False).model
    assert settings is not None
    model = build_model(settings, *VOCABULARIES).to(device)
    with torch.no_grad():
        model.output_table[END] = 0
        model.output_table.mul_(0.1)
    split, codec = workload.split("train"), Codec(Path("subwords"))
    sources, targets = map(_cut, (split.sources, split.targets), (length, length), VOCABULARIES)
    compute = Compute(BUDGET, set_precision("auto", device))
    objective = build_objective(run.objective, compute, model, codec)
    batches = Batches(Pairs(sources, targets, np.arange(len(sources))), run, 1, run.max_length)
    learner = Learner(model, objective, batches, ProcessGroup(device))
    for weight in model.parameters():  # so that Adam's moments exist during the step
        weight.grad = torch.zeros_like(weight)
    (adam,) = learner.scheduled
    adam.param_groups[0]["lr"] = 0.0
    adam.step()
    learner.update(1, means := RunningMeans())
    if samples:
        assert means.means()["length_ratio"] > 0.95 and means.means()["distinct"] > samples - 1
    return peak_megabytes(device)["gpu" if device.type == "cuda" else "host"]


def _plot(peaks: dict[tuple[int, int], int], path: Path) -> None:
    page = Figure(figsize=(6, 3.4), layout="constrained")
    axes = page.add_subplot()
    for place, samples in enumerate((0, *SAMPLES)):
        bars = axes.bar(
            np.arange(len(LENGTHS)) + 0.22 * (place - 1.5),
            [peaks[samples, length] for length in LENGTHS],
            0.2,
            color=("0.6", "#9ecae1", "#4292c6", "#08519c")[place],
            label=f"MRT, {samples} samples" if samples else "MLE",
        )
        axes.bar_label(bars, fontsize="x-small")
    axes.set_xticks(range(len(LENGTHS)), map(str, LENGTHS))
    axes.set(xlabel="tokens a sentence", ylabel="peak memory (MB)")
    axes.spines[["top", "right"]].set_visible(False)
    page.legend(loc="outside upper center", ncols=4, frameon=False, fontsize="small")
    page.savefig(path, dpi=110)


def mrt_memory(workload: Workload, plot: Path) -> Iterator[Row]:
    cases = list(product((*SAMPLES[::-1], 0), LENGTHS))
    with ProcessPoolExecutor(
        min(workload.threads, 4), get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        futures = {case: pool.submit(_peak, workload, *case) for case in cases}
        peaks = {case: future.result() for case, future in futures.items()}
    _plot(peaks, plot)
    ratios = {case: peaks[case] / peaks[0, case[1]] for case in cases if case[0]}
    samples, length = worst = max(ratios, key=ratios.__getitem__)
    detail = (
        f"the worst, {samples} samples of {length} tokens: "
        f"{peaks[worst]:,} MB against {peaks[0, length]:,}"
    )
    yield Row("mrt_memory", ratios[worst], min(ratios.values()), ratios[worst], detail)
