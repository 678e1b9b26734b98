"""A run's jobs as plain data, for all that shows or estimates them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from minrisk.config import paths
from minrisk.config.datasets import TEST_PREFIX, split_label
from minrisk.planning.experiment import Experiment
from minrisk.run_state import RunState

TRAINING_RULES = ("pretrain", "finetune")
# Names a file. Snakemake then writes its agenda there, and runs no job.
AGENDA_VARIABLE = "MINRISK_AGENDA"


@dataclass
class Task:
    rule: str
    wildcards: dict[str, str]
    outputs: list[str]
    inputs: list[str] = field(default_factory=list)
    log: str = ""
    threads: int = 1
    megabytes: int | None = None  # the limit, if one is set or enforced
    minutes: int | None = None  # likewise
    local: bool = True
    state: str = "waiting"  # then running, and done, failed or stopped; kept if it need not run
    seconds: float = 0.0  # from its first sign of life
    cause: str = ""  # of its failure

    @property
    def output(self) -> str:
        return self.outputs[0]

    @property
    def trains(self) -> bool:
        return self.rule in TRAINING_RULES

    @property
    def label(self) -> str:
        """Such as `decode demo-mrt, seed 1, news`."""
        words = []
        for name, value in self.wildcards.items():
            if name == "split" and value.startswith(TEST_PREFIX):
                value = split_label(value)
            words.append(f"{name} {value}" if name in ("seed", "shard") else value)
        return f"{self.rule} {', '.join(words)}".strip()

    def run_state(self) -> RunState:
        return RunState(Path(paths.run_folder(self.wildcards["run"], self.wildcards["seed"])))

    def status(self) -> dict[str, Any]:
        """What a training job last said of itself."""
        return self.run_state().status() if self.trains else {}


@dataclass
class Agenda:
    """Tasks in an order in which they can run, and how many of them can run at once."""

    tasks: list[Task]
    cores: int | None
    slots: int | None = None  # for Slurm jobs

    @property
    def remote(self) -> bool:
        return not all(task.local for task in self.tasks)


# Each is called once, as the jobs begin. The tasks' states then change as they run.
WATCHERS: list[Callable[[Agenda, Experiment], None]] = []

Listed = tuple[str, int] | tuple[str, int, str]


def listed_runs(experiment: Experiment, study: str) -> list[Listed]:
    """Each run and seed that a study trains, then those that reuse a model, with its run."""
    design, runs = experiment.designs[study], experiment.runs
    reusing = [run for run in design.runs if runs[run].reuse]
    reuses = [(run, seed, str(runs[run].reuse)) for run in reusing for seed in design.seeds]
    return [*experiment.trainings(study), *reuses]
