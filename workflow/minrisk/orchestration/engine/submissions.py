"""A job in Slurm's hands. It is noted on disk, so that a later Snakemake can take it over."""

import re
import shlex
import subprocess
from dataclasses import asdict, dataclass, field
from pathlib import Path

from snakemake_executor_plugin_slurm.job_status_query import (
    query_job_status_sacct,
    query_job_status_squeue,
)

from minrisk.orchestration.notes import read_note
from minrisk.storage import remove, write_json

GONE = "GONE"  # Slurm no longer knows the job
# Reasons for which a job would be pending for ever.
UNSTARTABLE = re.compile(
    r"Partition(Config|TimeLimit|NodeLimit)|BadConstraints|(Account|QOS)NotAllowed"
    r"|(QOS|Assoc)Max\w+PerJob(Limit)?"
)
ENDED = {
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY"),
    *("PREEMPTED", "REVOKED", "SPECIAL_EXIT", "TIMEOUT", GONE),
}


def _ask(command: list[str]) -> dict[str, str] | None:
    """The answer's lines of `id|value`, or None if Slurm gave no answer."""
    try:
        answer = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    rows = (line.partition("|") for line in answer.stdout.splitlines())
    return {number.strip(): value.strip() for number, bar, value in rows if bar}


@dataclass(frozen=True)
class Queue:
    """The jobs that one Snakemake submitted. They share its name."""

    name: str
    cluster: str | None

    @property
    def _scope(self) -> list[str]:
        return [f"--clusters={self.cluster}"] if self.cluster else []

    def states(self, ids: set[str]) -> dict[str, str]:
        """Empty if Slurm does not answer. Accounting, if there is any, knows older jobs too."""
        listed = _ask([*shlex.split(query_job_status_squeue(self.name)), "--all", *self._scope])
        if listed is None:
            return {}
        if ids - listed.keys():
            past = _ask(shlex.split(query_job_status_sacct(self.name))) or {}
            endings = {number: state.partition(" ")[0] for number, state in past.items()}
            listed = {number: x for number, x in endings.items() if x in ENDED} | listed
        return {number: listed.get(number, GONE) for number in ids}

    def _column(self, letter: str, states: str) -> dict[str, str]:
        options = [f"--format=%i|%{letter}", f"--states={states}", "--noheader", "--all"]
        return _ask(["squeue", *options, "--name", self.name, *self._scope]) or {}

    def unstartable(self) -> dict[str, str]:
        """Slurm's reason for each job that it has taken, but cannot start as it was asked for."""
        reasons = self._column("r", "pending")
        return {number: x for number, x in reasons.items() if UNSTARTABLE.fullmatch(x)}

    def find(self, comment: str) -> list[str]:
        comments = self._column("k", "all")
        return sorted((number for number, x in comments.items() if x == comment), key=int)

    def cancel(self, number: str) -> None:
        """With the name, since Slurm may have given the id to another job by now."""
        _ask(["scancel", f"--name={self.name}", *self._scope, number])


@dataclass
class Submission:
    """One rule's job. Those of a group share a Slurm job."""

    path: Path
    origin: str  # the hash of the job's inputs and settings
    queue: Queue
    comment: str
    id: str = ""  # known once sbatch has answered
    log: str = ""
    folder: str = field(default_factory=lambda: str(Path.cwd()))

    @staticmethod
    def load(path: Path) -> "Submission | None":
        """A note in a copied folder is about the original's job, and does not count."""
        noted = read_note(path)
        if noted.get("folder") != str(Path.cwd()):
            return None
        return Submission(path, queue=Queue(**noted.pop("queue")), **noted)

    def save(self) -> None:
        write_json(self.path, {key: x for key, x in asdict(self).items() if key != "path"})

    @property
    def receipt(self) -> Path:
        """The job leaves its exit status here, which outlasts Slurm's memory of it."""
        return self.path.with_suffix(f".{self.origin[:12]}.exit")

    def exit_status(self) -> int | None:
        text = self.receipt.read_text().strip() if self.receipt.exists() else ""
        return int(text) if text else None

    def state(self) -> str | None:
        return self.queue.states({self.id}).get(self.id)

    def discard(self) -> None:
        remove(self.receipt)
        remove(self.path)
