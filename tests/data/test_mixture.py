import pytest

from minrisk.data.mixture import in_both_directions, with_synthetic
from minrisk.data.sequences import Sequences
from minrisk.data.special_ids import END
from toys import pairs_of


def split(*pairs):
    sources, targets = ([[token, END] for token in side] for side in zip(*pairs, strict=True))
    return pairs_of(Sequences.of(sources), Sequences.of(targets))


def epoch(mixture):
    sides = (side.select(mixture.lines).tolist() for side in (mixture.sources, mixture.targets))
    return [(source[:-1], target[0]) for source, target in zip(*sides, strict=True)]


def test_both_directions():
    mixture = in_both_directions(split((2, 3), (4, 5)))
    assert epoch(mixture) == [([2], 3), ([4], 5), ([3], 2), ([5], 4)]


@pytest.mark.parametrize(("ratio", "real", "synthetic"), [(1, 2, 1), (2, 1, 1), (4, 1, 2)])
def test_synthetic_pairs_are_tagged_and_mixed_at_the_ratio(ratio, real, synthetic):
    mixture = with_synthetic(split((2, 3)), [split((4, 5)), split((6, 7))], ratio)
    expected = [([2], 3)] * real + [([END, 4], 5)] * synthetic + [([END, 6], 7)] * synthetic
    assert epoch(mixture) == expected
