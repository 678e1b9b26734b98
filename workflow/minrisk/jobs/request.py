"""A request says what one job computes. Its fingerprint is the hash of that and nothing else."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import Field

from minrisk.config import paths
from minrisk.config.base import Entry, Settings, parse
from minrisk.config.files import expanded
from minrisk.config.metrics import Metric, rewards_among
from minrisk.config.objectives import DistilSettings, UserObjectiveSettings
from minrisk.config.rewards import RewardSettings
from minrisk.config.starts import NewLanguage
from minrisk.data.pretrained.hub import defining_files
from minrisk.storage import files_in
from minrisk.store.digests import digest_of, file_digest, text_digest
from minrisk.store.folders import JobFolder
from minrisk.store.user_code import code_digest

FINGERPRINT_DIGITS = 16


def given(settings: Settings, exclude: set[str] | frozenset[str] = frozenset()) -> Entry:
    """The settings that are not at their neutral value, which is their field's default.

    So a new setting changes no fingerprint. Nor would a new default: retune in presets.yaml.
    """
    fields = type(settings).model_fields
    return {
        key: value
        for key, value in settings
        if key not in exclude and (key == "kind" or value != fields[key].default)
    }


def model_digests(folder: Path, files: list[Path]) -> dict[str, str]:
    return {str(file.relative_to(folder)): file_digest(file) for file in defining_files(files)}


def _reward_meaning(reward: RewardSettings) -> Entry:
    """With the content of its code, glossary and model in place of their names."""
    meaning = given(reward, exclude={"python", "run", "model"})
    if reward.is_users:
        meaning["code"] = code_digest(reward.name.partition(":")[0])
    if reward.glossary:
        meaning["glossary"] = expanded(reward.glossary)
    model = reward.scoring_model
    if reward.run:
        meaning["model"] = Path(reward.reverse_model)
    elif model and not model.folder:
        meaning["model"] = Path(paths.pretrained(model.model_name))
    elif reward.model:
        folder = expanded(reward.model)
        meaning["model"] = model_digests(folder, files_in(folder))
    return meaning


def metric_meaning(metric: Metric) -> object:
    """A user's function is a metric by its name alone, and its code counts as a reward's does."""
    rewards = rewards_among([metric])
    return [metric, *rewards] if rewards and isinstance(metric, str) else metric


def _settings_meaning(settings: Settings) -> Entry:
    if isinstance(settings, RewardSettings):
        return _reward_meaning(settings)
    if isinstance(settings, UserObjectiveSettings):
        return given(settings) | {"code": code_digest(settings.loss.partition(":")[0])}
    if isinstance(settings, DistilSettings):  # the teacher's model counts, and not its name
        return given(settings, exclude={"teacher"})
    return given(settings, exclude={"text"} if isinstance(settings, NewLanguage) else set())


def as_json(value: Any, name_file: Callable[[Path], object]) -> Any:
    """A request's meaning as plain data."""
    if isinstance(value, Settings):
        value = _settings_meaning(value)
    if isinstance(value, dict):
        return {str(key): as_json(x, name_file) for key, x in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(x, name_file) for x in value]
    return name_file(value) if isinstance(value, Path) else value


class Request(Settings):
    """A step's arguments. Each field is also an option of `python -m minrisk.steps.STEP`.

    It names another job's result by its published path, and `reads` says where that is stored.
    """

    step: ClassVar[str]  # the module that carries it out
    version: ClassVar[int] = 1  # raise it when the same request comes to give another result
    outputs: ClassVar[tuple[str, ...]] = ("result",)  # in the job's folder
    fills_folder: ClassVar[bool] = False  # `output` is that folder, and not the first of those
    # The fields that say how a job runs, and not what it computes.
    operational: ClassVar[frozenset[str]] = frozenset(
        {"output", "threads", "allow_cpu", "log", "reads", "key_in_store"}
    )

    output: Path = Path()
    threads: int = 1
    allow_cpu: bool = Field(default=False, description="go on if the GPU cannot be used")
    log: Path | None = Field(default=None, description="a file that gets the messages too")
    reads: dict[str, Path] = {}
    key_in_store: str | None = None  # None for a step that is run by hand

    @classmethod
    def from_options(cls, options: Entry) -> Self:
        """For a step that is run by hand."""
        return parse(cls, options, "")

    @property
    def rule(self) -> str:
        return self.step

    @property
    def output_names(self) -> tuple[str, ...]:
        return self.outputs

    def meaning(self) -> Entry:
        """All that decides the result. A `Path` in it stands for that file's content."""
        return given(self, exclude=self.operational)

    def files(self) -> Iterator[Path]:
        """All that it reads as a whole: results of other jobs, and the user's text."""
        found: list[Path] = []
        as_json(self.meaning(), found.append)
        return iter(found)

    def _hash(self, name_job: Callable[[JobFolder], str]) -> str:
        def name_file(file: Path) -> object:
            if (stored := self.reads.get(str(file))) is None:
                return text_digest(file)
            return [name_job(JobFolder.holding(stored)), stored.name]

        meaning = as_json(self.meaning(), name_file)
        return digest_of([self.step, self.version, meaning])[:FINGERPRINT_DIGITS]

    def fingerprint(self) -> str:
        """The name of its folder. It is known before any job has run."""
        return self._hash(lambda job: job.fingerprint)

    def key(self) -> str:
        """The fingerprint, with its inputs' content in place of their fingerprints.

        It is known once they are made. Jobs with one key have one result.
        """
        return self._hash(lambda job: job.record["digest"])
