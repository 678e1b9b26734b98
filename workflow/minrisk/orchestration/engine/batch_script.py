"""What a Slurm job runs, and how it asks for GPUs.

The plugin's own script starts Snakemake twice more on the node. That takes seconds, and reads the
config as it is by then. This one holds the steps' commands as they were planned.
"""

import shlex
from collections.abc import Mapping
from pathlib import Path

from snakemake_executor_plugin_slurm.submit_string import get_cpu_setting

from minrisk.orchestration.engine import Job

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")

# Slurm signals every process of the job. The shells have to outlive a step that is saving.
_OUTLIVE = "trap : TERM"


def gpu_options(job: Job) -> str:
    """For sbatch. A run's processes share one node, and no GPU means no model of GPU either."""
    count, model, gres = map(job.resources.get, ("gpu", "gpu_model", "gres"))
    options = [f"--gres={gres}"] if gres else []
    if count:
        options.append(f"--gpus={model}:{count}" if model else f"--gpus={count}")
    if not job.resources.get("nodes"):
        options.append("--nodes=1")
    return f" {shlex.join(options)}"


def _in_background(job: Job, receipt: Path, latency_wait: int) -> str:
    inputs = shlex.join(map(str, job.input)) or "."
    variables = [f"{name}={job.threads}" for name in THREAD_VARIABLES]
    if isinstance(scratch := job.resources.get("tmpdir"), str) and Path(scratch).is_absolute():
        variables.append(f"TMPDIR={scratch}")
    step = shlex.join(["env", *variables, "bash", "-euo", "pipefail", "-c", job.shellcmd])
    lines = [
        # A shared file system may take a while to show what another node wrote.
        f"for _ in $(seq {latency_wait}); do ls -d -- {inputs} &>/dev/null && break; sleep 1; done",
        _OUTLIVE,
        step,
        f"echo $? > {shlex.quote(str(receipt))}",
    ]
    return "(\n" + "\n".join(lines) + "\n) &"


def batch_script(job: Job, receipts: Mapping[Job, Path], latency_wait: int) -> str:
    """Runs those of the job's members that have a receipt to write, side by side if they can."""
    lines = [_OUTLIVE]
    for level in job.toposorted if job.is_group() else [[job]]:
        wanted = [member for member in level if member in receipts]
        lines += [_in_background(member, receipts[member], latency_wait) for member in wanted]
        lines.append("until wait; do :; done")
        lines += [f"grep -qsx 0 {shlex.quote(str(receipts[x]))} || exit 1" for x in wanted]
    # Under srun, because `--signal` reaches only a job's steps.
    cpus = get_cpu_setting(job, bool(job.resources.get("gpu")))
    script = shlex.quote("\n".join(lines))
    return f"exec srun --nodes=1 --ntasks=1 --cpu-bind=quiet {cpus} bash -c {script}"
