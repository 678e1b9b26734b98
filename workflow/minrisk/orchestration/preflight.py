"""What a run needs of this machine and folder, checked before any job starts."""

from minrisk.config.rewards import RewardSettings
from minrisk.config.runs import Run
from minrisk.config.starts import Start
from minrisk.errors import UserError
from minrisk.extras import require_pretrained
from minrisk.planning.borrowing import situation
from minrisk.planning.experiment import Experiment


def _own_rewards(run: Run) -> list[RewardSettings]:
    """The user's functions that the run trains on, decodes with or selects by."""
    select = run.select
    if isinstance(select, str) and ":" in select:
        select = RewardSettings(name=select)
    named = (
        getattr(run.objective, "reward", None),
        getattr(run.decode.mbr, "reward", None),
        select,
    )
    return [x for x in named if isinstance(x, RewardSettings) and x.is_users]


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
        for reward in _own_rewards(run):
            from minrisk.metrics.user_reward import UserReward  # most plans need no numpy

            UserReward(reward, experiment.datasets[str(run.dataset)].target)
    except UserError as error:
        raise UserError(f"runs.{name}: {error}") from None
