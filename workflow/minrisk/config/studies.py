"""Settings of a study: the runs that it compares, and how."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from minrisk.config.base import Name, Settings
from minrisk.config.corpora import listed
from minrisk.config.metrics import Metric, metric_key


class Study(Settings):
    runs: Annotated[list[Name], Field(min_length=1)]
    seeds: Annotated[list[Annotated[int, Field(ge=0, lt=2**32)]], Field(min_length=1)] = [1]
    controls: bool | dict[Name, Annotated[list[Name], BeforeValidator(listed)]] = False
    baseline: Name | None = None
    tests: list[str] = []
    metrics: list[Metric] = []
    outside: dict[Name, Annotated[dict[str, str], Field(min_length=1)]] = {}  # files, by test set
    ensembles: list[Name] = []
    names: dict[str, str] = {}
    note: str = ""
    cost: str = ""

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
        for metric in self.metrics:
            if columns.setdefault(key := metric_key(metric), metric) != metric:
                raise ValueError(f"`metrics` has two settings for the column '{key}'. Keep one.")
        return self
