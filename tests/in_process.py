"""Runs a study as the workflow does, but in a fork of this process and without Snakemake.

That takes a second where the command takes a minute, and a kill can fall on any chosen write.
"""

import csv
import itertools
import os
import shutil
import signal
import sys
import traceback
from contextlib import chdir
from importlib import import_module
from pathlib import Path

import torch._dynamo  # noqa: F401 (every optimiser imports it, so let each fork find it loaded)
import yaml

import minrisk.training.job  # noqa: F401
from minrisk.config.base import overlay
from minrisk.errors import UserError
from minrisk.jobs.request import Request
from minrisk.jobs.stored import StoredJob
from minrisk.jobs.targets import plan_targets
from minrisk.orchestration.session import Session
from minrisk.orchestration.tasks import Task
from minrisk.planning.experiment import load_experiment
from minrisk.planning.layers import layered_config
from minrisk.steps.runner import run_job
from toys import write_corpus

STEPS = {
    x.step: getattr(import_module(f"minrisk.steps.{x.step}"), x.step)
    for x in Request.__subclasses__()
}
CONFIG = yaml.safe_load("""
beams: []
datasets:
  toy:
    {source: de, target: en, train: data/train, valid: data/valid, tests: {news: data/news},
     subwords: {size: 40}}
runs:
  mle:
    dataset: toy
    model:
      {name: transformer-tiny, encoder_layers: 1, decoder_layers: 1, width: 8, feed_forward: 8,
       heads: 2}
    steps: 6
    batch_tokens: 60
    save_every: 2
    select: loss
    precision: float32
    decode: {beam: 1}
  mrt:
    {init: mle, objective: {name: mrt, samples: 2}, steps: 2, batch_tokens: 20, save_every: 1,
     valid_beam: 1, select: last, guard: false, lr: 0.01, precision: float32}
studies:
  toy: {runs: [mle, mrt]}
""")
RAN, ERROR = Path("ran.tsv"), Path("error.txt")


def configure(changes="{}", base=CONFIG):
    Path("config.yaml").write_text(yaml.safe_dump(overlay(base, yaml.safe_load(changes))))


def set_up(changes="{}"):
    for seed, (name, pairs) in enumerate((("train", 80), ("valid", 3), ("news", 3))):
        write_corpus(Path("data", name), pairs, seed)
    configure(changes)


def plan(*targets, forced=()):
    return plan_targets(load_experiment(layered_config()), targets or ["toy"], forced)


def to_do(*targets):
    return [job.label for job in plan(*targets).jobs.values() if not job.finished]


def _kill_at(kill):
    """Just before a file gets its name: at a count of such writes, or at one that ends so."""
    replace, count = Path.replace, itertools.count()

    def replacing(path, target):
        if next(count) == kill or (isinstance(kill, str) and str(target).endswith(kill)):
            os.kill(os.getpid(), signal.SIGKILL)
        return replace(path, target)

    Path.replace = replacing


def _carry_out(job):
    stored = StoredJob.load(job.folder.folder)
    run_job(STEPS[job.request.step], stored, threads=1)
    import_module("minrisk.steps.command").log.handlers.clear()
    if job.folder.status()["state"] == "done":
        with RAN.open("a") as file:
            print(job.folder.fingerprint, job.label, sep="\t", file=file)


def _run(targets, forced):
    import_module("minrisk.steps.command").log.setLevel("DEBUG")
    session = Session(planned := plan(*targets, forced=forced), {"configfiles": [], "config": {}})
    jobs = [job for job in planned.jobs.values() if not job.finished]
    session.begin(list(map(Task, jobs)), watch=False)
    try:
        for task in session.tasks:
            _carry_out(task.job)
            if task.job.rule == "table":
                session.add_seeds(Task)
    finally:
        session.close()


def ran():
    """Each job that has run to its end here, as its fingerprint and its label."""
    return [line.split("\t") for line in RAN.read_text().splitlines()] if RAN.exists() else []


def run(*targets, forced=(), kill=None, before=lambda: None):
    """Returns the labels of the jobs that ran. By default, the target is the last run."""
    earlier = len(ran())
    ERROR.unlink(missing_ok=True)
    if (child := os.fork()) == 0:
        try:
            sys.dont_write_bytecode = True
            before()
            _kill_at(kill)
            _run(targets or ["mrt"], forced)
        except BaseException as error:
            known = isinstance(error, UserError | OSError)
            ERROR.write_text(f"{error}" if known else f"\n{traceback.format_exc()}")
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0 or kill is not None
    if ERROR.exists():
        message = ERROR.read_text()
        raise AssertionError(message) if message.startswith("\n") else UserError(message)
    return [label for _, label in ran()[earlier:]]


def run_toy_study(folder):
    """That of `studies.configure`. Returns what the command would end with."""
    with chdir(folder):
        config = Path(shutil.copy("toy.yaml", "config.yaml"))
        run("toy")
        config.unlink()
        return Path("results/studies/toy/summary.txt").read_text()


def trained(*targets, **options):
    """Runs them, and returns the runs that were trained."""
    labels = run(*targets, **options)
    return [x.split()[1].rstrip(",") for x in labels if x.startswith(("pretrain", "finetune"))]


def verdicts(folder=Path()):
    with (folder / "results/studies/toy/verdicts.tsv").open() as file:
        return list(csv.DictReader(file, delimiter="\t"))
