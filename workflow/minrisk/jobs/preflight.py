"""What a run needs of this machine and folder, checked before any job starts."""

from pathlib import Path

from minrisk.config.metrics import rewards_among
from minrisk.config.objectives import UserObjectiveSettings
from minrisk.config.rewards import RewardSettings
from minrisk.config.starts import Start
from minrisk.errors import UserError, naming
from minrisk.extras import require_pretrained, require_similarity
from minrisk.planning.experiment import Experiment
from minrisk.planning.reverse_runs import decoding_rewards, leaves
from minrisk.planning.vocabularies import situation


def _check_reward(reward: RewardSettings, language: str, has_references: bool = True) -> None:
    """One that is no sum. Most plans need no numpy, hence the late imports."""
    if reward.name == "similarity":
        require_similarity()
    if reward.name == "comet":
        from minrisk.metrics.comet import comet_python

        comet_python(reward)
    if model := reward.scoring_model:
        _check_name(model)
    is_folder = reward.name == "round-trip" and not reward.run
    if is_folder and not Path(reward.reverse_model, "model.json").exists():
        raise UserError(f"round-trip: {reward.model} is no model folder: it has no model.json.")
    if reward.reads_files:
        from minrisk.metrics.rewards import text_reward
        from minrisk.metrics.user_reward import UserReward

        built = text_reward(reward, language)
        if not has_references and isinstance(built, UserReward) and built.needs_references():
            raise UserError(
                f"the reward {reward.name} needs references, and the text is `source_only`."
            )


def _check_name(start: Start) -> None:
    name = start.pretrained
    if not start.folder and (
        name.startswith((".", "/", "~")) or name.count("/") > 1 or "\\" in name
    ):
        raise UserError(f"{name}: no such folder. A model of the hub is named as OWNER/MODEL.")


def _check_folder(start: Start) -> None:
    name, folder = start.pretrained, start.folder
    if folder and not any((folder / file).exists() for file in ("config.json", "model.json")):
        raise UserError(f"the folder {name} holds no model: it has no config.json or model.json.")
    if folder and start.revision:
        raise UserError(f"`revision` pins a model of the hub, and {name} is a folder.")
    _check_name(start)


def check_run(experiment: Experiment, name: str) -> None:
    run, root = experiment.runs[name], experiment.registry.root(name)
    with naming(f"runs.{name}"):
        if root.pretrained:
            _check_folder(Start(pretrained=root.pretrained, revision=root.revision))
        if situation(root.pretrained, moves=False) == "pretrained":
            require_pretrained(f"`pretrained: {root.pretrained}`")
        if run.lora:
            require_pretrained("`lora`")
        if isinstance(run.objective, UserObjectiveSettings):
            from minrisk.objectives.user_loss import try_loss

            try_loss(run.objective, run.steps or 1)
        dataset = experiment.datasets[str(run.dataset)]
        has_references = all(map(dataset.has_references, ("train", "valid")))
        for reward in leaves(run.rewards):
            _check_reward(reward, dataset.target, has_references)
        for reward in leaves(decoding_rewards(name, experiment.registry)):
            _check_reward(reward, dataset.target, has_references=run.decode.mbr is not None)


def check_study(experiment: Experiment, name: str) -> None:
    study = experiment.config.studies[name]
    for run in study.runs:  # first, since a run's own reward is one of the study's metrics too
        check_run(experiment, run)
    language = experiment.datasets[str(experiment.runs[study.runs[0]].dataset)].target
    with naming(f"studies.{name}.metrics"):
        for reward in leaves(rewards_among(study.metrics)):
            _check_reward(reward, language)
