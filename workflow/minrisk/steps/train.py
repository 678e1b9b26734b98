"""Pretrain or fine-tune one run into OUTPUT/model, resuming from OUTPUT/checkpoints.

SIGTERM or SIGINT saves a checkpoint and exits with status 75.
"""

import os
import signal
import sys
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path
from threading import Event

from minrisk.config.presets import Presets
from minrisk.errors import UserError
from minrisk.planning.borrowing import situation
from minrisk.run_state import RunState
from minrisk.steps.command import log, log_to_file, run_step, step_parser
from minrisk.trial_results import TRIAL_VARIABLE


def train(arguments: Namespace) -> None:
    stop = Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    # torch takes seconds to import, and a signal in that time must not count as a failure.
    import torch

    from minrisk.training import job, parallel, trial

    if not arguments.init and not arguments.subwords:
        raise UserError("give --subwords to pretrain, or --init to fine-tune.")
    finetuning = bool(arguments.init)
    case = situation(
        str(arguments.init) if finetuning else None, finetuning and bool(arguments.subwords)
    )
    run = Presets().resolve(arguments.settings, "settings", finetuning=finetuning, situation=case)
    if run.gpus > 1 and "RANK" not in os.environ:
        sys.exit(parallel.launch(run.gpus, "minrisk.steps.train"))
    state, leads = RunState(arguments.output), os.environ.get("RANK", "0") == "0"
    threads = max(arguments.threads // int(os.environ.get("LOCAL_WORLD_SIZE", "1")), 1)
    work = job.Job(
        *(run, arguments.seed, arguments.train, arguments.valid),
        start=arguments.init or arguments.subwords,
        state=state,
        threads=threads,
        synthetic=tuple(arguments.synthetic),
        synthetic_ratio=arguments.synthetic_ratio,
        codec=arguments.subwords if arguments.init else None,
        matched=arguments.match,
        allow_cpu=arguments.allow_cpu,
        in_sweep=arguments.in_sweep,
    )
    with ExitStack() as stack:
        if leads:
            stack.enter_context(state.claimed())
            log_to_file(state.journal)
            if state.model.exists():  # asked to train what is finished
                state.discard_checkpoints()
            state.begin()
        if TRIAL_VARIABLE in os.environ:  # `minrisk doctor` times a few steps
            return trial.run(work)
        try:
            finished = job.train(work, stop.is_set)
        except torch.OutOfMemoryError:
            raise UserError(
                "the GPU ran out of memory. Lower `chunk_tokens`, which leaves the result as it is."
            ) from None
    if not finished:
        log.warning("interrupted; saved step %s to resume from", state.status().get("step"))
        sys.exit(os.EX_TEMPFAIL)


if __name__ == "__main__":
    parser = step_parser(__doc__, "an entry of `runs`")
    parser.add_argument("--train", type=Path, required=True, help="a binarised split")
    parser.add_argument("--valid", type=Path, required=True, help="a binarised split")
    parser.add_argument("--synthetic", type=Path, nargs="*", default=[], help="back-translations")
    parser.add_argument("--synthetic-ratio", type=float, default=1.0, help="to each real pair")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--subwords", type=Path, help="the data's codec; with --init, if borrowed")
    parser.add_argument("--init", type=Path, help="fine-tune this model or transformers folder")
    parser.add_argument("--match", type=Path, help="spend as much compute as this model folder did")
    parser.add_argument(
        "--in-sweep", action="store_true", help="record divergence, and exit with 0"
    )
    run_step(train, parser)
