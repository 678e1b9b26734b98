"""Keeps two live runs off the same jobs. Unlike Snakemake's lock, a claim dies with its run."""

import os
import socket
from collections.abc import Iterator
from pathlib import Path
from uuid import uuid4

from filelock import BaseFileLock, FileLock, Timeout

from minrisk.config.base import Entry
from minrisk.errors import UserError
from minrisk.jobs.plan import Plan
from minrisk.storage import read_note, remove, write_json

CLAIMS = Path(".snakemake/claims")


def turn() -> BaseFileLock:
    """Held by whoever looks at the claims, publishes, or deletes."""
    CLAIMS.mkdir(parents=True, exist_ok=True)
    return FileLock(CLAIMS.with_suffix(".lock"), is_singleton=True)


def live_claims() -> Iterator[Entry]:
    for lock in list(CLAIMS.glob("*.lock")):
        try:
            with FileLock(lock, timeout=0):
                remove(lock.with_suffix(".json"))
                remove(lock)
        except Timeout:
            yield read_note(lock.with_suffix(".json"))


def refuse(other: Entry, reason: str) -> None:
    raise UserError(
        f"another run is still running here ({other['owner']}), {reason}. Wait for it or stop "
        "it. `minrisk status` shows how far it is."
    )


def claim(plan: Plan) -> BaseFileLock:
    """Claim the plan's unfinished jobs and its published paths, until the lock is released."""
    to_do = {str(job.folder.folder) for job in plan.jobs.values() if not job.finished}
    places = {str(place): str(job.folder.folder) for place, job in plan.makers.items()}
    with turn():
        for other in live_claims():
            theirs = other["places"]
            if to_do & {*other["to_do"]} or any(theirs.get(k, x) != x for k, x in places.items()):
                refuse(other, "and has locked the same files")
        path, owner = CLAIMS / uuid4().hex, f"process {os.getpid()} on {socket.gethostname()}"
        write_json(path.with_suffix(".json"), {"owner": owner, "to_do": [*to_do], "places": places})
        lock = FileLock(path.with_suffix(".lock"), thread_local=False)
        lock.acquire()
    return lock
