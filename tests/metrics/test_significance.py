import json
import random
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import simulation
from minrisk.metrics.eval_set import EvalSet
from minrisk.metrics.resampling import Measured
from minrisk.metrics.scorers import build_scorer
from minrisk.metrics.significance import compare, corrected, family_size
from minrisk.metrics.uncertainty import Uncertainty
from minrisk.storage import write_lines

WORDS = [f"w{number}" for number in range(50)]
REFERENCES = [" ".join(random.Random(seed).choices(WORDS, k=12)) for seed in range(200)]
BLEU = build_scorer("bleu", EvalSet("en", None, [REFERENCES]))


def lines(slips, seed=0):
    """The references, with this share of their words wrong."""
    generator = random.Random(seed)
    return [
        " ".join(word if generator.random() > slips else "x" for word in reference.split())
        for reference in REFERENCES
    ]


def output(slips, seed=0):
    return Measured.of(lines(slips, seed), BLEU)


@pytest.fixture
def files(tmp_path):
    """Writes each system's lines, and returns their paths with the option for the references."""

    def write(*systems):
        paths = [tmp_path / f"system{number}" for number in range(len(systems) + 1)]
        for path, text in zip(paths, [*systems, REFERENCES], strict=True):
            write_lines(path, text)
        return [*paths[:-1], "--ref", paths[-1]]

    return write


def test_the_thesis_gain(command, real_data):
    files = (real_data / f"thesis-outputs/de-en.lstm-{x}.pieces.gz" for x in ("mle", "mrt40"))
    options = ["--tokenize", "none", "--pieces", "subword-nmt"]
    (found,) = command(
        "compare", *files, "--ref", real_data / "iwslt14-subset/test.en.gz", *options
    )
    assert (found["baseline_bleu"], found["bleu"]) == pytest.approx((28.29, 29.83), abs=0.01)
    assert found["p_value"] == pytest.approx(0.001, abs=1e-5)
    assert 0 < found["interval"][0] < found["bleu_difference"] < found["interval"][1]


def test_with_one_seed_the_p_value_is_the_sacrebleu_commands(command, files):
    base, system, _, *reference = arguments = files(lines(0.3), lines(0.29, 1), lines(0.3))
    words = [sys.executable, "-m", "sacrebleu", reference[1], "-i", base, system, "--paired-bs"]
    expected = json.loads(subprocess.check_output([*words, "-f", "json"]))[1]["BLEU"]
    found, same = command("compare", *arguments)
    assert found["bleu"] == pytest.approx(expected["score"])
    assert found["p_value"] == expected["p_value"]
    assert "the choice of test sentences alone" in found["note"]
    assert (same["bleu_difference"], same["p_value"], same["verdict"]) == (0, 1, "cannot tell")


@pytest.mark.parametrize(
    ("seeds", "spread"), [(1, 0.0), (2, 0.0), (2, 1.0), (2, 3.0), (3, 0.0), (3, 2.0)]
)
def test_without_a_true_difference_a_verdict_is_rare(seeds, spread):
    """On 100 sentences, a spread of 3 weighs as one of 1 does on 1,000."""
    assert simulation.share_with_a_verdict(250, seeds, spread, gain=0, sentences=100) <= 0.075


@pytest.mark.parametrize(("seeds", "gain"), [(1, 5), (2, 20), (3, 6), (5, 5)])
def test_a_large_true_gain_is_found(seeds, gain):
    assert simulation.share_with_a_verdict(25, seeds, 0.5, gain, sentences=300) >= 0.85


def test_the_simulation_scores_as_sacrebleu_does():
    right = np.random.default_rng(0).random((50, simulation.WORDS)) < 0.7
    reference = np.array(WORDS[: simulation.WORDS])
    scorer = build_scorer("bleu", EvalSet("en", None, [[" ".join(reference)] * 50]))
    hypotheses = [" ".join(np.where(row, reference, "x")) for row in right]
    quick = Measured.of(right, simulation.QuickBleu())
    assert quick.score == pytest.approx(Measured.of(hypotheses, scorer).score)


def test_where_only_seeds_vary_it_is_the_t_test():
    gains = [0.56, 0.92, 0.28]
    found, expected = (
        Uncertainty(3, stats.tstd(gains), 1000, 900, 0, 0),
        stats.ttest_1samp(gains, 0),
    )
    interval = np.mean(gains) + np.array([-1, 1]) * found.margin(0.05)
    assert interval == pytest.approx(expected.confidence_interval())
    assert interval.round(2).tolist() == [-0.21, 1.38]
    assert found.p_value(np.mean(gains)) == pytest.approx(expected.pvalue)


