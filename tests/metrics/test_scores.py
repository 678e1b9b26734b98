import pytest
from nltk.translate.gleu_score import sentence_gleu
from sacrebleu.metrics import BLEU, CHRF, TER

from minrisk.data.lines import read_lines
from minrisk.metrics import corpus
from minrisk.metrics.eval_set import EvalSet, unspaced_language
from minrisk.metrics.scorers import corpus_score
from minrisk.metrics.symptoms import symptoms_of
from minrisk.storage import write_lines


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


def test_japanese_goes_by_character_without_mecab(monkeypatch):
    for found, name in ((None, "char"), (True, "ja-mecab")):
        monkeypatch.setattr(corpus, "find_spec", lambda module, found=found: found)
        assert corpus.bleu_tokenizer("ja_JP") == name


HYPOTHESES = ["the cat sat down", "we went home very early"]
FIRST = ["the cat sat down on the old red kitchen mat", "we went home very early"]


@pytest.fixture
def written(tmp_path):
    def write(*files):
        paths = [tmp_path / f"file{number}" for number in range(len(files))]
        for path, lines in zip(paths, files, strict=True):
            write_lines(path, lines)
        return paths

    return write


def test_a_blank_reference_among_several_is_no_reference(score, written):
    hypotheses, first, second = written(HYPOTHESES, FIRST, [" ", FIRST[1]])
    alone = score(hypotheses, first, "--metric", "ter")
    both = score(hypotheses, second, "--ref", first, "--metric", "ter")
    assert both["bleu"] == pytest.approx(51.34, abs=0.005)
    assert all(both[key] == alone[key] for key in ("bleu", "chrf", "ter"))


@pytest.mark.parametrize(
    ("name", "metric"),
    [("bleu", BLEU()), ("chrf", CHRF()), ("chrf++", CHRF(word_order=2)), ("ter", TER())],
)
def test_a_corpus_metric_is_sacrebleus(name, metric):
    hypotheses = [*HYPOTHESES, "", "Well, it's 5 o'clock!"]
    references = [[*FIRST, "Gone.", "It is 5, well."], ["a cat sat", "home", "Away", "5 o'clock"]]
    expected = metric.corpus_score(hypotheses, references).score
    assert corpus_score(name, "en", None, hypotheses, references) == pytest.approx(expected)


def test_length_is_the_share_of_lines_within_a_tenth_of_their_source(command, written):
    hypotheses, sources = written(["a" * n for n in (8, 9, 11, 12)], ["bbbbb bbbbb"] * 4)
    assert command("score", hypotheses, "--source", sources, "--metric", "length") == {"length": 50}
    with pytest.raises(SystemExit, match="Name it with --source"):
        command("score", hypotheses, "--metric", "length")
    with pytest.raises(SystemExit, match="TER needs references"):
        command("score", hypotheses, "--metric", "ter")
    with pytest.raises(SystemExit, match="Did you mean 'length'"):
        command("score", hypotheses, "--metric", "lenght")


def test_a_reward_and_a_users_function_are_metrics(score, written, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own_metric.py").write_text(
        "def extra(hypotheses, references, sources):\n"
        "    return [len(x) - len(y) for x, y in zip(hypotheses, sources)]\n"
    )
    hypotheses, references, sources = written(HYPOTHESES, FIRST, ["Katze", "heim"])
    metrics = ["--metric", "gleu", "--metric", "own_metric:extra"]
    found = score(hypotheses, references, "--source", sources, *metrics)
    gleu = [sentence_gleu([y.split()], x.split()) for x, y in zip(HYPOTHESES, FIRST, strict=True)]
    assert (found["gleu"], found["own_metric:extra"]) == pytest.approx((50 * sum(gleu), 15))


@pytest.mark.parametrize(
    ("line", "tokenize"),
    [
        ("我们今天很早就回家了。", "zh"),
        ("私は早く家に帰った。", "char|ja-mecab"),
        ("เรากลับบ้านเร็ว", "char"),
    ],
)
def test_a_script_without_spaces_scores_100_against_itself(score, written, line, tokenize):
    found = score(*written([line], [line]))
    assert found["bleu"] == pytest.approx(100)
    assert found["bleu_signature"].split("|")[3].removeprefix("tok:") in tokenize.split("|")


@pytest.mark.parametrize("line", ["我们 今天 很 早 就 回家 了", "He wrote 你好 on the board", ""])
def test_text_with_spaces_keeps_the_usual_tokenizer(line):
    assert unspaced_language([line]) is None


SOURCE, REFERENCE = "Wir gingen heute sehr früh nach Hause.", "We went home very early today."


@pytest.mark.parametrize(
    ("hypothesis", "expected"),
    [
        ("Today we went home very, very early.", []),
        ("We went home very very, very early.", ["repetition"]),
        ("We went home early. We went home early.", ["repetition"]),
        ("", ["empty"]),
        ("wir gingen heute sehr früh nach Hause", ["copied", "wrong_language"]),
        ("The committee adopted its report.", ["hallucination"]),
    ],
)
def test_each_symptom(hypothesis, expected):
    found = symptoms_of(hypothesis, 0, EvalSet("en", [SOURCE], [[REFERENCE]]))
    assert [name for name, has in found._asdict().items() if has] == expected


def test_what_the_reference_does_too_is_no_symptom():
    for line in ("No, no, no.", "https://example.org"):
        assert not any(symptoms_of(line, 0, EvalSet("en", [line], [[line]])))
    text = EvalSet("zh", [SOURCE], [["我们今天很早就回家了。"]])
    assert not any(symptoms_of("今天我们早早回家。", 0, text))
    assert symptoms_of("我们回家回家回家。", 0, text).repetition
    assert symptoms_of("Text", 0, EvalSet("en", [SOURCE], [])).hallucination is None
