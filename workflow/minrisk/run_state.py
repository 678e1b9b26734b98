"""What a run's folder says about the job that trains it: its lock, its status, its checkpoints."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from minrisk.errors import UserError
from minrisk.storage import read_json, remove, write_json

LOCK_WAIT_SECONDS = 5  # long enough for a look by `minrisk status`, or for a job that is exiting


class RunState:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.model = folder / "model"
        self.checkpoints = folder / "checkpoints"
        self.board = folder / "tensorboard"
        self.journal = folder / "training.log"  # all the run's jobs; a rule's log holds the last
        self._status = folder / "status.json"
        self._lock = FileLock(folder / ".lock")

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Be the one job that writes to this run. The system frees the lock if the job dies."""
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire(timeout=LOCK_WAIT_SECONDS)
        except Timeout:
            raise UserError(
                f"another job is training {self.folder}. Wait for it or cancel it: a Slurm job "
                "outlives the Snakemake that submitted it."
            ) from None
        try:
            yield
        finally:
            self._lock.release()

    def is_claimed(self) -> bool:
        if not Path(self._lock.lock_file).exists():
            return False
        try:
            with self._lock.acquire(timeout=0):
                return False
        except Timeout:
            return True

    def status(self) -> dict[str, Any]:
        status: dict[str, Any] = read_json(self._status) if self._status.exists() else {}
        return status

    def phase(self) -> str:
        """waiting, running, done or failed. An interrupted run waits for its next job."""
        if self.is_claimed():
            return "running"
        if self.model.exists():
            return "done"
        return "failed" if self.status().get("state") == "running" else "waiting"

    def begin(self) -> None:
        """Start a job's status. One that stays `running` after its lock is freed has failed."""
        write_json(self._status, {"state": "running", "updated": time.time()})

    def update(self, changes: Mapping[str, object]) -> None:
        write_json(self._status, {**self.status(), **changes, "updated": time.time()})

    def discard_checkpoints(self) -> None:
        if self.checkpoints.exists() and not self.is_claimed():
            remove(self.checkpoints)
