"""A job's folder in the store: its request, its log and checkpoints, and at last its result.

STORE/RULE/FINGERPRINT is a job's first take. A job that is forced, or whose input was made again,
gets another: FINGERPRINT.2, and so on.
"""

from collections.abc import Iterable
from pathlib import Path

from minrisk.config import paths
from minrisk.config.base import Entry
from minrisk.errors import ERROR_PREFIX
from minrisk.run_state import SAMPLES, RunState
from minrisk.storage import (
    PARTIAL,
    check_stamp,
    files_in,
    link_tree,
    read_note,
    remove,
    sha256,
    staged,
    stamp,
    write_json,
)
from minrisk.store.digests import digest_of, file_digest

REQUEST, RECORD, LOG, USAGE = "request.json", "record.json", "job.log", "usage.json"
BOARD, CHECKPOINTS = "tensorboard", "checkpoints"


class JobFolder(RunState):
    """Its record gains the job's `key` as the job starts, and its `files` as it finishes."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.journal = folder / LOG
        self.rule = folder.parent.name
        self.fingerprint, _, take = folder.name.partition(".")
        self.take = int(take or 1)
        self._final_record: Entry = {}

    @staticmethod
    def named(rule: str, fingerprint: str, take: int) -> "JobFolder":
        return JobFolder(paths.STORE / rule / (fingerprint + f".{take}" * (take > 1)))

    @staticmethod
    def holding(result: Path) -> "JobFolder":
        return JobFolder(paths.STORE.joinpath(*result.relative_to(paths.STORE).parts[:2]))

    @property
    def record(self) -> Entry:
        record = self._final_record or read_note(self.folder / RECORD)
        if record:
            check_stamp(record, "record", self.folder / RECORD)
        if "files" in record:
            self._final_record = record
        return record

    @property
    def key(self) -> str | None:
        return self.record.get("key")

    @property
    def finished(self) -> bool:
        return "files" in self.record

    @property
    def is_damaged(self) -> bool:
        """Whether a file of its result is gone, or was written to through a published hard link."""

        def is_changed(name: str, time: int) -> bool:
            if not (file := self.folder / name).exists():
                return True
            return (
                file.stat().st_mtime_ns != time and file_digest(file) != self.record["files"][name]
            )

        return any(is_changed(*each) for each in self.record.get("times", {}).items())

    @property
    def has_checkpoints(self) -> bool:
        return any(self.checkpoints.glob("step-*"))

    def start(self, key: str) -> None:
        """Begin or resume the job, under its lock."""
        self.remove_partial_files()
        write_json(self.folder / RECORD, stamp("record") | {"key": key})
        self.begin()

    def finish(self, outputs: Iterable[str], reused: bool = False) -> None:
        """Record the hash of each file, and one `digest` of all that later jobs read."""

        def hashes(names: Iterable[str]) -> dict[str, str]:
            files = (file for name in names for file in files_in(self.folder / name))
            return {str(file.relative_to(self.folder)): sha256(file) for file in files}

        if not self.samples.exists():  # its model is an equal job's, or one of a sweep's points
            self.take_from(self.model / SAMPLES, SAMPLES)
        result = hashes(outputs)
        digest = digest_of({k: x for k, x in result.items() if Path(k).name != paths.SWEEP})
        times = {name: (self.folder / name).stat().st_mtime_ns for name in result}
        finished = {"digest": digest, "files": result | hashes([LOG, USAGE, BOARD]), "times": times}
        write_json(self.folder / RECORD, self.record | finished)
        self.update({"state": "reused" if reused else "done"})
        self.discard_checkpoints()

    def cause_of_failure(self, label: str) -> str:
        """The lines that tell a user why the job ended unfinished."""
        status = self.status()
        if status.get("state") == "interrupted":
            return f"{ERROR_PREFIX}{label} was interrupted; saved step {status['step']}."
        killed = f"{label} was killed, perhaps for lack of memory or disk. See {self.journal}"
        return status.get("cause") or ERROR_PREFIX + killed

    def take_from(self, source: Path, name: str) -> None:
        """Make another folder's file or subfolder this one's too."""
        if source.exists():
            with staged(self.folder / name) as scratch:
                link_tree(source, scratch)

    def remove_partial_files(self) -> None:
        depth = "" if self.finished else "**/"  # a result is whole
        for scratch in sorted(self.folder.glob(f"{depth}.*{PARTIAL}")):
            remove(scratch)


def job_folders(rule: str = "*", fingerprint: str = "") -> list[JobFolder]:
    """Those of a rule or a fingerprint, or all."""
    requests = paths.STORE.glob(f"{rule}/{fingerprint}*/{REQUEST}")
    return sorted((JobFolder(file.parent) for file in requests), key=lambda x: (x.take, x.folder))
