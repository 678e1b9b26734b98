"""Runs the store's jobs on Slurm.

Snakemake's own Slurm plugin submits a job again beside the one that a killed run left, waits for
ever for one that was preempted or can never start, and counts a saved checkpoint as a failure.
"""

import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo
from snakemake_interface_executor_plugins.executors.remote import RemoteExecutor

from minrisk.slurm.queue import ENDED, Listed, Queue, SlurmError
from minrisk.slurm.submission import Submission

SECONDS_BETWEEN_LOOKS = 0.5  # at the store, which costs Slurm nothing
SECONDS_BETWEEN_QUERIES = (2, 30)  # Slurm is asked ever less often while nothing happens
SECONDS_OF_SILENCE = 1800  # before a Slurm that does not answer counts as gone
SECONDS_TO_LEAVE = 60  # for a cancelled job to save


class Executor(RemoteExecutor):  # type: ignore[misc]
    def __post_init__(self) -> None:
        self._submissions: dict[Any, Submission] = {}  # by Snakemake's job or group
        self._changed = self._queried = 0.0
        self._answered: float | None = None

    def run_job(self, job: Any) -> None:
        """It is submitted by `check_active_jobs`, which also takes the profile's `retries` on."""
        settings = self.workflow.execution_settings
        if job not in self._submissions:
            self._submissions[job] = Submission(job, settings.retries, settings.latency_wait)
        self._changed, self._queried = time.monotonic(), 0.0
        self.report_job_submission(SubmittedJobInfo(job), register_job=False)

    def _list_jobs(self, queues: set[Queue]) -> dict[Queue, dict[str, Listed]] | None:
        """None if it is too soon to ask again, or Slurm does not answer."""
        now, (shortest, longest) = time.monotonic(), SECONDS_BETWEEN_QUERIES
        if now - self._queried < min(max((now - self._changed) / 5, shortest), longest):
            return None
        self._queried = now
        listings = {queue: queue.jobs() for queue in queues}
        self._answered = now
        return listings

    async def check_active_jobs(
        self, active_jobs: list[SubmittedJobInfo]
    ) -> AsyncIterator[SubmittedJobInfo]:
        self.next_seconds_between_status_checks = SECONDS_BETWEEN_LOOKS
        active = [(info, self._submissions[info.job]) for info in active_jobs]
        if not active:
            return
        try:
            listings = self._list_jobs({submission.queue for _, submission in active})
        except SlurmError as error:
            listings, answered = None, self._answered
            if answered is None or time.monotonic() - answered > SECONDS_OF_SILENCE:
                for _, submission in active:
                    submission.refuse(str(error))
        for info, submission in active:
            if listings is not None and not submission.failed:
                before = submission.number
                submission.advance(listings[submission.queue])
                if submission.number != before:
                    self._changed = time.monotonic()
            if not submission.unfinished:
                self.report_job_success(info)
            elif submission.failed:
                self.report_job_error(info, f"{submission.failed}\n")
            else:
                yield info

    def cancel(self) -> None:
        self.shutdown()  # so that nothing more is submitted
        self.cancel_jobs([])

    def cancel_jobs(self, active_jobs: list[SubmittedJobInfo]) -> None:
        """Returns once they have saved, and left the queue."""
        leaving = [x for x in self._submissions.values() if x.number and x.unfinished]
        for submission in leaving:
            submission.queue.cancel(submission.number)
        deadline = time.monotonic() + SECONDS_TO_LEAVE
        with suppress(SlurmError):
            while leaving and time.monotonic() < deadline:
                listed = leaving[-1].queue.jobs().get(leaving[-1].number)
                if listed and listed.state not in ENDED:
                    time.sleep(1)
                else:
                    leaving.pop()
