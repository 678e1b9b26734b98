"""`minrisk doctor`: whether a study will run here, and for how long, before it costs anything."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from minrisk.commands.check import report
from minrisk.config.base import Entry, look_up, overlay
from minrisk.config.files import expanded, split_files
from minrisk.data.downloads import locate
from minrisk.errors import UserError
from minrisk.jobs.data import dataset_name
from minrisk.jobs.plan import Job, Plan
from minrisk.jobs.tables import plan_every_seed
from minrisk.jobs.targets import plan_targets
from minrisk.orchestration.costly import refuse_weeks_on_a_cpu
from minrisk.orchestration.doctor.contracts import check_contracts
from minrisk.orchestration.doctor.estimates import Estimates
from minrisk.orchestration.doctor.findings import Findings
from minrisk.orchestration.doctor.fits import Fits
from minrisk.orchestration.doctor.rehearsal import Rehearsal
from minrisk.orchestration.forecast import ESTIMATES
from minrisk.planning.experiment import Experiment, load_experiment
from minrisk.planning.layers import layered_config
from minrisk.storage import read_note, write_json


def _say(text: str = "") -> None:
    print(text, flush=True)


def _stop_for(problems: list[str]) -> None:
    if problems:
        raise UserError("\n".join(problems))


def _check_downloads(experiment: Experiment, jobs: list[Job]) -> list[str]:
    problems, mirror = [], experiment.config.mirror
    for job in (job for job in jobs if job.rule == "download"):
        name = job.names["name"]
        download = experiment.downloads[name]
        if job.finished:
            _say(f"download {name}: already here")
            continue
        try:
            _say(f"download {name}: {locate(name, download, expanded(mirror) if mirror else None)}")
        except UserError as error:
            if download.optional:
                _say(f"WARNING: the study would go on without an optional corpus: {error}")
            else:
                problems.append(str(error))
    return problems


def _check_text(plan: Plan) -> list[str]:
    """Text that is still to be downloaded is checked as the rehearsal prepares it."""
    problems, experiment = [], plan.experiment
    splits = (place for place in plan.makers if place.parent.name == "tokenized")
    for name in dict.fromkeys(dataset_name(place.parts[-3]) for place in splits):
        dataset = experiment.datasets[name]
        if all(file.exists() for split in dataset.splits for file in split_files(dataset, split)):
            try:
                _say("\n".join([f"\ndataset {name}:", *report(experiment.datasets[name])]))
            except UserError as error:
                problems.append(f"datasets.{name}: {error}")
    return problems


def _overrides(assignments: list[str]) -> Entry:
    from snakemake.cli import parse_config

    try:
        return parse_config(assignments)
    except ValueError as error:
        raise UserError(f"--config: {error}") from None


def add_arguments(parser: ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("study", metavar="STUDY", nargs="?")
    what.add_argument(
        "--gpu-check",
        action="store_true",
        help="in place of a study: prove the CUDA path on this card, and write gpu-check.json",
    )
    parser.add_argument(
        "--configfile", "--configfiles", type=Path, nargs="+", default=[], action="extend"
    )
    parser.add_argument("--config", "-C", nargs="+", default=[], metavar="KEY=VALUE")
    parser.add_argument("--profile", help="such as slurm: the trials then run as its jobs")
    parser.epilog = "Other options, such as --cores, are Snakemake's. Give those of the real run."


def main(arguments: Namespace) -> None:
    if arguments.gpu_check:
        from minrisk.gpu_check.report import check_gpu

        return check_gpu(Path("gpu-check.json"), _say)
    config = overlay(layered_config(arguments.configfile), _overrides(arguments.config))
    experiment, study = load_experiment(config), arguments.study
    look_up(study, experiment.config.studies, "study", "doctor")
    options = [*arguments.snakemake, *["--profile", arguments.profile] * bool(arguments.profile)]
    options += ["--config", *arguments.config] * bool(arguments.config)
    rehearsal = Rehearsal(study, arguments.configfile, options)
    plan = plan_targets(experiment, [study])
    jobs = list(plan.jobs.values())
    _say("config: valid, and every reward imports and takes its arguments")
    for line in check_contracts(jobs):
        _say(line)
    with rehearsal.staged():
        agenda = rehearsal.agenda(plan)
        refuse_weeks_on_a_cpu(experiment, agenda.tasks)
        if (fits := Fits(agenda.tasks)).needs:
            _say(f"\n{fits.table()}\n")
        _stop_for(fits.problems() + _check_downloads(experiment, jobs) + _check_text(plan))
        _say("\nPreparing the data and trying each kind of training job, in a scratch folder.")
        if not rehearsal.perform(experiment, jobs):
            sys.exit(1)
        findings = Findings(agenda, Estimates(jobs, rehearsal))
        _say("\n".join(["", findings.table(), "", *findings.totals()]))
        if not plan.targets[study][0].finished:
            plan_every_seed(plan, study)
        if further := list(plan.jobs.values())[len(jobs) :]:
            _say(findings.at_most(further, experiment.designs[study].looks[-1]))
        for warning in findings.warnings():
            _say(warning)
    seconds = {task.job.folder.fingerprint: x for task, x in findings.seconds.items()}
    write_json(ESTIMATES, read_note(ESTIMATES) | seconds)
    _stop_for(findings.problems())
    _say(f"\n{study} will run here.")
