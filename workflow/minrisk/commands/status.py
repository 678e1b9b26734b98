"""`minrisk status`: each run of a study, as its folder shows it."""

from argparse import ArgumentParser, Namespace
from datetime import timedelta
from pathlib import Path

from tabulate import tabulate

from minrisk.config import paths
from minrisk.config.base import look_up
from minrisk.orchestration.home import layered_config, read_config
from minrisk.orchestration.tasks import Listed, listed_runs
from minrisk.planning.experiment import load_experiment
from minrisk.run_state import RunState
from minrisk.storage import read_json

HEADINGS = ("run", "seed", "state", "step", "best", "time left", "log")


def _row(run: str, seed: int, reused: str | None = None) -> list[object]:
    """A run that reuses another's model is as far as that one is."""
    folder = RunState(Path(paths.run_folder(reused or run, seed)))
    status, phase = folder.status(), folder.phase()
    step = f"{status['step']}/{status['steps']}" if "steps" in status else None
    running = phase == "running" and "seconds_left" in status
    left = timedelta(seconds=status["seconds_left"]) if running else None
    log = folder.journal if folder.journal.exists() else None
    return [
        f"{run} (reuses {reused})" if reused else run,
        seed,
        phase,
        step,
        status.get("best"),
        left,
        log,
    ]


def _recorded() -> dict[str, list[Listed]]:
    """The studies begun in this folder, with whatever config file."""
    files = sorted(Path().glob(paths.study_runs("*")))
    return {file.parent.name: list(map(tuple, read_json(file))) for file in files}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("studies", nargs="*", metavar="STUDY", help="default: those begun here")
    parser.add_argument("--configfile", type=Path, nargs="+", default=[], action="extend")


def main(arguments: Namespace) -> None:
    experiment, recorded = load_experiment(layered_config(arguments.configfile)), _recorded()
    configured = {name: listed_runs(experiment, name) for name in experiment.config.studies}
    known = recorded | configured if arguments.configfile else configured | recorded
    given = [name for path in arguments.configfile for name in read_config(path).get("studies", {})]
    names = arguments.studies or given or list(recorded)
    if not names:
        print("No study has been started in this folder. To see one anyway: minrisk status STUDY")
    for name in names:
        rows = [_row(*listed) for listed in look_up(name, known, "study", "status")]
        print(f"{name}\n{tabulate(rows, HEADINGS, disable_numparse=True)}\n")
