"""Corpora with columns: the right two are read, or `columns` is asked for."""

import csv
import datetime
import gzip
import json
from pathlib import Path

import pytest

from minrisk.config.base import parse
from minrisk.config.datasets import Dataset
from minrisk.data.formats import read_corpus
from minrisk.errors import UserError

PAIRS = [
    ("Der Hund schläft.", "The dog sleeps."),
    ('Ja, bitte; "gern"!', 'Yes, please; "gladly"!'),
    ("Wir gehen jetzt heim.", "We are going home now."),
    ("Es regnet schon wieder.", "It is raining again."),
    ("Wo ist der Bahnhof?", "Where is the station?"),
]
SWAPPED = [pair[::-1] for pair in PAIRS]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(name, source="de", target="en", **settings):
    entry = {"source": source, "target": target, "train": {"files": name, **settings}}
    dataset = parse(Dataset, entry, "mine")
    return list(read_corpus(dataset.train[0], dataset))


def saved(name, text):
    Path(name).write_bytes(text.encode() if isinstance(text, str) else text)
    return name


def tsv(*rows):
    return saved("a.tsv", "".join("\t".join(row) + "\n" for row in rows))


@pytest.mark.parametrize(
    "header",
    [
        *("Englisch|Deutsch", "English source text|German target text", "English:|German:"),
        *("translation.en|translation.de", "anglais|allemand", "EN (US)|de_DE", "textEn|textDe"),
        *("sentence_eng_Latn|sentence_deu_Latn", "English (United Kingdom)|[German]", "英语|德语"),
    ],
)
def test_headings_that_name_the_languages_decide(header):
    assert read(tsv(header.split("|"), *SWAPPED)) == PAIRS


def test_headings_tell_varieties_apart():
    rows = [("Chinese (Traditional)", "zh-CN", "en"), ("體", "体", "body")]
    assert read(tsv(*rows), "en", "zh-Hans") == [("body", "体")]
    assert read(tsv(*rows), "zh-TW", "zh-Hans") == [("體", "体")]


@pytest.mark.parametrize(
    "header",
    [
        *("English|Übersetzung", "Inglise|Saksa", "Spalte 1|Spalte 2", "col1|col2"),
        "Text A|tgt",
        "What the English says|What the German says",
    ],
)
def test_headings_that_leave_a_doubt_are_shown(header):
    name = tsv(header.split("|"), *SWAPPED)
    with pytest.raises(UserError, match=f"give `columns`.*row is: {header.replace('|', ' . ')}"):
        read(name)
    assert read(name, columns=["en", "de"], header=True) == PAIRS
    assert read(name, columns=dict(zip(("en", "de"), header.split("|"), strict=True))) == PAIRS
    assert read(name, columns={"en": 1, "de": 2}, header=True) == PAIRS


@pytest.mark.parametrize(
    "start",
    [
        *("s{}", "doc-7_{}", "2024-01-0{}", "Jan {}, 2024", "2024-01-05 10:0{}", "de|en", "news"),
        *(
            "https://example.org/de/{0}|https://example.org/en/{0}",
            "Said on the day {} of the talk",
        ),
    ],
)
@pytest.mark.parametrize("rows", [2, 5])
def test_other_columns_before_the_pair_are_not_taken_for_it(start, rows):
    name = tsv(*([*start.format(n).split("|"), *x] for n, x in enumerate(PAIRS[:rows], 1)))
    with pytest.raises(UserError, match=r"give `columns`.*first row is: .*Der Hund schläft"):
        read(name)
    labels = ["other"] * len(start.split("|")) + ["de", "en"]
    assert read(name, columns=labels) == PAIRS[:rows]


@pytest.mark.parametrize("end", ["0.9{}", "news", "CC-BY 2.0 (France) tatoeba.org #{} (CM)", "s{}"])
def test_other_columns_after_the_pair_are_skipped(end):
    assert read(tsv(*([*pair, end.format(n)] for n, pair in enumerate(PAIRS)))) == PAIRS


def test_files_that_were_joined_lose_their_headers():
    rows = [("de", "en"), *PAIRS * 3, ("\ufeffDE", "en"), *PAIRS, ("German", "English"), *PAIRS]
    assert read(tsv(*rows)) == PAIRS * 5
    assert read(tsv(*[("source", "target"), *PAIRS] * 2)) == PAIRS * 2


