import json
import random
import subprocess
import sys

import pytest

from minrisk.metrics.significance import Difference, Output, compare
from minrisk.report.comparisons import Comparison
from minrisk.report.examples import marked
from minrisk.report.results import ComparisonRequest
from minrisk.storage import write_lines

WORDS = [f"w{number}" for number in range(50)]
REFERENCES = [" ".join(random.Random(seed).choices(WORDS, k=12)) for seed in range(200)]


def output(slips, seed=0):
    """The references, with this share of their words wrong."""
    generator = random.Random(seed)
    lines = (
        [word if generator.random() > slips else "x" for word in x.split()] for x in REFERENCES
    )
    return Output(list(map(" ".join, lines)), [REFERENCES], "13a")


def test_the_thesis_gain(command, real_data):
    files = (real_data / f"thesis-outputs/de-en.lstm-{x}.pieces.gz" for x in ("mle", "mrt40"))
    options = ["--tokenize", "none", "--pieces", "subword-nmt"]
    (found,) = command(
        "compare", *files, "--ref", real_data / "iwslt14-subset/test.en.gz", *options
    )
    assert (found["baseline_bleu"], found["bleu"]) == pytest.approx((28.29, 29.83), abs=0.01)
    assert found["p_value"] == pytest.approx(0.001, abs=1e-5)
    assert 0 < found["interval"][0] < found["bleu_difference"] < found["interval"][1]


def test_the_p_value_is_the_sacrebleu_commands(command, tmp_path):
    base, system, reference = (tmp_path / name for name in ("base", "system", "reference"))
    for path, lines in ((base, output(0.3).lines), (system, output(0.29, 1).lines)):
        write_lines(path, lines)
    write_lines(reference, REFERENCES)
    words = [sys.executable, "-m", "sacrebleu", reference, "-i", base, system, "--paired-bs"]
    expected = json.loads(subprocess.check_output([*words, "-f", "json"]))[1]["BLEU"]
    found, same = command("compare", base, system, base, "--ref", reference)
    assert (found["bleu"], found["p_value"]) == (
        pytest.approx(expected["score"]),
        expected["p_value"],
    )
    assert (same["bleu_difference"], same["p_value"], same["verdict"]) == (0, 1, "cannot tell")


def test_a_verdict_needs_every_seed_to_agree():
    worse, better = output(0.3), output(0.2, 1)
    assert compare([(worse, better)] * 3).verdict == "helped"
    assert compare([(better, worse)]).verdict == "hurt"
    assert compare([(worse, better), (worse, better), (better, worse)]).verdict == "cannot tell"


def test_a_difference_that_rounds_to_zero_is_no_loss():
    asked = ComparisonRequest(run="b", baseline="a", role="start", dataset="d", test="t", seeds=[1])
    found = Difference(0.034, 0.033, -0.002, -0.001, by_seed=[-0.001], p_values=[0.001])
    assert Comparison(asked, found).sentence == (
        "We cannot tell b from its start (a): +0.00 BLEU on t "
        "(95% interval +0.00 to +0.00; p = 0.001)."
    )


def test_changed_words_are_marked():
    assert marked("a red cat", "a cat sat") == (
        [("a", False), ("red", True), ("cat", False)],
        [("a", False), ("cat", False), ("sat", True)],
    )
