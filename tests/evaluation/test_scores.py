import json
import sys

import pytest

from minrisk import cli
from minrisk.data.lines import read_lines
from minrisk.evaluation import metrics, tables


@pytest.fixture
def score(monkeypatch, capsys):
    def run(hypotheses, reference, *options):
        words = ["score", str(hypotheses), "--ref", str(reference), "--json", *options]
        monkeypatch.setattr(sys, "argv", ["minrisk", *words])
        monkeypatch.setattr(cli, "log_to_terminal", lambda label: None)
        cli.main()
        return json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize(
    ("system", "on_pieces", "on_words"), [("mle", 29.96, 28.29), ("mrt40", 31.20, 29.83)]
)
def test_the_thesis_german_figures(score, real_data, system, on_pieces, on_words):
    output = real_data / f"thesis-outputs/de-en.lstm-{system}.pieces.gz"
    pieces = real_data / "thesis-outputs/de-en.reference.pieces.gz"
    words = real_data / "iwslt14-subset/test.en.gz"
    joined = score(output, words, "--tokenize", "none", "--pieces", "subword-nmt")
    assert joined["bleu"] == pytest.approx(on_words, abs=0.01)
    lines = [list(read_lines(path)) for path in (output, pieces)]
    for scale, expected in (("pieces", on_pieces), ("words", on_words)):
        assert metrics.paper_bleu(scale, [], lines, "subword-nmt") == pytest.approx(
            expected, abs=0.01
        )


@pytest.mark.parametrize(("tokenize", "bleu"), [("none", 1.98), ("13a", 2.65)])
def test_the_thesis_nepali_figures(score, real_data, tokenize, bleu):
    folder = real_data / "thesis-outputs"
    files = folder / "ne-en.lstm-alt-mrt.pieces.gz", folder / "ne-en.reference.txt.gz"
    scores = score(*files, "--tokenize", tokenize, "--pieces", "sentencepiece")
    assert (scores["bleu"], scores["chrf"]) == pytest.approx((bleu, 24.25), abs=0.01)
    assert f"tok:{tokenize}" in scores["bleu_signature"]


def test_unequal_files_get_no_score(score, tmp_path):
    (tmp_path / "hyp").write_text("a\nb\nc\n")
    (tmp_path / "ref").write_text("a\n")
    with pytest.raises(SystemExit, match=r"hyp has 3 lines, but .*ref has 1"):
        score(tmp_path / "hyp", tmp_path / "ref")


def test_names_stay_text_in_tables():
    row = dict.fromkeys(tables.RESULT_HEADINGS) | {"run": "a_b", "test": "1.10", "bleu": 1.0}
    row |= {"bleu_signature": "b", "chrf_signature": "c"}
    assert r"a\_b" in tables.as_latex("", [row])[-1]
    (page,) = tables.as_markdown("study", "<script>", [row], [])
    assert "| 1.10 " in page
    assert "<script>" not in page
