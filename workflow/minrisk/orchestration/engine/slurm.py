"""The Slurm plugin's executor, changed so that it sees every way in which a job can end, sees
it soon, and takes over the jobs that a killed Snakemake left in the queue."""

import re
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable
from pathlib import Path
from typing import Any

import snakemake_executor_plugin_slurm as plugin
from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo

from minrisk.orchestration.engine import Job, members
from minrisk.orchestration.engine.batch_script import batch_script, gpu_options
from minrisk.orchestration.engine.digests import digest_of
from minrisk.orchestration.engine.records import Records, outputs_exist, record_path
from minrisk.orchestration.engine.submissions import ENDED, GONE, UNSTARTABLE, Queue, Submission
from minrisk.orchestration.failures import Ending
from minrisk.storage import remove

# Receipts are looked for often, as that costs Slurm nothing. Slurm is asked ever less often while
# nothing happens, at these bounds.
SECONDS_BETWEEN_LOOKS = 0.5
SECONDS_BETWEEN_QUERIES = (2, 30)
SECONDS_OF_DOUBT = 10  # before a job counts as gone or unstartable; its receipt may yet show
SECONDS_TO_LEAVE = 60  # for a cancelled job to save

_CLUSTER_KEYS = ("cluster", "clusters", "slurm_cluster")


def _comment(job: Job) -> str:
    """The plugin's, by which a job can be found in the queue."""
    wildcards = plugin.get_job_wildcards(job)
    return f"rule_{job.name}" + (f"_wildcards_{wildcards}" if wildcards else "")


def _cancel(submissions: Iterable[Submission]) -> None:
    """Returns once the jobs have left the queue."""
    leaving = list({(x.queue, x.id): x for x in submissions if x.id}.values())
    for submission in leaving:
        submission.queue.cancel(submission.id)
    deadline = time.monotonic() + SECONDS_TO_LEAVE
    while leaving and time.monotonic() < deadline:
        if leaving[-1].state() in ENDED:
            leaving.pop()
        else:
            time.sleep(1)


