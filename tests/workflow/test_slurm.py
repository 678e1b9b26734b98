import os
import re
import subprocess

import pytest

import studies

SLURM = os.environ.get("MINRISK_TEST_SLURM")


@pytest.mark.skipif(not SLURM, reason="MINRISK_TEST_SLURM does not name a running local Slurm")
def test_cancelled_jobs_save_and_go_on(tmp_path, monkeypatch):
    """Pretraining is stopped more often than --retries allows, as by a long run's time limit."""
    monkeypatch.setenv("SLURM_CONF", f"{SLURM}/slurm.conf")
    monkeypatch.setenv("PATH", f"{SLURM}/bin:{os.environ['PATH']}")
    changes = (
        "runs: {toy_mle: {steps: 400, save_every: 999}, toy-mrt: {steps: 120, save_every: 999}}"
    )
    folder = studies.set_up(tmp_path, changes)
    studies.call(folder, [*studies.MINRISK, "init", "."])
    options = ["--profile", "slurm", "--retries=1", *studies.ONE_THREAD]
    workflow = subprocess.Popen([*studies.RUN, *options], cwd=folder)
    try:
        for run, job in (("toy_mle", 1), ("toy_mle", 2), ("toy-mrt", 1)):
            studies.wait_for(
                lambda run=run, job=job: len(jobs_that_stepped(folder, run)) == job, workflow
            )
            cancel_training()
        assert workflow.wait(300) == 0
    finally:
        workflow.terminate()

    for run, cancels in (("toy_mle", 2), ("toy-mrt", 1)):
        journal = studies.journal(folder, run)
        stops = re.findall(r"interrupted; saved step (\d+)", journal)
        assert len(stops) == cancels
        assert re.findall(r"resuming from step (\d+)", journal) == stops
        assert "GIVEN A GPU" in journal  # the local Slurm's GPUs are not real
    assert len((folder / "results/studies/toy/table.tsv").read_text().splitlines()) == 3


def jobs_that_stepped(folder, run):
    return [job for job in studies.journal(folder, run).split("parameters") if "tokens/s" in job]


def cancel_training():
    queue = subprocess.check_output(["squeue", "--noheader", "--format=%A %k"], text=True)
    (job,) = re.findall(r"(\d+) rule_(?:pretrain|finetune)", queue)
    subprocess.run(["scancel", job], check=True)
