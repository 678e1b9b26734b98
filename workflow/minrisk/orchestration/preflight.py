"""What a run needs of this machine and folder, checked before any job starts."""

from collections.abc import Iterable

from minrisk.config.rewards import RewardSettings
from minrisk.config.starts import Start
from minrisk.errors import UserError
from minrisk.extras import require_pretrained
from minrisk.planning.borrowing import situation
from minrisk.planning.experiment import Experiment


def _check_functions(named: Iterable[object], language: str) -> None:
    """Those among some metrics and rewards that rest on a user's own files."""
    for each in named:
        reward = RewardSettings(name=each) if isinstance(each, str) and ":" in each else each
        if isinstance(reward, RewardSettings) and reward.reads_files:
            from minrisk.metrics.rewards import text_reward  # most plans need no numpy

            text_reward(reward, language)


def _check_folder(start: Start) -> None:
    name, folder = start.pretrained, start.folder
    if folder and not any((folder / file).exists() for file in ("config.json", "model.json")):
        raise UserError(f"the folder {name} holds no model: it has no config.json or model.json.")
    if folder and start.revision:
        raise UserError(f"`revision` pins a model of the hub, and {name} is a folder.")
    if not folder and (name.startswith((".", "/", "~")) or name.count("/") > 1 or "\\" in name):
        raise UserError(f"{name}: no such folder. A model of the hub is named as OWNER/MODEL.")


def check_run(experiment: Experiment, name: str) -> None:
    run, root = experiment.runs[name], experiment.registry.root(name)
    try:
        if root.pretrained:
            _check_folder(Start(pretrained=root.pretrained, revision=root.revision))
        if situation(root.pretrained, moves=False) == "pretrained":
            require_pretrained(f"`pretrained: {root.pretrained}`")
        if run.lora:
            require_pretrained("`lora`")
        rewards = (getattr(part, "reward", None) for part in (run.objective, run.decode.mbr))
        _check_functions([*rewards, run.select], experiment.datasets[str(run.dataset)].target)
    except UserError as error:
        raise UserError(f"runs.{name}: {error}") from None


def check_study(experiment: Experiment, name: str) -> None:
    study = experiment.config.studies[name]
    language = experiment.datasets[str(experiment.runs[study.runs[0]].dataset)].target
    try:
        _check_functions(study.metrics, language)
    except UserError as error:
        raise UserError(f"studies.{name}.metrics: {error}") from None
