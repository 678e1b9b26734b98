"""Progress bars for a run's jobs. Away from a terminal, it prints a line now and then instead."""

import os
import re
import time
from datetime import timedelta
from threading import Event, Thread

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from minrisk.orchestration.forecast import Forecast, Pace
from minrisk.orchestration.tasks import Agenda, Task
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
        self.task, self.job, self.state = task, task.job, task.state
        self._log = task.job.folder.journal
        self._read = self._log.stat().st_size if self._log.exists() else 0  # of earlier attempts
        self._step_line = ""
        self.began: float | None = None
        self.message = ""
        self.step = self.steps = 0
        self.pace: Pace | None = None

    def _new_records(self) -> list[str]:
        if not self._log.exists():
            return []
        with self._log.open("rb") as file:
            file.seek(self._read)
            lines = file.read().rpartition(b"\n")
        self._read += len(lines[0] + lines[1])
        return _RECORD.findall((lines[0] + lines[1]).decode(errors="replace"))

    def look(self) -> list[str]:
        """Returns the job's new warnings."""
        self.began = self.began or time.monotonic()
        self.task.seconds = time.monotonic() - self.began
        records = self._new_records()
        if self.job.trains:
            self._step_line = next(
                (x for x in records[::-1] if x.startswith("step ")), self._step_line
            )
            self._look_at_training()
        elif records:
            self.message = records[-1]
            if count := _COUNT.match(self.message):
                self.step, self.steps = map(int, count.groups())
        return [record for record in records if record.startswith("WARNING: ")]

    def _look_at_training(self) -> None:
        status = self.job.folder.status()
        if not self._step_line or "seconds_left" not in status:
            return
        self.step, self.steps, left = status["step"], status["steps"], status["seconds_left"]
        whole = (self.task.seconds + left) * self.steps / (self.steps - status["first_step"] or 1)
        self.pace = Pace(whole, left)
        figures = self._step_line.split("  ")[1:-1]
        self.message = "  ".join([f"step {self.step}/{self.steps}", *figures])

    @property
    def time_left(self) -> str:
        return f"{clock(self.pace.left)} left" if self.pace else ""

    def line(self) -> str:
        return "  ".join(filter(None, [self.message, self.time_left]))


class Display:
    """Follows an agenda in a thread of its own, until it is closed."""

    def __init__(self, console: Console, agenda: Agenda) -> None:
        self.console, self.forecast = console, Forecast(agenda)
        self._tasks, self.watched = agenda.tasks, list(map(_Watched, agenda.tasks))
        self.began = self._printed = time.monotonic()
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
        self.watched += map(_Watched, self._tasks[len(self.watched) :])
        for shown in self.watched:
            label, state = shown.job.label, shown.task.state
            changed, shown.state = state != shown.state, state
            if state == "running" or (changed and state in ("done", "failed")):
                for warning in shown.look():
                    if warning not in self._warned:
                        self._warned.add(warning)
                        self._say(f"{label}: {warning}", "yellow")
            if changed and state == "stopped" and shown.job.trains and shown.began:
                self._say(f"stopping, once it has saved: {label}")
            elif changed and state == "done":
                # In a terminal, only the long jobs are worth a line that stays.
                if shown.job.trains or not self.console.is_interactive:
                    ending = f": {shown.line()}" if shown.job.trains and shown.message else ""
                    self._say(f"done in {clock(shown.task.seconds)}: {label}{ending}")
            elif changed and state == "failed":
                self._say(f"failed: {label}", "red")
                # The cause is also the run's last word, but other jobs may go on for hours.
                if not self._closing.wait(SECONDS_UNTIL_CAUSE):
                    self._say(shown.task.cause, "red")

    @property
    def _running(self) -> list[_Watched]:
        return [shown for shown in self.watched if shown.state == "running" and shown.began]

    def _summary(self) -> tuple[float, str, str]:
        """The share of the time that has passed, the count of jobs, and the time left."""
        done = sum(shown.task.is_over for shown in self.watched)
        count = f"{done}/{len(self.watched)} jobs"
        if waiting := sum(shown.state == "queued" for shown in self.watched):
            count += f", {waiting} in the queue"
        if TRIAL_VARIABLE in os.environ:
            return done / max(len(self.watched), 1), count, "rehearsing"
        if any(shown.state == "stopped" for shown in self.watched):
            return done / len(self.watched), count, "stopping"
        left = self.forecast.seconds_left({x.task: x.pace for x in self.watched if x.pace})
        if left is None:
            return 0.0, count, "time left: not known yet"
        passed = time.monotonic() - self.began
        return passed / (passed + left), count, f"about {clock(left)} left"

    def _bars(self) -> Table:
        table = Table.grid(padding=(0, 2))
        for _ in range(3):
            table.add_column(no_wrap=True)
        table.add_column(overflow="fold")
        for shown in self._running[: max(self.console.height // 2 - 1, 1)]:
            bar = ProgressBar(shown.steps or None, shown.step, BAR_WIDTH)
            table.add_row(Text(shown.job.label), bar, shown.time_left, Text(shown.message, "dim"))
        share, count, left = self._summary()
        table.add_row(Text("study", "bold"), ProgressBar(1, share, BAR_WIDTH), left, count)
        return table

    def _print_lines(self) -> None:
        now, (shortest, longest) = time.monotonic(), SECONDS_BETWEEN_LINES
        if now - self._printed < min(max((now - self.began) / 20, shortest), longest):
            return
        self._printed = now
        for shown in self._running:
            self._say(f"{shown.job.label}: {shown.line() or 'starting'}")
        share, count, left = self._summary()
        self._say(f"study [{'#' * round(share * BAR_WIDTH):{BAR_WIDTH}}] {count}, {left}")
