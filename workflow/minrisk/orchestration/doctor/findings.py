"""The doctor's account of a study's time, memory and disk space, and what does not fit."""

import shutil
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import psutil
from tabulate import tabulate

from minrisk.config import paths
from minrisk.jobs.plan import Job
from minrisk.orchestration.display import clock
from minrisk.orchestration.doctor.estimates import Estimates
from minrisk.orchestration.forecast import wall_seconds
from minrisk.orchestration.tasks import Agenda, Task

HEADINGS = ("run", "seeds", "steps", "hours", "time", "peak memory", "of", "GPU memory", "state")
MEMORY_MARGIN = 1.4  # a whole run has needed up to this much more than its trial
CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")


def _machine_megabytes() -> int:
    """A container may have less than its host."""
    limit = CGROUP_LIMIT.read_text().strip() if CGROUP_LIMIT.exists() else ""
    total = psutil.virtual_memory().total
    return min(int(limit) if limit.isdigit() else total, total) // 2**20


def memory_limit(task: Task) -> int | None:
    if not task.local:
        return task.megabytes
    return min(filter(None, [task.megabytes, _machine_megabytes()]))


def _megabytes(number: int | None) -> str:
    return f"{number:,} MB" if number else ""


def _hours(seconds: float) -> str:
    return f"{seconds / 3600:.2f}" if seconds >= 360 else f"{seconds / 3600:.3f}"


class Findings:
    def __init__(self, agenda: Agenda, estimates: Estimates) -> None:
        self.agenda, self.estimates = agenda, estimates
        self.seconds = {task: estimates.seconds(task.job) for task in agenda.tasks}
        self.to_do = [task for task in agenda.tasks if not task.is_over]
        self._needed_bytes = sum(estimates.disk_bytes(task.job) for task in self.to_do)
        results = Path(paths.RESULTS)
        self._free_bytes = shutil.disk_usage(results if results.exists() else ".").free

    def table(self) -> str:
        """A run's time is that of all its seeds, with their validation and decoding."""
        by_run = defaultdict[str, list[Task]](list)
        for task in self.agenda.tasks:
            if "run" in task.job.names and "study" not in task.job.names:
                by_run[task.job.names["run"]].append(task)
        rows = [self._row(run, tasks) for run, tasks in by_run.items()]
        filled = [index for index in range(len(HEADINGS)) if any(row[index] for row in rows)]
        cells = [[row[index] for index in filled] for row in rows]
        return tabulate(cells, [HEADINGS[index] for index in filled], disable_numparse=True)

    def _row(self, run: str, tasks: list[Task]) -> list[str]:
        seeds = {task.job.names["seed"] for task in tasks}
        seconds = sum(self.seconds[task] for task in tasks)
        steps, memory = "", ["", "", ""]
        if training := next((task for task in tasks if task.job.trains), None):
            steps = f"{self.estimates.steps(training.job):,}"
            gpu = self.estimates.trial(training.job).peak_megabytes.get("gpu")
            peaks = (self.estimates.megabytes(training.job), memory_limit(training), gpu)
            memory = list(map(_megabytes, peaks))
        state = "done" if all(task.is_over for task in tasks) else ""
        return [run, str(len(seeds)), steps, _hours(seconds), clock(seconds), *memory, state]

    def totals(self) -> list[str]:
        whole = wall_seconds(self.agenda, self.seconds)
        peak = max(
            (self.estimates.megabytes(task.job) or 0 for task in self.agenda.tasks), default=0
        )
        queue = ", not counting time in the queue" if self.agenda.remote else ""
        lines = [
            f"The study: about {_hours(whole)} hours ({clock(whole)}){queue}. "
            f"Peak memory of a job: {_megabytes(peak)}."
        ]
        if not self.to_do:
            lines.append("All of it has run already.")
        elif len(self.to_do) < len(self.agenda.tasks):
            left = wall_seconds(self.agenda, {x: self.seconds[x] for x in self.to_do})
            lines.append(f"Still to run: {len(self.to_do)} jobs, about {clock(left)}.")
        if self.agenda.remote:
            lines.append(f"Its jobs add up to {_hours(sum(self.seconds.values()))} hours.")
        hardware = dict.fromkeys(trial.hardware for trial in self.estimates.trials.values())
        needed, free = (_megabytes(x // 2**20 + 1) for x in (self._needed_bytes, self._free_bytes))
        return [*lines, f"Disk: needs {needed}, has {free}.", f"Timed on: {'; '.join(hardware)}."]

    def at_most(self, further: list[Job], seeds: int) -> str:
        """The cost of a study that adds seeds. `further` holds the jobs of its later looks."""
        tasks = list(map(self.agenda.task_for, further))
        seconds = self.seconds | {task: self.estimates.seconds(task.job) for task in tasks}
        least = wall_seconds(self.agenda, self.seconds)
        most = wall_seconds(replace(self.agenda, tasks=list(seconds)), seconds)
        needed = self._needed_bytes + sum(map(self.estimates.disk_bytes, further))
        return (
            f"It adds seeds until there is a verdict: at least {_hours(least)} hours, and at most "
            f"{_hours(most)} hours ({clock(most)}) and {_megabytes(needed // 2**20 + 1)} of disk, "
            f"for {seeds} seeds."
        )

    def warnings(self) -> list[str]:
        found = []
        for task in (task for task in self.to_do if task.job.trains):
            peak, limit = self.estimates.megabytes(task.job), memory_limit(task)
            if peak and limit and peak <= limit < MEMORY_MARGIN * peak:
                found.append(
                    f"WARNING: {task.job.names['run']} may not fit in memory: a few steps take "
                    f"{_megabytes(peak)} of its {_megabytes(limit)}, and a whole run takes more."
                )
        return list(dict.fromkeys(found))

    def problems(self) -> list[str]:
        found = [problem for task in self.to_do for problem in self._problems_of(task)]
        if self._needed_bytes > self._free_bytes:
            found.append(f"the disk has too little room for {paths.RESULTS}/.")
        return list(dict.fromkeys(found))

    def _problems_of(self, task: Task) -> list[str]:
        found, name = [], task.job.names["run"] if task.job.trains else task.job.label
        peak, limit = self.estimates.megabytes(task.job), memory_limit(task)
        if peak and limit and peak > limit:
            advice = f"Raise `mem_mb` for the rule {task.job.rule} under `set-resources`."
            if limit != task.megabytes:
                advice = "That is all this machine has."
            found.append(
                f"{name} would not fit in memory: it needs {_megabytes(peak)}, "
                f"and its job has {_megabytes(limit)}. {advice}"
            )
        # Training goes on in the next job, and nothing else does.
        if task.minutes and not task.job.trains and self.seconds[task] > 60 * task.minutes:
            found.append(
                f"{name} would take {clock(self.seconds[task])}, and its job has "
                f"{task.minutes} minutes. Raise `runtime` for the rule {task.job.rule}."
            )
        return found
