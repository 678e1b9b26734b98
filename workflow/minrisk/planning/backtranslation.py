"""Checks that each dataset's monolingual text has a run that can translate it."""

from minrisk.config.base import look_up
from minrisk.config.datasets import Dataset
from minrisk.errors import UserError
from minrisk.planning.registry import Registry

SEED = 1  # of the reverse run. All of a study's seeds share its translations.


def reverse_runs(name: str, datasets: dict[str, Dataset], registry: Registry) -> list[str]:
    """The runs that a dataset's synthetic pairs rest on: its reverse run, that one's, and so on."""
    chain, runs = [name], []
    while (dataset := datasets[chain[-1]]).monolingual:
        path, run = f"datasets.{chain[-1]}.monolingual.run", dataset.monolingual.run
        look_up(run, registry.entries, "run", path)
        reverse = str(registry.runs[run].dataset)
        if datasets[reverse].languages != dataset.languages[::-1]:
            raise UserError(f"{path}: {run} must translate {dataset.target} to {dataset.source}.")
        if reverse in chain:
            raise UserError(
                f"{path}: these datasets wait for each other: {chain}. Give the reverse one "
                "`monolingual: null`."
            )
        chain.append(reverse)
        runs.append(run)
    return runs
