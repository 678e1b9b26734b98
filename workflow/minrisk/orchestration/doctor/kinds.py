"""Sorts a study's training jobs into kinds. A step costs the same in all the jobs of a kind."""

from minrisk.config.decoding import Decoding
from minrisk.jobs.evaluation import (
    DecodeRequest,
    TryBeamsRequest,
    TryStylesRequest,
    TuneDecodingRequest,
)
from minrisk.jobs.plan import Job
from minrisk.jobs.training import TeacherDecodeRequest, TrainRequest
from minrisk.trial_results import decoding_key

# The cost of other beams is read off the line through these two.
TIMED_BEAMS = (1, 5)
STYLES = 4  # that `try_styles` is taken to try

_NO_COST = {
    *("steps", "epochs", "lr", "betas", "weight_decay", "clip", "schedule", "warmup", "select"),
    *("validate_every", "valid_beam", "valid_sentences", "patience", "average", "save_every"),
    *("dataset", "init", "match_compute", "decode", "paper", "guard", "guard_points"),
}


def training_of(job: Job) -> TrainRequest:
    assert isinstance(job.request, TrainRequest)
    return job.request


def is_timed_itself(decoding: Decoding) -> bool:
    """Whether its cost does not follow from that of `TIMED_BEAMS`."""
    return bool(decoding.reward) or decoding.precision is not None


def network(job: Job) -> str:
    """The same for all jobs that train or run models which translate at the same speed."""
    request = job.request
    if isinstance(request, TrainRequest) and not request.settings.init:
        return request.settings.model_dump_json(include={"dataset", "model", "pretrained"})
    model = getattr(request, "init", None) or getattr(request, "model", None)
    first = model[0] if isinstance(model, list) else model
    return network(job.maker_of(first) if first else job.needs[0])  # a sweep's, by a point


def kind(job: Job) -> tuple[object, ...]:
    request = training_of(job)
    run, text = request.settings, job.maker_of(request.train)
    return (
        network(job),
        text,
        run.steps == 0,
        bool(request.match),
        run.model_dump_json(exclude=_NO_COST),
    )


def representatives(jobs: list[Job]) -> dict[tuple[object, ...], Job]:
    """The first training job of each kind."""
    chosen: dict[tuple[object, ...], Job] = {}
    for job in (job for job in jobs if job.trains):
        chosen.setdefault(kind(job), job)
    return chosen


def decodings_of(job: Job) -> list[Decoding]:
    """The searches that a job makes over its text."""
    match request := job.request:
        case DecodeRequest() | TeacherDecodeRequest():
            return [request.settings]
        case TuneDecodingRequest():
            return request.settings.decodings
        case TryStylesRequest():  # a sample costs what greedy search does
            return [request.settings, Decoding(beam=1)] * STYLES
        case TryBeamsRequest():
            return [Decoding(beam=beam) for beam in request.beams]
    return []


def decodings_to_time(jobs: list[Job]) -> dict[str, list[Decoding]]:
    """By run. The first trial of a network times its search for all."""
    timing: dict[str, str] = {}
    for job in representatives(jobs).values():
        timing.setdefault(network(job), job.names["run"])
    asked = {run: [Decoding(beam=beam) for beam in TIMED_BEAMS] for run in timing.values()}
    for job in jobs:
        for decoding in filter(is_timed_itself, decodings_of(job)):
            listed = asked[timing[network(job)]]
            if decoding_key(decoding) not in map(decoding_key, listed):
                listed.append(decoding)
    return asked
