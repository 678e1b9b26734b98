"""Through a real Slurm. Where it cannot be made to misbehave, a wrapper rewrites its answers."""

import os
import re
import shutil
import signal
import subprocess
from types import SimpleNamespace

import pytest
import yaml

import studies

SLURM = os.environ.get("MINRISK_TEST_SLURM")
SPLIT = "results/data/toy/tokenized/valid"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    if not SLURM:
        pytest.skip("MINRISK_TEST_SLURM does not name a running local Slurm")
    monkeypatch.setenv("SLURM_CONF", f"{SLURM}/slurm.conf")
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{SLURM}/bin:{os.environ['PATH']}")
    (tmp_path / "bin").mkdir()
    folder = studies.set_up(tmp_path / "a study")
    studies.call(folder, [*studies.MINRISK, "init", "."])
    wrap(folder, "sbatch", 'echo "$@" >> submitted; exec COMMAND "$@"')
    return folder


def wrap(folder, command, script):
    wrapper = folder.parent / "bin" / command
    wrapper.unlink(missing_ok=True)
    wrapper.write_text(f"#!/bin/sh\n{script.replace('COMMAND', shutil.which(command))}\n")
    wrapper.chmod(0o755)


def submitted(folder, rule=""):
    lines = (
        (folder / "submitted").read_text().splitlines() if (folder / "submitted").exists() else []
    )
    return [line for line in lines if f"--comment rule_{rule}" in line]


def set_resources(folder, rule, **resources):
    profile = yaml.safe_load((folder / "slurm/config.yaml").read_text())
    profile["set-resources"][rule] = profile["set-resources"].get(rule, {}) | resources
    (folder / "slurm/config.yaml").write_text(yaml.safe_dump(profile))


def command(target, *options):
    start = [*studies.MINRISK, "run", target, "--configfile", "toy.yaml", "--profile", "slurm"]
    return [*start, *options, *studies.ONE_THREAD]


def queued(rule):
    queue = subprocess.check_output(["squeue", "--noheader", "--format=%A %k"], text=True)
    return re.findall(rf"(\d+) rule_(?:{rule})", queue)


def jobs_that_stepped(folder, run):
    return sum("tokens/s" in job for job in studies.journal(folder, run).split("; pairs "))


def test_a_study_outlasts_cancelled_jobs_and_a_killed_snakemake(folder):
    """Pretraining is stopped more often than --retries allows, as by a long run's time limit."""
    runs = "{toy_mle: {steps: 400, save_every: 999}, toy-mrt: {steps: 120, save_every: 999}}"
    studies.configure(folder, f"{{runs: {runs}, allow_cpu: true, beams: []}}")
    workflow = subprocess.Popen(command("toy", "--retries=1"), cwd=folder)
    try:
        for job, how in ((1, ["--signal=TERM"]), (2, [])):  # as before a time limit; by hand
            studies.wait_for(lambda job=job: jobs_that_stepped(folder, "toy_mle") == job, workflow)
            subprocess.run(["scancel", *how, *queued("pretrain")], check=True)
        studies.wait_for(lambda: queued("finetune"), workflow)
    finally:
        workflow.kill()
        workflow.wait()
    assert "| toy-mrt " in studies.call(folder, command("toy")).stdout

    journal = studies.journal(folder, "toy_mle")
    stops = re.findall(r"interrupted; saved step (\d+)", journal)
    assert len(stops) == 2
    assert re.findall(r"resuming from step (\d+)", journal) == stops
    assert (len(submitted(folder, "pretrain")), len(submitted(folder, "finetune"))) == (3, 1)


@pytest.mark.parametrize(
    ("answer", "retries", "jobs"), [("s/CANCELLED/PREEMPTED/", 1, 3), ("/CANCELLED/d", 2, 2)]
)
def test_a_preempted_or_vanished_job_is_submitted_again(folder, answer, retries, jobs):
    wrap(folder, "squeue", f'COMMAND "$@" | sed "{answer}"')
    lost = f'[ $(wc -l < submitted) -ge {jobs} ] && exec COMMAND "$@"'
    cancelled = 'id=$(COMMAND --hold "$@"); scancel $id; echo $id'
    wrap(folder, "sbatch", f'echo "$@" >> submitted; {lost}; {cancelled}')
    subprocess.run(command(SPLIT, f"--retries={retries}"), cwd=folder, timeout=90, check=True)
    assert len(submitted(folder)) == jobs
    assert (folder / SPLIT).exists()


