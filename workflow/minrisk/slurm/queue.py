"""This folder's jobs in Slurm's queue. Slurm is their only record, so a kill can lose none."""

import re
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from minrisk.config import paths
from minrisk.store.digests import digest_of

GONE = "GONE"  # Slurm no longer knows the job
ENDED = {
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY"),
    *("PREEMPTED", "REVOKED", "SPECIAL_EXIT", "TIMEOUT", GONE),
}
# Reasons for which a job would be pending for ever.
UNSTARTABLE = re.compile(
    r"Partition(Config|TimeLimit|NodeLimit)|BadConstraints|(Account|QOS)NotAllowed"
    r"|(QOS|Assoc)Max\w+Per(Job|Node)(Limit)?|QOSMin\w+|Invalid(Account|QOS)"
)
# Refusals by sbatch that pass by themselves, as other jobs end or the controller answers again.
PASSING_REFUSAL = re.compile(
    r"(QOS|Assoc)(Max|Grp)Submit|MaxSubmitJob|temporarily un|Socket timed out|Unable to contact"
)
SECONDS_FOR_AN_ANSWER = 60


class SlurmError(Exception):
    """A command of Slurm's failed. The message is what it said."""


class Listed(NamedTuple):
    state: str
    reason: str
    comment: str


def _ask(command: list[str], script: str | None = None) -> str:
    try:
        done = subprocess.run(
            command, input=script, capture_output=True, text=True, timeout=SECONDS_FOR_AN_ANSWER
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SlurmError(f"{command[0]}: {getattr(error, 'strerror', 'no answer')}") from None
    if done.returncode:
        raise SlurmError(" ".join(done.stderr.split()))
    return done.stdout


@dataclass(frozen=True)
class Queue:
    cluster: str | None = None

    @property
    def _scope(self) -> list[str]:
        return [f"--clusters={self.cluster}"] if self.cluster else []

    @property
    def _name(self) -> str:
        """All jobs of one store share it. Those of a copy have another."""
        return f"minrisk-{digest_of(str(Path.cwd() / paths.STORE))[:12]}"

    def jobs(self) -> dict[str, Listed]:
        """By id. Slurm lists a job for some minutes after its end, with or without accounting."""
        options = ["--format=%i|%T|%r|%k", "--states=all", "--noheader", "--all", *self._scope]
        answer = _ask(["squeue", f"--name={self._name}", *options])
        rows = (line.split("|", 3) for line in answer.splitlines())
        return {row[0].strip(): Listed(*row[1:]) for row in rows if len(row) == 4}

    def submit(self, options: list[str], script: str) -> str:
        command = ["sbatch", "--parsable", "--job-name", self._name, *self._scope, *options]
        if found := re.search(r"^(\d+)(;.*)?$", answer := _ask(command, script), re.MULTILINE):
            return found[1]
        raise SlurmError(f"sbatch gave no job id: {' '.join(answer.split())}")

    def cancel(self, number: str) -> None:
        """With the name, since Slurm may have given the id to another job by now."""
        with suppress(SlurmError):  # it has ended already
            _ask(["scancel", f"--name={self._name}", *self._scope, number])
