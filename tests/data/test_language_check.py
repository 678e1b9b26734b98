"""Swapped sides are refused, and text that is right is read, however hard it is to tell."""

import random
from pathlib import Path

import pytest

from minrisk.config.datasets import Dataset
from minrisk.data.formats import read_corpus
from minrisk.data.language_check import CERTAIN, judge
from minrisk.data.lines import read_lines
from minrisk.errors import UserError
from toys import write_corpus, write_pairs

TEXT = {
    "en": "The dog is sleeping.|We are going home now.|It is raining again.|Where is the station?",
    "de": "Der Hund schläft.|Wir gehen jetzt heim.|Es regnet schon wieder.|Wo ist der Bahnhof?",
    "es": "El perro duerme.|Ahora nos vamos a casa.|Está lloviendo otra vez.|¿Dónde está el tren?",
    "pt": "O cão está a dormir.|Agora vamos para casa.|Está a chover outra vez.|Onde é a estação?",
    "hr": "Pas spava.|Sada idemo kući.|Opet pada kiša.|Gdje je kolodvor?",
    "bs": "Pas spava.|Sad idemo kući.|Ponovo pada kiša.|Gdje je stanica?",
    "mi": "Kei te moe te kurī.|Ka hoki mātou ki te kāinga.|Kei te ua anō.|Kei hea te teihana?",
    "gsw": "De Hund schlaft.|Mir gönd jetzt hei.|Es rägnet scho wieder.|Wo isch de Bahnhof?",
    "hi": "Kutta so raha hai.|Hum ghar ja rahe hain.|Baarish ho rahi hai.|Station kahan hai?",
}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pairs_in(source, target):
    return list(zip(TEXT[source].split("|"), TEXT[target].split("|"), strict=True))


def read(corpus, source="de", target="en"):
    dataset = Dataset(source=source, target=target, train=corpus)
    return list(read_corpus(dataset.train[0], dataset))


def tsv(rows, name="a.tsv"):
    Path(name).write_text("".join(f"{a}\t{b}\n" for a, b in rows), encoding="utf-8")
    return name


def test_swapped_sides_are_refused_with_the_languages_found():
    swapped = pairs_in("en", "de")
    write_pairs("a", swapped)
    corpora = [
        *({"prefix": "a"}, {"sides": {"de": "a.de", "en": "a.en"}}, {"files": tsv(swapped)}),
        {"files": "a.tsv", "columns": ["de", "en"]},
        {"files": tsv([("de", "en"), *swapped], "headed.tsv")},
    ]
    for corpus in corpora:
        with pytest.raises(UserError, match=r"source side looks like English \(en\).* like German"):
            read(corpus)
        assert read(corpus | {"check_languages": False}) == swapped


def test_the_refusal_gives_the_columns_that_mend_it():
    with pytest.raises(UserError, match=r"columns: \{de: 2, en: 1\}"):
        read(tsv(pairs_in("en", "de")))
    assert read({"files": "a.tsv", "columns": {"de": 2, "en": 1}}) == pairs_in("de", "en")


def test_each_file_of_a_corpus_is_checked():
    files = [tsv(pairs_in("de", "en") * 200), tsv(pairs_in("en", "de"), "b.tsv")]
    with pytest.raises(UserError, match=r"^b\.tsv: its source side"):
        read({"files": files})


@pytest.mark.parametrize("pair", ["es pt", "en mi", "en hi"])
def test_close_languages_or_one_known_language_show_the_order(pair):
    source, target = pair.split()
    with pytest.raises(UserError, match="its source side looks like"):
        read(tsv(pairs_in(target, source)), source, target)


@pytest.mark.parametrize("pair", ["es pt", "hr bs", "bs hr", "en mi", "gsw de", "mi gsw", "hi en"])
def test_close_unknown_and_romanised_languages_are_read(pair):
    pairs = pairs_in(*pair.split())
    for lines in (pairs, *([x] for x in pairs)):
        assert read(tsv(lines), *pair.split()) == lines


def test_made_up_text_is_read():
    write_corpus(Path("toy"), 400, 0)
    assert len(read("toy")) == len(read("toy", "en", "de")) == 400
    generator = random.Random(0)
    for words in ("a b c d e f", "ka lo mi su te ra", "w1 w2 w3 w4", "1 2 3 4 5"):
        lines = [generator.choices(words.split(), k=8) for _ in range(200)]
        pairs = [(" ".join(x), " ".join(x[::-1])) for x in lines]
        assert read(tsv(pairs)) == pairs


def test_text_outweighs_the_name_of_its_file():
    assert read(tsv(pairs_in("de", "en"), "en-de.tsv")) == pairs_in("de", "en")


def test_a_third_language_is_refused():
    pairs = [(f"{a} {n}", f"{b} {n}") for n in range(15) for a, b in pairs_in("es", "en")]
    write_pairs("a", pairs)
    for corpus in ({"files": tsv(pairs)}, {"prefix": "a"}):
        with pytest.raises(UserError, match=r"looks like Spanish \(es\).*Check its files"):
            read(corpus)
        assert read(corpus | {"check_languages": False}) == pairs
    romanised = [(f"{a} {n}", f"{b} {n}") for n in range(15) for a, b in pairs_in("hi", "en")]
    assert read(tsv(romanised), "hi") == romanised


@pytest.mark.parametrize(
    ("names", "languages"),
    [
        ("chat-en-de/test.{}", ("de", "en")),
        ("ubuntu-ne-en/train.{}.gz", ("ne", "en")),
        ("ntrex/news.{}", ("zh", "ja")),
    ],
)
def test_real_text_passes_and_is_caught_when_swapped(real_data, names, languages):
    pairs = list(zip(*(read_lines(real_data / names.format(x)) for x in languages), strict=True))
    for size in (1, 3, 50):
        verdicts = [judge(pairs[n : n + size], languages) for n in range(0, 1900, 20)]
        assert not any(x.order < -CERTAIN or x.foreign for x in verdicts)
    assert all(x.order > CERTAIN for x in verdicts)
