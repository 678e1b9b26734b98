"""The shipped data recipes: on real files where there are any, else on each source's layout."""

import difflib
import io
import shutil
import tarfile
import zipfile
from collections import Counter
from pathlib import Path

import polib
import pytest

from minrisk.config.base import overlay
from minrisk.config.yaml_text import shipped_config
from minrisk.data.lines import read_aligned, read_lines
from minrisk.data.splits import build_split, raw_pairs
from minrisk.data.subwords import SubwordNmt
from minrisk.errors import UserError
from minrisk.planning.experiment import load_experiment


@pytest.fixture
def downloads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("results/downloads").mkdir(parents=True)
    return Path("results/downloads")


def split_of(name, split, **changes):
    config = overlay(shipped_config(), {"datasets": {name: changes}})
    return list(build_split(load_experiment(config).datasets[name], split, Counter(), 1))


def write_archive(path, members):
    contents = {name: x if isinstance(x, bytes) else x.encode() for name, x in members.items()}
    if path.suffix in (".zip", ".whl"):
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in contents.items():
                archive.writestr(name, content)
        return
    with tarfile.open(path, "w:gz") as archive:
        for name, content in contents.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


def differing(lines, path):
    return sum(ours != theirs for ours, theirs in zip(lines, read_lines(path), strict=True))


def test_the_iwslt_test_set_differs_from_the_perl_tokenizers_in_16_and_15_lines(
    real_data, downloads
):
    shutil.copy(real_data / "iwslt14-stand-in/de-en.tgz", downloads)
    german, english, _ = zip(*split_of("iwslt14", "test-test"), strict=True)
    assert differing(german, real_data / "iwslt14-subset/test.de.gz") == 16
    assert differing(english, real_data / "iwslt14-subset/test.en.gz") == 15
    kims = [split_of("iwslt14-words", split, tokenizer="none") for split in ("valid", "test-test")]
    assert list(map(len, kims)) == [2052, 4698]


def test_real_talks_lose_their_tags_and_every_23rd_pair(real_data, downloads):
    shutil.copy(real_data / "iwslt14-stand-in/de-en.tgz", downloads)
    train, valid = (split_of("iwslt14", split, tokenizer="none") for split in ("train", "valid"))
    assert len(valid) == (len(train) + len(valid)) // 23 > 100
    assert train[0].target.startswith("when i was 11, i remember")
    assert not any("</" in example.source + example.target for example in train)


def test_the_thesis_merges_give_its_reference_pieces(real_data, tmp_path):
    merges = read_lines(real_data / "thesis-outputs/de-en.merges.gz")
    (tmp_path / "merges").write_text("".join(f"{line}\n" for line in merges), encoding="utf-8")
    split = SubwordNmt(tmp_path / "merges").split
    pieces = [" ".join(split(line)) for line in read_lines(real_data / "iwslt14-subset/test.en.gz")]
    assert differing(pieces, real_data / "thesis-outputs/de-en.reference.pieces.gz") == 0


def test_flores_is_tokenised_as_in_the_thesis(real_data, downloads):
    shutil.copy(real_data / "mirror/wikipedia_en_ne_si_test_sets.tgz", downloads)
    nepali, english, _ = zip(*split_of("flores-ne-en", "test-devtest"), strict=True)
    assert differing(nepali, real_data / "thesis-outputs/ne-en.source.tokenised.gz") == 1
    assert differing(english, real_data / "thesis-outputs/ne-en.reference.txt.gz") == 0
    assert [example.source for example in split_of("flores-en-ne", "test-devtest")] == [*english]
    assert len(split_of("flores-ne-en", "valid")) == 2559


def test_iwslt_training_text_keeps_titles_and_drops_metadata(downloads):
    head = "<url>u</url>\n<keywords>k</keywords>\n<talkid>1</talkid>\n"
    texts = {
        "de": "<title>Salz & Pfeffer</title>\n<description>Ein Tag.</description>\nJa\n",
        "en": "<title>Salt & Pepper</title>\n<description>It's day.</description>\nOh yes indeed\n",
    }
    members = {f"de-en/train.tags.de-en.{code}": head + text for code, text in texts.items()}
    write_archive(downloads / "de-en.tgz", members)
    pairs = [("salz &amp; pfeffer", "salt &amp; pepper"), ("ein tag .", "it &apos;s day .")]
    assert [example[:2] for example in split_of("iwslt14", "train")] == pairs
    assert [example[1::-1] for example in split_of("iwslt14-en-de", "train")] == pairs


