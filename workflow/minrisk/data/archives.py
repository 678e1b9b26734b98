"""Reads zip and tar archives in memory. Nothing is ever unpacked to disk."""

import gzip
import io
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from minrisk.data.lines import Pair, align, decode_lines
from minrisk.errors import UserError

ZIP_ENDINGS = (".zip", ".whl")
TAR_ENDINGS = (".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError)


def _wanted(name: str, patterns: tuple[str, ...], archive: object) -> bool:
    if name.startswith("/") or ".." in PurePosixPath(name).parts:
        raise UserError(f"{archive} is refused: its member '{name}' points outside it.")
    return any(fnmatchcase(f"/{name}", f"*/{pattern}") for pattern in patterns)


def read_members(path: Path, *patterns: str, label: object = None) -> dict[str, bytes]:
    """The members whose paths end in one of the patterns, by name."""
    label = label or path
    try:
        if path.name.endswith(ZIP_ENDINGS):
            with zipfile.ZipFile(path) as zipped:
                names = [name for name in zipped.namelist() if _wanted(name, patterns, label)]
                return {name: zipped.read(name) for name in sorted(names)}
        with tarfile.open(path) as tar:
            found = {
                member.name: file.read()
                for member in tar
                if _wanted(member.name, patterns, label) and (file := tar.extractfile(member))
            }
        return dict(sorted(found.items()))
    except _DAMAGE as error:
        cause = str(error).splitlines()[0].rstrip(":")
        raise UserError(f"{label} is not a whole archive: {cause}.") from None


def read_member(path: Path, *patterns: str) -> tuple[str, bytes]:
    """The name, for messages, and the content of the one member that matches."""
    found = read_members(path, *patterns)
    if len(found) != 1:
        raise UserError(f"{path} should hold one {' or '.join(patterns)}, and holds {len(found)}.")
    name, content = found.popitem()
    return f"{path}:{name}", content


def member_lines(path: Path, *patterns: str) -> tuple[str, Iterator[str]]:
    name, content = read_member(path, *patterns)
    return name, decode_lines(io.BytesIO(content), name)


def aligned_members(path: Path, first: str, second: str) -> Iterator[Pair]:
    names, lines = zip(member_lines(path, first), member_lines(path, second), strict=True)
    return align(lines[0], lines[1], (names[0], names[1]))
