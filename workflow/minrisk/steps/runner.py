"""Runs a step, by hand or as a job of the store, and says why if it fails."""

import errno
import logging
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Thread
from typing import Any, TypeVar

from minrisk.config import paths
from minrisk.errors import ERROR_PREFIX, UserError, describe
from minrisk.jobs.request import Request
from minrisk.jobs.stored import StoredJob
from minrisk.provenance import host_megabytes
from minrisk.steps.command import default_threads, log, log_to_file, log_to_terminal, step_parser
from minrisk.storage import PARTIAL, naming_full_disk, remove, write_json
from minrisk.store.folders import USAGE, JobFolder

R = TypeVar("R", bound=Request)

INPUTS = f".inputs{PARTIAL}"
OWNER_VARIABLE = "MINRISK_JOB"  # tells the processes under torchrun that their job has begun
PASSING_FAULTS = (errno.ESTALE, errno.EIO, errno.ENOMEM)  # a shared file system's, or memory's


def _stop_with_parent() -> None:
    """A step does not outlive a killed Snakemake. Training saves first."""

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os.kill(os.getpid(), signal.SIGTERM)

    Thread(target=watch, args=[os.getppid()], daemon=True).start()


@contextmanager
def _seeing_only_inputs(job: StoredJob, threads: int, is_owner: bool) -> Iterator[Any]:
    """Yield the job's request, with a `results` of its own that links to its inputs in the store.

    So whatever looks a result up by its name finds the one that the job was planned with.
    """
    request, results, inputs = job.request, paths.RESULTS, job.folder.folder / INPUTS
    links = {Path(place): inputs / Path(place).relative_to(results) for place in request.reads}

    def linked(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(linked, value))
        return links.get(value, value) if isinstance(value, Path) else value

    for place, path in links.items() if is_owner else ():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(request.reads[str(place)].resolve())
    output = job.folder.folder / ("" if request.fills_folder else request.output_names[0])
    own = {"output": output, "threads": threads, "key_in_store": job.folder.key}
    paths.RESULTS = str(inputs)
    try:
        yield request.model_copy(update={key: linked(x) for key, x in request} | own)
    finally:
        paths.RESULTS = results
        if is_owner:
            remove(inputs)


def _note_termination(folder: JobFolder, number: int, frame: object) -> None:
    """Slurm signals a job shortly before its time limit, and then lists it as failed."""
    folder.update({"terminated": True})
    sys.exit(128 + number)


def run_job(step: Callable[[Any], None], job: StoredJob, threads: int) -> None:
    folder = job.folder
    if os.environ.get("SLURM_NODEID", "0") != "0" and "MASTER_ADDR" in os.environ:
        os.environ[OWNER_VARIABLE] = str(folder.folder)  # the first of its nodes begins it
    if os.environ.get(OWNER_VARIABLE) == str(folder.folder):
        log_to_file(folder.journal)
        with _seeing_only_inputs(job, threads, is_owner=False) as request:
            return step(request)
    with folder.claimed(wait=True):  # a job of a killed run may still be saving
        if not job.start():
            return
        log_to_file(folder.journal)
        if job.request.step != "train" and "SLURM_JOB_ID" in os.environ:
            signal.signal(signal.SIGTERM, partial(_note_termination, folder))
        started, os.environ[OWNER_VARIABLE] = time.monotonic(), str(folder.folder)
        with _seeing_only_inputs(job, threads, is_owner=True) as request:
            step(request)
        if request.step != "train":  # that has read its files long ago
            job.check_unchanged()
        usage = {"seconds": round(time.monotonic() - started, 1), "host": host_megabytes()}
        write_json(folder.folder / USAGE, usage)
        folder.finish(request.output_names)


def _fail(job: StoredJob | None, cause: str, may_pass: bool, out_of_memory: bool = False) -> None:
    """Of a job's several processes, the first to fail knows the cause."""
    is_known = job and "RANK" in os.environ and job.folder.status().get("state") == "failed"
    if job and not is_known:
        with suppress(OSError):  # as on a full disk
            status = {"state": "failed", "cause": cause, "may_pass": may_pass}
            job.folder.update(status | {"out_of_memory": out_of_memory})
    sys.exit(1)


def run_step(step: Callable[[R], None], kind: type[R], description: str | None) -> None:
    parser = step_parser(description, kind)
    options, job = vars(parser.parse_args()), None
    required = [name for name, field in kind.model_fields.items() if field.is_required()]
    missing = [f"--{name}" for name in ("output", *required) if name not in (*options, "settings")]
    if missing and "job" not in options:
        parser.error(f"give {', '.join(missing)}")
    options.setdefault("threads", default_threads())
    if os.environ.get("RANK", "0") != "0":  # under torchrun, the first process speaks for all
        logging.disable(logging.WARNING)
    log_to_terminal(kind.step)
    try:
        with naming_full_disk(options.get("job") or options["output"]):
            if "job" in options:
                job = StoredJob.load(options["job"])
                log_to_terminal(job.label)
                _stop_with_parent()
                return run_job(step, job, int(options["threads"]))
            request = kind.from_options(options)
            if request.log:
                log_to_file(request.log)
            step(request)
    except (UserError, OSError) as error:
        cause = describe(error)
        cause = cause.replace(str(job.folder.folder / INPUTS), paths.RESULTS) if job else cause
        log.error(cause)
        number = getattr(error, "errno", None)
        _fail(job, cause, number in PASSING_FAULTS, number == errno.ENOMEM)
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        log.exception("minrisk: unexpected failure")
        where = (
            f"The traceback is in {job.folder.journal}\n{ERROR_PREFIX}{job.label}" if job else ""
        )
        _fail(job, f"{where} failed: {type(error).__name__}: {error}", may_pass=True)
