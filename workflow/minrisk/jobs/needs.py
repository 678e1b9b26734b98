"""What a job that runs a pretrained model asks of a machine. No weights are fetched to know it."""

import math
from pathlib import Path

from minrisk.config.decoding import Decoding
from minrisk.config.metrics import rewards_among
from minrisk.config.rewards import RewardSettings
from minrisk.data.pretrained.hub import find_config
from minrisk.jobs.data import FetchModelRequest
from minrisk.jobs.evaluation import ScoreMetricsRequest, TuneDecodingRequest
from minrisk.jobs.plan import Job
from minrisk.jobs.training import TrainRequest
from minrisk.planning.reverse_runs import leaves
from minrisk.planning.sizes import GIGABYTE, Need, Size, decoding_need, size_in, training_need

MARGIN = 1.25  # of a request for memory over the need
COMET_BYTES = 8 * GIGABYTE  # its 2.3 GB checkpoint is held three times as it loads
WEIGHTS_FOR_USUAL_TIME = 2e9  # a larger model's search gets more minutes in proportion
SAVED_BYTES_A_SECOND = 200e6  # of a shared file system
SAVED_BYTES_A_WEIGHT = 16  # with Adam's moments, and the best weights


def _models(job: Job) -> list[Path]:
    model = getattr(job.request, "init", None) or getattr(job.request, "model", None) or []
    return model if isinstance(model, list) else [model]


def size_of(job: Job, may_download: bool) -> Size | None:
    """Of the transformers model that a job runs or makes. None for a native one, or if unknown."""
    request = job.request
    if isinstance(request, FetchModelRequest):
        fetched = job.folder.folder / request.output_names[0]
        mirror = Path(request.mirror).expanduser() if request.mirror else None
        folder = (
            fetched if job.folder.finished else find_config(request.settings, mirror, may_download)
        )
        return size_in(folder) if folder and (folder / "config.json").exists() else None
    if models := _models(job):
        return size_of(job.maker_of(models[0]), may_download)
    return size_of(job.needs[0], may_download) if job.rule == "choose" else None


def _decoding(job: Job) -> Decoding:
    if isinstance(job.request, TuneDecodingRequest):
        return max(job.request.settings.decodings, key=lambda decoding: decoding.beam)
    settings = getattr(job.request, "settings", None)
    return settings if isinstance(settings, Decoding) else Decoding()


def need_of(job: Job, may_download: bool) -> Need | None:
    request = job.request
    is_copy = job.rule in ("fetch_model", "choose", "copy_model")
    if is_copy or not (size := size_of(job, may_download)):
        return None
    if not isinstance(request, TrainRequest):
        return decoding_need(size, _decoding(job), len(_models(job)))
    is_taught = request.teacher and not request.settings.objective.has_known_cost
    teacher = (
        size_of(job.maker_of(request.teacher), may_download)
        if is_taught and request.teacher
        else None
    )
    return training_need(size, request.settings, teacher)


def runs_comet(job: Job) -> bool:
    request, rewards = job.request, list[RewardSettings]()
    if isinstance(request, TrainRequest):
        rewards = request.settings.rewards
    elif isinstance(request, ScoreMetricsRequest):
        rewards = rewards_among(request.settings.metrics)
    elif isinstance(request, TuneDecodingRequest):
        rewards = rewards_among([request.settings.metric, _decoding(job).reward])
    elif reward := _decoding(job).reward:
        rewards = [reward]
    return any(leaf.name == "comet" for leaf in leaves(rewards))


def megabytes(job: Job, usual: int, has_gpu: bool, may_download: bool) -> int:
    """Of a node. `usual` is what the job's rule gives each process of a small model."""
    processes = job.request.settings.gpus if isinstance(job.request, TrainRequest) else 1
    need = need_of(job, may_download)
    own = max(usual * processes, MARGIN * need.of_node(has_gpu) / 2**20 if need else 0)
    return math.ceil(own + runs_comet(job) * processes * COMET_BYTES / 2**20)


def minutes(job: Job, usual: int, may_download: bool) -> int:
    size = size_of(job, may_download)
    return math.ceil(usual * max(1, size.weights / WEIGHTS_FOR_USUAL_TIME if size else 0))


def seconds_to_save(job: Job, may_download: bool) -> int:
    """A checkpoint, where every weight of a pretrained model trains."""
    assert isinstance(job.request, TrainRequest)
    size = None if job.request.settings.lora else size_of(job, may_download)
    return math.ceil(size.weights * SAVED_BYTES_A_WEIGHT / SAVED_BYTES_A_SECOND) if size else 0
