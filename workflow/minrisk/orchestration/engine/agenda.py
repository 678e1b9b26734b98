"""Describes Snakemake's jobs as tasks."""

import subprocess
from typing import Any

from minrisk.orchestration.engine import Job
from minrisk.orchestration.tasks import Agenda, Task


def _task(workflow: Any, job: Job) -> Task:
    local = workflow.local_exec or job.is_local
    set_by_user = workflow.resource_settings._parsed_overwrite_resources.get(job.rule.name, {})
    megabytes, minutes = job.resources.get("mem_mb"), job.resources.get("runtime")
    limited = not local or any(name.startswith("mem") for name in set_by_user)
    return Task(
        rule=job.rule.name,
        wildcards=dict(job.wildcards.items()),
        outputs=list(map(str, job.output)),
        inputs=list(map(str, job.input)),
        log=str(job.log[0]) if job.log else "",
        threads=job.threads,
        megabytes=megabytes if limited and isinstance(megabytes, int) else None,
        minutes=minutes if not local and isinstance(minutes, int) else None,
        local=local,
        state="waiting" if workflow.dag.needrun(job) else "kept",
    )


def tasks_of(workflow: Any) -> dict[Job, Task]:
    jobs = (job for level in workflow.dag.toposorted() for job in sorted(level, key=_name))
    return {job: _task(workflow, job) for job in jobs if job.output}


def _name(job: Job) -> list[str]:
    return list(map(str, job.output))


def _cluster_cores() -> int | None:
    try:
        counts = subprocess.check_output(["sinfo", "--noheader", "--format=%C"], timeout=30)
        return int(counts.split(b"/")[-1])
    except (OSError, ValueError, subprocess.SubprocessError):
        return None


def agenda_of(workflow: Any, tasks: dict[Job, Task]) -> Agenda:
    if workflow.local_exec:
        return Agenda(list(tasks.values()), workflow.resource_settings.cores)
    return Agenda(list(tasks.values()), _cluster_cores(), workflow.resource_settings.nodes)
