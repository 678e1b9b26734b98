"""What a run says as it ends: its tables, what was saved, or why it failed."""

from pathlib import Path

from minrisk.config import paths
from minrisk.jobs.plan import Job
from minrisk.orchestration.tasks import Task


def tables(jobs: list[Job]) -> str:
    shown = []
    for job in (job for job in jobs if job.rule == "table" and job.places and job.folder.finished):
        folder = Path(paths.study_folder(job.names["study"]))
        text = (job.folder.folder / "summary.txt").read_text(encoding="utf-8")
        shown.append(f"\n{text}\nSaved in {folder}, with report.html")
    return "\n".join(shown)


def what_was_saved(tasks: list[Task]) -> str:
    done = sum(task.is_over for task in tasks)
    lines = [f"Interrupted. Saved: the results of {done} of {len(tasks)} jobs."]
    for job in (task.job for task in tasks if task.job.folder.has_checkpoints):
        status = job.folder.status()
        if step := status.get("saved", status.get("first_step")):
            lines.append(f"{job.label}: saved step {step} of {status['steps']}.")
    return "\n".join([*lines, "The same command goes on from there."])


def causes(tasks: list[Task]) -> str:
    failed = (task for task in tasks if task.state in ("failed", "running"))
    return "\n".join(dict.fromkeys(task.cause for task in failed))
