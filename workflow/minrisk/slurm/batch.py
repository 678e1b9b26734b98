"""What a Slurm job asks for, and what it runs."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from minrisk.jobs.stored import StoredJob
from minrisk.store.folders import RECORD, JobFolder

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
CPUS_FOR_EACH_GPU = 2
# The resources that go to sbatch as they are. They have the names of Snakemake's Slurm plugin.
_OPTIONS = {
    "slurm_partition": "partition",
    "slurm_account": "account",
    "runtime": "time",
    "constraint": "constraint",
    "qos": "qos",
    "slurm_qos": "qos",
    "reservation": "reservation",
    "gres": "gres",
}
# Slurm signals every process of the job. The shells have to outlive a step that is saving.
_OUTLIVE = "trap : TERM"


def cpus_of(resources: Mapping[str, Any], threads: int) -> int:
    for_gpus = int(resources.get("gpu") or 0) * min(threads, CPUS_FOR_EACH_GPU)
    return int(resources.get("cpus_per_task") or max(threads, for_gpus))


def sbatch_options(resources: Mapping[str, Any], threads: int, memory_factor: int = 1) -> list[str]:
    """A run's processes share one node, and no GPU means no model of GPU either."""
    options = [f"--{x}={resources[name]}" for name, x in _OPTIONS.items() if resources.get(name)]
    options += ["--nodes=1", "--ntasks=1", f"--cpus-per-task={cpus_of(resources, threads)}"]
    if each := resources.get("mem_mb_per_cpu"):
        options += ["--mem-per-cpu", str(each * memory_factor)]
    elif whole := resources.get("mem_mb"):
        options += ["--mem", str(whole * memory_factor)]
    if count := resources.get("gpu"):
        model = resources.get("gpu_model")
        options.append(f"--gpus={model}:{count}" if model else f"--gpus={count}")
    return options + shlex.split(str(resources.get("slurm_extra") or ""))


def in_background(job: StoredJob, resources: Mapping[str, Any], threads: int, latency: int) -> str:
    """The lines that run one step. `latency` is how long another node's files may take to show."""
    records = (JobFolder.holding(x).folder / RECORD for x in job.request.reads.values())
    inputs = shlex.join(map(str, [job.folder.folder, *dict.fromkeys(records)]))
    variables = [f"{name}={cpus_of(resources, threads)}" for name in THREAD_VARIABLES]
    if isinstance(scratch := resources.get("tmpdir"), str) and Path(scratch).is_absolute():
        variables.append(f"TMPDIR={scratch}")
    wait = f"for _ in $(seq {latency}); do ls -d -- {inputs} &>/dev/null && break; sleep 1; done"
    return f"({wait}; exec {shlex.join(['env', *variables, *job.command])}) &"


def batch_script(levels: list[list[str]], records: list[Path], cpus: int) -> str:
    """Each level's steps run side by side. It is under srun, since `--signal` reaches no other.

    It fails unless each of the jobs' `records` is that of a finished job.
    """
    lines = [_OUTLIVE]
    for steps in levels:
        lines += [*steps, "until wait; do :; done"]
    lines += [f"grep -q '\"files\"' {shlex.quote(str(x))} || exit 1" for x in records]
    srun = ["srun", "--nodes=1", "--ntasks=1", "--cpu-bind=quiet", f"--cpus-per-task={cpus}"]
    command = shlex.join([*srun, "bash", "-c", "\n".join(lines)])
    return f"#!/bin/sh\nexec {command}\n"
