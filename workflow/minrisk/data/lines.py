"""The one reader of text. Only LF ends a line, so line N always stays with line N."""

import bz2
import gzip
import lzma
import re
import unicodedata
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import IO, Any

from minrisk.errors import UserError

Pair = tuple[str, str]

MAX_LINE_BYTES = 1_000_000
# Two noncharacters, which `normalize` removes, so that no user's text holds them.
STAND_IN = "\ufdd0"  # for a subword model's own marker, wherever a text holds that marker
JOINER = "\ufdd1"  # on the side where split-off punctuation touched its neighbour

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# What sets a terminal's colours, cursor, links or character set.
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|\(B)")
_INVISIBLE = re.compile(f"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\ufeff{STAND_IN}{JOINER}]")
_BREAKS = re.compile("[\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029]")


class Preference(tuple[str, str]):
    """A pair that comes with a worse translation of its source. To all else it is just a pair."""

    rejected: str


def rejecting(pair: Pair, rejected: str) -> Pair:
    preference = Preference(pair)
    preference.rejected = rejected
    return preference if rejected else pair


def rejected_by(pair: Pair) -> str:
    return pair.rejected if isinstance(pair, Preference) else ""


def normalize(text: str) -> str:
    """NFC, single spaces, and no control characters, colour codes or byte order marks."""
    visible = _INVISIBLE.sub("", _ESCAPES.sub("", text))
    return " ".join(unicodedata.normalize("NFC", visible).split())


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """The bytes of a plain or compressed file."""
    with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as stream:
        try:
            yield stream
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise UserError(f"{path} is damaged or not what its name says: {error}") from None


def _decoded(
    stream: IO[bytes], name: object, limited: bool = True, encoding: str = "UTF-8"
) -> Iterator[str]:
    read = partial(stream.readline, MAX_LINE_BYTES + 1 if limited else -1)
    for number, raw in enumerate(iter(read, b""), 1):
        if number == 1 and not raw.endswith(b"\n") and raw.count(b"\r") > 1:
            raise UserError(f"{name}: its lines end in CR alone. Save it with LF or CRLF endings.")
        if limited and len(raw) > MAX_LINE_BYTES:
            raise UserError(
                f"{name}, line {number}: over the limit of {MAX_LINE_BYTES:,} bytes. "
                "Give one sentence a line."
            )
        try:
            if b"\0" in raw:  # UTF-16 without a byte order mark would otherwise pass
                raise ValueError
            yield raw.decode(encoding)
        except (ValueError, LookupError):
            cause = f"not {encoding}" + " text, as it holds NUL bytes" * (b"\0" in raw)
            raise UserError(f"{name}, line {number}: {cause}. Save it as UTF-8.") from None


def decode_lines(stream: IO[bytes], name: object) -> Iterator[str]:
    """The normalised lines of a binary stream, which is called `name` in errors."""
    return map(normalize, _decoded(stream, name))


def read_lines(path: Path) -> Iterator[str]:
    with opened(path) as stream:
        yield from decode_lines(stream, path)


def read_raw_lines(path: Path, limited: bool = True, encoding: str = "UTF-8") -> Iterator[str]:
    """For a parser: lines keep their tabs and spaces, and hold nothing that it could split at."""
    with opened(path) as stream:
        for line in _decoded(stream, path, limited, encoding):
            yield _BREAKS.sub(" ", _ESCAPES.sub("", line).lstrip("\ufeff").rstrip("\r\n"))


def read_own_lines(path: Path) -> Iterator[str]:
    """The lines of a file that a stage wrote, exactly as it wrote them."""
    with path.open(encoding="utf-8", newline="\n") as file:
        yield from (line.removesuffix("\n") for line in file)


def align(
    first: Iterable[str], second: Iterable[str], names: tuple[object, object]
) -> Iterator[Pair]:
    """Pair up the lines of two files. One may go on past the other's end only with blank lines."""
    counts, unpaired = [0, 0], False
    for left, right in zip_longest(first, second):
        counts[0] += left is not None
        counts[1] += right is not None
        if left is not None and right is not None:
            yield left, right
        elif left or right:
            unpaired = True
    if unpaired:
        raise UserError(
            f"{names[0]} has {counts[0]} lines, but {names[1]} has {counts[1]}. "
            "Line N of one must go with line N of the other."
        )


def read_aligned(first: Path, second: Path) -> Iterator[Pair]:
    return align(read_lines(first), read_lines(second), (first, second))