def bible(verses):
    segments = (f'<seg id="b.GEN.1.{n}" type="verse">\n\t{text}\n</seg>' for n, text in verses)
    return f'<cesDoc><text><body><div type="book">{"".join(segments)}</div></body></text></cesDoc>'


def write_flores_sources(downloads):
    for name in ("GNOME", "Ubuntu", "KDE4", "GlobalVoices"):
        members = {f"{name}.en-ne.en": f"{name}\n", f"{name}.en-ne.ne": "घर\n", "README": ""}
        write_archive(downloads / f"{name}.en-ne.txt.zip", members)
    bibles = {
        "Nepali": [(1, "एक"), (2, "दुई"), (3, "")],
        "English": [(2, "two"), (3, "three")],
        "English-WEB": [(1, "one"), (2, "twain")],
    }
    members = {f"bible-corpus-1.2.1/bibles/{name}.xml": bible(v) for name, v in bibles.items()}
    write_archive(downloads / "bible-corpus-1.2.1.tar.gz", members)
    sections = {
        "en": ["It 's 1\\/2 -LRB- half -RRB- .\n", "stray\n", "He did n't go .\n"],
        "ne": ["आ\u200dधा\n", "गएन\n", "फालतु\n"],
    }
    members = {}
    for code, lines in sections.items():
        ending = {"en": ".txt", "ne": "ne_revised.txt"}[code]
        members |= {f"new_submissions/0{n}{ending}": line for n, line in enumerate(lines)}
        mended = [line for line in lines if line not in ("stray\n", "फालतु\n")]
        patch = "".join(difflib.unified_diff(lines, mended, "old", "new"))
        (downloads / f"nepali-penn-treebank.{code}.patch").write_text(patch, encoding="utf-8")
    write_archive(downloads / "NepaliTaggedCorpus.zip", members)


def test_flores_training_text_joins_opus_the_bible_and_the_treebank(downloads):
    write_flores_sources(downloads)
    assert [example[:2] for example in split_of("flores-ne-en", "train")] == [
        *(("घर", name) for name in ("GNOME", "Ubuntu", "KDE4", "GlobalVoices")),
        *(("दुई", "two"), ("एक", "one"), ("दुई", "twain")),
        *(("आधा", "It's 1 / 2 (half)."), ("गएन", "He didn't go.")),
    ]


def test_a_source_is_never_skipped_silently(downloads):
    write_flores_sources(downloads)
    (downloads / "nepali-penn-treebank.en.patch").write_text("not a patch\n")
    with pytest.raises(UserError, match=r"en\.patch does not apply"):
        split_of("flores-ne-en", "train")
    write_archive(downloads / "KDE4.en-ne.txt.zip", {"README": ""})
    with pytest.raises(UserError, match=r"KDE4\.en-ne\.txt\.zip should hold one"):
        split_of("flores-ne-en", "train")


def test_gettext_gives_each_singular_pair_once(downloads):
    catalogue = polib.POFile()
    catalogue.metadata = {"Content-Type": "text/plain; charset=UTF-8"}
    catalogue.append(polib.POEntry(msgid="Green\nlight", msgstr="Grünes\nLicht"))
    catalogue.append(polib.POEntry(msgid="day", msgid_plural="days", msgstr_plural={0: "Tag"}))
    members = {f"{app}/locale/de/LC_MESSAGES/x.mo": catalogue.to_binary() for app in "ab"}
    write_archive(Path("app.whl"), members)
    corpus = {"format": "gettext", "plurals": False, "files": ["app.whl"], "downloads": []}
    valid = {"corpora": corpus, "hold_out": None}
    assert split_of("demo", "valid", valid=valid)[0][:2] == ("Grünes Licht", "Green light")
    assert len(split_of("demo", "valid", valid=valid)) == 1


@pytest.mark.parametrize(
    ("name", "split", "lines"),
    [
        ("chat", "train", "chat-en-de/train"),
        ("chat", "valid", "chat-en-de/valid"),
        ("chat", "test-chat", "chat-en-de/test"),
        ("ntrex", "test-news", "ntrex/news"),
    ],
)
def test_the_originals_give_the_known_lines(real_data, downloads, name, split, lines):
    downloads.rmdir()
    downloads.symlink_to(real_data / "mirror")
    dataset = load_experiment(shipped_config()).datasets[name]
    expected = read_aligned(real_data / f"{lines}.en", real_data / f"{lines}.de")
    assert list(raw_pairs(dataset, split, Counter())) == list(expected)