def test_more_seeds_do_not_hide_the_luck_of_the_sentences():
    once, often = (compare([output(0.3)] * n, [output(0.28, 1)] * n) for n in (1, 10))
    assert (often.low, often.high) == pytest.approx((once.low, once.high))


def test_a_verdict_needs_every_seed_to_agree():
    baselines, systems = [output(0.3)] * 10, [output(0.2, seed) for seed in range(10)]
    assert compare(baselines, systems).outcome == "better"
    assert compare(systems, baselines).outcome == "worse"
    found = compare(baselines, [*systems[1:], output(0.31)])
    assert found.low > 0
    assert found.corrected_p < 0.01
    assert (found.outcome, found.advice) == (
        "cannot tell",
        "Every seed must agree, and 1 of 10 did not.",
    )


@pytest.mark.parametrize("sentences", [1, 2, 5])
def test_a_few_sentences_give_no_verdict(sentences):
    scorer = build_scorer("bleu", EvalSet("en", None, [["a b c d e"] * sentences]))
    wrong, right = (Measured.of([line] * sentences, scorer) for line in ("a b x d e", "a b c d e"))
    assert compare([wrong], [right]).outcome == "cannot tell"


def test_a_difference_that_rounds_to_zero_is_no_loss():
    found = compare([output(0.2)], [output(0.3)])
    assert found.outcome == "worse"
    assert replace(found, score=found.baseline_score - 0.004).outcome == "cannot tell"


def test_each_distinct_comparison_counts_once_in_the_correction():
    base = compare([output(0.2)], [output(0.3)])
    tests = [replace(base, p_value=p) for p in (0.03, 0.5, 0.9, 0.9)]
    tests.append(compare([output(0.3)], [output(0.3)]))
    assert family_size(tests) == 3
    found = corrected(tests)
    assert [x.corrected_p for x in found] == pytest.approx([0.09, 0.75, 0.9, 0.9, 1])
    assert (corrected(tests[:1])[0].outcome, found[0].outcome) == ("worse", "cannot tell")


def test_the_advised_size_finds_the_gain_about_four_times_in_five():
    seeds = Uncertainty(3, 1.0, 1000, 900, 0.01, 0.0).size_to_tell(1.0, 0.05)
    assert seeds == (10, 1000)  # as in the tables of the paired t-test's power
    sentences = Uncertainty(1, 0.0, 1000, 900, 1.0, 1.0).size_to_tell(1.0, 0.05)
    assert sentences == (1, 10_000)  # (1.96 + 0.84)² times as many, rounded up
    both = Uncertainty(3, 1.0, 1000, 900, 1.0, 1.0).size_to_tell(1.0, 0.05)
    assert (both.seeds > 10, both.sentences > 10_000) == (True, True)
    assert Uncertainty(3, 1.0, 1000, 900, 1.0, 1.0).size_to_tell(0.01, 0.05) is None


def test_compare_takes_seeds_and_a_metric_where_lower_is_better(command, files):
    systems = [lines(slips, seed) for slips in (0.3, 0.1, 0.3) for seed in range(3)]
    systems[-3:] = (lines(0.3, seed) for seed in (4, 5, 6))
    metrics = ["--metric", "TER", "--metric", "chrf"]
    better, same = command("compare", *files(*systems), "--seeds", 3, *metrics)
    assert better["low"] < better["ter_difference"] < better["high"] < 0 < better["bleu_difference"]
    assert [x["verdict"] for x in (better, better["metrics"]["chrf"])] == ["better", "better"]
    assert (same["verdict"], len(same["by_seed"])) == ("cannot tell", 3)
    assert "would tell" in same["advice"]
    with pytest.raises(SystemExit, match="--seeds 2 does not fit 9 files"):
        command("compare", *files(*systems), "--seeds", 2)


@pytest.mark.parametrize("longer", [{0}, {1}, {0, 2}, {1, 2}])
def test_a_blank_line_at_the_end_of_a_file_changes_nothing(command, files, longer):
    arguments = files(lines(0.3), lines(0.2))
    (clean,) = command("compare", *arguments)
    for place, path in enumerate(x for x in arguments if x != "--ref"):
        path.write_text(path.read_text() + "\n" * (place in longer))
    assert command("compare", *arguments) == [clean]
