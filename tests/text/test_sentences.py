"""A line is translated a sentence at a time, and none is cut."""

import io
import logging
from argparse import Namespace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import minrisk
from minrisk.commands import translate as command
from minrisk.config.decoding import Decoding
from minrisk.data.codec import Codec
from minrisk.data.lengths import LengthLimits
from minrisk.data.reading import Reader, Reading
from minrisk.data.sentences import sentence_spans
from minrisk.metrics.failures import failure
from minrisk.search.lines import translate_lines
from minrisk.shipping.export import to_ctranslate2
from minrisk.shipping.model_folder import ModelFolder
from minrisk.storage import read_json

V1 = Path(__file__).parents[1] / "formats/v1"
CODEC = Codec(V1 / "transformer/codec")
SENTENCES = ["eins drei fünf.", "zwei sieben acht."]
EXPECTED = read_json(V1 / "expected.json")["transformer"]


@pytest.mark.parametrize(
    ("language", "marked"),
    [
        ("en", "Hello.| How are you?|  Dr. Lee is fine."),
        ("en", "Call os.Path at https://a.org/b?C=1 now.| Thanks!"),
        ("en", '<p>One is here.</p>|<p>See <a title="Go. Now">two</a>.</p>'),
        ("en", "Name|\tthe old house|\nA new line"),
        ("de", "es ist z. b. der 3. mai.| wie geht es dir?"),
        ("zh-CN", "你好。|我很好。"),
        ("npi_Deva", "म घर जान्छु।| तिमी आउ।"),
    ],
)
def test_where_a_line_is_split(language, marked):
    line = marked.replace("|", "")
    found = [line[start:end] for start, end in sentence_spans(line, language)]
    assert found == [part.strip() for part in marked.split("|")]


PARTS = st.sampled_from([*'ab X1.?!,\t{}<>/%"。语😀', "eins ", "<b>"])


@given(st.lists(PARTS, max_size=60).map("".join), st.booleans())
def test_the_parts_of_any_line_fit_the_model_and_add_up_to_it(text, split):
    line = Reader(CODEC, LengthLimits(source_pieces=8), Reading(), split).line(text)
    assert all(len(sentence.ids) <= 9 for sentence in line.sentences)
    assert "".join("".join(x.text for x in line.sentences).split()) == "".join(text.split())
    assert not "".join(line.gaps).strip()


@pytest.mark.parametrize("exported", [False, True])
def test_a_line_keeps_its_sentences_and_its_spaces(tmp_path, exported):
    if exported:
        to_ctranslate2(V1 / "transformer", tmp_path, "float32")
    translator = minrisk.load(tmp_path if exported else V1 / "transformer")
    line, overlong = "  {}   {}\t12 ", " ".join(SENTENCES * 100)
    found = translator.translate([line.format(*SENTENCES), overlong])
    assert found == [line.format(*EXPECTED), " ".join(EXPECTED * 100)]


def test_the_best_of_an_n_best_list_is_the_lines_translation():
    [found] = minrisk.load(V1 / "transformer").n_best([" ".join(SENTENCES)], 3)
    assert found[0].text == " ".join(EXPECTED) and len({x.text for x in found}) == 3


@pytest.mark.parametrize(
    ("split", "whole_sentences", "parts"), [(None, 1, 2), (False, 1, 1), (None, 2, 1), (True, 2, 2)]
)
def test_a_line_stays_whole_if_asked_or_learned(tmp_path, split, whole_sentences, parts):
    folder, reading = ModelFolder.load(V1 / "transformer"), Reading(whole_sentences=whole_sentences)
    ModelFolder(folder.model, folder.settings, CODEC, Decoding(), reading).save(tmp_path, {}, {})
    [found] = ModelFolder.load(tmp_path).translate_lines(
        [" ".join(SENTENCES)], Decoding(split=split)
    )
    assert len(found.outputs) == parts


def test_a_quotation_is_split_only_if_it_loses_a_sentence():
    def translated(text):
        def search(sentences):
            return [
                CODEC.target.encode(text if x.text.count("!") > 1 else "six !") for x in sentences
            ]

        reader = Reader(CODEC, LengthLimits(), Reading())
        return translate_lines(reader, ['"Eins zwei! Drei vier!"'], search)[0].outputs

    assert len(translated("one two !")) == 2
    assert len(translated("one two three four five six seven")) == 1


def test_the_command_keeps_spaces_and_names_a_failed_line(monkeypatch, capsysbinary, caplog):
    text = f"\ufeff {SENTENCES[0]}  \r\n\r\n{SENTENCES[1]}\u2028{SENTENCES[0]}"
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    monkeypatch.setattr(command, "failure", lambda source, *_: "loops" * ("zwei" in source))
    options = dict.fromkeys(["beam", "batch_tokens", "alpha", "nbest", "style"])
    with caplog.at_level(logging.WARNING):
        command.main(Namespace(models=[V1 / "transformer"], **options))
    lines = [f" {EXPECTED[0]}  ", "", f"{EXPECTED[1]} {EXPECTED[0]}", ""]
    assert capsysbinary.readouterr().out.decode().split("\n") == lines
    assert caplog.messages == ["line 3: the translation loops"]


@pytest.mark.parametrize(
    ("translation", "named"),
    [
        ("Wo ist der nächste Bahnhof?", None),
        ("Where is the nearest station?", "copies the source"),
        ("I am sorry, but I cannot help you with that.", "is not in German"),
        ("Wo ist der der der der Bahnhof?", "repeats itself"),
        ("Wo ist " + "der" * 900, "is far longer than the source"),
        ("", "is empty"),
    ],
)
def test_what_a_failure_is_called(translation, named):
    assert failure("Where is the nearest station?", translation, ("en", "de")) == named
