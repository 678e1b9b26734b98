"""A binarised split: memory-mapped ids, and its raw text if that is needed.

SIDE.ids holds all sentences' ids, each with its end token, and SIDE.lengths their lengths. Both
are raw little-endian int32. `source_only` text has no target side.
"""

import logging
import shutil
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import count, takewhile
from pathlib import Path

import numpy as np

from minrisk.config.base import Entry
from minrisk.config.datasets import Text
from minrisk.data.codec import SIDES, Codec
from minrisk.data.lines import read_own_lines
from minrisk.data.pairs import Pairs
from minrisk.data.pretrained.alphabet import Alphabet
from minrisk.data.raw_text import RawText
from minrisk.data.sequences import Sequences
from minrisk.data.tokenizers import Tokenizer, for_raw_text
from minrisk.data.workers import map_chunks
from minrisk.errors import UserError
from minrisk.storage import read_json, read_stamped, sha256, stamp, write_json, write_lines

log = logging.getLogger(__name__)

MANIFEST = "binary.json"
RAW_SOURCES = "raw-source.txt"
REJECTED = "rejected.txt"  # raw, and blank where a pair has none
SPELLED = "spelled-targets.json"  # by line, each target that has an unknown piece. For rewards.
DTYPE = "<i4"
CHUNK_LINES = 10_000


@lru_cache(maxsize=1)
def _opened(folder: Path, digest: str) -> Codec:
    return Codec(folder)


def _encode(lines: list[str], folder: Path, digest: str, side: str) -> tuple[Sequences, list[str]]:
    return Sequences.of(list(map(getattr(_opened(folder, digest), side).encode, lines))), lines


def reference_name(number: int) -> str:
    return "reference.txt" if number == 1 else f"reference.{number}.txt"


def raw_name(side: str) -> str:
    return RAW_SOURCES if side == "source" else reference_name(1)


def _reference_files(folder: Path) -> list[Path]:
    return list(takewhile(Path.exists, (folder / reference_name(n) for n in count(1))))


def read_references(folder: Path) -> list[list[str]]:
    return [list(read_own_lines(file)) for file in _reference_files(folder)]


def read_sources(folder: Path, codec: Codec | None = None) -> list[str]:
    """A validation or test set's sources as raw text, given its binarised folder.

    Version 1 kept only tokenised sources, in the dataset's folder, so those are detokenised.
    The codec is by default that folder's.
    """
    if (folder / RAW_SOURCES).exists():
        return list(read_own_lines(folder / RAW_SOURCES))
    dataset = folder.resolve().parents[1]
    codec = codec or Codec(dataset / "subwords")
    if (words := dataset / "tokenized" / folder.name / "source.txt").exists():
        return list(map(codec.source.tokenizer.detokenize, read_own_lines(words)))
    return list(map(codec.source.text, BinarySplit(folder, codec).sources.tolist()))


def _words(tokenized: Path, side: str, codec: Codec) -> Iterator[str]:
    """One side's lines as the codec expects them. Other tokenising is undone and redone."""
    lines = read_own_lines(tokenized / f"{side}.txt")
    recorded = read_json(tokenized / "counts.json").get("text")
    texts = [for_raw_text(x) for x in (Text.model_validate(recorded or codec.text), codec.text)]
    used, wanted = (Tokenizer(text, getattr(text, side)) for text in texts)
    if len({(x.kind, x.text.lowercase, x.text.escape) for x in (used, wanted)}) == 1:
        return lines
    raw = tokenized / raw_name(side)
    return map(
        wanted.tokenize, read_own_lines(raw) if raw.exists() else map(used.detokenize, lines)
    )


def _sides(manifest: Entry) -> tuple[str, ...]:
    return SIDES[:1] if manifest.get("source_only") else SIDES


def _spelled(lines: Iterator[str], codec: Codec) -> Iterator[str]:
    """References for a pretrained model, with a note of what its tokenizer cannot write."""
    alphabet, lacking, affected = Alphabet(codec.target, codec.text.target), Counter[str](), 0
    for line in lines:
        lacking.update(found := alphabet.lacking(line))
        affected += bool(found)
        yield alphabet.spelled(line)
    if lacking:
        log.log(
            logging.INFO if alphabet.can_spell else logging.WARNING,
            "%d references hold characters that the model's tokenizer lacks, such as %s. %s",
            affected,
            " ".join(x for x, _ in lacking.most_common(10)),
            "Where the source does not have them too, they are spelled as code points."
            if alphabet.can_spell
            else "Where the source does not have them too, it cannot learn them.",
        )


