"""Keeps two live runs off the same files. Unlike Snakemake's lock, a claim dies with its run."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import psutil
from filelock import FileLock, Timeout

from minrisk.errors import UserError
from minrisk.storage import read_json, remove, write_json

CLAIMS = Path(".snakemake/claims")
SECONDS_TO_SAVE = 120


class Claim:
    """A folder with a run's lock, the files that it claims, and the ids of its local steps."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.steps = folder, folder / "steps"
        self._lock, self._files = FileLock(folder / "lock"), folder / "files.json"

    def is_live(self) -> bool:
        try:
            with self._lock.acquire(timeout=0):
                return False
        except Timeout:
            return True

    def refuse_overlap(self, inputs: set[str], outputs: set[str]) -> None:
        other = read_json(self._files)
        if outputs & {*other["inputs"], *other["outputs"]} or inputs & {*other["outputs"]}:
            raise UserError(
                f"another run is still running here ({other['owner']}), and has locked the same "
                "files. Wait for it or stop it. `minrisk status` shows how far it is."
            )

    def take(self, inputs: set[str], outputs: set[str]) -> None:
        self.steps.mkdir(parents=True)
        self._lock.acquire()
        owner = f"process {os.getpid()} on {socket.gethostname()}"
        write_json(self._files, {"owner": owner, "inputs": [*inputs], "outputs": [*outputs]})

    def release(self) -> None:
        self._lock.release()
        remove(self.folder)

    def stop_steps(self, grace: float = 0) -> None:
        """End the run's local steps that do not end by themselves in time. Training saves first."""
        self._wait_for_steps(grace)
        for process in self._running_steps():
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        self._wait_for_steps(SECONDS_TO_SAVE)

    def _wait_for_steps(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while any(self._running_steps()) and time.monotonic() < deadline:
            time.sleep(0.1)

    def _running_steps(self) -> Iterator[psutil.Process]:
        for file in self.steps.glob("*"):
            with suppress(psutil.Error):
                process = psutil.Process(int(file.name))
                # The id may have gone to another process, and the folder may be a copy.
                is_step = any("minrisk.steps." in word for word in process.cmdline())
                if is_step and Path(process.cwd()) == Path.cwd():
                    yield process


@contextmanager
def claimed(inputs: set[str], outputs: set[str]) -> Iterator[Claim]:
    """Claim a run's files, and clear up after runs that were killed."""
    CLAIMS.mkdir(parents=True, exist_ok=True)
    turn = FileLock(CLAIMS.with_suffix(".lock"))
    with turn:
        for other in map(Claim, list(CLAIMS.iterdir())):
            if other.is_live():
                other.refuse_overlap(inputs, outputs)
            else:
                other.stop_steps()
                remove(other.folder)
        claim = Claim(CLAIMS / uuid4().hex)
        claim.take(inputs, outputs)
    try:
        yield claim
    finally:
        with turn:
            claim.release()
