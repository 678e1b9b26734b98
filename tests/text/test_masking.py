"""What a pretrained tokenizer cannot carry still arrives."""

import shutil
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download
from hypothesis import given
from hypothesis import strategies as st

from minrisk.config.datasets import Text
from minrisk.config.decoding import Decoding
from minrisk.data.lengths import LengthLimits
from minrisk.data.lines import normalize
from minrisk.data.reading import Reader, Reading
from minrisk.models.pretrained.loading import load_pretrained
from minrisk.shipping.model_folder import ModelFolder
from minrisk.storage import read_json, write_json
from tiny_models import codec_for, transformers_folder


@pytest.fixture(scope="module")
def reader(spelling_codec):
    return Reader(spelling_codec, LengthLimits(), Reading())


@pytest.mark.parametrize(
    ("source", "read"),
    [
        ("Nothing to protect, 100% sure.", "Nothing to protect, 100% sure."),
        ("Hi {user-name}, off to Łódź?", "Hi X1, off to X2?"),
        ("Click <b>Save</b> now.", "Click X1 Save X2 now."),
        ("<p><i>Old</i> news</p>", "X1 Old X2 news"),
        ("It holds 10³ l or ½ of it", "It holds X1 l or X2 of it"),
        ("It is ¥1,600.50.", "It is X1."),
        ("👍🏽 Thanks 👨‍👩‍👧", "Thanks"),
        (r"Open C:\Users\me or ~/my/notes.", "Open X1 or X2."),
        ("He said привет мир to 東京", "He said X1 to X2"),
        ("The X1 costs %(price).2f", "The X1 costs Z1"),
        ("{n, plural, one {# day} other {# days}} left", "X1 day X2 days X3 left"),
        ("%s: %lu 😀", ""),
        ("Run `pip install it` or ``a b``.", "Run X1 or X2."),
        ("See [the docs](a_(b).md), or ![a dog](d.png)", "See X1 the docs X2, or X3 a dog X4"),
    ],
)
def test_a_model_that_copies_what_it_reads_gives_back_the_source(reader, source, read):
    sentence = reader.sentence(source)
    assert reader.codec.source.text(sentence.ids) == read
    assert sentence.translation(sentence.ids) == source


def test_quotation_marks_and_ligatures_are_read_and_not_carried_over(reader):
    assert reader.codec.source.text(reader.sentence("“\ufb01ne” \u2014 yes").ids) == '"fine" - yes'


def test_a_word_with_a_soft_hyphen_is_translated(reader):
    assert reader.codec.source.text(reader.sentence("A trans\xadlation").ids) == "A translation"


@pytest.mark.parametrize(
    ("source", "read"),
    [
        ("{n, plural, one {# day left} other {# days left}}", ["X1 day left", "X1 days left"]),
        (
            "Oh: {n, plural, =0 {None. Go on.} other {# left}}",
            ["Oh:", "None.", "Go on.", "X1 left"],
        ),
        ("In {n, plural, one {a day} other {# days}}.", ["In X1 a day X2 days X3."]),
    ],
)
def test_the_branches_of_an_icu_message_are_read_apart_unless_they_are_in_a_sentence(
    reader, source, read
):
    line = reader.line(source)
    assert [x.masked.text for x in line.sentences if x.masked.text] == read
    assert line.translation([x.ids for x in line.sentences]) == source


@pytest.mark.parametrize(
    ("source", "written", "restored"),
    [
        ("From {a} to {b}.", "Nach X2 von X1.", "Nach {b} von {a}."),
        ("Say hi to {a}.", "Sag hallo.", "Sag hallo {a}."),
        ("{a} is here", "ist hier", "{a} ist hier"),
        ("Hi {a}!", "Hallo X1 X1 X7!", "Hallo {a}!"),
        ("See [this](a.md) now", "Sieh X2 das X1 an", "Sieh [das](a.md) an"),
        ("On [a](1) or [b](2)", "X3 b X4 oder X1 a X2", "[b](2) oder [a](1)"),
        ("%s has %d", "X2 hat X1", "%s hat %d"),
        ("A <b>big</b> one", "Ein X2 grosses X1 Ding", "Ein <b>grosses</b> Ding"),
    ],
)
def test_a_stand_in_may_move_but_is_never_lost_or_repeated(reader, source, written, restored):
    assert reader.sentence(source).translation(reader.codec.target.encode(written)) == restored


