"""Between text and ids: a tokenizer, a subword model and a vocabulary for each side.

A codec is a folder. Every model folder holds a copy of the one it was trained with.
"""

import shutil
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Any

from minrisk.config.base import Entry
from minrisk.config.datasets import Subwords, Text
from minrisk.data.defaults import FIRST, resolved_subwords, resolved_text, tokenized_with
from minrisk.data.lines import read_own_lines
from minrisk.data.pretrained.frame import Frame
from minrisk.data.pretrained.library import load_tokenizer
from minrisk.data.pretrained.side import PretrainedSide
from minrisk.data.sides import LearnedSide, Side
from minrisk.data.special_ids import SpecialIds
from minrisk.data.subwords import Segmenter, learn_segmenter, open_segmenter
from minrisk.data.tokenizers import Tokenizer
from minrisk.data.workers import map_chunks
from minrisk.errors import UserError
from minrisk.storage import read_stamped, sha256, stamp, write_json

MANIFEST = "codec.json"
SIDES = ("source", "target")
CHUNK_LINES = 50_000
TOKENIZER = "tokenizer"  # the folder of a pretrained model's own


class Codec:
    """Its subwords were either learned here, or are a pretrained model's and have a `frame`."""

    source: Side
    target: Side

    def __init__(self, folder: Path) -> None:
        manifest = read_stamped(folder / MANIFEST, "codec")
        self.folder = folder
        self.digest = sha256(folder / MANIFEST)
        self.defaults: int = manifest.get("defaults", FIRST)
        self.text = resolved_text(Text.model_validate(manifest["text"]), self.defaults)
        self.frame = Frame.model_validate(manifest["frame"]) if "frame" in manifest else None
        self.special_ids = self.frame.special_ids if self.frame else SpecialIds()
        self.subwords = Subwords.model_validate(manifest.get("subwords", {}))
        self.source, self.target = (self._open(side, manifest) for side in SIDES)

    def _open(self, side: str, manifest: Entry) -> Side:
        tokenizer = Tokenizer(self.text, getattr(self.text, side))
        if self.frame:
            is_target = side == "target"
            return PretrainedSide(
                tokenizer, lambda: self.pretrained_tokenizer, self.frame, is_target
            )
        pieces, file = manifest["pieces"][side], _model_file(self.folder, side, self.subwords)
        return LearnedSide(tokenizer, open_segmenter(file, self.subwords, pieces), pieces)

    @cached_property
    def pretrained_tokenizer(self) -> Any:
        tokenizer = load_tokenizer(self.folder / TOKENIZER)
        if self.frame and self.frame.language_tokens:
            tokenizer.src_lang, tokenizer.tgt_lang = self.frame.language_tokens
        return tokenizer

    def copy_to(self, folder: Path) -> None:
        shutil.copytree(
            self.folder, folder, ignore=shutil.ignore_patterns(".*"), dirs_exist_ok=True
        )


def _model_file(folder: Path, side: str, settings: Subwords) -> Path:
    return folder / f"{'joint' if settings.joint else side}.{settings.kind}"


def learn_codec(
    tokenized: Path, text: Text, settings: Subwords, folder: Path, threads: int
) -> None:
    """Learn subwords and vocabularies from a tokenised training split, into `folder`."""
    if not (tokenized / "target.txt").exists():
        raise UserError("`source_only` text has no subwords of its own. A run borrows its start's.")
    used, defaults = tokenized_with(tokenized, text)
    settings = resolved_subwords(settings, text, defaults)
    words = {side: _count_words(tokenized / f"{side}.txt", threads) for side in SIDES}
    for sides in [SIDES] if settings.joint else [(side,) for side in SIDES]:
        together = sum((words[side] for side in sides), Counter[str]())
        learn_segmenter(together, settings, _model_file(folder, sides[0], settings))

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
    entry = {**stamp("codec", 2), "text": text.model_dump(), "subwords": subwords.model_dump()}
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
