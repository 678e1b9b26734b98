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
        "runs: {toy_mle: {steps: 900, save_every: 999}, toy-mrt: {steps: 200, save_every: 999}}"
    )
    folder = studies.set_up(tmp_path, changes)
    studies.call(folder, [*studies.MINRISK, "init", "."])
    workflow = subprocess.Popen([*studies.RUN, "--profile", "slurm", "--retries=1"], cwd=folder)
    try:
        for run, job in (("toy_mle", 1), ("toy_mle", 2), ("toy-mrt", 1)):
            studies.wait_for(
                lambda run=run, job=job: len(jobs_that_stepped(folder, run)) == job, workflow
            )
            subprocess.run(["scancel", "--me", "--state=RUNNING"], check=True)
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