@pytest.mark.parametrize("settings", [{}, {"columns": ["de", "en"]}])
@pytest.mark.parametrize("header", [[], [("de", "en")], [("Deutsch", "English")]])
@pytest.mark.parametrize("before", [1, 3])
def test_a_pair_of_language_names_swaps_nothing(header, before, settings):
    name = tsv(*header, *PAIRS * before, ("English", "Deutsch"), *PAIRS)
    assert read(name, **settings) == PAIRS * (before + 1)


def test_joined_files_in_different_orders_are_refused():
    with pytest.raises(UserError, match="below line 16: its source side looks like English"):
        read(tsv(*PAIRS * 3, ("English", "German"), *SWAPPED))
    rows = [("source", "target"), ("ka", "lo"), ("target", "source"), ("lo", "ka")]
    with pytest.raises(UserError, match="line 3: the header recurs in another order"):
        read(tsv(*rows), "xx", "yy")


EDITED = [
    "The dog is sleeping.",
    'Yes, please; "with pleasure"!',
    "We are heading home now.",
    "It is raining once again.",
    "Where is the train station?",
]


@pytest.mark.parametrize(
    "header", ["de en en_postedited", "source target post_edit", "de en en_v2", "de en better"]
)
@pytest.mark.parametrize("edited", [EDITED, ["", "", "", "", EDITED[4]]], ids=["all", "one"])
def test_a_second_translation_is_asked_about(header, edited):
    names = header.split()
    name = tsv(names, *((*pair, edit) for pair, edit in zip(PAIRS, edited, strict=True)))
    with pytest.raises(UserError, match=f"column '{names[2]}' may also hold.*give `columns`"):
        read(name)
    assert [x for _, x in read(name, columns={"de": 1, "en": names[2]}, header=True)] == edited


def test_a_post_edit_is_asked_about_though_its_first_rows_change_nothing():
    with pytest.raises(UserError, match="column 'post_edit' may also hold"):
        read(tsv(("source", "target", "post_edit"), *((*pair, pair[1]) for pair in PAIRS)))


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        *((heading, EDITED) for heading in ("comment", "English notes", "en-GB", "mt")),
        ("remark", ["Ask the client about this one.", "", "", "Checked with the author.", ""]),
        ("reviewed", ["yes", "no", "yes", "yes", "no"]),
        ("en_url", [f"https://example.org/en/{n}" for n in range(5)]),
        (
            "fr",
            ["Le chien dort.", "Oui, merci !", "Nous rentrons.", "Il pleut.", "Où est la gare ?"],
        ),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_column_that_is_no_second_translation_is_skipped(heading, cells):
    rows = ((*pair, cell) for pair, cell in zip(PAIRS, cells, strict=True))
    assert read(tsv(("de", "en", heading), *rows)) == PAIRS


@pytest.mark.parametrize("write", [repr, json.dumps])
@pytest.mark.parametrize("start", [[], [""], ["", "id"]])
def test_a_record_in_one_cell_gives_its_pair(write, start):
    with Path("a.csv").open("w", encoding="utf-8", newline="") as file:
        rows = ([*[n] * len(start), write(x["translation"])] for n, x in enumerate(NESTED))
        csv.writer(file).writerows([[*start, "translation"], *rows])
    assert read("a.csv") == PAIRS
    with pytest.raises(UserError, match=r"give `columns`|too few columns"):
        read("a.csv", source="fr")


@pytest.mark.parametrize("header", [[], [["de", "en"]]])
@pytest.mark.parametrize("numbered", [False, True])
def test_an_empty_column_is_named(header, numbered):
    rows = [[str(n)] * numbered + [german, ""] for n, (german, _) in enumerate(PAIRS)]
    name = tsv(*(["id"] * numbered + x for x in header), *rows)
    with pytest.raises(UserError, match=r"its en column is empty in every row.*source_only"):
        read(name)
    assert read(name, source_only=True) == [(german, german) for german, _ in PAIRS]


def test_roles_are_not_trusted_against_language_codes():
    header = ("source_lang", "target_lang", "source", "target")
    assert read(tsv(header, *(("de", "en", *pair) for pair in PAIRS))) == PAIRS
    rows = [*(("de", "en", *pair) for pair in PAIRS * 3), ("en", "de", *SWAPPED[0])]
    with pytest.raises(UserError, match="its rows go in both directions"):
        read(tsv(header, *rows))


def test_a_wide_header_is_one_though_the_first_row_names_a_language():
    rows = [(str(n), *pair, "en") for n, pair in enumerate(SWAPPED)]
    assert read(tsv(("id", "en", "de", "written in"), *rows)) == PAIRS


