"""Starts the processes of a run that has several, under torchrun."""

import errno
import os
import signal
import sys
import time
from contextlib import suppress
from threading import Event, Thread

import psutil

from minrisk.config.runs import Training
from minrisk.errors import UserError

SECONDS_BETWEEN_SIGNALS = 1


def _pass_on(stop: Event) -> None:
    """Again and again, since a process may not have been started yet."""
    stop.wait()
    while True:
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                child.terminate()
        time.sleep(SECONDS_BETWEEN_SIGNALS)


def _meeting(run: Training) -> list[str]:
    """How the processes find each other. The Slurm executor names the first node, and a port."""
    if run.nodes == 1:
        return ["--standalone", "--local-addr=127.0.0.1"]
    if not {"SLURM_NODEID", "MASTER_ADDR", "MASTER_PORT"} <= os.environ.keys():
        raise UserError("`nodes` needs a Slurm job: use a profile with `executor: minrisk-slurm`.")
    flags = {
        "node-rank": "SLURM_NODEID",
        "master-addr": "MASTER_ADDR",
        "master-port": "MASTER_PORT",
    }
    return [f"--nnodes={run.nodes}", *(f"--{x}={os.environ[name]}" for x, name in flags.items())]


def launch(run: Training, module: str, stop: Event) -> int:
    """Run the module with this process's arguments. Returns the exit status.

    torchrun would kill its processes 30 seconds after SIGTERM, which is short for a large save.
    So it is not told of that signal, which sets `stop`, and the processes get it from here.
    """
    from torch.distributed import run as torchrun
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError

    os.environ.setdefault("OMP_NUM_THREADS", "1")
    options = [*_meeting(run), f"--nproc-per-node={run.gpus}", "--signals-to-handle=SIGHUP,SIGQUIT"]
    Thread(target=_pass_on, args=[stop], daemon=True).start()
    try:
        # Without `--`, torchrun takes the step's `--log` for an abbreviation of its own flags.
        torchrun.main([*options, "--module", "--", module, *sys.argv[1:]])
    except ChildFailedError as error:  # the process that failed has said why
        statuses = {failure.exitcode for failure in error.failures.values()}
        if os.EX_TEMPFAIL in statuses or stop.is_set():
            return os.EX_TEMPFAIL
        if -signal.SIGKILL in statuses:  # the others say only that they have lost it
            cause = "one of the run's processes was killed, perhaps for lack of memory"
            raise OSError(errno.ENOMEM, cause) from None
        return 1
    return 0
