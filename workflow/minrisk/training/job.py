"""One training job: builds a run's parts, trains or resumes, and writes the model folder."""

import logging
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from minrisk.config.base import Entry
from minrisk.config.runs import Run
from minrisk.data.batching import Batches
from minrisk.data.binary import MANIFEST, BinarySplit
from minrisk.data.codec import Codec
from minrisk.data.mixture import Mixture
from minrisk.errors import UserError
from minrisk.models import build_model
from minrisk.objectives import build_objective
from minrisk.objectives.base import Compute
from minrisk.objectives.sequence import SequenceObjective
from minrisk.provenance import environment
from minrisk.run_state import RunState
from minrisk.shipping.devices import choose_device, describe_device, peak_megabytes, use_bfloat16
from minrisk.shipping.model_folder import WEIGHTS, ModelFolder
from minrisk.storage import sha256
from minrisk.training.checkpoints import Checkpoints
from minrisk.training.learner import Learner
from minrisk.training.parallel import Team
from minrisk.training.progress import Progress
from minrisk.training.trainer import Trainer
from minrisk.training.validation import Validator

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    run: Run
    seed: int
    train: Path
    valid: Path
    start: Path  # a codec for pretraining, a model folder for fine-tuning
    state: RunState
    threads: int | None = None
    synthetic: tuple[Path, ...] = ()  # shards of back-translated pairs
    synthetic_ratio: float = 1.0


def _starting_point(job: Job) -> ModelFolder:
    torch.manual_seed(job.seed)
    if job.run.model is None:
        return replace(ModelFolder.load(job.start), decoding=job.run.decode)
    codec, settings = Codec(job.start), job.run.model
    if settings.tie == "all" and not codec.subwords.shared:
        log.info("the vocabularies are separate, so only the decoder's embeddings are tied")
        settings = settings.model_copy(update={"tie": "decoder"})
    model = build_model(settings, len(codec.source), len(codec.target))
    return ModelFolder(model, settings, codec, job.run.decode)


def _compute(run: Run, device: torch.device) -> Compute:
    """Unless it is set, a chunk is a whole batch of pretraining, within what a device holds."""
    chunk_tokens = run.chunk_tokens or (8192 if device.type == "cuda" else 2304)
    return Compute(chunk_tokens, use_bfloat16(run.precision, device))


def _origin(job: Job, train: BinarySplit, valid: BinarySplit) -> Entry:
    references = sha256(job.valid / "reference.txt")
    shards = [sha256(shard / MANIFEST) for shard in job.synthetic]
    synthetic = {"synthetic": {"shards": shards, "ratio": job.synthetic_ratio}} if shards else {}
    return synthetic | {
        "settings": job.run.essence(),
        "seed": job.seed,
        "data": {"train": train.hashes, "valid": {**valid.hashes, "reference": references}},
        "codec": train.manifest["codec"],
        "init": sha256(job.start / WEIGHTS) if job.run.model is None else None,
    }


def _batches(job: Job, split: BinarySplit, codec: Codec) -> Batches:
    pairs = Mixture.of(split)
    if job.run.both_directions:
        if not codec.subwords.shared:
            raise UserError("`both_directions` needs a dataset with a `shared_vocabulary`.")
        pairs = pairs.in_both_directions()
    if job.synthetic:
        shards = [BinarySplit(shard, codec) for shard in job.synthetic]
        pairs = pairs.with_synthetic(shards, job.synthetic_ratio)
    return Batches(pairs.sources, pairs.targets, job.run, job.seed, pairs.lines)


def assemble(job: Job, device: torch.device) -> tuple[Learner, ModelFolder, BinarySplit]:
    """What takes the job's steps, the folder of its model, and its training text."""
    team, folder = Team(device), _starting_point(job)
    model, split = folder.model.to(device), BinarySplit(job.train, folder.codec)
    if job.run.compile:
        model.compile_layers()
    batches = _batches(job, split, folder.codec)
    compute = _compute(job.run, device)
    objective = build_objective(job.run.objective, compute, model, folder.codec.target)
    return Learner(model, objective.to(device), batches, team), folder, split


def train(job: Job, interrupted: Callable[[], bool]) -> bool:
    """Returns whether the run is finished. If not, it has saved a checkpoint to resume from."""
    run, device = job.run, choose_device(job.threads)
    learner, folder, train_split = assemble(job, device)
    model, objective, team = learner.model, learner.objective, learner.team
    valid_split = BinarySplit(job.valid, folder.codec)
    reward = objective.reward if isinstance(objective, SequenceObjective) else None
    origin = _origin(job, train_split, valid_split)
    trainer = Trainer(
        learner,
        Validator(valid_split, folder.codec, run, reward),
        Checkpoints(job.state.checkpoints, origin),
        Progress(job.state, run.select),
    )
    facts = {
        "parameters": sum(weight.numel() for weight in model.parameters()),
        "pairs": len(learner.batches.lines),
        "pairs_over_max_length": learner.batches.too_long,
        "hardware": describe_device(device),
        "processes": team.size,
        "precision": "bfloat16" if objective.compute.bfloat16 else "float32",
    }
    log.info("; ".join(f"{key.replace('_', ' ')} {value}" for key, value in facts.items()))

    trainer.resume()
    with closing(trainer.progress):
        finished, history = trainer.run(interrupted), trainer.history
    if team.leads and finished:
        outcome = {
            "steps": history.step,
            "best": history.best,
            "collapse": history.collapse,
            "training_seconds": round(history.seconds, 1),
            "peak_megabytes": peak_megabytes(device),
        }
        curves = {"train": history.train, "valid": history.valid}
        folder.save(job.state.model, origin | facts | outcome | environment(), curves)
        log.info("wrote %s, from step %d", job.state.model, history.best["step"])
    if team.leads:
        job.state.update({"state": "done" if finished else "interrupted", "step": history.step})
    team.close()
    return finished
