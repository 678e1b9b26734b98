"""Corpora as people bring them. Each gives the pairs that a person would read, or a message."""

import csv
import gzip
import io
import zipfile
from pathlib import Path

import polib
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minrisk.config.base import parse
from minrisk.config.datasets import Dataset
from minrisk.data import archives
from minrisk.data.formats import read_corpus
from minrisk.data.lines import normalize
from minrisk.errors import UserError

PAIRS = [("grün", "green"), ("ja, bitte", "yes, please")]
PLAIN = "grün\tgreen\nja, bitte\tyes, please\n"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(corpus, source="de", target="en"):
    dataset = parse(Dataset, {"source": source, "target": target, "train": corpus}, "mine")
    return list(read_corpus(dataset.train[0], dataset))


def read_tsv(text, name="a.tsv", **settings):
    Path(name).write_bytes(text.encode() if isinstance(text, str) else text)
    return read({"files": name, **settings})


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n").rstrip(),
        PLAIN.replace("\n", "\t\t\n") + "\t\t\t\n\n",
        "de\ten\n" + PLAIN,
        "\ufeffDeutsch\tEnglish\n" + PLAIN,
        "My corpus\t\n\t\nen\tde\ngreen\tgrün\nyes, please\tja, bitte\n",
        "# exported today\nde\ten\n" + PLAIN,
        "Source text\tTarget text\n" + PLAIN,
        "text_eng\tGerman (DE)\ngreen\tgrün\nyes, please\tja, bitte\n",
        "id\ten-US\tnote\tde-DE\n1\tgreen\tcolour\tgrün\n2\tyes, please\t\tja, bitte\n",
        "Nr.\tQuelle\tZiel\n1\tgrün\tgreen\n2\tja, bitte\tyes, please\n",
        "1\tgrün\tgreen\n2\tja, bitte\tyes, please\n",
        PLAIN.replace("\n", "\tCC-BY 2.0\n"),
        'grün\tgreen\r\n"ja, bitte"\t"yes, please"\r\n',
        '"de"\t"en"\n"grün"\t"green"\n"ja,\nbitte"\t"yes,\tplease"\n',
        "grün\tgreen\nja,\rbitte\tyes,\u2028please\n",
    ],
)
def test_a_tsv_as_people_and_spreadsheets_save_it(text):
    assert read_tsv(text) == PAIRS


@pytest.mark.parametrize(
    "pairs",
    [
        [('"Schau", sagte sie.', '"Look," she said.'), ("ja", "yes")],
        [('"Anfang', "start"), ("Mitte", "middle"), ('Ende"', "end")],
        [("eins", '"one'), ('zwei"', "two"), ("drei", "three")],
        [('"Hallo."', '"Hello."'), ("5 Zoll", 'the 5" one')],
        [("Deutsch", "German"), ("Englisch", "English")],
        [("1", "one"), ("2", "two")],
    ],
)
def test_text_that_only_looks_like_quoting_a_header_or_an_id_stays_text(pairs):
    assert read_tsv("".join(f"{a}\t{b}\n" for a, b in pairs)) == pairs


CELLS = st.text('ab ,"\t\n', max_size=6).map("x{}".format) | st.just('"x" y')


@given(rows=st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5), everything=st.booleans())
def test_what_a_csv_writer_wrote_comes_back(tmp_path_factory, rows, everything):
    rows = [[cell.replace("\t", " ") if "\n" in cell else cell for cell in row] for row in rows]
    text, quoting = io.StringIO(), csv.QUOTE_ALL if everything else csv.QUOTE_MINIMAL
    csv.writer(text, delimiter="\t", quoting=quoting).writerows(rows)
    name = str(tmp_path_factory.getbasetemp() / "written.tsv")
    assert read_tsv(text.getvalue(), name) == [tuple(map(normalize, row)) for row in rows]