class SlurmExecutor(plugin.Executor):  # type: ignore[misc]
    def __init__(self, workflow: Any, logger: Any, records: Records) -> None:
        # The base class starts the thread that reads these.
        self.records = records
        self.endings: dict[Job, Ending] = {}
        self._submissions: dict[Job, Submission] = {}
        self._states: dict[str, str] = {}
        self._doubtful_since: dict[str, float] = {}
        self._receipts = 0
        self._changed = self._queried = time.monotonic()
        workflow.executor_settings.pass_command_as_script = True
        plugin.set_gres_string = gpu_options
        super().__init__(workflow, logger)

    def run_job(self, job: Job) -> None:
        """This runs in a pool of threads, which would swallow an exception."""
        try:
            wanted = [member for member in members(job) if not self._take_over(member)]
            for member in wanted:
                self._prepare(member, job)
        except Exception as error:
            self.report_job_error(SubmittedJobInfo(job), str(error))
            return
        if wanted:
            super().run_job(job)
        else:
            number = self._submissions[members(job)[0]].id
            self.logger.info(f"Job {job.jobid} was submitted before, as SLURM job {number}.")
            self.report_job_submission(SubmittedJobInfo(job, external_jobid=number))

    def _take_over(self, member: Job) -> bool:
        """Whether an earlier submission is doing the job, or has done it."""
        earlier = Submission.load(record_path(member, ".slurm"))
        if earlier is None:
            return False
        if not earlier.id:  # sbatch's answer was lost
            earlier.id = "".join(earlier.queue.find(earlier.comment)[-1:])
        if earlier.id:
            queued = earlier.state() not in ENDED
            done = earlier.exit_status() == 0 and outputs_exist(member)
            same = earlier.origin == digest_of(self.records.origin(member))
            if same and (done or (queued and earlier.exit_status() != 0)):
                self._submissions[member] = earlier
                return True
            _cancel([earlier])
        earlier.discard()
        return False

    def _prepare(self, member: Job, job: Job) -> None:
        """The note comes before sbatch, so that no kill can leave a job that nobody knows of."""
        resources = job.resources
        cluster = next(filter(None, map(resources.get, _CLUSTER_KEYS)), None)
        origin, queue = digest_of(self.records.origin(member)), Queue(self.run_uuid, cluster)
        submission = Submission(record_path(member, ".slurm"), origin, queue, _comment(job))
        self.workflow.async_run(member.prepare())
        submission.discard()
        submission.save()
        self._submissions[member] = submission

    def format_job_exec(self, job: Job) -> str:
        noted = {member: self._submissions[member] for member in members(job)}
        receipts = {member: x.receipt for member, x in noted.items() if not x.id}
        return batch_script(job, receipts, self.workflow.execution_settings.latency_wait)

    def report_job_submission(self, job_info: SubmittedJobInfo, register_job: bool = True) -> None:
        for submission in map(self._submissions.__getitem__, members(job_info.job)):
            if not submission.id:
                submission.id = job_info.external_jobid
                submission.log = str(job_info.aux["slurm_logfile"])
                submission.save()
        self._changed = time.monotonic()
        super().report_job_submission(job_info, register_job)

    def report_job_error(self, job_info: SubmittedJobInfo, msg: str = "", **details: Any) -> None:
        if job_info.external_jobid is None:
            answer = re.search(r"message was '(.*?)'\.\n", msg, re.DOTALL)
            refusal = " ".join((answer[1] if answer else msg).split())
            self.endings |= dict.fromkeys(members(job_info.job), Ending(refusal=refusal))
        super().report_job_error(job_info, msg, **details)

    async def check_active_jobs(
        self, active_jobs: list[SubmittedJobInfo]
    ) -> AsyncIterator[SubmittedJobInfo]:
        self.next_seconds_between_status_checks = SECONDS_BETWEEN_LOOKS
        self._query([self._submissions[x] for info in active_jobs for x in members(info.job)])
        for info in active_jobs:
            endings = {x: self._ending(self._submissions[x]) for x in members(info.job)}
            if None in endings.values():
                yield info
            elif failed := {x: end for x, end in endings.items() if end and end.failed}:
                self.endings |= failed
                self._report_failure(info, next(iter(failed.values())))
            else:
                self.report_job_success(info)

    def _query(self, submissions: list[Submission]) -> None:
        now, receipts = time.monotonic(), sum(x.receipt.exists() for x in submissions)
        if receipts != self._receipts:
            self._receipts, self._changed = receipts, now
        shortest, longest = SECONDS_BETWEEN_QUERIES
        if now - self._queried < min(max((now - self._changed) / 5, shortest), longest):
            return
        self._queried = now
        ids = defaultdict[Queue, set[str]](set)
        for submission in submissions:
            ids[submission.queue].add(submission.id)
        for queue in ids:
            states = queue.states(ids[queue])
            if "PENDING" in states.values():
                states |= queue.unstartable()
            for number, state in states.items():
                self._note(number, state, now)

    def _note(self, number: str, state: str, now: float) -> None:
        if state == GONE or UNSTARTABLE.fullmatch(state):
            if number not in self._doubtful_since:
                self._doubtful_since[number] = self._changed = now
            if now - self._doubtful_since[number] < SECONDS_OF_DOUBT:
                return
        self._doubtful_since.pop(number, None)
        self._states[number] = state

    def _ending(self, submission: Submission) -> Ending | None:
        """A receipt of failure is not yet the end: Slurm may put the job back in the queue."""
        status, state = submission.exit_status(), self._states.get(submission.id)
        if state and UNSTARTABLE.fullmatch(state):
            return Ending("PENDING", id=submission.id, refusal=f"it would never start ({state})")
        if status != 0 and state not in ENDED:
            return None
        inherited = submission.queue.name != self.run_uuid
        state = "COMPLETED" if status == 0 else state
        return Ending(str(state), status, submission.id, submission.log, inherited=inherited)

    def _report_failure(self, info: SubmittedJobInfo, ending: Ending) -> None:
        for member in members(info.job):
            submission = self._submissions.pop(member)
            submission.queue.cancel(submission.id)  # lest Slurm requeue it beside its retry
            submission.discard()
        self.report_job_error(
            info, f"SLURM job {ending.id}: {ending.state}. ", aux_logs=[ending.log]
        )

    def handle_job_success(self, job: Job) -> None:
        for member in members(job):
            submission = self._submissions.pop(member, None)
            if submission:
                submission.discard()
                if submission.log and not self.workflow.executor_settings.keep_successful_logs:
                    remove(Path(submission.log))

    def cancel(self) -> None:
        self._job_submission_executor.shutdown(cancel_futures=True)
        self.shutdown()
        _cancel(self._submissions.values())
