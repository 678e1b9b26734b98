"""Hashes of files. A large file is read again only once it has changed."""

import hashlib
import json
from codecs import BOM_UTF8
from collections.abc import Callable
from functools import cache
from pathlib import Path

from minrisk.storage import read_note, sha256, write_json

CACHE = Path(".snakemake/digests.json")
CHUNK_BYTES = 2**20


def digest_of(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


@cache
def _known() -> dict[str, list[str]]:
    return read_note(CACHE)


def _remembered(hash_file: Callable[[Path], str], path: Path) -> str:
    stat = path.stat()
    if stat.st_size < CHUNK_BYTES:
        return hash_file(path)
    # No program can set a file's ctime back, as `cp -p` and rsync do with its mtime.
    version = f"{stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
    name = f"{hash_file.__name__} {path}"
    if _known().get(name, [""])[0] != version:
        _known()[name] = [version, hash_file(path)]
    return _known()[name][1]


def save_digests() -> None:
    if _known():
        write_json(CACHE, _known())


def _hash_lines(path: Path) -> str:
    digest, last = hashlib.sha256(), b"\n"
    with path.open("rb") as file:
        if file.read(len(BOM_UTF8)) != BOM_UTF8:
            file.seek(0)
        while chunk := file.read(CHUNK_BYTES) + file.readline(CHUNK_BYTES):
            digest.update(last := chunk.replace(b"\r\n", b"\n"))
    digest.update(b"" if last.endswith(b"\n") else b"\n")
    return digest.hexdigest()


def file_digest(path: Path) -> str:
    return _remembered(sha256, path)


def text_digest(path: Path) -> str:
    """The same for a file with other line ends, a byte order mark, or no last line end."""
    return _remembered(_hash_lines, path)
