"""Lines, tokenizers, subwords and the binary format."""

import errno
import gzip
import re
import unicodedata
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from minrisk.config.datasets import Subwords, Text
from minrisk.data.binary import BinarySplit, read_references
from minrisk.data.codec import Codec
from minrisk.data.lines import normalize, read_aligned, read_lines
from minrisk.data.special_ids import END, UNKNOWN
from minrisk.data.subwords import SEGMENTERS
from minrisk.data.tokenizers import Tokenizer
from minrisk.errors import UserError, describe
from minrisk.jobs.stored import request_class
from minrisk.steps.command import default_threads, step_parser
from minrisk.storage import read_json, write_json
from toys import TOY_DATASET, write_pairs

CLEAN = "grün\nblau\n"
AWKWARD = "a@@ @@ @@@ b▁c ▁ ▅ <unk> </s> x</w> &amp;"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("bom", CLEAN.encode("utf-8-sig")),
        ("crlf", CLEAN.replace("\n", "\r\n").encode()),
        ("unended", CLEAN.rstrip().encode()),
        ("decomposed", unicodedata.normalize("NFD", CLEAN).encode()),
        ("packed.gz", gzip.compress(CLEAN.encode(), mtime=0)),  # the bytes are in the test's id
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert list(read_lines(tmp_path / name)) == ["grün", "blau"]


@pytest.mark.parametrize("separator", ["\r", "\u2028", "\x85", "\x0c", "\x1c"])
def test_only_a_line_feed_ends_a_line(tmp_path, separator):
    (tmp_path / "text").write_bytes(f"rot{separator}blau\ngelb\n".encode())
    assert list(read_lines(tmp_path / "text")) == ["rot blau", "gelb"]


@pytest.mark.parametrize(("encoding", "line"), [("latin-1", 2), ("utf-16", 1), ("utf-16-le", 1)])
def test_other_encodings_are_refused_with_the_line(tmp_path, encoding, line):
    (tmp_path / "text").write_bytes("rot\ngrün\n".encode(encoding))
    with pytest.raises(UserError, match=f"text, line {line}: not UTF-8"):
        list(read_lines(tmp_path / "text"))


def test_half_a_compressed_file_is_named(tmp_path):
    (tmp_path / "text.gz").write_bytes(gzip.compress(CLEAN.encode() * 50)[:25])
    with pytest.raises(UserError, match=r"text\.gz is damaged"):
        list(read_lines(tmp_path / "text.gz"))


def test_unequal_files_are_named_with_their_counts(tmp_path):
    (tmp_path / "a").write_text("x\n" * 1000)
    (tmp_path / "b").write_text("x\n" * 999)
    with pytest.raises(UserError, match=r"a has 1000 lines, but .*b has 999"):
        list(read_aligned(tmp_path / "a", tmp_path / "b"))


def test_blank_lines_past_the_other_files_end_are_ignored(tmp_path):
    (tmp_path / "a").write_text("ja\n\nnein\n\n  \n")
    (tmp_path / "b").write_text("yes\n\nno")
    pairs = list(read_aligned(tmp_path / "a", tmp_path / "b"))
    assert pairs == [("ja", "yes"), ("", ""), ("nein", "no")]


@pytest.fixture(scope="module", params=SEGMENTERS)
def segmenter(request, tmp_path_factory):
    kind, path = SEGMENTERS[request.param], tmp_path_factory.mktemp("subwords") / "model"
    kind.learn(
        Counter(f"{AWKWARD} die Nordsee und die Ostsee".split() * 5), Subwords(size=80), path
    )
    return kind(path)


@given(text=st.text() | st.text("ab@▁▅<>/w "))
@example(text=AWKWARD)
def test_joining_pieces_gives_the_normalised_text_back(segmenter, text):
    assert segmenter.join(segmenter.split(normalize(text))) == normalize(text)


def test_a_dangling_marker_is_dropped():
    assert SEGMENTERS["subword-nmt"].join(["Nord@@", "see@@"]) == "Nordsee"


def test_escaped_output_is_detokenised():
    tokenizer = Tokenizer(Text(source="de", target="en", escape=True), "en")
    assert tokenizer.tokenize("it's salt & pepper.") == "it &apos;s salt &amp; pepper ."
    assert tokenizer.detokenize("it &apos;s salt &amp; pepper .") == "it's salt & pepper."


def test_moses_keeps_the_word_that_it_uses_for_an_ellipsis():
    tokenizer = Tokenizer(Text(source="de", target="en-GB", tokenizer="moses"), "en-GB")
    assert tokenizer.tokenize("DOTMULTI, DOTMULTQI...") == "DOTMULTI , DOTMULTQI ..."


@pytest.mark.parametrize("kind", ["sentencepiece", "subword-nmt"])
@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(lines=st.lists(st.text() | st.text("a \r\x0b\x1c\x85\u2028\ufeff@▁"), min_size=1))
def test_any_text_keeps_its_lines_through_every_stage(corpora, prepare, kind, lines):
    write_pairs("data/train", [("a b", "a b"), *zip(lines, lines, strict=True)])
    write_pairs("data/valid", list(zip(lines, reversed(lines), strict=True)))
    folder = prepare(TOY_DATASET | {"subwords": {"kind": kind}})
    codec = Codec(folder / "subwords")
    split = BinarySplit(folder / "valid", codec)
    written = "".join(codec.target.text(ids) + "\n" for ids in split.targets.tolist())
    assert len(split.sources) == len(written.splitlines()) == len(lines)
    assert read_references(folder / "valid") == [list(read_lines(Path("data/valid.en")))]


