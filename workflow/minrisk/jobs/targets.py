"""Plans what a target needs. A target is a study, a run, or a published path."""

import os
import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from minrisk.config import paths
from minrisk.config.base import look_up
from minrisk.errors import UserError
from minrisk.jobs import data, evaluation, training
from minrisk.jobs.plan import Job, Plan
from minrisk.jobs.tables import table
from minrisk.jobs.takeover import Takeover
from minrisk.planning.experiment import Experiment

_RUN = r"runs/([^/]+)/seed-(\d+)"
# The function that plans each kind of path under results/, from the parts of that path.
_PLANNERS: dict[str, Callable[..., object]] = {
    "downloads/([^/]+)": lambda plan, name: data.downloads(plan, [Path(paths.download(name))]),
    "pretrained/([^/]+)": lambda plan, name: data.fetch_model(
        plan,
        look_up(name, plan.experiment.fetched_models, "pretrained model", "target"),
        for_reward=name in plan.experiment.scoring_models,
    ),
    f"data/([^/]+)/tokenized/{data.RAW_TRAIN}": data.raw_training_text,
    "data/([^/]+)/tokenized/([^/]+)": data.tokenize,
    "data/([^/]+)/subwords": data.subwords,
    "data/([^/]+)/binary/([^/]+)": data.binarize,
    "data/([^/]+)/synthetic/[^/]+": training.synthetic,
    "data/([^/]+)/taught/([^/]+)": training.teacher_translations,
    f"{_RUN}/model": training.model,
    f"{_RUN}/decoding.json": evaluation.tuning,
    f"{_RUN}/beams.json": evaluation.beams,
    rf"{_RUN}/([^/]+)\.styles\.json": evaluation.styles,
    rf"{_RUN}/([^/]+)\.score\.json": evaluation.score,
    rf"{_RUN}/([^/]+)\.(?:txt|pieces)": evaluation.translations,
    "studies/([^/]+)/.+": table,
}


def _plan_path(plan: Plan, path: Path) -> Path:
    for pattern, planner in _PLANNERS.items():
        if found := re.fullmatch(f"{re.escape(paths.RESULTS)}/{pattern}", str(path)):
            parts: list[object] = list(found.groups())
            if pattern.startswith(_RUN):
                parts[1] = int(found[2])
            planner(plan, *parts)
            break
    if path not in plan.makers:
        raise UserError(f"target: no job writes {path}. docs/pipeline.md lists the paths.")
    return path


def _plan_run(plan: Plan, run: str) -> list[Path]:
    """Its model and its scores, for the first seed of a study that has it, or else for seed 1."""
    seed = next((x.seeds_of(run)[0] for x in plan.experiment.designs.values() if run in x.runs), 1)
    tests = plan.experiment.datasets[str(plan.registry.runs[run].dataset)].tests
    return [training.model(plan, run, seed), *(evaluation.score(plan, run, seed, x) for x in tests)]


def plan_target(plan: Plan, target: str) -> list[Job]:
    """Returns the jobs whose results the target stands for."""
    if target in plan.experiment.config.studies:
        places = [table(plan, target)]
    elif os.sep in target:
        places = [_plan_path(plan, Path(os.path.relpath(target)))]
    else:
        if target not in plan.registry.runs:
            names = {**plan.experiment.config.studies, **plan.registry.entries}
            look_up(target, names, "study or run", "target")
        places = _plan_run(plan, target)
    return [plan.makers[place] for place in places]


def plan_next_looks(plan: Plan) -> list[Job]:
    """Go on from each table that has finished since it was planned. Returns the new jobs."""
    known = len(plan.jobs)
    for job in plan.jobs.values():
        job.finished = job.finished or job.folder.finished
    for target, jobs in plan.targets.items():
        if any(job.rule == "table" for job in jobs):
            plan.targets[target] = plan_target(plan, target)
    return list(plan.jobs.values())[known:]


def _forced_by(plan: Plan, target: str) -> list[Job]:
    """A run's name forces its model, in each seed that is planned."""
    if target in plan.experiment.config.studies or os.sep in target:
        return plan.targets[target]
    models = (x for x in plan.makers if x.name == "model" and x.parts[-3] == target)
    return [plan.makers[path] for path in models]


def plan_targets(
    experiment: Experiment, targets: Iterable[str] = (), forced: Collection[str] = ()
) -> Plan:
    """`forced` holds rules, and some of the targets."""
    plan = Plan(experiment, forced, Takeover().result)
    plan.targets = {target: plan_target(plan, target) for target in targets}
    if names := plan.targets.keys() & forced:
        fingerprints = {job.folder.fingerprint for x in names for job in _forced_by(plan, x)}
        return plan_targets(experiment, plan.targets, {*forced, *fingerprints} - names)
    return plan
