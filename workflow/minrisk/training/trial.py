"""A few timed steps in place of a whole training job, for `minrisk doctor`.

The job still writes a model folder, with the weights that it began with, for the trials of the
runs that start from it. Such a stand-in may be untrained. It is then made to write translations
of a trained model's length, because their length decides what sampling and search cost.
"""

import logging
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import psutil
import torch

from minrisk.config.base import Entry
from minrisk.config.decoding import Decoding
from minrisk.config.metrics import metric_key
from minrisk.data.binary import BinarySplit
from minrisk.data.lengths import cut_long
from minrisk.data.sequences import Sequences
from minrisk.objectives.means import RunningMeans
from minrisk.shipping.devices import choose_device, describe_device, peak_megabytes
from minrisk.shipping.model_folder import ModelFolder
from minrisk.storage import read_json, remove, write_json
from minrisk.tensors import Tensors, assign, lend_shards, on_host, write_tensors, zero_row_
from minrisk.training.assembly import assemble
from minrisk.training.learner import Learner
from minrisk.training.work import Job
from minrisk.trial_results import TRIAL_FILE, Trial, decoding_key

log = logging.getLogger(__name__)

# Steps are timed at three places of the run, since an objective's cost may follow a schedule.
PLACES = (1 / 6, 1 / 2, 5 / 6)
MOST_STEPS_AT_A_PLACE = 10
SECONDS_AT_A_PLACE = 3
COMPILING_STEPS = 8


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - started


def _time_steps(learner: Learner, warm_up: int) -> tuple[float, float]:
    """A step's mean seconds and operations."""
    if not learner.steps:
        return 0.0, 0.0
    means, seconds, operations = RunningMeans(), list[float](), 0.0
    for step in range(1, min(warm_up, learner.steps) + 1):
        learner.update(step, means)
    for place in PLACES:
        first, spent = int(place * learner.steps) + 1, 0.0
        learner.update(first, means)  # not counted: it may have to order an epoch's batches
        learner.take_operations()
        for step in range(first + 1, first + 1 + MOST_STEPS_AT_A_PLACE):
            seconds.append(_seconds(partial(learner.update, min(step, learner.steps), means)))
            spent += seconds[-1]
            if learner.processes.any(spent > SECONDS_AT_A_PLACE):
                break
        operations += learner.take_operations()
    return float(np.mean(seconds)), operations / len(seconds)


def _seconds_for_a_token(folder: ModelFolder, sources: Sequences, decoding: Decoding) -> float:
    """Of translating. Two batches stand for the set: one of short sentences and one of long."""
    order = np.argsort(sources.lengths, kind="stable")
    ends = np.cumsum(sources.lengths[order])
    batch_tokens = decoding.batch_tokens * 5 // (decoding.mbr.samples if decoding.mbr else 5)
    seconds = tokens = 0.0
    for middle in (ends[-1] / 4, ends[-1] * 3 / 4):
        first, last = np.searchsorted(ends, middle + np.array([-0.4, 0.4]) * batch_tokens)
        batch = sources.select(order[first : last + 1])
        seconds += _seconds(partial(folder.translate, batch, decoding))
        tokens += batch.lengths.sum()
    return float(seconds / tokens)


def _never_end(folder: ModelFolder) -> None:
    """With tied embeddings, an untrained model repeats its first input, which is the end token."""
    for weight in folder.model.parameters():
        if weight.dim() == 2 and len(weight) == len(folder.codec.target):
            zero_row_(weight, folder.model.special_ids.end)


def _is_untrained(job: Job) -> bool:
    provenance = job.start / "provenance.json"
    inherited = provenance.exists() and read_json(provenance).get("untrained", False)
    return job.run.model is not None or inherited


def _time_checkpoint(job: Job, tensors: Tensors, is_main: bool) -> tuple[float, int]:
    """Its seconds and its bytes."""
    if not is_main:
        return _seconds(partial(lend_shards, tensors)), 0
    file = job.state.folder / "trial.safetensors"
    seconds, size = _seconds(partial(write_tensors, file, tensors)), file.stat().st_size
    remove(file)
    return seconds, size


def _with_short_samples(job: Job) -> Job:
    """Samples end where their references do."""
    if "length_ratio" not in type(job.run.objective).model_fields:
        return job
    objective = job.run.objective.model_copy(update={"length_ratio": 1.0, "length_margin": 1})
    return replace(job, run=job.run.model_copy(update={"objective": objective}))


def _time_search(
    job: Job, folder: ModelFolder, untrained: bool, decodings: list[Decoding]
) -> dict[str, float]:
    valid, model = BinarySplit(job.valid, folder.codec), folder.model
    sources = cut_long(valid.sources, "the timed sources", model.limits.source_pieces)
    limits = model.limits
    if untrained:
        ratio = len(valid.targets.tokens) / len(valid.sources.tokens)
        model.limits = replace(limits, ratio=ratio if ratio > 0.25 else 1, margin=0)
    rates = {decoding_key(x): _seconds_for_a_token(folder, sources, x) for x in decodings}
    model.limits = limits
    return rates


def _provenance(job: Job, untrained: bool, trial: Trial) -> Entry:
    """Of the stand-in: as much as a sweep's choice and an equal-compute control read."""
    return {
        "untrained": untrained,
        "settings": job.run.trained_settings(),
        "steps": trial.steps,
        "operations": trial.steps * trial.step_operations,
        "best": {"bleu": 0.0, metric_key(job.run.select): 0.0},
        "training_seconds": 0.0,
        "peak_megabytes": trial.peak_megabytes,
    }


def run(job: Job, decodings: list[Decoding]) -> None:
    """Time the job's steps, and then these searches."""
    device = choose_device(job.threads, job.allow_cpu, job.is_native)
    untrained = _is_untrained(job)
    learner, folder, _ = assemble(_with_short_samples(job) if untrained else job, device)
    startup = time.time() - psutil.Process().create_time()
    if job.run.model is not None:
        _never_end(folder)
    weights = folder.model.trained_weights()
    start, processes = on_host(weights, weights), learner.processes
    seconds, operations = _time_steps(learner, COMPILING_STEPS if job.run.compile else 1)
    learner.replan(1, operations)
    saved = learner.tensors() | {f"best/{name}": weight for name, weight in start.items()}
    checkpoint_seconds, checkpoint_bytes = _time_checkpoint(job, saved, processes.is_main)
    assign(weights, start)
    with processes.using_models():
        searches = _time_search(job, folder, untrained, decodings * processes.is_main)
    whole_weights = processes.whole_weights(folder.model)
    if processes.is_main:
        trial = Trial(
            hardware=describe_device(device),
            startup_seconds=startup,
            steps=learner.steps,
            steps_per_epoch=learner.batches.steps_per_epoch,
            step_seconds=seconds,
            step_operations=operations,
            checkpoint_seconds=checkpoint_seconds,
            checkpoint_bytes=checkpoint_bytes,
            search_seconds=searches,
            peak_megabytes=peak_megabytes(device),
        )
        write_json(job.state.folder / TRIAL_FILE, asdict(trial))
        folder.save(job.state.model, _provenance(job, untrained, trial), {}, whole_weights)
        log.info("a step takes %.3f s", seconds)
    processes.close()
