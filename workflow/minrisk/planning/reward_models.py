"""The models that rewards run, which must be fetched or trained before the jobs that use them."""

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


def round_trip_trainings(
    rewards: Iterable[RewardSettings], registry: Registry, waiting: tuple[str, ...] = ()
) -> list[str]:
    """All that must be trained for the rewards, in order."""
    found = []
    for reverse in filter(None, (leaf.run for leaf in leaves(rewards))):
        if reverse in waiting:
            raise UserError(
                f"runs.{reverse}: these round trips wait for each other: {list(waiting)}."
            )
        for link in registry.lineage(reverse):
            own = registry.runs[link].rewards
            found += [*round_trip_trainings(own, registry, (*waiting, reverse)), link]
    return found
