"""What went into a job's result, through all the jobs before it."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from minrisk.jobs.data import BinarizeRequest
from minrisk.jobs.evaluation import TuneDecodingRequest
from minrisk.jobs.plan import Job
from minrisk.jobs.training import TrainRequest


def jobs_behind(jobs: Iterable[Job]) -> list[Job]:
    """These jobs, and all that they need."""
    found: dict[Job, None] = {}
    waiting = list(jobs)
    while waiting:
        if (job := waiting.pop()) not in found:
            found[job] = None
            waiting += job.needs
    return list(found)


def _texts(job: Job) -> Iterator[Path]:
    request, splits = job.request, []
    if isinstance(request, TuneDecodingRequest):
        splits = [request.valid]
    elif isinstance(request, TrainRequest) and request.settings.steps != 0:
        splits = [request.train, request.valid]
        yield from request.synthetic
    for split in splits:
        binarized = job.maker_of(split).request
        assert isinstance(binarized, BinarizeRequest)
        yield binarized.tokenized


def texts_learned_from(jobs: Iterable[Job]) -> list[Path]:
    """The folders of the text that these jobs train or select on."""
    return sorted({text for job in jobs for text in _texts(job)})
