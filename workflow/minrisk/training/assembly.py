"""Builds a training job's parts: its model, its batches, and what takes its steps."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import torch

from minrisk.config.decoding import Decoding
from minrisk.config.runs import Run
from minrisk.data.batching import Batch, Batches
from minrisk.data.binary import REJECTED, BinarySplit
from minrisk.data.learned_reading import finetuned_reading, whole_sentences
from minrisk.data.mixture import in_both_directions, with_synthetic
from minrisk.data.reading import Reader, Reading
from minrisk.errors import UserError
from minrisk.models.fixed_weights import prepare_frozen_for_bfloat16
from minrisk.models.wide_products import widen_products
from minrisk.objectives import build_objective
from minrisk.objectives.base import Compute
from minrisk.planning.sizes import GPU_CHUNK_TOKENS
from minrisk.shipping.devices import set_precision
from minrisk.shipping.model_folder import ModelFolder
from minrisk.training.by_sentence import BySentence
from minrisk.training.given_pairs import with_rejected_ids
from minrisk.training.learner import Learner
from minrisk.training.matching import matching_steps, operations_of
from minrisk.training.parallel import ProcessGroup
from minrisk.training.start import place_frozen, starting_model
from minrisk.training.teachers import load_teacher, teacher_operations
from minrisk.training.work import Job

CPU_CHUNK_TOKENS = 576  # of a pretrained model
NATIVE_CHUNKS = 4  # times as large


def _compute(run: Run, folder: ModelFolder, device: torch.device) -> Compute:
    """Unless it is set, a chunk is a whole batch of pretraining, within what a device holds."""
    usual = GPU_CHUNK_TOKENS if device.type == "cuda" else CPU_CHUNK_TOKENS
    usual *= 1 if folder.codec.frame else NATIVE_CHUNKS
    return Compute(run.chunk_tokens or usual, set_precision(run.precision, device))


def _batches(job: Job, split: BinarySplit, folder: ModelFolder) -> Batches:
    codec, limits = folder.codec, folder.model.limits
    corpus = BinarySplit(job.taught, codec).pairs if job.taught else split.pairs
    if (
        job.run.steps != 0
        and not split.has_references
        and (use := job.run.objective.use_of_references)
    ):
        raise UserError(f"{use} needs references, and {split.folder} is `source_only`.")
    if job.run.objective.reads_rejected and not (split.folder / REJECTED).exists():
        raise UserError(f"`given: true` needs a corpus with `rejected`, and {split.folder} is not.")
    if job.raw_text:
        corpus = replace(corpus, texts=split.raw_text(job.raw_text))
    if job.run.both_directions:
        if codec.frame or not codec.subwords.shared:
            raise UserError("`both_directions` needs learned subwords with a `shared_vocabulary`.")
        corpus = in_both_directions(corpus)
    if job.synthetic:
        shards = [BinarySplit(shard, codec) for shard in job.synthetic]
        corpus = with_synthetic(corpus, shards, job.synthetic_ratio)
    max_length = job.run.max_length
    if codec.frame:
        max_length = min(max_length, limits.source_pieces, limits.target_tokens - 1)
    return Batches(corpus, job.run, job.seed, max_length)


def _reading(run: Run, folder: ModelFolder, split: BinarySplit) -> Reading:
    if run.model:
        return Reading(whole_sentences=whole_sentences(split.pairs, folder.codec))
    if run.steps == 0:
        return folder.reading
    return finetuned_reading(split.pairs, folder.codec, folder.reading)


def validation_reader(folder: ModelFolder, train: BinarySplit) -> Reader:
    """A native model is validated on lines like those that it trains on, whatever its `decode`."""
    if folder.codec.frame:
        return folder.reader(folder.decoding)
    return folder.reader(Decoding(split=whole_sentences(train.pairs, folder.codec) == 1))


def operations_before(job: Job, learner: Learner, steps: int) -> float:
    """Those of a teacher's translations, which controls of equal compute must match too.

    A run that itself matches another's compute gets the translations for nothing.
    """
    if job.taught is None or job.matched:
        return 0.0
    return teacher_operations(job.taught, steps / learner.batches.steps_per_epoch)


def assemble(job: Job, device: torch.device) -> tuple[Learner, ModelFolder, BinarySplit]:
    """What takes the job's steps, the folder of its model, and its training text."""
    processes, run = ProcessGroup(device, job.run.shard), job.run
    widen_products(device)
    torch.manual_seed(job.seed)
    folder = starting_model(job, processes)
    model, split = folder.model, BinarySplit(job.train, folder.codec)
    folder = replace(folder, reading=_reading(run, folder, split))
    if run.compile:
        model.compile_layers()
    batches, compute = _batches(job, split, folder), _compute(run, folder, device)
    if run.lora and compute.bfloat16 and (folder.codec.frame or not processes.sharding):
        prepare_frozen_for_bfloat16(model)
    teacher = None
    if job.teacher and run.objective.kind == "distil" and not run.objective.is_sequence_level:
        teacher = place_frozen(load_teacher(job.teacher, folder.codec), processes)
    objective = build_objective(run.objective, compute, model, folder.codec, teacher)
    if processes.sharding and not folder.codec.frame:  # now that it has all its weights
        processes.sharding.add(model)
    reader = folder.reader(run.decode)
    prepare: Callable[[Batch], Batch] | None = None
    if folder.codec.frame:
        prepare = BySentence(reader, model, objective)
    elif run.objective.reads_rejected:
        prepare = partial(with_rejected_ids, reader)
    steps = budget = None
    if job.matched and run.objective.has_known_cost:
        steps = matching_steps(job.matched, objective, batches)
    elif job.matched:
        budget = operations_of(job.matched)
    learner = Learner(model, objective.to(device), batches, processes, steps, budget, prepare)
    return learner, folder, split