@pytest.mark.parametrize("title", [[("My corpus",)], [("My corpus", ""), ("", "May 2024")]])
@pytest.mark.parametrize("settings", [{}, {"columns": ["de", "en"]}])
def test_a_title_above_bare_columns_is_skipped(title, settings):
    assert read(tsv(*title, *PAIRS), **settings) == PAIRS


def test_an_untranslated_first_row_stays_where_it_is_no_title():
    name = tsv(("Noch offen.", ""), *PAIRS)
    assert read(name, header=False)[0] == ("Noch offen.", "")
    assert read(name, source_only=True)[0][0] == "Noch offen."


def test_colour_codes_leave_nothing_behind():
    rows = "\x1b[1;32mgrün\x1b(B\x1b[m;\x1b]8;;http://a.b\x1b\\green\x1b]8;;\x07 [32m\n"
    assert read(saved("a.csv", rows)) == [("grün", "green [32m")]
    record = {"de": "\x1b[38;5;2mgrün\x1b[0m\x1b[K", "en": "green"}
    assert read(saved("a.jsonl", json.dumps(record))) == [("grün", "green")]


@pytest.mark.parametrize(
    "text",
    [
        'de,en\ngrün,green\n"ja, bitte","yes, please"\n',
        '\ufeff"en";"de"\r\n"green";"grün"\r\nyes, please;ja, bitte\r\n;\r\n',
        'grün, green\n"ja,\nbitte", "yes, please"',
        "grün;green\nja, bitte;yes, please\n",
        "sep=;\nde;en\ngrün;green\nja, bitte;yes, please\n",
        ',en,de\n0,green,grün\n1,"yes, please","ja, bitte"\n',
        "My corpus, checked;;\n;Deutsch;Englisch\n;grün;green\n;ja, bitte;yes, please\n",
        "de\ten\ngrün\tgreen\nja, bitte\tyes, please\n",
    ],
)
def test_a_csv_as_spreadsheets_save_it(text):
    assert read(saved("a.csv", text)) == [("grün", "green"), ("ja, bitte", "yes, please")]


def lines_of(records):
    return "".join(json.dumps(record) + "\n" for record in records)


FLAT = [{"id": n, "en": en, "de": de} for n, (de, en) in enumerate(PAIRS)]
NESTED = [{"translation": {"en": en, "de": de}, "tags": ["x"]} for de, en in PAIRS]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", lines_of(FLAT)),
        ("a.JSONL", "\ufeff" + lines_of(NESTED).replace("\n", "\r\n\r\n")),
        ("a.ndjson.gz", gzip.compress(lines_of(NESTED).encode(), mtime=0)),
        ("a.json", lines_of(NESTED)),
        ("a.json", json.dumps(FLAT, indent=1)),
        ("a.jsonl", json.dumps(FLAT)),
        ("a.json", json.dumps({key: [x[key] for x in FLAT] for key in FLAT[0]})),
        ("a.json", json.dumps({key: {x["id"]: x[key] for x in FLAT} for key in FLAT[0]})),
        ("a.json", json.dumps({"version": 1, "data": NESTED})),
        ("a.jsonl", lines_of({"tgt": en, "src": de} for de, en in PAIRS)),
    ],
    ids=lambda value: str(value)[:12],
)
def test_json_as_hubs_save_it(name, content):
    assert read(saved(name, content)) == PAIRS


@pytest.mark.parametrize("records", [FLAT, NESTED])
def test_parquet_as_hubs_save_it(records):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    parquet.write_table(arrow.Table.from_pylist([*records, {}]), "a.parquet", row_group_size=2)
    assert read("a.parquet") == [*PAIRS, ("", "")]
    saved("a.parquet", Path("a.parquet").read_bytes()[:-20])
    with pytest.raises(UserError, match=r"a\.parquet is not a whole Parquet file"):
        read("a.parquet")


def workbook(**sheets):
    book = pytest.importorskip("openpyxl").Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save("a.xlsx")
    return "a.xlsx"


def test_a_workbook_gives_what_its_cells_show():
    cells = [(5.0, "=five"), (datetime.time(10, 30), datetime.date(2024, 1, 5)), ("a_x000D_\nb",)]
    rows = [["Title"], [], ["Deutsch", "English", "Note"], *PAIRS, [], *cells]
    shown = [("5", "=five"), ("10:30:00", "2024-01-05"), ("a b", "")]
    assert read(workbook(about=[["By", "me"]], pairs=rows)) == PAIRS + shown


