"""Reads zip and tar archives. Nothing is ever unpacked to disk."""

import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from minrisk.data.lines import MAX_LINE_BYTES, Pair, align, decode_lines
from minrisk.errors import UserError

ZIP_ENDINGS = (".zip", ".whl")
TAR_ENDINGS = (".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
MAX_UNPACKED_GB = 200
MAX_IN_MEMORY_GB = 2  # lines of a zip are streamed; all else is read whole

_UNPACK = "If that is right, unpack it yourself and name the files."
_DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile),
    *(zlib.error, lzma.LZMAError, EOFError),
)


class _Member(NamedTuple):
    name: str
    size: int


def _is_zip(path: Path) -> bool:
    return path.name.lower().endswith(ZIP_ENDINGS)


@contextmanager
def _reading(label: object) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        cause = str(error).partition("\n")[0].rstrip(":")
        raise UserError(f"{label} is not a whole archive: {cause}.") from None


def _limit(size: int, gigabytes: float, label: object, advice: str = _UNPACK) -> None:
    if size > gigabytes * 1e9:
        raise UserError(f"{label} unpacks to over the limit of {gigabytes} GB. {advice}")


def scan(stream: IO[bytes], label: object, is_within_cell: Callable[[bytes], bool]) -> None:
    """Before a document is parsed in memory, checks in little of it that it is not too large."""
    for number, block in enumerate(iter(partial(stream.read, MAX_LINE_BYTES), b"")):
        _limit(number * MAX_LINE_BYTES, MAX_IN_MEMORY_GB, label, "Split it into smaller files.")
        if len(block) == MAX_LINE_BYTES and is_within_cell(block):
            raise UserError(
                f"{label}: a cell is over the limit of {MAX_LINE_BYTES:,} bytes. "
                "Give one sentence a cell."
            )


def _listing(path: Path) -> Iterator[_Member]:
    if _is_zip(path):
        with zipfile.ZipFile(path) as zipped:
            yield from (_Member(x.filename, x.file_size) for x in zipped.infolist())
    else:
        with tarfile.open(path) as tar:
            yield from (_Member(x.name, x.size) for x in tar if x.isfile())


def find_members(path: Path, *patterns: str, label: object = None) -> list[_Member]:
    """Checks the whole archive, and lists the members whose paths end in one of the patterns."""
    label, found, total = label or path, [], 0
    with _reading(label):
        for member in _listing(path):
            name = PurePosixPath(member.name)
            if name.is_absolute() or ".." in name.parts:
                raise UserError(f"{label} is refused: its member '{name}' points outside it.")
            _limit(total := total + member.size, MAX_UNPACKED_GB, label)
            matches = any(fnmatchcase(f"/{name}", f"*/{pattern}") for pattern in patterns)
            if matches and not name.name.startswith("._"):  # macOS adds these beside real files
                found.append(member)
    return sorted(found)


@contextmanager
def _opened(path: Path) -> Iterator[Callable[[_Member], IO[bytes]]]:
    """Yields what opens a member. So the archive's index is read once for all of them."""

    def in_zip(member: _Member) -> IO[bytes]:
        try:
            return zipped.open(member.name)
        except RuntimeError as error:  # a password, or an unknown method
            raise UserError(f"{path}: {error}. Unpack it yourself and name the files.") from None

    def in_tar(member: _Member) -> IO[bytes]:
        found = next(x for x in tar if x.name == member.name and x.isfile())
        return tar.extractfile(found) or io.BytesIO()

    if _is_zip(path):
        with _reading(path), zipfile.ZipFile(path) as zipped:
            yield in_zip
    else:
        with _reading(path), tarfile.open(path) as tar:
            yield in_tar


def _contents(path: Path, members: list[_Member]) -> Iterator[tuple[str, bytes]]:
    with _opened(path) as open_member:
        for member in members:
            _limit(member.size, MAX_IN_MEMORY_GB, name := f"{path}:{member.name}")
            with open_member(member) as stream:
                yield name, stream.read()


def read_members(path: Path, *patterns: str) -> Iterator[tuple[str, bytes]]:
    """The name, for messages, and the content of each member that matches."""
    return _contents(path, find_members(path, *patterns))


def _only(path: Path, pattern: str) -> _Member:
    found = find_members(path, pattern)
    if len(found) != 1:
        raise UserError(f"{path} should hold one {pattern}, and holds {len(found)}.")
    return found[0]


def read_member(path: Path, pattern: str) -> tuple[str, bytes]:
    (found,) = _contents(path, [_only(path, pattern)])
    return found


def _lines(path: Path, member: _Member) -> Iterator[str]:
    if _is_zip(path):
        with _opened(path) as open_member, open_member(member) as stream:
            yield from decode_lines(stream, f"{path}:{member.name}")
    else:
        ((name, content),) = _contents(path, [member])
        yield from decode_lines(io.BytesIO(content), name)


def member_lines(path: Path, pattern: str) -> tuple[str, Iterator[str]]:
    member = _only(path, pattern)
    return f"{path}:{member.name}", _lines(path, member)


def aligned_members(path: Path, first: str, second: str) -> Iterator[Pair]:
    names, lines = zip(member_lines(path, first), member_lines(path, second), strict=True)
    return align(lines[0], lines[1], (names[0], names[1]))
