import pytest

from minrisk.data.lines import read_lines
from minrisk.metrics import corpus
from minrisk.report import tables


@pytest.fixture
def score(command):
    return lambda file, reference, *options: command("score", file, "--ref", reference, *options)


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
        assert corpus.paper_bleu(scale, [], lines, "subword-nmt") == pytest.approx(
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


def test_each_reference_counts(score, tmp_path):
    for name, text in (("hyp", "a b c d e f g h"), ("one", "a b c d e f g x"), ("two", "e f g h")):
        (tmp_path / name).write_text(text)
    assert score(tmp_path / "hyp", tmp_path / "one")["bleu"] < 90
    both = score(tmp_path / "hyp", tmp_path / "one", "--ref", tmp_path / "two")
    assert (round(both["bleu"]), both["bleu_signature"][:7]) == (100, "nrefs:2")


@pytest.mark.parametrize(
    ("code", "name"), [("zh-CN", "zh"), ("cmn", "zh"), ("th_TH", "char"), ("ne", "13a")]
)
def test_bleu_takes_the_target_languages_tokenizer(code, name):
    assert corpus.bleu_tokenizer(code) == name


ROW = dict.fromkeys([*tables.RESULT_HEADINGS, "collapsed_at"]) | {"run": "a_b", "test": "1.10"}
ROW |= dict.fromkeys(["bleu", "chrf", "steps", "best_step", "training_seconds"], 1)
ROW |= {"bleu_signature": "b", "chrf_signature": "c"}


def test_seeds_give_a_mean_and_a_sample_deviation():
    (cells,) = tables.over_seeds([ROW | {"bleu": bleu} for bleu in (30, 31, 35)]).cells
    assert cells[:4] == ["a_b", "1.10", "3", "32.00 ± 2.65"]


def test_names_stay_text_in_tables():
    assert r"a\_b" in tables.as_latex("", [ROW])[-1]
    (page,) = tables.as_markdown("study", "<script>", [ROW], [], [])
    assert "| 1.10 " in page
    assert "<script>" not in page