def test_settings_overrule_what_a_tsv_looks_like():
    assert read_tsv("a\tb\tc\nx\ty\tz\n", columns=["en", "x", "de"], header=True) == [("z", "x")]
    assert read_tsv('de\ten\n"a"\tb\n', header=False, quoted=False) == [("de", "en"), ('"a"', "b")]


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("grün;green\n", {}, "a.tsv, line 1: too few columns .* Put a tab"),
        (PLAIN + "\nallein\n", {}, "a.tsv, line 4: too few columns"),
        ("ein\tTab\ta tab\n" + PLAIN, {}, "a.tsv, line 1: 3 columns, where 2"),
        (PLAIN.encode("utf-16"), {}, "a.tsv, line 1: not UTF-8"),
        (PLAIN.encode("cp1252"), {}, "a.tsv, line 1: not UTF-8"),
        (PLAIN.replace("\n", "\r"), {}, "a.tsv: its lines end in CR alone"),
        (PLAIN, {"name": "en-de.tsv"}, r"its name puts en first.*give `columns`"),
        (PLAIN, {"columns": ["de", "fr"]}, "`columns` must name both de and en"),
        (PLAIN + '"a" b\tc\n', {"quoted": True}, "a.tsv, line 3: its quotation marks"),
        ("By:\tme\nen\tde\n" + PLAIN, {}, "a.tsv: its first row does not say which"),
        ("de\ten\n", {}, "a.tsv: no de-en pairs"),
    ],
)
def test_an_ambiguous_tsv_is_named(text, settings, message):
    with pytest.raises(UserError, match=message):
        read_tsv(text, **settings)


def test_tatoeba_keeps_every_line_and_quotation_mark(real_data):
    path = real_data / "tatoeba/en-de.tsv.gz"
    lines = gzip.decompress(path.read_bytes()).decode().split("\n")[:-1]
    expected = [tuple(map(normalize, line.split("\t"))) for line in lines]
    assert read(str(path), "en", "de") == expected
    assert len(expected) == 169_197


TMX = """<?xml version="1.0" encoding="{}"?>
<!DOCTYPE tmx SYSTEM "tmx14.dtd">
<tmx version="1.4"><header/><body>
<tu><tuv xml:lang="EN-US"><seg>salt &amp; <bpt i="1">&lt;b></bpt>pepper<ept i="1">&lt;/b></ept></seg></tuv>
    <tuv xml:lang="fr"><seg>sel</seg></tuv>
    <tuv xml:lang="de-DE"><note>x</note><seg>Salz &amp;
    <hi>Pfeffer</hi></seg></tuv></tu>
<tu><tuv xml:lang="en"><seg>alone</seg></tuv></tu>
<tu><tuv lang="de"><seg>grün</seg></tuv><tuv lang="en"><seg>green</seg></tuv></tu>
</body></tmx>"""  # noqa: E501


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_tmx_gives_the_text_of_the_units_with_both_languages(encoding):
    Path("a.tmx.gz").write_bytes(gzip.compress(TMX.format(encoding).encode(encoding)))
    assert read("a.tmx.gz") == [("Salz & Pfeffer", "salt & pepper"), ("grün", "green")]


def tmx_of(variants):
    tuvs = "".join(f'<tuv xml:lang="{code}"><seg>{x}</seg></tuv>' for code, x in variants.items())
    Path("a.tmx").write_text(f"<tmx><body><tu>{tuvs}</tu></body></tmx>", encoding="utf-8")
    return "a.tmx"


@pytest.mark.parametrize(
    ("wanted", "codes", "chosen"),
    [
        ("zh-Hans", "zh-Hant-TW zh-Hans-CN", "zh-Hans-CN"),
        ("zho_Hant", "zh-CN zh-HK", "zh-HK"),
        ("zh-CN", "zh-Hant zh-Hans", "zh-Hans"),
        ("zh", "zh-TW zh-CN", "zh-CN"),
        ("sr-Latn", "sr-Cyrl-RS sr-Latn-RS", "sr-Latn-RS"),
        ("pt-BR", "pt-PT pt", "pt"),
        ("pt_BR", "pt PT-br", "PT-br"),
        ("en-GB", "en-US en-GB", "en-GB"),
        ("pt-BR", "pt-PT", None),
        ("zh-Hans", "zh-TW", None),
    ],
)
def test_a_tmx_gives_the_variety_that_was_asked_for(wanted, codes, chosen):
    memory = tmx_of({code: code for code in ["en", *codes.split()]})
    if chosen:
        assert read(memory, "en", wanted) == [("en", chosen)]
    else:
        with pytest.raises(UserError, match=f"no unit has both en and {wanted}"):
            read(memory, "en", wanted)


