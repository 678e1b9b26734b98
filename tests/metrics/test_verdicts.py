"""The rule that turns intervals into a verdict, and how often it errs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

import simulation
from minrisk.metrics.eval_set import EvalSet
from minrisk.metrics.looks import level_of_each
from minrisk.metrics.resampling import Measured
from minrisk.metrics.scorers import build_scorer
from minrisk.metrics.significance import Difference
from minrisk.metrics.uncertainty import Uncertainty
from minrisk.metrics.verdicts import decide, level_for, sizes_that_tell, what_would_tell


def difference(mean, error=0.1, deviation=0.0, seeds=1, metric="bleu", lines=1000, **rules):
    luck = Uncertainty(seeds, deviation, lines, lines, error, error)
    return Difference(metric, 30, 30 + mean, [mean] * seeds, luck, **{"margin": 0.78} | rules)


@pytest.mark.parametrize(("looks", "level"), [(1, 0.05), (2, 0.0294), (3, 0.0221), (5, 0.0158)])
def test_each_look_is_at_pococks_level(looks, level):
    assert level_of_each(tuple(range(3, 3 * looks + 1, 3))) == pytest.approx(level, abs=5e-5)


def test_uneven_looks_hold_their_level_too():
    looks = np.array([3, 6, 7])
    sums = np.random.default_rng(0).normal(size=(200_000, 7)).cumsum(1)[:, looks - 1]
    crossed = abs(sums) / looks**0.5 > norm.isf(level_for(looks.tolist(), verdicts=1) / 2)
    assert crossed.any(1).mean() == pytest.approx(0.05, abs=0.0015)


@pytest.mark.parametrize(
    ("means", "error", "expected"),
    [
        ((2, 0.3, 1), 0.1, ("helped", 1)),  # though under the margin
        ((2, 0.1, 1), 0.1, ("no gain", 1)),
        ((2, -1, 1), 0.1, ("no gain", 1)),  # only its start can show that it hurt
        ((-1, 2, 2), 0.1, ("hurt", 0)),
        ((2, 0.4, 1), 0.3, ("cannot tell", 1)),
    ],
)
def test_the_closest_rival_decides(means, error, expected):
    assert decide([difference(x, error, rivals=3) for x in means]) == expected
    assert decide([difference(-x, error, metric="ter", rivals=3) for x in means]) == expected


def test_more_rivals_make_it_no_harder_to_help_but_harder_to_show_no_gain():
    one, five = (difference(0.3, rivals=count) for count in (1, 5))
    assert one.low == five.low and one.high < five.high


@given(
    st.lists(st.integers(-2000, 2000).map(lambda x: x / 1000), min_size=1, max_size=5),
    st.integers(1, 1000).map(lambda x: x / 1000),
    st.sampled_from([3, 10, 1000]),
    st.sampled_from([0.05, 0.01]),
)
def test_the_interval_that_is_shown_bears_its_verdict_out(means, error, lines, level):
    rivals = [difference(x, error, lines=lines, rivals=len(means), level=level) for x in means]
    verdict, place = decide(rivals)
    low, high = map(float, rivals[place].interval.split(" to "))
    assert {
        "helped": low > 0,
        "hurt": high < 0,
        "no gain": min(x.low for x in rivals) <= 0 and high < 0.78,
        "cannot tell": low <= 0 and high >= 0.78,
    }[verdict]
    for rival in rivals:
        assert (rival.corrected_p < 0.05) == (rival.outcome in ("better", "worse"))


def test_a_bound_gets_the_digits_that_show_its_side():
    found = difference(0.5)
    shown = [found.shown_bound(x) for x in (0.003, 0.7791, 0.781, 0.4567, 0)]
    assert shown == ["0.0030", "0.7791", "0.78", "0.46", "0.00"]


def test_a_few_equal_lines_do_not_show_that_there_is_no_gain():
    assert decide([difference(0, 0, lines=5)])[0] == "cannot tell"
    assert decide([difference(0, 0, lines=500)])[0] == "no gain"
    assert decide([difference(0, 0, lines=500, margin=0)])[0] == "no gain"


def test_the_advised_size_is_that_of_the_tables_of_power():
    def sizes(found):
        have = found.uncertainty.size
        return sizes_that_tell(have, lambda x: found.expected_with(x, 0.05).outcome == "better")

    assert sizes(difference(0.91, 0.001, 1, seeds=3)) == ((12, 1000), None, None)  # a t-test's
    assert sizes(difference(1, 1)) == (None, (1, 10_000), None)  # (1.96 + 0.84)² times the lines
    both = sizes(difference(1, 1, 1, seeds=3)).both
    assert both.seeds > 9 and both.sentences > 8000
    assert sizes(difference(0.01, 1, 1, seeds=3)) == (None, None, None)


def test_a_difference_near_zero_needs_only_what_shows_it_to_be_under_the_margin():
    assert what_would_tell([difference(0.01, 0.5)], 1).more_lines == (1, 5000)


def test_the_simulation_scores_as_sacrebleu_does():
    right = np.random.default_rng(0).random((50, simulation.WORDS)) < 0.7
    reference = np.array([f"w{number}" for number in range(simulation.WORDS)])
    scorer = build_scorer("bleu", EvalSet("en", None, [[" ".join(reference)] * 50]))
    real = Measured.of([" ".join(np.where(row, reference, "x")) for row in right], scorer)
    quick = simulation.Output(
        [], simulation.QuickBleu().statistics(right.T), simulation.QuickBleu()
    )
    assert quick.score == pytest.approx(real.score)
    assert quick.resampled == pytest.approx(real.resampled, rel=1e-4)


def test_the_simulation_is_as_noisy_as_the_study_that_it_stands_for():
    worlds = [simulation.World(number, 1000) for number in range(15)]
    nine = (x.difference(0, 9, simulation.MEASURED_SPREAD, 0.6).uncertainty for x in worlds)
    assert np.mean([x.seed_deviation**2 for x in nine]) ** 0.5 == pytest.approx(0.32, abs=0.04)
    one = (x.difference(0, 1, 0, 0.6).uncertainty.sentence_error for x in worlds)
    assert np.mean(list(one)) == pytest.approx(0.27, abs=0.02)


@pytest.mark.parametrize("looks", [[2], [3, 6, 9]])
def test_without_a_true_gain_a_false_verdict_is_rare(looks):
    """On 100 lines, a spread of 3 weighs as one of 0.5 does on 4,000."""
    (found,) = simulation.shares(150, [(3, 0, 0)], lines=100, looks=looks).values()
    assert found["helped"] + found["hurt"] <= 0.07


def test_seeds_are_added_until_a_real_gain_is_found_or_none_is():
    cases = [(simulation.MEASURED_SPREAD, gain, simulation.CONTROLS) for gain in (0.6, 0)]
    real, none = simulation.shares(10, cases).values()
    assert real["helped"] > 0.75 and none["no gain"] > 0.75
    assert 3 < real["seeds"] < 9