MOMENT = datetime.datetime(2024, 1, 5, 14, 7, 9)
SHOWN = [
    *((1 / 3, "0.0%", "33.3%"), (1067, "00000", "01067"), (1234.5, "#,##0.00", "1,234.50")),
    *((2.5, "0", "3"), (1.005, "0.00", "1.01"), (0.5, "#.##", ".5"), (-3, '0 "kg"', "-3 kg")),
    *((-5, "#,##0_);[Red](#,##0)", "(5)"), (9.9, "#,##0.00\\ [$€-407]", "9.90 €")),
    *((1000001, "000-0000", "100-0001"), (0.1 + 0.2, "General", "0.3"), (7, "@", "7")),
    *((MOMENT, "dd\\.mm\\.yyyy", "05.01.2024"), (MOMENT, "h:mm AM/PM", "2:07 PM")),
    *((MOMENT, "[$-409]mmmm d, yyyy;@", "January 5, 2024"), (MOMENT, "mm:ss", "07:09")),
    *((MOMENT, "mm-dd-yy", "2024-01-05"), (-0.001, "0.0", "0.0")),
    *((0.5, "# ?/?", ""), (MOMENT, "[$-407]d. mmmm", ""), (12345, "0.00E+00", "")),
]


def test_numbers_and_dates_are_as_shown_or_left_out_and_counted(caplog):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["de", "en"])
    for value, number_format, _ in SHOWN:
        book.active.append(["Wert", value])
        book.active.cell(book.active.max_row, 2).number_format = number_format
    book.save("formats.xlsx")
    assert read("formats.xlsx") == [("Wert" * bool(text), text) for _, _, text in SHOWN]
    assert "number format is not known: 3 of its rows" in caplog.text


def test_a_workbook_that_leaves_a_doubt_is_named():
    name = workbook(train=PAIRS, test=[*PAIRS[:2], ("#N/A", "x")])
    with pytest.raises(UserError, match="the sheets train, test could each be meant"):
        read(name)
    assert read(name, sheet="train") == PAIRS
    with pytest.raises(UserError, match="Did you mean 'train'"):
        read(name, sheet="trian")
    with pytest.raises(UserError, match="row 3: the cell A3 holds the error #N/A"):
        read(name, sheet="test")
    with pytest.raises(UserError, match="not a whole XLSX workbook"):
        read(saved(name, Path(name).read_bytes()[:-30]))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "de,en\nja, bitte,yes\n", "line 2: 3 columns, where 2 .* stray comma"),
        ("a.csv", 'de,en\nja,yes\n"nein,no\n', "line 3: its quotation marks"),
        ("a.csv", "ja, bitte;yes\n", "either ',' or ';' could part its columns"),
        ("a.csv", "ja\nnein\ndoch\nso,so\n", "line 1: too few columns"),
        ("a.csv", "ja\nnein\n", "line 1: too few columns"),
        ("a.csv", "de;en\ngrün;green\n".encode("cp1252"), "line 2: not UTF-8"),
        ("a.jsonl", '{"de": "ja", "en": "yes"}\n{"de": "ne', "line 2: not valid JSON"),
        ("a.jsonl", '{"de": "ja", "en": "yes"}\n{"de": "nein"}', "line 2: .*no field 'en'"),
        ("a.jsonl", '{"de": "ja", "en": ["yes"]}', "line 1: a list stands"),
        ("a.jsonl", '{"de": "ja", "en": "\\ud83d"}', "line 1: .*not UTF-8"),
        ("a.jsonl", '{"q": "ja", "a": "yes"}', r"give `columns`.*q \| a; the next is: ja \| yes"),
        ("a.jsonl", "[" * 100_000, "line 1: .*nested too deeply"),
        ("a.jsonl", '"ja"\n', "line 1: .*no fields"),
        ("a.json", '[\n{"de": "ja",}]', "line 2: not valid JSON"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_faulty_table_is_named_with_its_line(name, content, message):
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        read(saved(name, content))


def test_labels_that_contradict_the_headings_are_named():
    with pytest.raises(UserError, match=r"headings contradict.*id \| en \| de"):
        read(saved("a.jsonl", lines_of(FLAT)), columns=["de", "en"])


def test_a_column_of_numbers_is_not_taken_for_a_language():
    rows = [(str(n), *pair) for n, pair in enumerate(PAIRS)]
    with pytest.raises(UserError, match="one side holds numbers"):
        read(tsv(("No.", "Setning", "English"), *rows), source="no")
    with pytest.raises(UserError, match="fewer than two of its columns hold words"):
        read(tsv(*((n, german, "0.5") for n, german, _ in rows)))
    with pytest.raises(UserError, match="one side holds numbers"):
        read(tsv(*((n, german) for n, german, _ in rows)))
