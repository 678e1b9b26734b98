"""A binarised split: memory-mapped ids, and for validation and test sets the reference text.

SIDE.ids holds all sentences' ids, each with its end token, and SIDE.lengths their lengths. Both
are raw little-endian int32.
"""

import shutil
from functools import lru_cache, partial
from itertools import count, takewhile
from pathlib import Path

import numpy as np

from minrisk.data.codec import SIDES, Codec
from minrisk.data.lines import read_own_lines
from minrisk.data.sequences import UNKNOWN, Sequences
from minrisk.data.workers import map_chunks
from minrisk.errors import UserError
from minrisk.storage import read_json, read_stamped, sha256, stamp, write_json, write_lines

MANIFEST = "binary.json"
DTYPE = "<i4"
CHUNK_LINES = 10_000


@lru_cache(maxsize=1)
def _opened(folder: Path, digest: str) -> Codec:
    return Codec(folder)


def _encode(lines: list[str], folder: Path, digest: str, side: str) -> Sequences:
    return Sequences.of(list(map(getattr(_opened(folder, digest), side).encode, lines)))


def reference_name(number: int) -> str:
    return "reference.txt" if number == 1 else f"reference.{number}.txt"


def _reference_files(folder: Path) -> list[Path]:
    return list(takewhile(Path.exists, (folder / reference_name(n) for n in count(1))))


def read_references(folder: Path) -> list[list[str]]:
    return [list(read_own_lines(file)) for file in _reference_files(folder)]


def binarize(tokenized: Path, codec: Codec, folder: Path, threads: int) -> None:
    manifest = {**stamp("binary"), **read_json(tokenized / "counts.json"), "codec": codec.digest}
    for side in SIDES:
        encode = partial(_encode, folder=codec.folder, digest=codec.digest, side=side)
        lines = read_own_lines(tokenized / f"{side}.txt")
        tokens = unknown = 0
        with (
            (folder / f"{side}.ids").open("wb") as ids,
            (folder / f"{side}.lengths").open("wb") as lengths,
        ):
            for sequences in map_chunks(encode, lines, CHUNK_LINES, threads):
                ids.write(sequences.tokens.astype(DTYPE).tobytes())
                lengths.write(sequences.lengths.astype(DTYPE).tobytes())
                tokens += len(sequences.tokens)
                unknown += int((sequences.tokens == UNKNOWN).sum())
        digest = sha256(folder / f"{side}.ids")
        manifest[side] = {"tokens": tokens, "unknown": unknown, "sha256": digest}
    if (tokenized / "reference.txt").exists():
        for file in _reference_files(tokenized):
            shutil.copyfile(file, folder / file.name)
        pieces = map(codec.target.segmenter.split, read_own_lines(tokenized / "target.txt"))
        write_lines(folder / "reference.pieces", map(" ".join, pieces))
    write_json(folder / MANIFEST, manifest)


class BinarySplit:
    def __init__(self, folder: Path, codec: Codec) -> None:
        self.folder = folder
        self.manifest = read_stamped(folder / MANIFEST, "binary")
        if self.manifest["codec"] != codec.digest:
            raise UserError(f"{folder} was binarised with other subwords than {codec.folder}.")
        self.sources, self.targets = map(self._open, SIDES)

    def _open(self, side: str) -> Sequences:
        ids = self.folder / f"{side}.ids"
        lengths = np.fromfile(self.folder / f"{side}.lengths", DTYPE).astype(np.int64)
        if len(lengths) != self.manifest["pairs"] or ids.stat().st_size != 4 * lengths.sum():
            raise UserError(f"{self.folder} is damaged. Delete it, and binarize again.")
        return Sequences(np.memmap(ids, DTYPE, "r"), lengths)

    @property
    def hashes(self) -> dict[str, str]:
        return {side: self.manifest[side]["sha256"] for side in SIDES}
