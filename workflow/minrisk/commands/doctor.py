"""`minrisk doctor`: whether a study will run here, and for how long, before it costs anything."""

import sys
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from pathlib import Path

from minrisk.commands.check import report
from minrisk.config.base import Entry, look_up, overlay
from minrisk.config.files import expanded
from minrisk.data.downloads import locate
from minrisk.errors import UserError
from minrisk.orchestration.costly import refuse_weeks_on_a_cpu
from minrisk.orchestration.doctor.estimates import Estimates
from minrisk.orchestration.doctor.findings import Findings
from minrisk.orchestration.doctor.rehearsal import Rehearsal
from minrisk.orchestration.forecast import ESTIMATES
from minrisk.orchestration.home import layered_config
from minrisk.orchestration.notes import read_note
from minrisk.orchestration.tasks import Task
from minrisk.planning.experiment import Experiment, load_experiment
from minrisk.storage import write_json


def _say(text: str = "") -> None:
    print(text, flush=True)


def _stop_for(problems: list[str]) -> None:
    if problems:
        raise UserError("\n".join(problems))


def _check_downloads(experiment: Experiment, tasks: list[Task]) -> list[str]:
    problems, mirror = [], experiment.config.mirror
    for task in (task for task in tasks if task.rule == "download"):
        name = task.wildcards["name"]
        download = experiment.downloads[name]
        if task.state == "kept" and Path(task.output).exists():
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


def _check_text(experiment: Experiment, tasks: list[Task]) -> list[str]:
    """Text that is still to be downloaded is checked as the rehearsal prepares it."""
    problems, files = [], defaultdict[str, list[str]](list)
    for task in (task for task in tasks if task.rule == "tokenize"):
        # DATASET@START is a dataset's text in another model's subwords.
        files[task.wildcards["dataset"].partition("@")[0]] += task.inputs
    absent = {x.output for x in tasks if x.rule == "download" and not Path(x.output).exists()}
    for name in files:
        if absent.isdisjoint(files[name]):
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
    parser.add_argument("study", metavar="STUDY")
    parser.add_argument(
        "--configfile", "--configfiles", type=Path, nargs="+", default=[], action="extend"
    )
    parser.add_argument("--config", "-C", nargs="+", default=[], metavar="KEY=VALUE")
    parser.add_argument("--profile", help="such as slurm: the trials then run as its jobs")
    parser.epilog = "Other options, such as --cores, are Snakemake's. Give those of the real run."


def main(arguments: Namespace) -> None:
    config = overlay(layered_config(arguments.configfile), _overrides(arguments.config))
    experiment, study = load_experiment(config), arguments.study
    look_up(study, experiment.config.studies, "study", "doctor")
    options = [*arguments.snakemake, *["--profile", arguments.profile] * bool(arguments.profile)]
    options += ["--config", *arguments.config] * bool(arguments.config)
    rehearsal = Rehearsal(study, arguments.configfile, options)
    with rehearsal.staged():
        agenda = rehearsal.agenda()
        _say("config: valid, and every reward imports and takes its arguments")
        refuse_weeks_on_a_cpu(experiment, agenda.tasks)
        _stop_for(
            _check_downloads(experiment, agenda.tasks) + _check_text(experiment, agenda.tasks)
        )
        _say("\nPreparing the data and trying each kind of training job, in a scratch folder.")
        if not rehearsal.perform(experiment, agenda.tasks):
            sys.exit(1)
        findings = Findings(agenda, Estimates(experiment, agenda.tasks, rehearsal))
        _say("\n".join(["", findings.table(), "", *findings.totals(), *findings.warnings()]))
        write_json(ESTIMATES, read_note(ESTIMATES) | findings.seconds)
        _stop_for(findings.problems())
    _say(f"\n{study} will run here.")