@pytest.mark.parametrize(
    ("segment", "text"),
    [
        ("Zwei<ph>&lt;br/&gt;</ph>junge", "Zwei junge"),
        ('Zwei<ph x="1"/>junge', "Zwei junge"),
        ("Ende.<ept>&lt;/p></ept><bpt>&lt;p></bpt>Neu", "Ende. Neu"),
        ("<hi>Zwei<it>\\line</it></hi><!-- x -->junge", "Zwei junge"),
        ("<bpt>&lt;b></bpt>Z<ept>&lt;/b></ept>wei<ph>&lt;img src=a/></ph>!", "Zwei!"),
        ("Hallo <ph>{name}</ph>, du hast <ph>%d</ph>", "Hallo {name}, du hast %d"),
        ('<ph>&lt;xliff:g id="n">%1$s&lt;/xliff:g></ph>-mal', "%1$s-mal"),
        ("Salz <ph>&amp;amp;</ph> Pfeffer<ut>{\\i}</ut>", "Salz & Pfeffer"),
        ('aus.<x ctype="lb"/>Warte', "aus. Warte"),
        ('aus)<ph type="x-br"/>(Warte', "aus) (Warte"),
        ("Zwei<ph>&amp;shy;</ph>fel", "Zweifel"),
        ("两个<ph>&lt;br/&gt;</ph>男人", "两个男人"),
    ],
)
def test_an_inline_code_leaves_what_a_reader_would_see(segment, text):
    assert read(tmx_of({"de": segment, "en": "x"})) == [(text, "x")]


def test_a_faulty_tmx_is_named():
    Path("a.tmx").write_text(TMX.format("utf-8"), encoding="utf-8")
    with pytest.raises(UserError, match="languages are: de, de-de, en, en-us, fr"):
        read("a.tmx", source="es")
    Path("a.tmx").write_text(TMX.format("utf-8").replace("&amp;", "&"), encoding="utf-8")
    with pytest.raises(UserError, match=r"a\.tmx is not well-formed XML.*line 4"):
        read("a.tmx")


PO = r"""msgid ""
msgstr ""
"Content-Type: text/plain; charset=UTF-8\n"
"Plural-Forms: nplurals=3; plural=n==0 ? 0 : n==1 ? 1 : 2;\n"

msgctxt "colour"
msgid "green\n"
"light"
msgstr "grünes<LS>Licht"

msgid "day"
msgid_plural "days"
msgstr[0] "kein Tag"
msgstr[1] "Tag"
msgstr[2] "Tage"

#, fuzzy
msgid "guess"
msgstr "geraten"

msgid "open"
msgstr ""

#~ msgid "old"
#~ msgstr "alt"
""".replace("<LS>", "\u2028")


def test_a_catalogue_gives_its_finished_messages_and_their_plurals():
    Path("a.po").write_bytes(PO.replace("\n", "\r\n").encode("utf-8-sig"))
    polib.pofile(PO.replace("\u2028", " ")).save_as_mofile("a.mo")
    expected = {("grünes Licht", "green light"), ("Tag", "day"), ("Tage", "days")}
    assert set(read("a.po")) == set(read("a.mo")) == expected
    assert read({"files": "a.po", "plurals": False}, "en", "de") == [
        ("green light", "grünes Licht")
    ]


@pytest.mark.parametrize(
    ("declared", "saved", "text"),
    [
        ("ISO-8859-1", "latin-1", "grün"),
        ("KOI8-R", "koi8-r", "зелёный"),
        ("Shift_JIS", "shift-jis", "表"),  # its second byte is a backslash
        ("ISO-8859-1", "utf-8", "grün"),
    ],
)
def test_a_catalogue_is_read_in_its_encoding(declared, saved, text):
    header = f'msgid ""\nmsgstr "Content-Type: text/plain; charset={declared}\\n"\n\n'
    content = f'{header}msgid "green"\nmsgstr "{text}"\n'.encode(saved)
    Path("a.po.gz").write_bytes(gzip.compress(content))
    assert read("a.po.gz", "xx") == [(text, "green")]


def catalogue(ids):
    texts = ("Fenster schließen", "Datei öffnen", "Abbrechen")
    entries = (f'msgid "{x}"\nmsgstr "{y}"\n\n' for x, y in zip(ids, texts, strict=True))
    Path("a.po").write_text("".join(entries), encoding="utf-8")
    return "a.po"


