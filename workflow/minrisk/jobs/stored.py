"""A job as its folder holds it, for the step that runs it and the executor that submits it."""

import sys
from dataclasses import dataclass
from pathlib import Path

from minrisk.errors import UserError
from minrisk.jobs import tables, takeover  # noqa: F401 (with them, every request is defined)
from minrisk.jobs.request import Request
from minrisk.storage import read_json
from minrisk.store.folders import BOARD, CHECKPOINTS, LOG, REQUEST, USAGE, JobFolder, job_folders


def request_class(step: str) -> type[Request]:
    return next(kind for kind in Request.__subclasses__() if kind.step == step)


@dataclass(frozen=True)
class StoredJob:
    folder: JobFolder
    request: Request
    label: str
    redo: bool

    @staticmethod
    def load(path: Path) -> "StoredJob":
        stored = read_json(path / REQUEST)
        request = request_class(stored["step"]).model_validate(stored["request"])
        return StoredJob(JobFolder(path), request, stored["label"], stored["redo"])

    @property
    def command(self) -> list[str]:
        module = f"minrisk.steps.{self.request.step}"
        return [sys.executable, "-m", module, "--job", str(self.folder.folder)]

    def check_unchanged(self) -> None:
        """Else its result would be stored under another job's fingerprint."""
        if self.request.fingerprint() != self.folder.fingerprint:
            raise UserError(
                f"{self.label}: one of your files that it reads has changed since it was planned. "
                "Give the same command again."
            )

    def start(self) -> bool:
        """Call it under the folder's lock. Returns whether there is work left for the step.

        There is none if an equal job has done it, and less if one has saved a checkpoint.
        """
        folder, request = self.folder, self.request
        if folder.finished:
            return False
        self.check_unchanged()
        folder.start(key := request.key())
        if self.redo or folder.has_checkpoints:
            return True
        equal = [x for x in job_folders(folder.rule) if x.key == key and x.folder != folder.folder]
        earlier = takeover.Takeover()
        if finished := [other for other in equal if other.finished and not other.is_damaged]:
            for name in (*request.output_names, LOG, USAGE, BOARD):
                folder.take_from(finished[-1].folder / name, name)
            folder.update(finished[-1].status())
        elif result := earlier.result(request):
            takeover.take_over(result, request, folder)
        else:
            self._take_checkpoints([x for x in equal if x.has_checkpoints], earlier)
            return True
        folder.finish(request.output_names, reused=True)
        return False

    def _take_checkpoints(self, equal: list[JobFolder], earlier: takeover.Takeover) -> None:
        if equal:
            self.folder.take_from(equal[-1].checkpoints, CHECKPOINTS)
        elif run := next(earlier.half_done(self.request), None):
            self.folder.take_from(run / CHECKPOINTS, CHECKPOINTS)
            takeover.take_over_log(run, self.folder)