def binarize(tokenized: Path, codec: Codec, folder: Path, threads: int) -> None:
    manifest = {**stamp("binary"), **read_json(tokenized / "counts.json"), "codec": codec.digest}
    for side in _sides(manifest):
        encode = partial(_encode, folder=codec.folder, digest=codec.digest, side=side)
        lines = _words(tokenized, side, codec)
        if codec.frame and not (tokenized / RAW_SOURCES).exists():  # its words are raw text
            write_lines(folder / raw_name(side), _words(tokenized, side, codec))
        if codec.frame and side == "target":
            lines = _spelled(lines, codec)
        tokens, unknown, first_line, spelled = 0, 0, 0, dict[int, str]()
        with (
            (folder / f"{side}.ids").open("wb") as ids,
            (folder / f"{side}.lengths").open("wb") as lengths,
        ):
            for sequences, chunk in map_chunks(encode, lines, CHUNK_LINES, threads):
                ids.write(sequences.tokens.astype(DTYPE).tobytes())
                lengths.write(sequences.lengths.astype(DTYPE).tobytes())
                tokens += len(sequences.tokens)
                rows = sequences.rows[sequences.tokens == codec.special_ids.unknown].tolist()
                spelled |= {first_line + row: chunk[row] for row in rows}
                unknown, first_line = unknown + len(rows), first_line + len(chunk)
        if side == "target" and spelled:
            write_json(folder / SPELLED, spelled)
        digest = sha256(folder / f"{side}.ids")
        manifest[side] = {"tokens": tokens, "unknown": unknown, "sha256": digest}
    for file in [
        *_reference_files(tokenized),
        *tokenized.glob(RAW_SOURCES),
        *tokenized.glob(REJECTED),
    ]:
        shutil.copyfile(file, folder / file.name)
    if (tokenized / "reference.txt").exists():
        pieces = map(codec.target.split, _words(tokenized, "target", codec))
        write_lines(folder / "reference.pieces", map(" ".join, pieces))
    write_json(folder / MANIFEST, manifest)


class BinarySplit:
    def __init__(self, folder: Path, codec: Codec) -> None:
        self.folder = folder
        self.manifest = read_stamped(folder / MANIFEST, "binary")
        if self.manifest["codec"] != codec.digest:
            raise UserError(f"{folder} was binarised with other subwords than {codec.folder}.")
        self.sides = _sides(self.manifest)
        self.has_references = "target" in self.sides
        self.sources = self._open("source")
        self.targets = self._open("target") if self.has_references else self.sources

    def _open(self, side: str) -> Sequences:
        ids = self.folder / f"{side}.ids"
        lengths = np.fromfile(self.folder / f"{side}.lengths", DTYPE).astype(np.int64)
        if len(lengths) != self.manifest["pairs"] or ids.stat().st_size != 4 * lengths.sum():
            raise UserError(f"{self.folder} is damaged. Delete it, and binarize again.")
        return Sequences(np.memmap(ids, DTYPE, "r"), lengths)

    def raw_text(self, folder: Path) -> RawText:
        """From a folder that holds this split's."""
        references = folder / reference_name(1) if self.has_references else None
        rejected = folder / REJECTED if (folder / REJECTED).exists() else None
        return RawText(folder / RAW_SOURCES, references, len(self.sources), rejected)

    @property
    def pairs(self) -> Pairs:
        file = self.folder / SPELLED
        spelled = {int(k): x for k, x in read_json(file).items()} if file.exists() else {}
        lines = np.arange(len(self.sources))
        return Pairs(
            self.sources,
            self.targets,
            lines,
            spelled_targets=spelled,
            texts=self.raw_text(self.folder) if (self.folder / RAW_SOURCES).exists() else {},
            has_references=self.has_references,
        )

    @property
    def hashes(self) -> dict[str, str]:
        return {side: self.manifest[side]["sha256"] for side in self.sides}
