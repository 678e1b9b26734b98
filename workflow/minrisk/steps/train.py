"""Pretrain or fine-tune one run into OUTPUT/model, resuming from OUTPUT/checkpoints.

SIGTERM or SIGINT saves a checkpoint and exits with status 75.
"""

import os
import signal
import sys
from contextlib import ExitStack
from threading import Event

from minrisk.errors import UserError
from minrisk.jobs.training import TrainRequest
from minrisk.run_state import RunState
from minrisk.steps.command import log, log_to_file
from minrisk.steps.runner import run_step


def train(request: TrainRequest) -> None:
    stop = Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    # torch takes seconds to import, and a signal in that time must not count as a failure.
    import torch

    from minrisk.training import job, launch, parallel, trial

    run, is_main = request.settings, os.environ.get("RANK", "0") == "0"
    if run.processes > 1 and "RANK" not in os.environ:
        if status := launch.launch(run, "minrisk.steps.train", stop):
            sys.exit(status)
        return
    state, start = RunState(request.output), request.init or request.subwords
    assert start is not None
    threads = max(request.threads // int(os.environ.get("LOCAL_WORLD_SIZE", "1")), 1)
    work = job.Job(
        *(run, request.seed, request.train, request.valid),
        start=start,
        state=state,
        threads=threads,
        raw_text=request.raw_text,
        synthetic=tuple(request.synthetic),
        synthetic_ratio=request.synthetic_ratio,
        codec=request.subwords if request.init else None,
        matched=request.match,
        teacher=request.teacher,
        taught=request.taught,
        allow_cpu=request.allow_cpu,
        in_sweep=request.in_sweep,
        key=request.key_in_store,
    )
    with ExitStack() as stack:
        if is_main and not request.key_in_store:  # the store does all this for its own jobs
            stack.enter_context(state.claimed())
            log_to_file(state.journal)
            if state.model.exists():  # asked to train what is finished
                state.discard_checkpoints()
            state.begin()
        try:
            if request.trial is not None:  # `minrisk doctor` times a few steps
                trial.run(work, request.trial)
            finished = request.trial is not None or job.train(work, stop.is_set)
        except torch.OutOfMemoryError:
            raise UserError(job.out_of_memory(work)) from None
    if not finished:
        log.warning("interrupted; saved step %s to resume from", state.status().get("step"))
    if run.processes > 1:
        parallel.leave(0 if finished else os.EX_TEMPFAIL)
    if not finished:
        sys.exit(os.EX_TEMPFAIL)


if __name__ == "__main__":
    run_step(train, TrainRequest, __doc__)
