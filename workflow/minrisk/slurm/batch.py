"""What a Slurm job asks for, and what it runs."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from minrisk.jobs.stored import StoredJob
from minrisk.store.folders import RECORD, JobFolder

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
CPUS_FOR_EACH_GPU = 2
USUAL_WARNING_SECONDS = 30  # before the time limit, as the profile has it
# The resources that go to sbatch as they are. They have the names of Snakemake's Slurm plugin.
_OPTIONS = {
    "slurm_partition": "partition",
    "slurm_account": "account",
    "constraint": "constraint",
    "qos": "qos",
    "slurm_qos": "qos",
    "reservation": "reservation",
    "gres": "gres",
}
# Slurm signals every process of the job. The shells have to outlive a step that is saving.
_OUTLIVE = "trap : TERM"
# For torchrun. A batch script runs on its job's first node.
_MEETING_PLACE = "export MASTER_ADDR=$(hostname) MASTER_PORT=$((20000 + SLURM_JOB_ID % 10000))"


def _tasks(nodes: int) -> list[str]:
    return [f"--nodes={nodes}", f"--ntasks={nodes}"]


def cpus_of(resources: Mapping[str, Any], threads: int) -> int:
    for_gpus = int(resources.get("gpu") or 0) * min(threads, CPUS_FOR_EACH_GPU)
    return int(resources.get("cpus_per_task") or max(threads, for_gpus))


def nodes_of(resources: Mapping[str, Any]) -> int:
    return int(resources.get("nodes") or 1)


def sbatch_options(
    resources: Mapping[str, Any], threads: int, memory_factor: int = 1, time_factor: int = 1
) -> list[str]:
    """Each node has one task, with all that is asked for. No GPU means no model of GPU either."""
    options = [f"--{x}={resources[name]}" for name, x in _OPTIONS.items() if resources.get(name)]
    minutes, nodes = int(resources.get("runtime") or 0) * time_factor, nodes_of(resources)
    options += [f"--time={minutes}"] * bool(minutes)
    options += [*_tasks(nodes), f"--cpus-per-task={cpus_of(resources, threads)}"]
    if each := resources.get("mem_mb_per_cpu"):
        options += ["--mem-per-cpu", str(each * memory_factor)]
    elif whole := resources.get("mem_mb"):
        options += ["--mem", str(whole * memory_factor)]
    if count := resources.get("gpu"):
        model, flag = resources.get("gpu_model"), "--gpus" if nodes == 1 else "--gpus-per-node"
        options.append(f"{flag}={model}:{count}" if model else f"{flag}={count}")
    options += shlex.split(str(resources.get("slurm_extra") or ""))
    to_save = min(int(resources.get("seconds_to_save") or 0), 60 * minutes // 2)
    return options + [f"--signal=TERM@{to_save}"] * (to_save > USUAL_WARNING_SECONDS)


def in_background(job: StoredJob, resources: Mapping[str, Any], threads: int, latency: int) -> str:
    """The lines that run one step. `latency` is how long another node's files may take to show."""
    records = (JobFolder.holding(x).folder / RECORD for x in job.request.reads.values())
    inputs = shlex.join(map(str, [job.folder.folder, *dict.fromkeys(records)]))
    variables = [f"{name}={cpus_of(resources, threads)}" for name in THREAD_VARIABLES]
    if isinstance(scratch := resources.get("tmpdir"), str) and Path(scratch).is_absolute():
        variables.append(f"TMPDIR={scratch}")
    wait = f"for _ in $(seq {latency}); do ls -d -- {inputs} &>/dev/null && break; sleep 1; done"
    return f"({wait}; exec {shlex.join(['env', *variables, *job.command])}) &"


def batch_script(levels: list[list[str]], records: list[Path], cpus: int, nodes: int = 1) -> str:
    """Each level's steps run side by side. It is under srun, since `--signal` reaches no other.

    It fails unless each of the jobs' `records` is that of a finished job. The nodes after the
    first help with the step for as long as that takes. srun ends them if the first fails.
    """
    is_finished = [f"grep -q '\"files\"' {shlex.quote(str(x))}" for x in records]
    lines, srun = (
        [_OUTLIVE],
        ["srun", *_tasks(nodes), "--cpu-bind=quiet", f"--cpus-per-task={cpus}"],
    )
    for steps in levels:
        lines += steps
        if nodes > 1:
            wait = f"until {' && '.join(is_finished)}; do sleep 1; done 2>/dev/null"
            lines.append(
                f"if ((SLURM_NODEID)); then {wait}; kill -9 $(jobs -p) 2>/dev/null; exit 0; fi"
            )
        lines.append("until wait; do :; done")
    lines += [f"{test} || exit 1" for test in is_finished]
    command = shlex.join(
        [*srun, *["--kill-on-bad-exit"] * (nodes > 1), "bash", "-c", "\n".join(lines)]
    )
    return "\n".join(["#!/bin/sh", *[_MEETING_PLACE] * (nodes > 1), f"exec {command}\n"])
