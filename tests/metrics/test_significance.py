import json
import random
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from minrisk.metrics.eval_set import EvalSet
from minrisk.metrics.resampling import Measured
from minrisk.metrics.scorers import build_scorer
from minrisk.metrics.significance import compare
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


def test_where_only_seeds_vary_it_is_the_t_test():
    gains = [0.56, 0.92, 0.28]
    found, expected = (
        Uncertainty(3, stats.tstd(gains), 1000, 900, 0, 0),
        stats.ttest_1samp(gains, 0),
    )
    interval = np.mean(gains) + np.array([-1, 1]) * found.half_width(0.05)
    assert interval == pytest.approx(expected.confidence_interval())
    assert interval.round(2).tolist() == [-0.21, 1.38]
    assert found.p_value(np.mean(gains)) == pytest.approx(expected.pvalue)


def test_more_seeds_do_not_hide_the_luck_of_the_sentences():
    once, often = (compare([output(0.3)] * n, [output(0.28, 1)] * n) for n in (1, 10))
    assert (often.low, often.high) == pytest.approx((once.low, once.high))


def test_one_seed_of_the_other_sign_does_not_stop_a_verdict():
    baselines, systems = [output(0.3)] * 10, [output(0.2, seed) for seed in range(9)]
    found = compare(baselines, [*systems, output(0.31)])
    assert min(found.by_seed) < 0 < found.low
    assert found.outcome == "better"


def test_seeds_that_share_a_start_are_compared_with_it_as_their_mean():
    start, seeds = output(0.3), [output(0.25, seed) for seed in range(5)]
    found, scores = compare([start], seeds), [x.score for x in seeds]
    assert found.mean == pytest.approx(np.mean(scores) - start.score)
    assert found.uncertainty.seed_deviation == pytest.approx(stats.tstd(scores))


@pytest.mark.parametrize("sentences", [1, 2, 5])
def test_a_few_sentences_give_no_verdict(sentences):
    scorer = build_scorer("bleu", EvalSet("en", None, [["a b c d e"] * sentences]))
    wrong, right = (Measured.of([line] * sentences, scorer) for line in ("a b x d e", "a b c d e"))
    assert compare([wrong], [right]).outcome == "cannot tell"


def test_compare_calls_a_difference_within_its_margin_equivalent(command, files):
    arguments = files(lines(0.3), lines(0.3, 1))
    (plain,) = command("compare", *arguments)
    reach = max(plain["high"], -plain["low"])
    found = [command("compare", *arguments, "--margin", x * reach)[0] for x in (1.01, 0.99)]
    assert [x["verdict"] for x in (plain, *found)] == ["cannot tell", "equivalent", "cannot tell"]
    assert "would tell" in found[1]["advice"]
    for margin in ("0", "nan"):
        with pytest.raises(SystemExit, match="--margin is a difference above 0"):
            command("compare", *arguments, "--margin", margin)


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