def test_a_job_that_ended_while_snakemake_was_dead_counts_though_slurm_has_forgotten_it(folder):
    wrap(folder, "sbatch", 'echo "$@" >> submitted; exec COMMAND --hold "$@"')
    workflow = subprocess.Popen(command(SPLIT), cwd=folder)
    studies.wait_for(lambda: queued("tokenize"), workflow)
    workflow.kill()
    workflow.wait()
    subprocess.run(["scontrol", "release", *queued("tokenize")], check=True)
    studies.wait_for(lambda: not queued("tokenize"), SimpleNamespace(poll=lambda: None))
    wrap(folder, "squeue", "true")
    studies.call(folder, command(SPLIT))
    assert len(submitted(folder)) == 1


def test_a_job_that_could_never_start_is_not_waited_for(folder):
    set_resources(folder, "tokenize", cpus_per_task=9999)
    last_line = studies.call(folder, command(SPLIT), status=1).stderr.splitlines()[-1]
    assert "Slurm refused tokenize toy, valid" in last_line


def test_the_doctor_finds_an_unusable_gpu_in_one_job(folder, finished):
    """The local Slurm's GPUs are not real."""
    shutil.copytree(finished[0] / "results", folder / "results")
    doctor = [*studies.MINRISK, "doctor", *command("toy")[len(studies.MINRISK) + 1 :]]
    assert "GPU and cannot use it" in studies.call(folder, doctor, status=1).stderr
    (job,) = submitted(folder, "pretrain")
    assert "--gpus=1" in job


def test_several_gpus_get_one_node_and_cores_and_memory_to_match(folder, finished):
    shutil.copytree(finished[0] / "results", folder / "results")
    studies.configure(folder, "runs: {toy_mle: {gpus: 4, steps: 9}}")
    set_resources(folder, "pretrain", gpu_model="a100-80gb")
    target = command("results/runs/toy_mle/seed-1/model", "--retries=0")
    studies.call(folder, target[: target.index("--set-threads")], status=1)
    (job,) = submitted(folder, "pretrain")
    for option in ("--mem 32000", "--cpus-per-task=8", "--gpus=a100-80gb:4", "--nodes=1"):
        assert option in job


def test_a_killed_runs_job_is_cancelled_once_its_settings_have_changed(folder):
    wrap(folder, "sbatch", 'echo "$@" >> submitted; exec COMMAND --hold "$@"')
    workflow = subprocess.Popen(command(SPLIT), cwd=folder)
    studies.wait_for(lambda: queued("tokenize"), workflow)
    workflow.kill()
    workflow.wait()
    wrap(folder, "sbatch", 'echo "$@" >> submitted; exec COMMAND "$@"')
    studies.configure(folder, "datasets: {toy: {lowercase: true}}")
    studies.call(folder, command(SPLIT))
    states = subprocess.check_output(["squeue", "--noheader", "--states=pending"], text=True)
    assert (len(submitted(folder)), states) == (2, "")


def test_ctrl_c_cancels_the_jobs_in_the_queue(folder):
    wrap(folder, "sbatch", 'exec COMMAND --hold "$@"')
    workflow = subprocess.Popen(command(SPLIT), cwd=folder)
    studies.wait_for(lambda: queued("tokenize"), workflow)
    workflow.send_signal(signal.SIGINT)
    assert workflow.wait(60) == 130 and not queued("tokenize")


def test_a_slurm_that_does_not_answer_is_not_waited_for(folder):
    wrap(folder, "squeue", "echo 'Unable to contact slurm controller' >&2; exit 1")
    assert "Unable to contact" in studies.call(folder, command(SPLIT), status=1).stderr
    assert not submitted(folder)


def test_snakemakes_own_slurm_plugin_runs_a_job_too(folder):
    profile = yaml.safe_load((folder / "slurm/config.yaml").read_text())
    profile |= {"executor": "slurm", "slurm-status-command": "squeue"}
    profile |= {"slurm-init-seconds-before-status-checks": 2, "seconds-between-status-checks": 2}
    (folder / "slurm/config.yaml").write_text(yaml.safe_dump(profile))
    studies.call(folder, command(SPLIT))
    assert (folder / SPLIT / "counts.json").exists()
    assert "minrisk-" not in (folder / "submitted").read_text()


def test_a_refusal_that_passes_uses_no_retry(folder):
    refuse = "echo 'sbatch: error: QOSMaxSubmitJobPerUserLimit' >&2; exit 1"
    wrap(folder, "sbatch", f'[ -e refused ] && exec COMMAND "$@"; touch refused; {refuse}')
    studies.call(folder, command(SPLIT, "--retries=0"))
    (log,) = (folder / "results/logs/snakemake").glob("*.log")
    assert "waits: sbatch: error" in log.read_text() and (folder / SPLIT).exists()
