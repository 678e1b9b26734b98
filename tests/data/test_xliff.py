"""XLIFF 1.2 and 2.0 give their finished segments, with placeholders and without formatting."""

import re
from pathlib import Path

import pytest

from minrisk.config.datasets import Dataset
from minrisk.data.formats import read_corpus
from minrisk.errors import UserError

OLD = """<?xml version="1.0" encoding="UTF-8"?>
<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file source-language="en-US" target-language="de-DE"><body><group>
  <trans-unit id="1"><source>Hello <x id="1" equiv-text="{name}"/>, <g id="2">wel</g>come</source>
    <target state="final">Hallo <ph id="1">{name}</ph>, <g id="2">will</g>kommen</target>
    <alt-trans><source>Hello</source><target>Servus</target></alt-trans><note>No</note></trans-unit>
  <trans-unit id="2"><source>It is off. Wait.</source>
    <seg-source><mrk mtype="seg" mid="1">It is<x id="1" ctype="lb"/>off.</mrk>
      <mrk mtype="seg" mid="2">Wait.</mrk></seg-source>
    <target><mrk mtype="seg" mid="2">Warte.</mrk>
      <mrk mtype="seg" mid="1">Es ist<x id="1" ctype="lb"/>aus.</mrk></target></trans-unit></group>
  <trans-unit id="3"><source>Open</source></trans-unit>
  <trans-unit id="4"><source>Save</source><target state="needs-review-translation">Sparen</target>
  </trans-unit>
  <group translate="no"><trans-unit id="5"><source>x1</source><target>x1</target></trans-unit>
  </group>
</body></file>
<file source-language="en" target-language="fr"><body>
  <trans-unit id="1"><source>Yes</source><target>Oui</target></trans-unit>
</body></file></xliff>"""
NEW = """<xliff version="2.0" xmlns="urn:oasis:names:tc:xliff:document:2.0"
  srcLang="en" trgLang="de">
<file id="f"><unit id="1"><notes><note>No</note></notes>
  <originalData><data id="a">{name}</data><data id="b">&lt;br/></data></originalData>
  <segment><source>Hello <ph id="1" dataRef="a"/>, <pc id="2">wel</pc>come</source>
    <target>Hallo <ph id="1" equiv="{name}"/>, <sc id="2"/>will<ec startRef="2"/>kommen</target>
  </segment><ignorable><source> </source></ignorable>
  <segment state="reviewed"><source>It is<ph id="3" dataRef="b"/>off.</source>
    <target>Es ist<ph id="3" type="fmt" subType="xlf:lb"/>aus.</target></segment>
  <segment><source><mrk id="m" type="term">Wait</mrk>.</source><target>Warte.</target></segment>
</unit>
<unit id="2"><segment><source>Open</source></segment></unit>
<unit id="3"><segment state="initial"><source>Save</source><target>Save</target></segment></unit>
<unit id="4" translate="no"><segment><source>x1</source><target>x1</target></segment></unit>
</file></xliff>"""
PAIRS = [
    ("Hello {name}, welcome", "Hallo {name}, willkommen"),
    ("It is off.", "Es ist aus."),
    ("Wait.", "Warte."),
]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(content, name="a.xliff", source="en", target="de", **settings):
    Path(name).write_text(content, encoding="utf-8")
    corpus = {"files": name, **settings} if settings else name
    dataset = Dataset(source=source, target=target, train=corpus)
    return list(read_corpus(dataset.train[0], dataset))


@pytest.mark.parametrize(("content", "name"), [(OLD, "1.xliff"), (NEW, "2.xlf")], ids=["1.2", "2"])
def test_finished_segments_are_read_either_way_round(content, name, caplog):
    assert read(content, name) == PAIRS
    assert f"{name}: left out, as untranslated or unfinished: 2 segments" in caplog.text
    assert read(content, name, "de", "en") == [pair[::-1] for pair in PAIRS]
    sources = [*(source for source, _ in PAIRS), "Open", "Save"]
    assert read(content, name, source_only=True) == [(x, x) for x in sources]


def test_a_file_without_a_target_language_is_taken_to_be_in_the_other():
    assert read(NEW.replace(' trgLang="de"', "")) == PAIRS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (OLD.replace("de-DE", "es"), "no unit has both en and de. It holds en to fr, en-US to es"),
        ("<html/>", "It holds no units"),
        (NEW.replace("target>", "note>"), "each translation is missing.*source_only"),
        (re.sub("<source>.*?</source>", "<source>a.b</source>", NEW), "keys, such as 'a.b'"),
        (NEW[:-20], "not well-formed XML"),
        (NEW.replace('"en" trgLang="de"', '"de" trgLang="en"'), "source side looks like German"),
    ],
    ids=range(6),
)
def test_a_faulty_file_is_named(content, message):
    with pytest.raises(UserError, match=rf"a\.xliff.*{message}"):
        read(content)
