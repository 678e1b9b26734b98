"""Minimum Bayes risk decoding: the candidate with the best mean reward against the samples."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from minrisk.config.decoding import Decoding
from minrisk.data.pairs import Pairs, PairText
from minrisk.data.sequences import Floats, Ints, Sequences
from minrisk.metrics.rewards import RewardOfIds
from minrisk.models.base import Model
from minrisk.search.sampling import Sampling, generate
from minrisk.search.translate import best_translations


def as_references(samples: Sequences, sources: Sequences, text: PairText | None) -> Pairs:
    """One source's samples in the place of its reference. `sources` repeats that source."""
    pairs = Pairs(sources, samples, np.arange(len(samples)))
    if text is None or text.translation is None:
        return pairs
    written = map(text.translation, samples.tolist())
    return replace(pairs, texts={row: replace(text, reference=x) for row, x in enumerate(written)})


def mean_rewards(candidates: Sequences, samples: Pairs, reward: RewardOfIds) -> Floats:
    """Of each candidate, against the samples as its references."""
    rows = np.tile(np.arange(len(candidates)), len(samples))
    sample_index = np.repeat(np.arange(len(samples)), len(candidates))
    return np.bincount(rows, reward(candidates.select(rows), samples, sample_index)) / len(samples)


def least_risky(candidates: Sequences, samples: Pairs, reward: RewardOfIds) -> int:
    """The first candidate wins a tie."""
    return int(mean_rewards(candidates, samples, reward).argmax())


@torch.inference_mode()
def mbr_translations(
    model: Model,
    sources: Sequences,
    limits: Ints,
    settings: Decoding,
    reward: RewardOfIds,
    texts: Sequence[PairText] = (),
) -> Sequences:
    """Of one batch. The candidates are the beam's best and the samples themselves."""
    assert settings.mbr is not None
    count, chosen = settings.mbr.samples, []
    noise = np.zeros((len(sources), count, limits.max()), np.float32)
    for row, ids in enumerate(sources.tolist()):  # seeded by the source, so batching is irrelevant
        random = np.random.default_rng(ids)
        noise[row, :, : limits[row]] = random.random((count, limits[row]), np.float32)
    source_index = np.repeat(np.arange(len(sources)), count)
    memory, noise = model.encode(sources), noise.reshape(len(source_index), -1)
    drawn = generate(
        model,
        memory,
        source_index,
        limits[source_index],
        noise,
        sampling=Sampling(epsilon=settings.mbr.epsilon),
    )
    for row, best in enumerate(best_translations(model, sources, limits, settings).tolist()):
        samples = drawn.sequences.select(slice(row * count, (row + 1) * count))
        distinct = list(dict.fromkeys(map(tuple, [best, *samples.tolist()])))
        pairs = as_references(
            samples, sources.select(np.full(count, row)), texts[row] if texts else None
        )
        chosen.append(distinct[least_risky(Sequences.of(distinct), pairs, reward)])
    return Sequences.of(chosen)
