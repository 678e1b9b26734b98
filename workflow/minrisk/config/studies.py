"""Settings of a study: the runs that it compares, and how."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, NonNegativeFloat, field_validator, model_validator

from minrisk.config.base import Name, Settings
from minrisk.config.corpora import listed
from minrisk.config.metrics import Metric, metric_key
from minrisk.config.runs import Seed

SEEDS_A_LOOK, AUTO_SEEDS, MOST_SEEDS = 3, 9, 99
USUAL_CONTROLS = "auto"  # in a run's list of controls, unless a run has that name


def looks_up_to(seeds: int) -> list[int]:
    """The numbers of seeds at which `seeds: {up_to: N}` looks for a verdict."""
    return [*range(SEEDS_A_LOOK, seeds, SEEDS_A_LOOK), seeds]


class Study(Settings):
    runs: Annotated[list[Name], Field(min_length=1)]
    seeds: Annotated[list[Seed], Field(min_length=1)] = [1]
    adds_seeds: bool = False  # it takes only as many of them as a verdict needs
    primary: Metric | None = None
    margin: NonNegativeFloat | None = None
    pool: bool = True
    controls: bool | dict[Name, Annotated[list[Name], BeforeValidator(listed)]] = False
    baseline: Name | None = None
    tests: list[str] = []
    metrics: list[Metric] = []
    outside: dict[Name, Annotated[dict[str, str], Field(min_length=1)]] = {}  # files, by test set
    ensembles: list[Name] = []
    names: dict[str, str] = {}
    note: str = ""
    cost: str = ""

    @model_validator(mode="before")
    @classmethod
    def _automatic_seeds(cls, entry: Any) -> Any:
        seeds = entry.get("seeds", []) if isinstance(entry, dict) else []
        if isinstance(seeds, list):
            return entry
        most = AUTO_SEEDS if seeds == "auto" else None
        if isinstance(seeds, dict) and seeds.keys() == {"up_to"}:
            most = seeds["up_to"]
        if not isinstance(most, int) or not 2 <= most <= MOST_SEEDS:
            raise ValueError(
                f"`seeds` is a list such as [1, 2, 3], or `auto`, or {{up_to: N}} with N from 2 "
                f"to {MOST_SEEDS}, not {seeds!r}."
            )
        return entry | {"seeds": list(range(1, most + 1)), "adds_seeds": True}

    @model_validator(mode="before")
    @classmethod
    def _primary_among_metrics(cls, entry: Any) -> Any:
        """A name stands for the settings that `metrics` gives it."""
        if isinstance(entry, dict) and isinstance(name := entry.get("primary"), str):
            metrics = entry.get("metrics")
            metrics = metrics if isinstance(metrics, list) else [metrics]
            named = [x for x in metrics if isinstance(x, dict) and x.get("name") == name]
            return entry | {"primary": named[0]} if named and name not in metrics else entry
        return entry

    @field_validator("metrics", "ensembles", mode="before")
    @classmethod
    def _one_is_a_list(cls, entry: object) -> object:
        return [entry] if isinstance(entry, str | dict) else entry

    @field_validator("note", "cost", mode="before")
    @classmethod
    def _may_be_left_empty(cls, entry: object) -> object:
        return "" if entry is None else entry

    @model_validator(mode="after")
    def _one_metric_a_column(self) -> Self:
        columns: dict[str, Metric] = {}
        own = [] if isinstance(self.primary, str | None) else [self.primary]
        for metric in [*self.metrics, *own]:
            if columns.setdefault(key := metric_key(metric), metric) != metric:
                raise ValueError(f"`metrics` has two settings for the column '{key}'. Keep one.")
        return self

    @property
    def primary_metric(self) -> Metric:
        return self.primary or next(iter(self.metrics), "bleu")

    @property
    def named_controls(self) -> dict[str, list[str]]:
        """The runs that the study itself names as each run's controls."""
        lists = self.controls if isinstance(self.controls, dict) else {}
        return {
            run: [x for x in names if x != USUAL_CONTROLS or x in self.runs]
            for run, names in lists.items()
        }

    def adds_controls(self, run: str) -> bool:
        """Whether the run gets the usual ones."""
        if isinstance(self.controls, bool):
            return self.controls
        return USUAL_CONTROLS in self.controls.get(run, []) and USUAL_CONTROLS not in self.runs

    @property
    def looks(self) -> list[int]:
        """The numbers of seeds at which it looks for a verdict."""
        seeds = len(set(self.seeds))
        return looks_up_to(seeds) if self.adds_seeds else [seeds]