def test_several_references_go_with_a_set(corpora, prepare):
    Path("data/second").write_text("Another.\n" * 20)
    valid = {"prefix": "data/valid", "references": ["data/second"]}
    folder = prepare(TOY_DATASET | {"valid": valid, "lowercase": True})
    assert read_references(folder / "valid")[1] == ["another."] * 20
    Path("data/second").write_text("Another.\n")
    with pytest.raises(UserError, match="second has 1 lines, but the set valid has 20"):
        prepare(TOY_DATASET | {"valid": valid})


def test_a_language_without_moses_rules_stays_raw():
    assert Tokenizer(Text(source="ne", target="en"), "ne").tokenize("घर, पूजा।") == "घर, पूजा।"


@pytest.mark.parametrize("kind", SEGMENTERS)
@pytest.mark.parametrize("joint", [True, False])
def test_binarised_text_comes_back_and_control_tokens_in_it_are_text(corpora, prepare, kind, joint):
    targets = ["type <unk> then </s> and go on", "aa bb"]
    Path("data/train.de").write_text("ja\u2028nein bb\nbb cc\n", encoding="utf-8")
    Path("data/train.en").write_text("\n".join(targets), encoding="utf-8")
    subwords = {"kind": kind, "joint": joint, "size": 8000}
    folder = prepare(TOY_DATASET | {"subwords": subwords, "tokenizer": "none"})
    codec = Codec(folder / "subwords")
    stored = BinarySplit(folder / "train", codec).targets.tolist()
    assert [codec.target.text(ids) for ids in stored] == targets
    assert all(ids.count(END) == 1 and UNKNOWN not in ids for ids in stored)
    assert len(codec.target) < 200 + 256  # the size that the text can reach, and the bytes


def test_rare_words_become_unknown(corpora, prepare):
    Path("data/train.de").write_text("a a a b\n")
    Path("data/train.en").write_text("x x x y y\n")
    subwords = {"kind": "words", "joint": False, "min_count": 3}
    target = Codec(prepare(TOY_DATASET | {"subwords": subwords}) / "subwords").target
    assert target.words(target.encode("x y a")) == "x <unk> <unk>"


def test_a_size_below_the_alphabet_is_raised_and_reported(corpora, prepare, caplog):
    target = Codec(
        prepare(TOY_DATASET | {"subwords": {"size": 5, "byte_fallback": False}}) / "subwords"
    ).target
    assert target.words(target.encode("one two")) == "one two"
    assert f"subwords.size is {len(target) - 1}" in caplog.text


def test_several_processes_give_the_same_bytes_as_one(corpora, prepare, tmp_path, monkeypatch):
    monkeypatch.setattr("minrisk.data.binary.CHUNK_LINES", 30)
    monkeypatch.setattr("minrisk.data.codec.CHUNK_LINES", 30)
    one, two = (prepare(TOY_DATASET, folder=tmp_path / str(n), threads=n) for n in (1, 2))
    assert read_json(one / "train/binary.json") == read_json(two / "train/binary.json")


def test_binarised_data_is_refused_if_cut_newer_or_from_other_subwords(corpora, prepare, tmp_path):
    folder = prepare(TOY_DATASET)
    codec = Codec(folder / "subwords")
    other = prepare(TOY_DATASET | {"subwords": {"size": 40}}, folder=tmp_path / "other")
    with pytest.raises(UserError, match="other subwords"):
        BinarySplit(other / "train", codec)
    (folder / "train/source.ids").write_bytes(b"1234")
    with pytest.raises(UserError, match="damaged"):
        BinarySplit(folder / "train", codec)
    manifest = folder / "valid/binary.json"
    write_json(manifest, read_json(manifest) | {"format_version": 99})
    with pytest.raises(UserError, match="Upgrade minrisk"):
        BinarySplit(folder / "valid", codec)


def test_a_step_does_not_replace_a_folder_that_is_not_its_own(corpora, prepare):
    Path("prepared/subwords").mkdir(parents=True)
    Path("prepared/subwords/notes.txt").write_text("mine")
    with pytest.raises(UserError, match="holds other files"):
        prepare(TOY_DATASET)
    assert Path("prepared/subwords/notes.txt").read_text() == "mine"


def test_steps_by_hand_keep_the_raw_training_text_without_being_told(corpora, prepare):
    folder = prepare(TOY_DATASET | {"lowercase": True})
    pairs = BinarySplit(folder / "train", Codec(folder / "subwords")).pairs
    assert pairs.texts[0].source == next(read_lines(Path("data/train.de")))
    for step in ("tokenize", "binarize", "train"):
        options = step_parser("", request_class(step)).format_help()
        assert not re.search("--(for-pretrained|is-pretrained|with-raw|raw-text)", options)


def test_a_full_disk_is_named_with_the_output(corpora, prepare, monkeypatch):
    def full(path):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("minrisk.steps.tokenize.writing", full)
    with pytest.raises(OSError) as failure:
        prepare(TOY_DATASET)
    assert describe(failure.value).endswith("prepared/tokenized/train: No space left on device")
    assert not list(Path("prepared/tokenized").iterdir())


@pytest.mark.parametrize(("variable", "threads"), [("1", 1), ("3,2", 3)])
def test_a_step_run_alone_obeys_omp_num_threads(monkeypatch, variable, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", variable)
    assert default_threads() == threads
