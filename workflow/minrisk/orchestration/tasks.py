"""The jobs that a run of Snakemake carries out, for all that shows or estimates them."""

from collections.abc import Callable
from dataclasses import dataclass

from minrisk.jobs.plan import Job

# Names a file. Snakemake then writes there what each job may use, and runs none.
AGENDA_VARIABLE = "MINRISK_AGENDA"


@dataclass(eq=False)
class Task:
    job: Job
    threads: int = 1
    megabytes: int | None = None  # the limit, if one is set or enforced
    minutes: int | None = None  # likewise
    local: bool = True
    state: str = "waiting"  # then queued, running, and done, reused, failed or stopped
    seconds: float = 0.0  # from its first sign of life

    @property
    def is_over(self) -> bool:
        return self.state in ("done", "reused")

    def look(self) -> None:
        """Take its state from its folder."""
        folder = self.job.folder
        said = folder.status().get("state")
        if folder.finished and said in ("done", "reused"):
            self.state = said
        elif self.state == "stopped":
            return
        elif said in ("queued", "failed"):
            self.state = said
        elif said in ("running", "done"):
            # A local job that is running without its lock was killed. Slurm reports its own.
            alive = not self.local or folder.is_claimed() or folder.finished
            self.state = "running" if alive else "failed"

    @property
    def cause(self) -> str:
        return self.job.folder.cause_of_failure(self.job.label)


@dataclass
class Agenda:
    """Tasks in an order in which they can run, and how many of them can run at once."""

    tasks: list[Task]
    cores: int | None
    slots: int | None = None  # for Slurm jobs

    @property
    def remote(self) -> bool:
        return not all(task.local for task in self.tasks)

    def task_for(self, job: Job) -> Task:
        """For a job of a further seed, which runs as the others of its rule do."""
        like = next((task for task in self.tasks if task.job.rule == job.rule), None)
        if like is None:
            return Task(job, local=not self.remote)
        return Task(job, like.threads, like.megabytes, like.minutes, like.local)


# Each is called once, as the jobs begin. The tasks' states then change as they run, and
# `seeds: auto` may add tasks.
WATCHERS: list[Callable[[Agenda], None]] = []
