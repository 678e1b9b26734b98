"""Why a job failed, from its log and from what Slurm says of it."""

import errno
import os
import signal
from dataclasses import dataclass
from pathlib import Path

from minrisk.errors import ERROR_PREFIX

TAIL_BYTES = 2**14
# Faults of a shared file system, which pass.
_PASSING = tuple(map(os.strerror, (errno.ESTALE, errno.EIO)))
_CHECK_THE_PROFILE = "Check the profile's partition, account, threads and resources."
_STATES = {
    "CANCELLED": "was cancelled",
    "PREEMPTED": "was preempted",
    "GONE": "vanished from Slurm's queue",
    "NODE_FAIL": "lost its node",
    "TIMEOUT": "ran out of time. Raise its rule's `runtime` in the profile",
    "OUT_OF_MEMORY": "ran out of memory. Raise its rule's `mem_mb` in the profile",
}


@dataclass(frozen=True)
class Ending:
    """How a Slurm job ended. For a local job, none of this is known."""

    state: str = ""
    exit_status: int | None = None
    id: str = ""
    log: str = ""
    refusal: str = ""  # why Slurm did not take the job, or would never start it
    inherited: bool = False  # an earlier Snakemake submitted it

    @property
    def failed(self) -> bool:
        return self.state != "COMPLETED"


def log_tail(log: str) -> str:
    try:
        with Path(log).open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - TAIL_BYTES, 0))
            return file.read().decode(errors="replace")
    except OSError:  # the job has not started, or its retry has just removed the log
        return ""


def own_message(log: str) -> str:
    """What the step said as it stopped, if it knew why."""
    _, prefix, message = f"\n{log_tail(log)}".rpartition(f"\n{ERROR_PREFIX}")
    return (prefix + message).strip() if prefix else ""


def needs_mending(log: str) -> bool:
    """Whether another attempt would fail in the same way."""
    message = own_message(log)
    return bool(message) and not message.endswith(_PASSING)


def cause(label: str, log: str, ending: Ending) -> str:
    """The lines that tell a user why the job with this label failed."""
    if ending.refusal:
        return f"{ERROR_PREFIX}Slurm refused {label}: {ending.refusal}. {_CHECK_THE_PROFILE}"
    if message := own_message(log):
        return message
    subject = ERROR_PREFIX + label + (f" (Slurm job {ending.id})" if ending.id else "")
    if ending.state in _STATES:
        return f"{subject} {_STATES[ending.state]}."
    for file in (log, ending.log):
        if "Traceback (most recent call last)" in (text := log_tail(file)):
            lines = text.rpartition("Traceback (most recent call last)")[2].splitlines()[1:]
            error = next((line for line in lines if line and not line.startswith(" ")), "")
            return f"The traceback is in {file}\n{subject} failed: {error}"
    last = log_tail(log).strip().splitlines()[-1:]
    if any("interrupted; saved" in line for line in last):
        return f"{subject} was {last[0][last[0].index('interrupted') :]}."
    if ending.exit_status in (None, 128 + signal.SIGKILL) and last:
        return f"{subject} was killed, perhaps for lack of memory. Its log is {log}"
    said = " ".join(log_tail(ending.log).strip().splitlines()[-3:])
    return f"{subject} ended without a message. {said or 'It may have been killed.'}"
