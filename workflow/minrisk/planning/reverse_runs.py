"""Checks the runs that translate back: for a round-trip reward, or for monolingual text."""

from collections.abc import Iterable, Iterator

from minrisk.config.base import look_up
from minrisk.config.datasets import Dataset
from minrisk.config.metrics import rewards_among
from minrisk.config.rewards import RewardSettings
from minrisk.errors import UserError
from minrisk.planning.registry import Registry


def leaves(rewards: Iterable[RewardSettings]) -> Iterator[RewardSettings]:
    return (leaf for reward in rewards for leaf in reward.leaves())


def decoding_rewards(run: str, registry: Registry) -> list[RewardSettings]:
    decodings = registry.decodings.get(run, [registry.runs[run].decode])
    return rewards_among(decoding.reward for decoding in decodings)


def rewards_of(run: str, registry: Registry) -> list[RewardSettings]:
    """All that it trains, selects and decodes by."""
    return registry.runs[run].rewards + decoding_rewards(run, registry)


def check_reverse(
    path: str,
    rewards: Iterable[RewardSettings],
    run: str,
    registry: Registry,
    datasets: dict[str, Dataset],
) -> None:
    """That each `round-trip` among the rewards of a run names a run that translates back."""
    own = datasets[str(registry.runs[run].dataset)]
    for reverse in filter(None, (leaf.run for leaf in leaves(rewards))):
        look_up(reverse, registry.entries, "run", path)
        if datasets[str(registry.runs[reverse].dataset)].languages != own.languages[::-1]:
            raise UserError(f"{path}: {reverse} must translate {own.target} to {own.source}.")


def check_round_trips(run: str, registry: Registry, waiting: tuple[str, ...] = ()) -> None:
    """That no run waits for itself, through the models that its rewards run."""
    for reverse in filter(None, (leaf.run for leaf in leaves(registry.runs[run].rewards))):
        if reverse in waiting:
            raise UserError(
                f"runs.{reverse}: these round trips wait for each other: {list(waiting)}."
            )
        for link in registry.lineage(reverse):
            check_round_trips(link, registry, (*waiting, reverse))


def check_backtranslation(name: str, datasets: dict[str, Dataset], registry: Registry) -> None:
    """That a dataset's monolingual text has a run to translate it, and that run's text too."""
    chain = [name]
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