@pytest.mark.parametrize(
    "ids", ["window.close file.open cancel", "CLOSE_IT OPEN_IT x", "closeIt open-it x", "1 2 3"]
)
def test_a_catalogue_of_keys_is_refused(ids):
    with pytest.raises(UserError, match=f"ids are keys, such as '{ids.split()[0]}'"):
        read(catalogue(ids.split()))
    assert len(read({"files": "a.po", "check_languages": False})) == 3


def test_short_messages_are_not_taken_for_keys():
    assert len(read(catalogue(["E-mail", "Open...", "Yes/No"]))) == 3


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.po", b'msgid "a"\nmsgstr "b"\n\nwhat\n', r"a\.po: Syntax error.*line 4"),
        ("a.po", b'msgid "a"\nmsgstr "Ein halber Sa', r"a\.po, line 2: its string is cut off"),
        ("a.po", b'msgid "a"\nmsgstr ""\n"Er sagte \\"', r"a\.po, line 3: its string is cut off"),
        ("a.po", b'msgid "a"\nmsgstr "b"\n\nmsgid "c"\n', r"a\.po, line 4: the file is cut off"),
        ("a.po", PO.replace("n==0 ? 0", "n/0 ? 0").encode(), r"a\.po, line 4: the rule plural=n/0"),
        ("a.po", PO.replace("n==0 ? 0", "n=! ? 0").encode(), r"a\.po, line 4: the rule plural="),
        ("a.po", PO.encode("cp1252", "ignore"), r"a\.po, line 9: not UTF-8"),
        ("a.xls", b"", r"Save a\.xls as \.xlsx"),
        ("a.po", b"", r"a\.po: no de-en pairs"),
        ("a.mo", b"<html>", r"a\.mo is not a whole \.mo file"),
        ("a.mo", b"", r"a\.mo is not a whole \.mo file"),
        ("a.zip", b"<html>", r"a\.zip is not a whole archive"),
        ("a.tsv", b"a\tb\n" + b"x" * 1_000_001, r"a\.tsv, line 2: over the limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_faulty_file_is_named(name, content, message):
    Path(name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        read(name)


def test_an_opus_zip_is_read_unless_it_unpacks_to_too_much(monkeypatch):
    with zipfile.ZipFile("de-en.txt.zip", "w") as zipped:
        zipped.writestr("Books.de-en.de", "grün\nja, bitte\n")
        zipped.writestr("Books.de-en.en", "green\r\nyes, please")
        zipped.writestr("__MACOSX/._Books.de-en.en", "\0")
        zipped.writestr("README", "text")
    assert read("de-en.txt.zip") == PAIRS
    monkeypatch.setattr(archives, "MAX_UNPACKED_GB", 20e-9)
    with pytest.raises(UserError, match="unpacks to over the limit"):
        read("de-en.txt.zip")


def test_two_files_of_any_name():
    Path("deutsch.txt").write_text("grün\nja, bitte\n", encoding="utf-8")
    Path("norsk.txt").write_text("green\nyes, please\n", encoding="utf-8")
    assert read({"sides": {False: "norsk.txt", "de": "deutsch.txt"}}, target=False) == PAIRS


@pytest.mark.parametrize(
    "names", [["t.de", "t.en"], ["b.en", "a.de"], ["t.en.txt", "t.de.txt"], ["de.txt", "en.txt"]]
)
def test_a_list_of_both_files_is_one_corpus(names):
    for name in names:
        lines = [pair["de" not in name] for pair in PAIRS]
        Path(name).write_text("\n".join(lines), encoding="utf-8")
    assert read(names) == PAIRS
    dataset = Dataset(source="de", target="en", train=names, tests={"news": names})
    assert dataset.tests["news"].corpora == dataset.train


def test_prefixes_that_end_in_the_codes_stay_prefixes():
    for name in ("from.de.de", "from.de.en", "from.en.de", "from.en.en"):
        Path(name).touch()
    dataset = Dataset(source="de", target="en", train=["from.de", "from.en"])
    assert [corpus.prefix for corpus in dataset.train] == ["from.de", "from.en"]


@pytest.mark.parametrize(
    ("corpus", "advice"),
    [
        ("data\\train", "with / between"),
        ("b", r"There is b\.de\.txt"),
        ("~nobody9/t", "no such user"),
    ],
)
def test_a_mistyped_path_gets_advice(corpus, advice):
    Path("b.de.txt").touch()
    with pytest.raises(UserError, match=advice):
        read(corpus)
