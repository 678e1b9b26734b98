"""Snakemake, adapted: the only package that subclasses or reaches into it and its Slurm plugin."""

from typing import Any

Job = Any  # Snakemake's: one job, or a group of them that shares a Slurm job


def members(job: Job) -> list[Job]:
    return list(job) if job.is_group() else [job]
