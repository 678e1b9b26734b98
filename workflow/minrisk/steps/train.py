"""Pretrain or fine-tune one run into OUTPUT/model, resuming from OUTPUT/checkpoints.

SIGTERM or SIGINT saves a checkpoint and exits with status 75.
"""

import os
import signal
import sys
from argparse import Namespace
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from threading import Event

from minrisk.config.presets import Presets
from minrisk.run_state import RunState
from minrisk.steps.command import log, log_to_file, run_step, step_parser


def train(arguments: Namespace) -> None:
    stop = Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    # torch takes seconds to import, and a signal in that time must not count as a failure.
    from minrisk.training import job, parallel

    run = Presets().resolve(arguments.settings, "settings", finetuning=bool(arguments.init))
    if run.gpus > 1 and "RANK" not in os.environ:
        sys.exit(parallel.launch(run.gpus, "minrisk.steps.train"))
    state, leads = RunState(arguments.output), os.environ.get("RANK", "0") == "0"
    threads = max(arguments.threads // int(os.environ.get("LOCAL_WORLD_SIZE", "1")), 1)
    start = arguments.init or arguments.subwords
    splits, synthetic = (arguments.train, arguments.valid), tuple(arguments.synthetic)
    work = job.Job(
        run, arguments.seed, *splits, start, state, threads, synthetic, arguments.synthetic_ratio
    )
    with ExitStack() as stack:
        if leads:
            stack.enter_context(state.claimed())
            log_to_file(state.journal)
            if state.model.exists():  # asked to train what is finished
                state.discard_checkpoints()
            state.begin()
        if os.environ.get("MINRISK_TRIAL"):  # `minrisk doctor` times a few steps
            return import_module("minrisk.training.trial").run(work)
        finished = job.train(work, stop.is_set)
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
    origin = parser.add_mutually_exclusive_group(required=True)
    origin.add_argument("--subwords", type=Path, help="pretrain with these subwords")
    origin.add_argument("--init", type=Path, help="fine-tune this model folder")
    run_step(train, parser)
