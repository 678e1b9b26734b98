"""Checks a student's teacher, and decides between on-policy and sequence-level distillation."""

from minrisk.config.datasets import Dataset
from minrisk.config.objectives import DistilSettings
from minrisk.config.runs import Run
from minrisk.config.starts import Start
from minrisk.errors import UserError
from minrisk.store.digests import file_digest

_VOCABULARY_FILES = ("tokenizer.json", "*vocab*", "merges.txt", "*.model", "*.spm", "codec/*.json")


def _vocabulary(root: Run, datasets: dict[str, Dataset]) -> object:
    """Equal for two first runs only if their ids mean the same. A hub's files are not here yet."""
    if not root.pretrained:
        return datasets[str(root.dataset)].model_copy(update={"monolingual": None})
    folder = Start(pretrained=root.pretrained).folder
    files = [file for name in _VOCABULARY_FILES for file in folder.glob(name)] if folder else []
    return {file.name: file_digest(file) for file in files} or (root.pretrained, root.revision)


def resolved_distillation(
    path: str, run: Run, root: Run, teacher: Run, teacher_root: Run, datasets: dict[str, Dataset]
) -> DistilSettings:
    """The run's objective, with `on_policy` decided. A root is where a line of `init` begins."""
    objective = run.objective
    assert isinstance(objective, DistilSettings)
    own, taught = (datasets[str(x.dataset)].languages for x in (run, teacher))
    if own != taught:
        raise UserError(
            f"{path}.teacher: {run.teacher} translates {' to '.join(taught)}, and this run "
            f"{' to '.join(own)}."
        )
    shared = _vocabulary(root, datasets) == _vocabulary(teacher_root, datasets)
    # Whether two pretrained models have one tokenizer, the job finds out.
    if objective.on_policy and not shared and not (root.pretrained and teacher_root.pretrained):
        raise UserError(
            f"{path}.on_policy: it needs one vocabulary, and {run.teacher} has other subwords. "
            "Without this key, the student learns from the teacher's translations."
        )
    if objective.on_policy or (objective.on_policy is None and shared and run.is_finetuning):
        return objective.model_copy(update={"on_policy": True})
    for key in ("mle_weight", "kl"):
        if getattr(objective, key):
            raise UserError(
                f"{path}.{key}: it goes only with on-policy distillation, which needs a trained "
                "start with the teacher's vocabulary. This run is sequence-level."
            )
    return objective.sequence_level()