PARTS = st.sampled_from([*"aX1 .%{}<>&;\\³ł語😀…", "word", "{n}", "%s", "<b>", "</b>", "&322;"])


@given(
    st.lists(PARTS).map("".join), st.lists(st.sampled_from([*"a X12.", "&99999999;"])).map("".join)
)
def test_whatever_the_model_writes_every_lacking_character_arrives(reader, source, written):
    line = reader.line(source)
    found = line.translation([reader.codec.target.encode(written)] * len(line.sentences))
    assert all(found.count(x) == source.count(x) for x in "{}<\\³ł語😀…")


@pytest.mark.parametrize(
    ("source", "reference"),
    [("Hi {a} 😀", "Cześć {a} 😀"), ("A <b>cup</b>", "Eine <b>½ Tasse</b>"), ("Tea", "茶 {x}")],
)
def test_a_model_that_writes_its_target_gives_back_the_reference(reader, source, reference):
    sentence = reader.sentence(source)
    target = reader.target_ids(sentence.masked.mask_reference(reference))
    assert reader.codec.special_ids.unknown not in target
    assert sentence.translation(target) == normalize(reference)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("de", "Öffnen Sie die Änderung, sagte Citroën."),
        ("de", "Der Ölwechselbeleg ist GEÄNDERT."),  # no list has this compound
        ("fr", "À Noël, il est naïf."),
        ("ro", "Țara și știința"),
    ],
)
def test_an_unknown_piece_becomes_the_letter_of_its_word(spelling_model, tmp_path, language, text):
    codec = codec_for(spelling_model, tmp_path, Text(source="en", target=language), "{source}")
    output = codec.target.encode(text)
    assert codec.special_ids.unknown in output
    assert Reader(codec, LengthLimits(), Reading()).sentence("Hi").translation(output) == text


def test_an_unknown_piece_that_no_word_explains_is_shown(reader):
    output = reader.codec.target.encode("Da \u201aHallo {")
    assert reader.sentence("Hi").translation(output) == "Da \ufffdHallo \ufffd"


def test_a_prompt_may_hold_braces(spelling_model, tmp_path):
    prompt = '{{de}} {{source}} {"to": "{target_language}"} {source}'
    codec = codec_for(spelling_model, tmp_path, Text(source="en", target="de"), prompt)
    assert codec.frame.prompt == '{de} {source} {"to": "German"} {source}'
    assert codec.frame.after == []


def test_a_source_vocabulary_of_its_own_is_not_taken_for_lacking(tmp_path):
    origin = shutil.copytree(transformers_folder("marian"), tmp_path / "model")
    pieces = list(read_json(origin / "vocab.json"))
    reordered = [*pieces[:4], *pieces[-2:3:-1], pieces[-1]]
    write_json(origin / "target_vocab.json", {x: n for n, x in enumerate(reordered)})
    settings = read_json(origin / "tokenizer_config.json")
    write_json(origin / "tokenizer_config.json", settings | {"separate_vocabs": True})
    reader = Reader(codec_for(origin, tmp_path / "codec"), LengthLimits(), Reading())
    assert reader.sentence("eins zwei 😀").masked.text == "eins zwei"


def test_t5_small_gives_every_sentence_and_character(real_data, tmp_path):
    origin = snapshot_download(
        "google-t5/t5-small",
        allow_patterns=["*.json", "*.model", "model.safetensors"],
        ignore_patterns=["*/*"],
    )
    codec = codec_for(Path(origin), tmp_path, Text(source="en", target="de"))
    folder = ModelFolder(load_pretrained(Path(origin), codec.frame, None), None, codec, Decoding())
    expected = {
        "Hello. How are you? I am fine. See you soon.": (
            "Hallo. Wie sind Sie? Ich bin gut. Sie sehen sich bald."
        ),
        "Hello {name}, your flight to Łódź is booked.": (
            "Hallo {name}, Ihr Flug nach Łódź ist gebucht."
        ),
        "Click <b>Save</b> to continue.": "Klicken Sie auf <b>Speichern</b> um fortzufahren.",
        "Open the file.": "Öffnen Sie die Datei.",
        "10³ litres": "10³ Liter",
        "Thanks 😀": "Vielen Dank 😀",
        **{x: x for x in ("¥600", r"C:\Users\me", "😀")},
    }
    found = folder.translate_lines(list(expected), Decoding(beam=1))
    assert [x.text for x in found] == list(expected.values())
