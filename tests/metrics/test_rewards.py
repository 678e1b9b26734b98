import warnings
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu
from nltk.translate.gleu_score import sentence_gleu
from sacrebleu import sentence_chrf

from minrisk.config.rewards import RewardSettings
from minrisk.data.pairs import Pairs
from minrisk.data.sequences import Sequences
from minrisk.data.sides import LearnedSide
from minrisk.data.special_ids import END, UNKNOWN, SpecialIds
from minrisk.data.subwords import SubwordNmt
from minrisk.errors import UserError
from minrisk.metrics.rewards import RewardOfIds, text_reward

SIDE = LearnedSide(
    SimpleNamespace(detokenize=str), SimpleNamespace(join=SubwordNmt.join), ["a@@", "b", "ab", "ça"]
)
CODEC = SimpleNamespace(
    source=SIDE, target=SIDE, special_ids=SpecialIds(), text=SimpleNamespace(target="en")
)
IDS = st.lists(st.integers(2, 5), max_size=12)
GROUPS = st.lists(st.tuples(IDS, st.lists(IDS, min_size=1, max_size=3)), min_size=1, max_size=4)


def check(groups, expected, spelled=None, **settings):
    """`groups` pairs each reference with its hypotheses, all without their end token."""
    pairs = [(owner, y) for owner, (_, hypotheses) in enumerate(groups) for y in hypotheses]
    references = Sequences.of([[*reference, END] for reference, _ in groups])
    sources, lines = Sequences.of([[3, END]] * len(groups)), np.arange(len(groups))
    rewards = RewardOfIds(RewardSettings(**settings), CODEC)(
        Sequences.of([[*y, END] for _, y in pairs]),
        Pairs(sources, references, lines, spelled_targets=spelled or {}),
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


def test_unknown_pieces_earn_nothing_and_the_real_reference_is_read():
    check([([UNKNOWN], [[UNKNOWN]])], lambda r, y: 0, end_token=False)
    check([([UNKNOWN], [[UNKNOWN]])], lambda r, y: 0, unit="words")
    groups = [([UNKNOWN, 3], [[4, 3], [UNKNOWN, 3]])]
    check(
        groups,
        lambda r, y: sentence_chrf(SIDE.text(y), ["abc b"]).score / 100,
        {0: "abc b"},
        name="chrf",
    )


@pytest.mark.parametrize(
    ("language", "reference"), [("zh-CN", "我们今天去 Berlin"), ("th", "แมวนอนหลับ")]
)
def test_words_of_a_script_without_spaces_earn_partial_credit(language, reference):
    reward = text_reward(RewardSettings(unit="words"), language)
    whole, part, none = reward(None, [reference, reference[1:], "x"], [reference] * 3)
    assert whole == 1 > part > 0.5 > none == 0


OWN_REWARDS = """
def exact(hypotheses, references):
    return [h == r == 'ab ça' for h, r in zip(hypotheses, references)]
def first(sources, outputs, references, *, bonus=0):
    return [bonus + (s == 'b') + len(r) for s, r in zip(sources, references)]
def unreferenced(hypotheses, sources, limit=7):
    return [limit] * len(sources)
def faulty(hypotheses, references):
    return 1.0
def crashing(hypotheses, references):
    return 1 / 0
def alone(hypotheses):
    return []
constant = 3
"""


@pytest.fixture
def own_rewards(tmp_path, monkeypatch):
    (tmp_path / "own_rewards.py").write_text(OWN_REWARDS, encoding="utf-8")
    (tmp_path / "unparsable.py").write_text("def score(:")
    monkeypatch.chdir(tmp_path)


def test_a_users_reward_is_found_in_the_working_folder_and_gets_text(own_rewards):
    groups = [([4, 5], [[2, 3, 5], [3]])]
    check(groups, lambda r, y: float(len(y) == 3), name="own_rewards:exact")
    check(groups, lambda r, y: 10 + 1 + 5, name="own_rewards:first", args={"bonus": 10})
    check(groups, lambda r, y: 7, name="own_rewards:unreferenced")
    with pytest.raises(UserError, match="one finite number for each"):
        check(groups, None, name="own_rewards:faulty")
    with pytest.raises(UserError, match=r"ZeroDivisionError.*own_rewards.py, line 11"):
        check(groups, None, name="own_rewards:crashing")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"name": "own_rewards:absent"}, "no attribute 'absent'"),
        ({"name": "nowhere:score"}, "No module named 'nowhere'"),
        ({"name": "unparsable:score"}, "could not be imported: SyntaxError"),
        ({"name": "own_rewards:alone"}, "too many positional arguments"),
        ({"name": "own_rewards:constant"}, "must be a function"),
        ({"name": "own_rewards:exact", "args": {"limit": 1}}, "unexpected keyword argument"),
    ],
)
def test_a_reward_that_could_not_run_is_refused_without_running_it(own_rewards, settings, message):
    with pytest.raises(UserError, match=message):
        text_reward(RewardSettings(**settings), "en")
