"""A run on other text than its first model's reads that text in the first model's subwords."""

from dataclasses import dataclass

from minrisk.config.datasets import Dataset
from minrisk.config.presets import Situation
from minrisk.config.runs import Run
from minrisk.config.starts import Start
from minrisk.errors import UserError


@dataclass(frozen=True)
class SharedVocabulary:
    """A dataset in subwords that are not its own."""

    dataset: str
    owner: str | Start  # another dataset, or a pretrained model

    @property
    def name(self) -> str:
        """Its folder under results/data."""
        owner = self.owner if isinstance(self.owner, str) else self.owner.codec_name
        return f"{self.dataset}@{owner}"


def shared_vocabulary_of(run: Run, root: Run) -> SharedVocabulary | None:
    """`root` is the run that its line of `init` goes back to."""
    if root.pretrained:
        start = Start(pretrained=root.pretrained, revision=root.revision, prompt=run.prompt)
        return SharedVocabulary(str(run.dataset), start)
    return (
        None
        if run.dataset == root.dataset
        else SharedVocabulary(str(run.dataset), str(root.dataset))
    )


def situation(pretrained: object, moves: bool) -> Situation:
    """`pretrained` is that of a run's root; `moves` says whether the run changes its dataset."""
    if isinstance(pretrained, str):
        folder = Start(pretrained=pretrained).folder
        if not folder or (folder / "config.json").exists():
            return "pretrained"
    return "new-corpus" if moves else "same-corpus"


def check_start(path: str, run: Run, root: Run, datasets: dict[str, Dataset]) -> None:
    """What the config alone shows to be wrong. A pretrained model's own files show the rest."""
    own, first = datasets[str(run.dataset)], datasets[str(root.dataset)]
    if not own.train:
        raise UserError(
            f"{path}.dataset: {run.dataset} has no `train`, only test sets. Name it under the "
            "study's `tests`."
        )
    if root.model is None:
        if (
            getattr(run.objective, "styles", 1) > 1
            and situation(root.pretrained, True) == "pretrained"
        ):
            raise UserError(f"{path}.objective: only minrisk's own models take styles.")
        return
    if own.languages != first.languages:
        raise UserError(
            f"{path}.dataset: {run.dataset} is {' to '.join(own.languages)}, and its start "
            f"translates {' to '.join(first.languages)}."
        )
    if run.prompt is not None:
        raise UserError(f"{path}.prompt: only a `pretrained` model takes a prompt.")
    if run.both_directions and not first.subwords.shared:
        raise UserError(f"{path}.both_directions: its dataset needs `shared_vocabulary`.")
    if run.lora and root.model.kind == "lstm":
        raise UserError(
            f"{path}.lora: it adapts linear layers, and an LSTM's weights are in cells."
        )
    if run.dropout:
        try:
            run.dropout.applied_to(root.model)
        except UserError as error:
            raise UserError(f"{path}.model: {error}") from None
