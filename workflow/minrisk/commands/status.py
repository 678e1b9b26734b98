"""`minrisk status`: each run of a study, as its folder shows it."""

from argparse import ArgumentParser, Namespace
from datetime import timedelta
from pathlib import Path

from tabulate import tabulate

from minrisk.config import paths
from minrisk.config.base import look_up
from minrisk.jobs.targets import plan_targets
from minrisk.orchestration.session import BEGUN, training_rows
from minrisk.planning.experiment import load_experiment
from minrisk.planning.layers import layered_config, read_config
from minrisk.run_state import RunState
from minrisk.storage import read_note
from minrisk.store.folders import JobFolder

HEADINGS = ("run", "seed", "state", "step", "best", "time left", "log")


def _row(run: str, seed: str, stored: str, published: str) -> list[object]:
    # A folder of minrisk 0.1.0 has its status beside its model.
    folder = (JobFolder if Path(stored).parent.parent == paths.STORE else RunState)(Path(stored))
    status, phase = folder.status(), folder.phase()
    step = f"{status['step']}/{status['steps']}" if "steps" in status else None
    running = phase == "running" and "seconds_left" in status
    left = timedelta(seconds=status["seconds_left"]) if running else None
    log = Path(published).with_name("training.log")
    log = log if log.exists() else folder.journal
    return [run, seed, phase, step, status.get("best"), left, log if status else None]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("studies", nargs="*", metavar="STUDY", help="default: those begun here")
    parser.add_argument("--configfile", type=Path, nargs="+", default=[], action="extend")


def main(arguments: Namespace) -> None:
    experiment = load_experiment(layered_config(arguments.configfile))
    begun = {file.stem: read_note(file)["rows"] for file in sorted(BEGUN.glob("*.json"))}
    given = [name for path in arguments.configfile for name in read_config(path).get("studies", {})]
    here = [name for name in experiment.config.studies if Path(paths.study_folder(name)).exists()]
    names = arguments.studies or given or list(dict.fromkeys([*begun, *here]))
    if not names:
        print("No study has been started in this folder. To see one anyway: minrisk status STUDY")
    for name in names:
        look_up(name, begun | experiment.config.studies, "study", "status")
        if name in begun and not (arguments.configfile and name in experiment.config.studies):
            rows = begun[name]  # as it was started, whatever has been edited since
        else:
            plan = plan_targets(experiment, [name])
            rows = training_rows(plan, plan.targets[name])
        table = tabulate([_row(*row) for row in rows], HEADINGS, disable_numparse=True)
        print(f"{name}\n{table}\n")
