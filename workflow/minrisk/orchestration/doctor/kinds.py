"""Sorts a study's training jobs into kinds. A step costs the same in all the runs of a kind."""

import json

from minrisk.config.decoding import Decoding
from minrisk.orchestration.tasks import Task
from minrisk.planning.experiment import Experiment
from minrisk.trial_results import decoding_key

# The cost of other beams is read off the line through these two.
TIMED_BEAMS = (1, 5)

_NO_COST = {
    *("steps", "epochs", "lr", "betas", "weight_decay", "clip", "schedule", "warmup", "select"),
    *("validate_every", "valid_beam", "valid_sentences", "patience", "average", "save_every"),
    *("dataset", "init", "reuse", "decode", "paper", "guard", "guard_points"),
}


def is_timed_itself(decoding: Decoding) -> bool:
    """Whether its cost does not follow from that of `TIMED_BEAMS`."""
    return bool(decoding.reward) or decoding.precision != "float32"


def network(experiment: Experiment, name: str) -> str:
    """The same for runs whose models translate at the same speed."""
    run = experiment.runs[experiment.registry.trained(name)]
    if run.init:
        return network(experiment, run.init)
    return run.model_dump_json(include={"dataset", "model", "pretrained"})


def kind(experiment: Experiment, name: str) -> str:
    run = experiment.runs[name]
    settings = run.model_dump(mode="json", exclude=_NO_COST)
    return json.dumps(
        [network(experiment, name), experiment.data_of(name), run.steps == 0, settings]
    )


def representatives(experiment: Experiment, tasks: list[Task]) -> dict[str, Task]:
    """The first job of each kind."""
    chosen: dict[str, Task] = {}
    for task in tasks:
        if task.trains:
            chosen.setdefault(kind(experiment, task.wildcards["run"]), task)
    return chosen


def decodings_of(experiment: Experiment, task: Task) -> list[Decoding]:
    """The searches that a job makes over its text."""
    match task.rule:
        case "decode":
            return [experiment.runs[task.wildcards["run"]].decode]
        case "tune_decoding":
            return list(experiment.registry.decodings[task.wildcards["run"]])
        case "try_styles":  # a sample costs what greedy search does
            run = experiment.runs[task.wildcards["run"]]
            return [run.decode, Decoding(beam=1)] * getattr(run.objective, "styles", 1)
        case "try_beams":
            return [Decoding(beam=beam) for beam in set(experiment.config.beams)]
    return []


def decodings_to_time(experiment: Experiment, tasks: list[Task]) -> dict[str, list[Decoding]]:
    """By run. The first trial of a network times its search for all."""
    timing: dict[str, str] = {}
    for task in representatives(experiment, tasks).values():
        timing.setdefault(network(experiment, task.wildcards["run"]), task.wildcards["run"])
    asked = {run: [Decoding(beam=beam) for beam in TIMED_BEAMS] for run in timing.values()}
    for task in tasks:
        for decoding in decodings_of(experiment, task):
            listed = asked[timing[network(experiment, task.wildcards["run"])]]
            if is_timed_itself(decoding) and decoding_key(decoding) not in map(
                decoding_key, listed
            ):
                listed.append(decoding)
    return asked
