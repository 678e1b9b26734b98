import warnings
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu
from nltk.translate.gleu_score import sentence_gleu
from sacrebleu import sentence_chrf

from minrisk.config.objectives import RewardSettings
from minrisk.data.codec import Side
from minrisk.data.sequences import END, Sequences
from minrisk.data.subwords import SubwordNmt
from minrisk.errors import UserError
from minrisk.metrics.rewards import build_reward

SIDE = Side(SimpleNamespace(detokenize=str), SubwordNmt, ["a@@", "b", "ab", "ça"])
IDS = st.lists(st.integers(2, 5), max_size=12)
GROUPS = st.lists(st.tuples(IDS, st.lists(IDS, min_size=1, max_size=3)), min_size=1, max_size=4)


def check(groups, expected, **settings):
    """`groups` pairs each reference with its hypotheses, all without their end token."""
    pairs = [(owner, y) for owner, (_, hypotheses) in enumerate(groups) for y in hypotheses]
    rewards = build_reward(RewardSettings(**settings), SIDE)(
        Sequences.of([[*y, END] for _, y in pairs]),
        Sequences.of([[*reference, END] for reference, _ in groups]),
        np.array([owner for owner, _ in pairs]),
    )
    with warnings.catch_warnings(action="ignore"):
        assert rewards == pytest.approx([expected(groups[owner][0], y) for owner, y in pairs])


def words(ids):
    return SIDE.words(ids).split()


@given(GROUPS)
def test_gleu_equals_nltks(groups):
    check(groups, lambda r, y: sentence_gleu([r], y), end_token=False)
    check(groups, lambda r, y: sentence_gleu([words(r)], words(y)), unit="words")


def test_long_references_are_counted_a_few_at_a_time():
    random = np.random.default_rng(0)
    lengths = (900, 0, 5, 2100, 700, 30)
    lines = [[random.integers(2, 6, n).tolist() for n in (m, m + 9, 3)] for m in lengths]
    check([(r, ys) for r, *ys in lines], lambda r, y: sentence_gleu([r], y), end_token=False)


@given(GROUPS)
def test_the_thesis_reward_is_gleu_to_six_grams_with_the_end_token_times_100(groups):
    check(
        groups, lambda r, y: 100 * sentence_gleu([[*r, END]], [*y, END], 1, 6), order=6, scale=100
    )


@pytest.mark.parametrize("method", [1, 2, 4])
@given(groups=GROUPS)
def test_bleu_equals_nltks(method, groups):
    def nltk(reference, hypothesis):
        smoothing = getattr(SmoothingFunction(), f"method{method}")
        return sentence_bleu([reference], hypothesis, smoothing_function=smoothing)

    check(groups, nltk, name="bleu", smoothing=method, end_token=False)
    check(
        groups, lambda r, y: nltk(words(r), words(y)), name="bleu", smoothing=method, unit="words"
    )


@given(GROUPS)
def test_chrf_equals_sacrebleus(groups):
    def chrf(view):
        return lambda r, y: sentence_chrf(view(y), [view(r)]).score / 100

    check(groups, chrf(SIDE.text), name="chrf")
    check(
        groups, chrf(lambda ids: "".join(map(str, ids))), name="chrf", unit="ids", end_token=False
    )


def test_the_constant_reward_ignores_the_output():
    check([([2], [[2], [3, 4]])], lambda r, y: 1.0, name="constant")


def test_a_users_reward_is_found_in_the_working_folder_and_gets_text(tmp_path, monkeypatch):
    (tmp_path / "own_rewards.py").write_text(
        "def exact(hypotheses, references):\n"
        "    return [h == r == 'ab ça' for h, r in zip(hypotheses, references)]\n"
        "def faulty(hypotheses, references):\n"
        "    return 1.0\n",
        encoding="utf-8",
    )
    monkeypatch.chdir(tmp_path)
    groups = [([4, 5], [[2, 3, 5], [3]])]
    check(groups, lambda r, y: float(len(y) == 3), name="own_rewards:exact")
    with pytest.raises(UserError, match="one finite number for each"):
        check(groups, None, name="own_rewards:faulty")
    with pytest.raises(UserError, match="own_rewards:absent"):
        check(groups, None, name="own_rewards:absent")
