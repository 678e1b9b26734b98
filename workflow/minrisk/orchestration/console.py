"""Runs Snakemake with progress bars in place of its own output, which goes to a log."""

import logging
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from rich.console import Console

from minrisk.config import paths
from minrisk.errors import ERROR_PREFIX
from minrisk.orchestration.display import Display
from minrisk.orchestration.tasks import WATCHERS, Agenda, Task

STDOUT, STDERR = 1, 2
INTERRUPTED = 130


class _Errors(logging.Filter):
    """Notes the errors that Snakemake logs. It removes handlers as it starts, but no filter."""

    def __init__(self) -> None:
        super().__init__()
        self.messages: list[str] = []

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR:
            self.messages.append(record.getMessage().strip())
        return True


class QuietRun:
    """Until jobs begin, it is not known whether any will: Snakemake may be asked for a dry run or
    a listing. So its messages are held back at first, and shown after all if none do."""

    def __init__(self) -> None:
        self._terminal = {stream: os.dup(stream) for stream in (STDOUT, STDERR)}
        self._held = tempfile.TemporaryFile()  # noqa: SIM115
        self._display: Display | None = None
        self._tasks: list[Task] = []
        self._errors = _Errors()
        self.log = Path(paths.log("snakemake", time.strftime("%Y-%m-%d-%H%M%S")))

    def __call__(self, snakemake: Callable[[], None]) -> int:
        """Returns Snakemake's exit status."""
        from snakemake.logging import logger

        logger.addFilter(self._errors)
        WATCHERS.append(self._begin)
        os.dup2(self._held.fileno(), STDERR)
        status = 1
        try:
            snakemake()
        except SystemExit as ending:
            status = ending.code if isinstance(ending.code, int) else int(bool(ending.code))
        finally:
            self._end(status)
        return INTERRUPTED if any(task.state == "stopped" for task in self._tasks) else status

    def _held_text(self) -> str:
        self._held.seek(0)
        return self._held.read().decode(errors="replace")

    def _begin(self, agenda: Agenda) -> None:
        sys.stdout.flush()
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("a", encoding="utf-8") as file:
            print(self._held_text(), end="", file=file, flush=True)
            for stream in self._terminal:
                os.dup2(file.fileno(), stream)
        terminal = os.fdopen(self._terminal[STDERR], "w", errors="replace", closefd=False)
        # rich would ask the standard streams for the terminal's size, and two now go to the log.
        size = os.get_terminal_size(terminal.fileno()) if terminal.isatty() else (0, 0)
        console = Console(file=terminal, width=size[0] or None, height=size[1] or None)
        self._display, self._tasks = Display(console, agenda), agenda.tasks

    def _end(self, status: int) -> None:
        if self._display:
            self._display.close()
        sys.stdout.flush()
        sys.stderr.flush()
        for stream, terminal in self._terminal.items():
            os.dup2(terminal, stream)
        if not self._display:
            text = self._held_text()
            if not status and "Nothing to be done" in text:
                text = "Nothing to be done: all results are up to date.\n"
            print(self._cause(text) if status else text, end="", file=sys.stderr)
        elif status:
            print(f"Snakemake's own output is in {self.log}", file=sys.stderr)
            if not any(task.state in ("failed", "stopped") for task in self._tasks):
                text = self.log.read_text(encoding="utf-8", errors="replace")
                print(self._cause(text), end="", file=sys.stderr)

    def _cause(self, text: str) -> str:
        """Of a failure outside any job."""
        if ERROR_PREFIX in text:
            return text[text.rindex(ERROR_PREFIX) :]
        return "".join(f"{message}\n" for message in self._errors.messages[:1]) or text
