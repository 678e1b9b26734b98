"""What each fast path gains, on work that uses it. One that gains under 3% should go."""

from collections.abc import Iterator
from pathlib import Path

import finetuning
import grpo
from contest import Contestant, Row, contest
from workload import LSTM, SMALL, TRANSFORMER, Workload


def gains(workload: Workload, mirror: Path | None) -> Iterator[Row]:
    training, beam = workload.training(SMALL, "auto"), workload.decoding(beam=5)
    greedy = workload.whole_file(beam=1)
    sampling = finetuning.fine_tuning(workload, "mrt")
    adapting = grpo.prepared(grpo.MATCHES[0], workload, mirror)
    adapting["run"]["precision"] = "auto"
    tasks = [
        (["onednn"], workload.training(TRANSFORMER, "float32")),
        (["own_gradient", "dropout", "attention", "short_softmax", "kept_memory"], training),
        (["deferred_gradients"], workload.training(LSTM, "float32")),
        (["workers", "packing", "numpy_argmax", "greedy_batches"], greedy),
        (["sources_in_place", "feed_forward"], greedy),
        (["cache_in_place"], beam),
        (["best_by_blocks"], workload.whole_file(beam=5)),
        (["logits_in_parts"], beam | {"vocabulary": 32_000}),
        (["draw_by_blocks", "shared_prefixes"], sampling),
        (["float32_steps"], adapting),
    ]
    for paths, task in tasks:
        field = {path: Contestant("minrisk", task | {"without": path}) for path in paths}
        timings = contest({"minrisk": Contestant("minrisk", task), **field}, patience=15)
        for path in paths:
            yield Row.of(path, timings.speedups("minrisk", path), "speed over the plain way's")
