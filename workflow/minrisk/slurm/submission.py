"""One of Snakemake's jobs or groups in Slurm's hands, through as many Slurm jobs as it takes."""

import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from minrisk.errors import UserError
from minrisk.jobs.stored import StoredJob
from minrisk.slurm import retries
from minrisk.slurm.batch import batch_script, cpus_of, in_background, nodes_of, sbatch_options
from minrisk.slurm.queue import ENDED, GONE, PASSING_REFUSAL, UNSTARTABLE, Listed, Queue, SlurmError
from minrisk.store.digests import digest_of
from minrisk.store.folders import RECORD, JobFolder

SECONDS_OF_DOUBT = 10  # before a job counts as gone or unstartable; its result may yet show
SECONDS_FOR_AN_ACCOUNT = 45  # without accounting, Slurm calls any invalid until it next backfills
SECONDS_AFTER_A_REFUSAL = 10
_OF_AN_ENDING = ("cause", "terminated", "out_of_memory")  # in a job's status
_CLUSTER_KEYS = ("cluster", "clusters", "slurm_cluster")


def _tag(job: StoredJob) -> str:
    """How a Slurm job's comment names a job: by whose it is, and by its folder."""
    return f"{digest_of(job.label)[:8]}:{job.folder.folder.name}"


class Submission:
    def __init__(self, scheduled: Any, most_retries: int, latency: int) -> None:
        """`scheduled` is Snakemake's job or group."""
        self._scheduled, self._latency = scheduled, latency
        self._levels = scheduled.toposorted if scheduled.is_group() else [[scheduled]]
        members = (member for level in self._levels for member in level)
        self._jobs = {x: StoredJob.load(Path(x.output[0]).parents[1]) for x in members}
        self._retries = retries.Retries(most_retries)
        self._inherited, self._doubtful_since = False, 0.0
        self._next_try, self._last_refusal = 0.0, ""
        self.queue = Queue(next(filter(None, map(scheduled.resources.get, _CLUSTER_KEYS)), None))
        self.number = ""  # of its Slurm job, while it has one
        self.failed = ""  # the cause, once no retry is left

    @property
    def unfinished(self) -> list[StoredJob]:
        return [job for job in self._jobs.values() if not job.folder.finished]

    @property
    def _log(self) -> Path:
        return next(iter(self._jobs.values())).folder.folder / "slurm.log"

    def advance(self, listing: dict[str, Listed]) -> None:
        """Act on a fresh listing of the queue."""
        if self.number:
            self._follow(listing.get(self.number, Listed(GONE, "", "")))
        elif self.unfinished:
            self._find_earlier(listing)
            if not self.number and time.monotonic() >= self._next_try:
                self._submit()

    def _find_earlier(self, listing: dict[str, Listed]) -> None:
        """Adopt a killed run's Slurm job, or cancel it if the settings have changed since."""
        tags = set(map(_tag, self.unfinished))
        owners = {tag.partition(":")[0] for tag in tags}
        folders = {tag.partition(":")[2] for tag in tags}
        for number, listed in listing.items():
            theirs = [tag.partition(":") for tag in listed.comment.split()[1:]]
            if listed.state in ENDED:
                continue
            if any(folder in folders for _, _, folder in theirs):
                self.number, self._inherited = number, True
                self._mark_queued(only_if_idle=True)
            elif any(owner in owners for owner, _, _ in theirs):
                self.queue.cancel(number)

    def _mark_queued(self, only_if_idle: bool = False) -> None:
        for job in self.unfinished:
            if not (only_if_idle and job.folder.is_claimed()):
                job.folder.update({"state": "queued"} | dict.fromkeys(_OF_AN_ENDING))

    def _take_stored_results(self) -> None:
        """A result that the store has already is not worth a wait in the queue."""
        for job in self.unfinished:
            inputs = map(JobFolder.holding, job.request.reads.values())
            if all(folder.finished for folder in inputs) and not job.folder.is_claimed():
                with suppress(UserError, OSError), job.folder.claimed():
                    job.start()  # the step will name any fault

    def _submit(self) -> None:
        self._take_stored_results()
        if not (jobs := self.unfinished):
            return
        levels = [
            [
                in_background(self._jobs[x], x.resources, x.threads, self._latency)
                for x in level
                if self._jobs[x] in jobs
            ]
            for level in self._levels
        ]
        resources, threads = self._scheduled.resources, self._scheduled.threads
        comment = " ".join([f"rule_{self._scheduled.name}", *map(_tag, jobs)])
        options = ["--comment", comment, "--output", str(self._log), "--open-mode=append"]
        growth = self._retries.memory_factor, self._retries.time_factor
        options += sbatch_options(dict(resources.items()), threads, *growth)
        records = [job.folder.folder / RECORD for job in jobs]
        script = batch_script(levels, records, cpus_of(resources, threads), nodes_of(resources))
        self._mark_queued()
        try:
            self.number, self._inherited = self.queue.submit(options, script), False
        except SlurmError as error:
            self._after_refusal(str(error))

    def _after_refusal(self, reason: str) -> None:
        if PASSING_REFUSAL.search(reason):
            self._next_try = time.monotonic() + SECONDS_AFTER_A_REFUSAL
            if reason != self._last_refusal:
                print(f"minrisk: {self.unfinished[0].label} waits: {reason}", file=sys.stderr)
        elif not self._retries.allow("REFUSED", {}):
            self.refuse(reason)
        self._last_refusal = reason

    def _follow(self, listed: Listed) -> None:
        never_starts = listed.state == "PENDING" and UNSTARTABLE.fullmatch(listed.reason)
        if not self.unfinished or not (never_starts or listed.state in ENDED):
            self._doubtful_since = 0.0
            return
        job = self.unfinished[0]
        is_silent = job.folder.status().get("state") in ("queued", "running")
        if never_starts or (is_silent and listed.state in (GONE, "COMPLETED")):
            self._doubtful_since = self._doubtful_since or time.monotonic()
            doubt = max(SECONDS_OF_DOUBT, self._latency * (listed.state == "COMPLETED"))
            doubt = SECONDS_FOR_AN_ACCOUNT if listed.reason == "InvalidAccount" else doubt
            if time.monotonic() - self._doubtful_since < doubt:
                return
        self.queue.cancel(self.number)  # lest Slurm start it, or requeue it beside its retry
        if never_starts:
            self.refuse(f"it would never start ({listed.reason})")
        elif not self._retries.allow(listed.state, job.folder.status(), self._inherited):
            self._fail(retries.cause(job, self.number, listed.state, str(self._log)))
        self.number, self._doubtful_since = "", 0.0

    def refuse(self, reason: str) -> None:
        for job in self.unfinished[:1]:
            self._fail(retries.refusal(job, reason))

    def _fail(self, cause: str) -> None:
        self.failed = cause
        for job in self.unfinished:
            job.folder.update({"state": "failed", "cause": cause})
