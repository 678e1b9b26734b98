"""Between text and ids: a tokenizer, a subword model and a vocabulary for each side.

A codec is a folder. Every model folder holds a copy of the one it was trained with.
"""

import shutil
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from minrisk.config.base import Entry
from minrisk.config.datasets import Subwords, Text
from minrisk.data.defaults import FIRST, resolved_subwords, resolved_text, tokenized_with
from minrisk.data.lines import read_own_lines
from minrisk.data.sequences import END, UNKNOWN
from minrisk.data.subwords import Segmenter, learn_segmenter, open_segmenter
from minrisk.data.tokenizers import Tokenizer
from minrisk.data.workers import map_chunks
from minrisk.storage import read_stamped, sha256, stamp, write_json

MANIFEST = "codec.json"
SIDES = ("source", "target")
CHUNK_LINES = 50_000
RESERVED = 2  # END and UNKNOWN. They have no spelling, so no text can pose as them.


class Side:
    def __init__(self, tokenizer: Tokenizer, segmenter: Segmenter, pieces: list[str]) -> None:
        self.tokenizer = tokenizer
        self.segmenter = segmenter
        self._ids = {piece: index for index, piece in enumerate(pieces, RESERVED)}
        self._pieces = ["", "<unk>", *pieces]

    def __len__(self) -> int:
        return len(self._pieces)

    def encode(self, words: str) -> list[int]:
        """The ids of a tokenised sentence, and the end token."""
        return [*(self._ids.get(piece, UNKNOWN) for piece in self.segmenter.split(words)), END]

    def pieces(self, ids: Iterable[int]) -> list[str]:
        return [self._pieces[index] for index in ids if index != END]

    def words(self, ids: Iterable[int]) -> str:
        return self.segmenter.join(self.pieces(ids))

    def text(self, ids: Iterable[int]) -> str:
        return self.tokenizer.detokenize(self.words(ids))


class Codec:
    def __init__(self, folder: Path) -> None:
        manifest = read_stamped(folder / MANIFEST, "codec")
        self.folder = folder
        self.digest = sha256(folder / MANIFEST)
        self.text = resolved_text(
            Text.model_validate(manifest["text"]), manifest.get("defaults", FIRST)
        )
        self.subwords = Subwords.model_validate(manifest["subwords"])
        self.source, self.target = (
            Side(
                Tokenizer(self.text, getattr(self.text, side)),
                open_segmenter(
                    _model_file(folder, side, self.subwords),
                    self.subwords,
                    manifest["pieces"][side],
                ),
                manifest["pieces"][side],
            )
            for side in SIDES
        )

    def copy_to(self, folder: Path) -> None:
        shutil.copytree(self.folder, folder, ignore=shutil.ignore_patterns(".*"))


def _model_file(folder: Path, side: str, settings: Subwords) -> Path:
    return folder / f"{'joint' if settings.joint else side}.{settings.kind}"


def learn_codec(
    tokenized: Path, text: Text, settings: Subwords, folder: Path, threads: int
) -> None:
    """Learn subwords and vocabularies from a tokenised training split, into `folder`."""
    used, defaults = tokenized_with(tokenized, text)
    settings = resolved_subwords(settings, text, defaults)
    words = {side: _count_words(tokenized / f"{side}.txt", threads) for side in SIDES}
    for sides in [SIDES] if settings.joint else [(side,) for side in SIDES]:
        together = sum((words[side] for side in sides), Counter[str]())
        learn_segmenter(together, settings, _model_file(folder, sides[0], settings), threads)

    counts = {}
    for side in SIDES:
        segmenter = open_segmenter(_model_file(folder, side, settings), settings)
        counts[side] = _count_pieces(words[side], segmenter)
        if settings.shared or not settings.joint:
            counts[side].update(dict.fromkeys(segmenter.inventory(), 1))
    if settings.shared:
        counts = dict.fromkeys(SIDES, counts["source"] + counts["target"])
    pieces = {
        side: [piece for piece, count in counted.most_common() if count >= settings.min_count]
        for side, counted in counts.items()
    }
    if settings.byte_fallback:
        pieces = {side: [*dict.fromkeys([*x, *segmenter.BYTES])] for side, x in pieces.items()}
    write_json(folder / MANIFEST, {**_settings_entry(used, settings, defaults), "pieces": pieces})


def _settings_entry(text: Text, subwords: Subwords, defaults: int) -> Entry:
    """A codec that version 1 would give is written as it did: its models know it by its hash."""
    entry = {**stamp("codec"), "text": text.model_dump(), "subwords": subwords.model_dump()}
    newer = {"byte_fallback", "split_punctuation"}
    if defaults > FIRST or text.lowercase == "generic" or any(map(entry["subwords"].get, newer)):
        return entry | {"defaults": defaults}
    return entry | {"format_version": 1, "subwords": subwords.model_dump(exclude=newer)}


def _words_of(lines: list[str]) -> Counter[str]:
    return Counter(" ".join(lines).split())


def _count_words(file: Path, threads: int) -> Counter[str]:
    """No piece spans two words, so the distinct words are all that learning needs in memory."""
    words: Counter[str] = Counter()
    for counted in map_chunks(_words_of, read_own_lines(file), CHUNK_LINES, threads):
        words.update(counted)
    return words


def _count_pieces(words: Counter[str], segmenter: Segmenter) -> Counter[str]:
    counts: Counter[str] = Counter()
    for word, count in words.items():
        for piece in segmenter.split(word):
            counts[piece] += count
    return counts
