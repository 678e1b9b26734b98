"""Settings of a study: the runs that it compares, and how."""

from typing import Annotated

from pydantic import Field

from minrisk.config.base import Name, Settings


class Study(Settings):
    runs: Annotated[list[Name], Field(min_length=1)]
    seeds: Annotated[list[Annotated[int, Field(ge=0, lt=2**32)]], Field(min_length=1)] = [1]
    controls: bool = False
    baseline: Name | None = None
    tests: list[str] = []
    note: str = ""
    cost: str = ""
