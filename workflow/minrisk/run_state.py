"""What a folder says about the job that writes to it: its lock, its status, its checkpoints."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from minrisk.errors import UserError
from minrisk.storage import read_note, remove, write_json

LOCK_WAIT_SECONDS = 5  # long enough for a look by `minrisk status`, or for a job that is exiting
SAMPLES = "samples.jsonl"  # in a training job's folder, and at last in its model's too


class RunState:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.model = folder / "model"
        self.checkpoints = folder / "checkpoints"
        self.board = folder / "tensorboard"
        self.samples = folder / SAMPLES
        self.journal = folder / "training.log"
        self.status_file = folder / "status.json"
        self._lock = FileLock(folder / ".lock")

    @contextmanager
    def claimed(self, wait: bool = False) -> Iterator[None]:
        """Be the one job that writes to this folder. The system frees the lock if the job dies."""
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire(timeout=-1 if wait else LOCK_WAIT_SECONDS)
        except Timeout:
            raise UserError(f"another job is training {self.folder}. Wait or stop it.") from None
        try:
            yield
        finally:
            self._lock.release()

    def is_claimed(self) -> bool:
        if not Path(self._lock.lock_file).exists():
            return False
        try:
            with FileLock(self._lock.lock_file, timeout=0):
                return False
        except Timeout:
            return True

    def status(self) -> dict[str, Any]:
        return read_note(self.status_file)

    @property
    def finished(self) -> bool:
        return self.model.exists()

    def phase(self) -> str:
        """waiting, running, done or failed. An interrupted run waits for its next job."""
        if self.is_claimed():
            return "running"
        state = self.status().get("state")
        if self.finished:
            return "done"
        return "failed" if state in ("running", "failed") else "waiting"

    def begin(self) -> None:
        """Start a job's status. One that stays `running` after its lock is freed has failed."""
        write_json(self.status_file, {"state": "running", "updated": time.time()})

    def update(self, changes: Mapping[str, object]) -> None:
        write_json(self.status_file, {**self.status(), **changes, "updated": time.time()})

    def discard_checkpoints(self) -> None:
        remove(self.checkpoints)
