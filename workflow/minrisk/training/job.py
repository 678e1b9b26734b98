"""One training job: trains or resumes a run, and writes its model folder."""

import logging
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import torch

from minrisk.config.base import Entry
from minrisk.data.binary import MANIFEST, REJECTED, BinarySplit
from minrisk.data.pretrained.hub import ORIGIN, SAFETENSORS
from minrisk.errors import UserError
from minrisk.models.pretrained.adaptation import WEIGHTS as ADAPTERS
from minrisk.planning.sizes import PROCESS_BYTES, gigabytes, memory_advice, size_in, training_need
from minrisk.provenance import environment
from minrisk.run_state import SAMPLES
from minrisk.shipping.devices import choose_device, describe_device, peak_megabytes
from minrisk.storage import link, read_json, sha256
from minrisk.store.user_code import code_digest
from minrisk.training.assembly import assemble, operations_before, validation_reader
from minrisk.training.checkpoints import Checkpoints
from minrisk.training.learner import Learner
from minrisk.training.progress import Progress
from minrisk.training.trainer import NOT_A_NUMBER, History, Trainer
from minrisk.training.validation import Validator
from minrisk.training.work import Job

__all__ = ["Job", "assemble", "train"]

log = logging.getLogger(__name__)


def _fetched_from(start: Path) -> Entry | None:
    """The name, revision and hash of the pretrained model that a start goes back to, if any."""
    if (start / ORIGIN).exists():
        return dict(read_json(start / ORIGIN))
    provenance = start / "provenance.json"
    return read_json(provenance).get("pretrained") if provenance.exists() else None


def _weights_hash(folder: Path) -> str:
    return "+".join(map(sha256, sorted([*folder.glob(SAFETENSORS), *folder.glob(ADAPTERS)])))


def _start_hash(job: Job) -> str | None:
    if job.run.model is not None:
        return None
    if (job.start / ORIGIN).exists():
        return str(read_json(job.start / ORIGIN)["sha256"])
    return _weights_hash(job.start)


def _origin(job: Job, learner: Learner, train: BinarySplit, valid: BinarySplit) -> Entry:
    """All that a checkpoint must share with the job that resumes from it."""
    references = sha256(job.valid / "reference.txt") if valid.has_references else None
    origin = {
        "settings": job.run.trained_settings(),
        "seed": job.seed,
        "data": {"train": train.hashes, "valid": {**valid.hashes, "reference": references}},
        "codec": train.manifest["codec"],
        "init": _start_hash(job),
    }
    if shards := [sha256(shard / MANIFEST) for shard in job.synthetic]:
        origin["synthetic"] = {"shards": shards, "ratio": job.synthetic_ratio}
    if job.taught:
        origin["teacher"] = sha256(job.taught / MANIFEST)
    elif job.teacher:
        origin["teacher"] = _weights_hash(job.teacher)
    if job.run.objective.reads_rejected:
        origin["data"]["rejected"] = sha256(job.train / REJECTED)
    if reward := learner.objective.reward:
        origin["reward_code"] = reward.reward.code_hash
    if job.run.objective.kind == "own":
        origin["objective_code"] = code_digest(job.run.objective.loss.partition(":")[0])
    if learner.budget is not None:
        origin["matched_operations"] = learner.budget
    elif job.matched:
        origin["matched_steps"] = learner.steps
    return origin | ({"key": job.key} if job.key else {})


def _facts(learner: Learner, device: torch.device) -> Entry:
    model = learner.model
    return {
        "parameters": sum(weight.numel() for weight in model.parameters()),
        "trained_parameters": sum(weight.numel() for weight in model.trained_weights().values()),
        "pairs": len(learner.batches.lines),
        "pairs_over_max_length": learner.batches.too_long,
        "hardware": describe_device(device),
        "processes": learner.processes.size,
        "precision": "bfloat16" if learner.objective.compute.bfloat16 else "float32",
    }


def _outcome(job: Job, history: History, device: torch.device) -> Entry:
    where_they_apply = {
        "diverged": history.diverged,
        "constant_reward": history.constant_reward,
        "rejected": history.rejected,
        "pretrained": _fetched_from(job.start),
    }
    return {key: value for key, value in where_they_apply.items() if value} | {
        "steps": history.step,
        "operations": history.operations,
        "best": history.best or {"step": 0},
        "collapse": history.collapse,
        "training_seconds": round(history.seconds, 1),
        "peak_megabytes": peak_megabytes(device),
    }


def _report_divergence(job: Job, history: History) -> None:
    """It is fatal, but for a sweep's point, or fine-tuning that has its start to fall back on."""
    step, cause = history.diverged["step"], history.diverged["cause"]
    message = f"training diverged by step {step}: {cause}. Lower `lr` or set `clip`."
    if not job.in_sweep and (cause == NOT_A_NUMBER or job.run.model is not None):
        raise UserError(f"{message} Earlier checkpoints are untouched.")
    log.warning(message)


def out_of_memory(job: Job) -> str:
    """What to tell the user. A smaller chunk is no help where the weights fill the card."""
    if not job.is_native:
        fixed = training_need(size_in(job.start), job.run).fixed
        card = torch.cuda.get_device_properties(torch.cuda.current_device()).total_memory
        if fixed + PROCESS_BYTES > card:
            held = f"the run's weights take {gigabytes(fixed)} of its {gigabytes(card)}"
            return f"the GPU ran out of memory: {held}. {memory_advice(job.run)}"
    return "the GPU ran out of memory. Lower `chunk_tokens`, which leaves the result as it is."


def train(job: Job, interrupted: Callable[[], bool]) -> bool:
    """Returns whether the run is finished. If not, it has saved a checkpoint to resume from."""
    device = choose_device(job.threads, job.allow_cpu, job.is_native)
    learner, folder, train_split = assemble(job, device)
    objective, processes = learner.objective, learner.processes
    valid_split = BinarySplit(job.valid, folder.codec)
    origin, facts = _origin(job, learner, train_split, valid_split), _facts(learner, device)
    bfloat16 = objective.compute.bfloat16 and bool(folder.codec.frame)  # small models gain little
    reader = validation_reader(folder, train_split)
    reward = objective.reward if job.run.objective.rewarded_by else None
    validator = Validator(valid_split, folder.codec, job.run, reward, str(device), bfloat16, reader)
    checkpoints = Checkpoints(job.state.checkpoints, origin)
    progress = Progress(job.state if processes.is_main else None, validator.select)
    trainer = Trainer(learner, validator, checkpoints, progress)
    log.info("; ".join(f"{key.replace('_', ' ')} {value}" for key, value in facts.items()))

    trainer.resume()
    with closing(trainer.progress):
        finished, history = trainer.run(interrupted), trainer.history
    trainer.best_weights.clear()  # which makes room for a sharded model's whole weights
    weights = processes.whole_weights(learner.model) if finished else None
    if processes.is_main and finished:
        if history.diverged:
            _report_divergence(job, history)
        if history.operations is not None:
            history.operations += operations_before(job, learner, history.step)
        outcome = _outcome(job, history, device)
        curves = {"train": history.train, "valid": history.valid}
        folder.save(job.state.model, origin | facts | outcome | environment(), curves, weights)
        if history.samples:
            link(job.state.samples, job.state.model / SAMPLES)
        log.info("wrote %s, from step %d", job.state.model, outcome["best"]["step"])
    if processes.is_main:
        job.state.update({"state": "done" if finished else "interrupted", "step": history.step})
    processes.close()
    return finished
