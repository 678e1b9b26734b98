"""A perfect translation comes out unchanged, and what version 1 stored keeps its tokenizer."""

import shutil
from collections import Counter
from itertools import chain
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from by_hand import step
from minrisk.config.datasets import Subwords, Text
from minrisk.data.binary import BinarySplit, read_references, read_sources
from minrisk.data.codec import Codec, learn_codec
from minrisk.data.lines import normalize, read_lines
from minrisk.data.special_ids import UNKNOWN
from minrisk.data.subwords import SEGMENTERS, open_segmenter
from minrisk.data.tokenizers import Tokenizer
from minrisk.errors import UserError
from minrisk.storage import write_lines
from toys import TOY_DATASET, write_pairs

V1_CODEC = Path(__file__).parents[1] / "formats/v1/lstm/codec"
KINDS = ["sentencepiece", "subword-nmt"]
PERFECT = [
    *("L\u2019eau qu\u2019il boit", "I don\u2019t think so.", "\u201cCome,\u201d he said."),
    *("https://example.org/a?x=1", "Copied %s of %(total)d", "10:30", "5 € oder", "a , b ( c )"),
]
AWKWARD = "a@@ @@ @@@ b▁c ▁ ▅ <unk> </s> x</w> </w>y &amp; <0x41> \u2047 \ufffd"


def learned(folder, lines, **subwords):
    for side in ("source", "target"):
        write_lines(folder / f"{side}.txt", lines)
    learn_codec(folder, Text(source="fr", target="en"), Subwords(**subwords), folder, 1)
    return Codec(folder).target


def there_and_back(side, line):
    ids = side.encode(side.tokenizer.tokenize(line))
    assert UNKNOWN not in ids
    return side.text(ids)


@pytest.fixture(
    scope="module",
    params=[
        {"kind": "sentencepiece", "lines": [*PERFECT, AWKWARD]},
        {"kind": "sentencepiece", "lines": ["nur so"], "algorithm": "unigram"},
        {"kind": "subword-nmt", "lines": [*PERFECT, AWKWARD]},
        {"kind": "subword-nmt", "lines": ["nur so"]},
        {"kind": "subword-nmt", "lines": [AWKWARD], "split_punctuation": False},
    ],
    ids=lambda settings: settings["kind"],
)
def side(request, tmp_path_factory):
    subwords = dict(request.param)
    return learned(tmp_path_factory.mktemp("codec"), subwords.pop("lines") * 3, **subwords)


@settings(max_examples=100)
@given(st.text() | st.text("abo@▁▅<>/w0x41. \u0301\u200d水😀") | st.sampled_from(PERFECT))
@example(AWKWARD)
@example("<0x41>")
def test_text_to_ids_and_back_gives_the_normalised_line(side, text):
    assert there_and_back(side, normalize(text)) == normalize(text)


@given(st.data())
def test_whatever_ids_a_model_writes_make_one_line_without_control_characters(side, data):
    text = side.text(data.draw(st.lists(st.integers(0, len(side) - 1))))
    assert text == " ".join(text.split())
    assert all(character == " " or normalize(character) for character in text)


@pytest.mark.parametrize("kind", KINDS)
def test_real_text_comes_back_in_scripts_that_training_never_saw(real_data, tmp_path, kind):
    side = learned(tmp_path, list(read_lines(real_data / "ntrex/news.en")), kind=kind, size=300)
    files = [*real_data.glob("ntrex/*"), *real_data.glob("chat-en-de/test.*")]
    lines = list(chain.from_iterable(map(read_lines, files)))
    assert len(lines) == 16_182
    assert [line for line in lines if there_and_back(side, line) != line] == []


@pytest.mark.parametrize("kind", [*KINDS, "words"])
def test_the_stages_give_the_references_back(corpora, prepare, kind):
    for split in ("train", "valid"):
        write_pairs(f"data/{split}", [(line, line) for line in PERFECT])
    folder = prepare(TOY_DATASET | {"subwords": {"kind": kind}})
    codec = Codec(folder / "subwords")
    targets = BinarySplit(folder / "valid", codec).targets.tolist()
    assert list(map(codec.target.text, targets)) == PERFECT
    assert read_references(folder / "valid") == [PERFECT] == [read_sources(folder / "valid")]
    pieces = (folder / "valid/reference.pieces").read_text(encoding="utf-8").splitlines()
    assert [SEGMENTERS[kind].join(line.split()) for line in pieces] == PERFECT


def test_a_word_is_the_same_pieces_before_punctuation(tmp_path):
    side = learned(tmp_path, ["the dog", "a dog.", "(dog)"] * 3, kind="subword-nmt")
    assert Counter(side.pieces(side.encode("dog. (dog) dog")))["dog"] == 3


@pytest.mark.parametrize(
    ("target", "lowered"),
    [
        ("tr", "izmir ve \u0131ş\u0131k"),
        ("az-Latn", "izmir ve \u0131ş\u0131k"),
        ("en", "izmir ve işik"),
    ],
)
def test_turkish_is_lowercased_by_its_own_rule(target, lowered):
    tokenizer = Tokenizer(Text(source="tur", target=target, lowercase=True), target)
    assert tokenizer.tokenize("İzmir ve IŞIK") == tokenizer.reference("İzmir ve IŞIK") == lowered


def test_indic_references_are_spelled_as_the_training_text_is():
    pytest.importorskip("indicnlp")
    tokenizer = Tokenizer(Text(source="en", target="si", tokenizer={"si": "indic"}), "si")
    line = "ශ්\u200dරී ලංකාව, ඔව්."
    assert tokenizer.reference(line) == line.replace("\u200d", "")
    assert tokenizer.detokenize(tokenizer.tokenize(line)) == tokenizer.reference(line)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_cut_subword_model_is_named(tmp_path, kind, kept):
    learned(tmp_path, PERFECT * 3, kind=kind)
    file = tmp_path / f"joint.{kind}"
    whole = file.read_bytes()
    file.write_bytes(whole[: int(len(whole) * kept)].rstrip(b"\n"))
    with pytest.raises(UserError, match=f"joint.{kind} is damaged"):
        open_segmenter(file, Subwords(kind=kind))


def added_test_set(folder, **changes):
    write_pairs("data/new", [("Eins, zwei.", "One, two.")])
    dataset = TOY_DATASET | {"tests": {"new": "data/new"}} | changes
    output = folder / "tokenized/test-new"
    step("tokenize", settings=dataset, threads=1, split="test-new", output=output)
    return output


def test_a_split_from_elsewhere_is_binarised_as_the_codec_expects(corpora):
    tokenized, codec = added_test_set(Path("new")), Codec(V1_CODEC)
    step("binarize", subwords=V1_CODEC, tokenized=tokenized, output=Path("ids"), threads=1)
    split = BinarySplit(Path("ids"), codec)
    assert split.sources.tolist() == [codec.source.encode("Eins , zwei .")]
    assert split.targets.tolist() == [codec.target.encode("One , two .")]


def test_version_1_sources_are_detokenised(corpora):
    shutil.copytree(V1_CODEC, "old/subwords")
    shutil.copytree(V1_CODEC.parents[1] / "valid", "old/binary/valid")
    sources = read_sources(Path("old/binary/valid"))
    assert len(sources) == len(read_references(Path("old/binary/valid"))[0])
    assert all(line.endswith(".") and " ." not in line for line in sources)
