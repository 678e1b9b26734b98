"""Progress bars for a run's jobs. Away from a terminal, it prints a line now and then instead."""

import os
import re
import time
from datetime import timedelta
from pathlib import Path
from threading import Event, Thread

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from minrisk.orchestration.failures import log_tail
from minrisk.orchestration.forecast import Forecast, Pace
from minrisk.orchestration.tasks import Agenda, Task
from minrisk.planning.experiment import Experiment
from minrisk.trial_results import TRIAL_VARIABLE

SECONDS_BETWEEN_LOOKS = 0.5
SECONDS_BETWEEN_LINES = (10, 600)  # they grow rarer as a run grows older
SECONDS_UNTIL_CAUSE = 3
BAR_WIDTH = 20
_RECORD = re.compile(r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d (.*)\n", re.MULTILINE)
_COUNT = re.compile(r"(\d+) of (\d+) ")


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


class _Watched:
    """A task, as its log and its status show it."""

    def __init__(self, task: Task) -> None:
        self.task, self.state = task, task.state
        self.began: float | None = None
        self.message = ""
        self.step = self.steps = 0
        self.pace: Pace | None = None

    def look(self) -> list[str]:
        """Returns the job's warnings."""
        if not self.task.local and not Path(self.task.log).exists():  # still in the queue
            return []
        self.began = self.began or time.monotonic()
        self.task.seconds = time.monotonic() - self.began
        records = _RECORD.findall(log_tail(self.task.log))
        if self.task.trains:
            self._look_at_training([line for line in records if line.startswith("step ")])
        elif records:
            self.message = records[-1]
            if count := _COUNT.match(self.message):
                self.step, self.steps = map(int, count.groups())
        return [record for record in records if record.startswith("WARNING: ")]

    def _look_at_training(self, step_lines: list[str]) -> None:
        status = self.task.status()
        if not step_lines or "seconds_left" not in status:
            return
        self.step, self.steps, left = status["step"], status["steps"], status["seconds_left"]
        whole = (self.task.seconds + left) * self.steps / (self.steps - status["first_step"] or 1)
        self.pace = Pace(whole, left)
        figures = step_lines[-1].split("  ")[1:-1]
        self.message = "  ".join([f"step {self.step}/{self.steps}", *figures])

    @property
    def time_left(self) -> str:
        return f"{clock(self.pace.left)} left" if self.pace else ""

    def line(self) -> str:
        return "  ".join(filter(None, [self.message, self.time_left]))


class Display:
    """Follows an agenda in a thread of its own, until it is closed."""

    def __init__(self, console: Console, agenda: Agenda, experiment: Experiment) -> None:
        self.console, self.forecast = console, Forecast(agenda, experiment)
        self.watched = [_Watched(task) for task in agenda.tasks if task.state != "kept"]
        self.began = self._printed = time.monotonic()
        if not self.watched:
            self._say("Nothing to be done: all results are up to date.")
        self._warned: set[str] = set()
        self._closing = Event()
        self._thread = Thread(target=self._follow, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _follow(self) -> None:
        if not self.console.is_interactive:
            while not self._closing.wait(SECONDS_BETWEEN_LOOKS):
                self._look()
                self._print_lines()
        else:
            bars = Live(
                console=self.console,
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            with bars:
                while not self._closing.wait(SECONDS_BETWEEN_LOOKS):
                    self._look()
                    bars.update(self._bars(), refresh=True)
        self._look()

    def _say(self, line: str, style: str = "") -> None:
        self.console.print(Text(line, style), soft_wrap=True)

    def _look(self) -> None:
        for job in self.watched:
            label, state = job.task.label, job.task.state
            changed, job.state = state != job.state, state
            if state == "running" or (changed and state in ("done", "failed")):
                for warning in job.look():
                    if warning not in self._warned:
                        self._warned.add(warning)
                        self._say(f"{label}: {warning}", "yellow")
            if changed and state == "stopped" and job.task.trains and job.began:
                self._say(f"stopping, once it has saved: {label}")
            elif changed and state == "done":
                # In a terminal, only the long jobs are worth a line that stays.
                if job.task.trains or not self.console.is_interactive:
                    ending = f": {job.line()}" if job.task.trains and job.message else ""
                    self._say(f"done in {clock(job.task.seconds)}: {label}{ending}")
            elif changed and state == "failed":
                self._say(f"failed: {label}", "red")
                # The cause is also the run's last word, but other jobs may go on for hours.
                if job.task.cause and not self._closing.wait(SECONDS_UNTIL_CAUSE):
                    self._say(job.task.cause, "red")

    @property
    def _running(self) -> list[_Watched]:
        return [job for job in self.watched if job.state == "running" and job.began]

    def _summary(self) -> tuple[float, str, str]:
        """The share of the time that has passed, the count of jobs, and the time left."""
        done = sum(job.state in ("done", "kept") for job in self.watched)
        count = f"{done}/{len(self.watched)} jobs"
        queued = [job for job in self.watched if job.state == "running" and not job.began]
        if waiting := sum(not job.task.local for job in queued):
            count += f", {waiting} in the queue"
        if TRIAL_VARIABLE in os.environ:
            return done / max(len(self.watched), 1), count, "rehearsing"
        left = self.forecast.seconds_left({x.task.output: x.pace for x in self.watched if x.pace})
        if left is None:
            return 0.0, count, "time left: not known yet"
        passed = time.monotonic() - self.began
        return passed / (passed + left), count, f"about {clock(left)} left"

    def _bars(self) -> Table:
        table = Table.grid(padding=(0, 2))
        for _ in range(3):
            table.add_column(no_wrap=True)
        table.add_column(overflow="fold")
        for job in self._running[: max(self.console.height // 2 - 1, 1)]:
            bar = ProgressBar(job.steps or None, job.step, BAR_WIDTH)
            table.add_row(Text(job.task.label), bar, job.time_left, Text(job.message, "dim"))
        share, count, left = self._summary()
        table.add_row(Text("study", "bold"), ProgressBar(1, share, BAR_WIDTH), left, count)
        return table

    def _print_lines(self) -> None:
        now, (shortest, longest) = time.monotonic(), SECONDS_BETWEEN_LINES
        if now - self._printed < min(max((now - self.began) / 20, shortest), longest):
            return
        self._printed = now
        for job in self._running:
            self._say(f"{job.task.label}: {job.line() or 'starting'}")
        share, count, left = self._summary()
        self._say(f"study [{'#' * round(share * BAR_WIDTH):{BAR_WIDTH}}] {count}, {left}")
