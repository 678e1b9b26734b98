"""Reruns by content: each job's record holds the hashes of what it read, and its settings.

Snakemake itself goes by file times, but for small files. The records lie among the results, so
that they travel with a copy.
"""

from pathlib import Path
from typing import Any

from snakemake.io import _IOFile
from snakemake.persistence import ParamsChange
from snakemake.settings.enums import RerunTrigger

from minrisk.config import paths
from minrisk.config.base import Entry
from minrisk.orchestration.engine import Job
from minrisk.orchestration.engine.digests import Digests, digest_of
from minrisk.orchestration.notes import read_note
from minrisk.storage import check_stamp, stamp, write_json


def record_path(job: Job, suffix: str = ".json") -> Path:
    return Path(paths.RESULTS, ".records", digest_of(min(job.output))[:20] + suffix)


def outputs_exist(job: Job) -> bool:
    return all(Path(file).exists() for file in job.output)


class Records:
    def __init__(self, workflow: Any) -> None:
        self.workflow, self.dag, self.persistence = workflow, workflow.dag, workflow.persistence
        self.digests = Digests()

    def decide_reruns(self) -> None:
        """Have the DAG take its changed inputs from the records, and no longer from file times."""
        update_needrun = self.dag.update_needrun

        async def never_newer(file: _IOFile, time: float) -> bool:
            return False

        async def update_by_content(create_inventory: bool = False) -> None:
            for job in self.dag.jobs:
                if job.output:
                    self._give_reason(job)
            self.digests.save()
            await update_needrun(create_inventory)

        _IOFile.is_newer = never_newer
        self.dag.update_needrun = update_by_content

    def _give_reason(self, job: Job) -> None:
        reason, record = self.dag.reason(job), self._read(job)
        if record and not record["finished"]:
            reason.missing_output.update(file for file in job.output if not Path(file).exists())
            reason.forced = outputs_exist(job)
            return
        reason.updated_input.update(self._changed_inputs(job, record))
        # Snakemake compares these two only if it has metadata for every output. A copy may have
        # none, and a rule may have gained an output since.
        if RerunTrigger.PARAMS in self.workflow.rerun_triggers:
            reason.params_changed = self._changed_settings(job, record)
        if RerunTrigger.INPUT in self.workflow.rerun_triggers:
            reason.input_changed = self._reads_other_files(job, record)

    def _changed_settings(self, job: Job, record: Entry) -> ParamsChange:
        if not record:
            return self.persistence.params_changed(job)
        then, now = set(record["settings"]), set(self.persistence._params(job))
        return ParamsChange(then - now, now - then, set(job.output))

    def _reads_other_files(self, job: Job, record: Entry) -> bool:
        if not record:
            return any(self.persistence.input_changed(job))
        return record["inputs"].keys() != set(job.input)

    def _is_outdated(self, job: Job, record: Entry) -> bool:
        changes = (self._changed_settings, self._reads_other_files, self._changed_inputs)
        return any(change(job, record) for change in changes)

    def _changed_inputs(self, job: Job, record: Entry) -> list[str]:
        present = [file for file in job.input if Path(file).exists()]
        if not record:
            return [file for file in present if self._changed_by_metadata(job, file)]
        then = record["inputs"]
        return [file for file in present if not self.digests.matches(Path(file), then.get(file))]

    def _changed_by_metadata(self, job: Job, file: str) -> bool:
        """For outputs of minrisk 0.1.0, which have only Snakemake's metadata.

        That holds the hashes of small inputs, and the time at which each job ended, which a
        copy does not change. File times are the last resort.
        """
        metadata = next(filter(None, map(self.persistence.metadata, job.output)), None)
        if metadata is None:
            outputs = (output for output in map(Path, job.output) if output.exists())
            made = [x.lstat().st_mtime if x.is_symlink() else _modified(x) for x in outputs]
            return bool(made) and _modified(file) > min(made)
        if checksum := (metadata.input_checksums or {}).get(file):
            return checksum.removeprefix("sha256:") != self.digests.of(Path(file))
        maker = self.persistence.metadata(file)
        return (maker.endtime if maker else _modified(file)) > metadata.endtime

    def record_older_outputs(self) -> None:
        """Give a record to each output that has none and is true to its inputs as they are now."""
        for job in self.dag.jobs:
            if not job.output or self._read(job) or not outputs_exist(job):
                continue
            whole = not self.workflow.async_run(self.persistence.incomplete(job))
            readable = all(Path(file).exists() for file in job.input)
            if whole and readable and not self._is_outdated(job, {}):
                self._write(job, self.origin(job), finished=True)
        self.digests.save()

    def origin(self, job: Job) -> Entry:
        """All that decides the job's outputs, were it run now."""
        inputs = {str(file): self.digests.of(Path(file)) for file in job.input}
        return {"inputs": inputs, "settings": self.persistence._params(job)}

    def is_current(self, job: Job) -> bool:
        """Whether the job would only make again what it has made."""
        record = self._read(job) if job.output else {}
        made = record.get("finished", False) and outputs_exist(job)
        return made and not self._is_outdated(job, record)

    def is_unfinished(self, job: Job) -> bool:
        return not self._read(job).get("finished", True)

    def begin(self, job: Job) -> None:
        if job.output:
            self._write(job, self.origin(job), finished=False)

    def finish(self, job: Job) -> None:
        if job.output:
            self._write(job, self._read(job), finished=True)

    def _read(self, job: Job) -> Entry:
        path = record_path(job)
        if record := read_note(path):
            check_stamp(record, "record", path)
        return record

    def _write(self, job: Job, origin: Entry, finished: bool) -> None:
        facts = {"outputs": list(job.output), "finished": finished}
        write_json(record_path(job), stamp("record") | origin | facts)


def _modified(file: str | Path) -> float:
    """Snakemake keeps a folder's time in a file within it."""
    marker = Path(file, ".snakemake_timestamp")
    return (marker if marker.exists() else Path(file)).stat().st_mtime
