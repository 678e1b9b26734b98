"""Outputs that appear whole or not at all, and the versions of the stored formats."""

import errno
import glob
import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import psutil

from minrisk.errors import UserError

# Raise a number only together with a migration from the one before, tested on tests/formats/.
FORMAT_VERSIONS = {
    **{"binary": 1, "checkpoint": 1, "codec": 3, "export": 1, "model": 2},
    **{"record": 2, "statistics": 1},
}
PARTIAL = ".partial"  # ends the name of whatever is still being written
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def link(source: str | Path, destination: str | Path) -> None:
    """Give a file a second name, or copy it where the file system has no hard links."""
    Path(destination).parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(Path(source).resolve(), destination)
    except OSError:
        shutil.copy2(source, destination)


def link_tree(source: Path, destination: Path) -> None:
    """`link`, for a file or all the files of a folder."""
    if source.is_dir():
        shutil.copytree(source, destination, symlinks=True, copy_function=link, dirs_exist_ok=True)
    else:
        link(source, destination)


def files_in(path: Path) -> list[Path]:
    """A folder's files at any depth, or the file itself."""
    return sorted(x for x in [path, *path.rglob("*")] if x.is_file())


@contextmanager
def naming_full_disk(path: Path) -> Iterator[None]:
    """A write that fails for lack of room names no file by itself."""
    try:
        yield
    except OSError as error:
        if error.errno in _NO_ROOM and not error.filename:
            error.filename = str(path)
        raise


def _remove_abandoned(path: Path) -> None:
    """Delete the scratch copies of `path` that killed processes left."""
    for scratch in path.parent.glob(f".{glob.escape(path.name)}.*{PARTIAL}"):
        owner = scratch.name.split(".")[-2].removeprefix("old-")
        if owner.isdecimal() and (int(owner) == os.getpid() or not psutil.pid_exists(int(owner))):
            remove(scratch)


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` if the block succeeds, and vanishes if not."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(path)
    scratch, old = (path.with_name(f".{path.name}.{x}{os.getpid()}{PARTIAL}") for x in ("", "old-"))
    try:
        with naming_full_disk(path):
            yield scratch
        if path.exists() and (path.is_dir() or scratch.is_dir()):
            path.replace(old)
        scratch.replace(path)
    finally:
        remove(scratch)
        remove(old)


@contextmanager
def staged_folder(path: Path, marker: str, own: Iterable[str] = ("*",)) -> Iterator[Path]:
    """`staged`, for a folder. It replaces only a folder of its own kind: one with `marker`.

    Entries of that folder which match no pattern of `own` are a user's, and stay.
    """
    if path.exists() and any(path.iterdir()) and not (path / marker).exists():
        raise UserError(f"{path} holds other files and would be replaced. Name a new folder.")
    with staged(path) as scratch:
        scratch.mkdir()
        yield scratch
        for entry in path.glob("*"):
            if not any(map(entry.match, own)) and not (scratch / entry.name).exists():
                link_tree(entry, scratch / entry.name)


def writing(path: Path) -> TextIO:
    return path.open("w", encoding="utf-8", newline="\n")


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with staged(path) as scratch, writing(scratch) as file:
        file.writelines(f"{line}\n" for line in lines)


def write_json(path: Path, content: object) -> None:
    write_lines(path, [json.dumps(content, indent=1, ensure_ascii=False)])


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise UserError(f"{path} is damaged: {error}") from None


def read_note(path: Path) -> dict[str, Any]:
    """A JSON file that one can do without. Empty if it is missing, or a power cut damaged it."""
    try:
        return dict(read_json(path))
    except (FileNotFoundError, UserError):
        return {}


def stamp(kind: str, version: int | None = None) -> dict[str, Any]:
    """The keys that name a stored format and its version: the latest, or the first that will do."""
    return {"format": f"minrisk-{kind}", "format_version": version or FORMAT_VERSIONS[kind]}


def check_stamp(content: Mapping[str, Any], kind: str, path: Path) -> None:
    if content.get("format") != f"minrisk-{kind}":
        raise UserError(f"{path} is not a minrisk {kind} file.")
    if content["format_version"] > FORMAT_VERSIONS[kind]:
        raise UserError(
            f"{path} has format version {content['format_version']}, and this minrisk reads "
            f"up to {FORMAT_VERSIONS[kind]}. Upgrade minrisk."
        )


def read_stamped(path: Path, kind: str) -> dict[str, Any]:
    if not path.is_file():
        raise UserError(f"{path.parent} is not a minrisk {kind} folder: it has no {path.name}.")
    content: dict[str, Any] = read_json(path)
    check_stamp(content, kind, path)
    return content


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
