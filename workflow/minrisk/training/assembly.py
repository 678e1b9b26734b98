"""Builds a training job's parts: its starting model, its batches, and what takes its steps."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import torch

from minrisk.config.decoding import Decoding
from minrisk.config.runs import Run
from minrisk.data.batching import Batch, Batches
from minrisk.data.binary import REJECTED, BinarySplit
from minrisk.data.codec import Codec
from minrisk.data.learned_reading import finetuned_reading, whole_sentences
from minrisk.data.mixture import in_both_directions, with_synthetic
from minrisk.data.reading import Reader, Reading
from minrisk.errors import UserError
from minrisk.models import build_model
from minrisk.models.fixed_weights import copy_frozen_to_bfloat16
from minrisk.models.lora import add_adapters
from minrisk.models.pretrained.loading import load_pretrained
from minrisk.objectives import build_objective
from minrisk.objectives.base import Compute
from minrisk.run_state import RunState
from minrisk.shipping.devices import use_bfloat16
from minrisk.shipping.model_folder import MANIFEST, ModelFolder
from minrisk.training.by_sentence import BySentence
from minrisk.training.given_pairs import with_rejected_ids
from minrisk.training.learner import Learner
from minrisk.training.matching import matching_steps, operations_of
from minrisk.training.parallel import ProcessGroup
from minrisk.training.teachers import load_teacher, teacher_operations

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    run: Run
    seed: int
    train: Path
    valid: Path
    start: Path  # a codec for pretraining; a model folder or a transformers one for fine-tuning
    state: RunState
    threads: int | None = None
    synthetic: tuple[Path, ...] = ()  # shards of back-translated pairs
    synthetic_ratio: float = 1.0
    codec: Path | None = None  # for fine-tuning, if not the start's own
    matched: Path | None = None  # the model folder of the run's `match_compute`
    raw_text: Path | None = None  # a folder with the raw lines of `train`, if that has none
    teacher: Path | None = None  # a model folder
    taught: Path | None = None  # `train` with the teacher's translations, to learn in its place
    allow_cpu: bool = False
    in_sweep: bool = False  # a sweep goes on without a point that diverges
    key: str | None = None  # of its folder in the store, if it has one


def _new_model(job: Job) -> ModelFolder:
    codec, settings = Codec(job.start), job.run.model
    assert settings is not None
    if settings.tie == "all" and not codec.subwords.shared:
        log.info("the vocabularies are separate, so only the decoder's embeddings are tied")
        settings = settings.model_copy(update={"tie": "decoder"})
    settings = job.run.dropout.applied_to(settings) if job.run.dropout else settings
    model = build_model(settings, len(codec.source), len(codec.target))
    return ModelFolder(model, settings, codec, job.run.decode)


def _trained_model(job: Job) -> ModelFolder:
    run, codec = job.run, Codec(job.codec) if job.codec else None
    if codec and codec.frame and not (job.start / MANIFEST).exists():
        model = load_pretrained(job.start, codec.frame, run.dropout)
        return ModelFolder(model, None, codec, run.decode)
    return replace(ModelFolder.load(job.start, codec, run.dropout), decoding=run.decode)


def _compute(run: Run, folder: ModelFolder, device: torch.device) -> Compute:
    """Unless it is set, a chunk is a whole batch of pretraining, within what a device holds."""
    usual, bfloat16 = 8192 if device.type == "cuda" else 2304, use_bfloat16(run.precision, device)
    if not folder.codec.frame:
        return Compute(run.chunk_tokens or usual, bfloat16)
    # Each token of a search reads all of a large model, so it pays to search more rows at once.
    return Compute(run.chunk_tokens or usual // 4, bfloat16, cached_per_scored_token=8)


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
    processes, run = ProcessGroup(device), job.run
    torch.manual_seed(job.seed)
    folder = _new_model(job) if run.model else _trained_model(job)
    if run.lora:
        add_adapters(folder.model, run.lora)
    model, split = folder.model.to(device), BinarySplit(job.train, folder.codec)
    folder = replace(folder, reading=_reading(run, folder, split))
    if run.compile:
        model.compile_layers()
    batches, compute = _batches(job, split, folder), _compute(run, folder, device)
    if run.lora and compute.bfloat16:
        copy_frozen_to_bfloat16(model)
    teacher = None
    if job.teacher and run.objective.kind == "distil" and not run.objective.is_sequence_level:
        teacher = load_teacher(job.teacher, folder.codec).to(device)
    objective = build_objective(run.objective, compute, model, folder.codec, teacher)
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
