"""The names of metrics, as a study's `metrics`, a run's `select` and `--metric` take them."""

from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import BeforeValidator, ValidationError

from minrisk.config.rewards import CORPUS_REWARDS, REWARDS, RewardSettings
from minrisk.errors import UserError, suggestion

# The metrics that score a whole corpus. Any other is a reward's mean over the sentences.
TITLES = {"bleu": "BLEU", "chrf": "chrF", "chrf++": "chrF++", "ter": "TER", "length": "Length fit"}
QUICK = ("bleu", "chrf", "length")  # the table computes these itself. Others get jobs of their own.


def _checked(entry: Any, also: tuple[str, ...] = ()) -> str | RewardSettings:
    if isinstance(entry, dict) and entry.keys() == {"name"}:
        entry = entry["name"]
    if isinstance(entry, dict | RewardSettings):
        return RewardSettings.model_validate(entry)
    if not isinstance(entry, str):
        raise ValueError(f"give a metric's name, or a reward's settings, not {entry!r}.")
    if ":" in entry:
        return RewardSettings(name=entry).name
    if entry.lower() not in (names := {*TITLES, *REWARDS, *also}):
        hint = suggestion(entry.lower(), names)
        raise ValueError(f"unknown metric '{entry}'. {hint} Name your own as module:function.")
    if entry.lower() in REWARDS:
        RewardSettings(name=entry.lower())  # some need more than a name
    return entry.lower()


Metric = Annotated[str | RewardSettings, BeforeValidator(_checked)]
Selection = Annotated[
    str | RewardSettings, BeforeValidator(lambda entry: _checked(entry, ("loss", "reward", "last")))
]


def parse_metric(name: str, path: str) -> Metric:
    try:
        return _checked(name)
    except ValidationError as error:
        raise UserError(f"{path}: {error.errors()[0]['ctx']['error']}") from None
    except ValueError as error:
        raise UserError(f"{path}: {error}") from None


def metric_key(metric: Metric) -> str:
    """What a metric is called in columns and in JSON."""
    if isinstance(metric, str):
        return metric
    return f"sentence_{metric.name}" if metric.name in TITLES else metric.name


def metric_title(key: str) -> str:
    """What a metric is called in headings and in sentences."""
    return (TITLES | {"gleu": "GLEU"}).get(key, key)


def better_sign(key: str) -> int:
    """1 where a higher score is better, and -1 where a lower one is."""
    return -1 if key in ("ter", "loss") else 1


def reward_of(metric: Metric) -> RewardSettings:
    return RewardSettings(name=metric) if isinstance(metric, str) else metric


def rewards_among(metrics: Iterable[object]) -> list[RewardSettings]:
    """Those that are a reward's mean, and not a corpus metric or another kind of `select`."""
    named = (x for x in metrics if isinstance(x, str | RewardSettings))
    return [reward_of(x) for x in named if x not in (*TITLES, "loss", "reward", "last")]


def needs_references(metric: Metric) -> bool:
    if metric in ("bleu", "chrf", "chrf++", "ter", "loss"):
        return True
    return any(reward.needs_references for reward in rewards_among([metric]))


def as_metric(reward: RewardSettings) -> Metric:
    """The metric that stands for a reward outside training, where only text is at hand."""
    if reward.name == "constant" or (reward.is_users and reward.unit == "ids"):
        return "bleu"
    if reward.name in CORPUS_REWARDS:
        return CORPUS_REWARDS[reward.name]
    return reward if reward.chosen(exclude={"name", "scale"}) else reward.name
