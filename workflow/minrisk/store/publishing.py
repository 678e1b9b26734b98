"""Publishes jobs' results from the store, under the names that the config gives them.

A published file is replaced only if the store holds its content. Any other is a user's: it stays
where it is, or moves to STORE/displaced if a result needs its name.
"""

import json
import os
import shutil
import time
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from minrisk.config import paths
from minrisk.config.decoding import Decoding
from minrisk.storage import files_in, link, read_json, remove, staged
from minrisk.store.digests import file_digest
from minrisk.store.folders import JobFolder, job_folders

DISPLACED = paths.STORE / "displaced"
EARLIER = paths.STORE / "0.1.0"  # all that `results` held when the store was made
MODEL_MANIFEST = "model.json"
# People edit such files in place, which through a hard link would change the store.
COPIED_ENDINGS = (".txt", ".json", ".jsonl", ".md", ".tex", ".tsv", ".html", ".log", ".pieces")
MOST_COPIED_BYTES = 2**22


class Place(NamedTuple):
    """A published path, and the name in a job's folder of what belongs there."""

    path: Path
    name: str
    live: bool = False  # a symbolic link shows it while the job is unfinished
    decoding: Callable[[], Decoding] | None = None  # for a model, which many runs may share


def _manifest(place: Place, stored: Path) -> bytes:
    """A model's manifest, with the decoding of the run that it is published for."""
    assert place.decoding is not None
    manifest, decoding = read_json(stored), place.decoding()
    if Decoding(**manifest["decode"]) == decoding:
        return stored.read_bytes()
    manifest["decode"] = decoding.model_dump(mode="json")
    return f"{json.dumps(manifest, indent=1, ensure_ascii=False)}\n".encode()


def _put(source: Path | bytes, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(source, bytes):
        destination.write_bytes(source)
    elif source.suffix in COPIED_ENDINGS and source.stat().st_size < MOST_COPIED_BYTES:
        shutil.copyfile(source, destination)
    else:
        link(source, destination)


def _holds(file: Path, source: Path | bytes) -> bool:
    if not file.is_file():
        return False
    if isinstance(source, bytes):
        return file.read_bytes() == source
    return file.samefile(source) or file_digest(file) == file_digest(source)


class Publisher:
    """It goes by the store as it first finds it, so make a new one once more jobs have finished."""

    def __init__(self, displaced: dict[Path, Path] | None = None) -> None:
        """`displaced` gains the place to which each of a user's files has moved."""
        self._displaced = {} if displaced is None else displaced

    @cached_property
    def _stored(self) -> set[str]:
        """The hash of every file that a finished job has left."""
        return {x for folder in job_folders() for x in folder.record.get("files", {}).values()}

    def is_stored(self, file: Path) -> bool:
        """Whether deleting a published file would lose nothing."""
        if file.is_symlink() or file.name == MODEL_MANIFEST:
            return True
        earlier = EARLIER / file.relative_to(paths.RESULTS)
        return _holds(earlier, file) or file_digest(file) in self._stored

    def _displace(self, file: Path) -> None:
        kept = DISPLACED / time.strftime("%Y-%m-%d-%H%M%S") / file.relative_to(paths.RESULTS)
        link(file, kept)
        self._displaced[file] = kept

    def withdraw(self, path: Path) -> None:
        """Delete what the store holds of a published file or folder."""
        if path.is_symlink():
            path.unlink()
        elif path.is_dir():
            for entry in list(path.iterdir()):
                self.withdraw(entry)
            if not any(path.iterdir()):
                path.rmdir()
        elif path.exists() and self.is_stored(path):
            path.unlink()

    def show_live(self, folder: JobFolder, place: Place) -> None:
        source = folder.folder / place.name
        target = Path(os.path.relpath(source.resolve(), place.path.parent.resolve()))
        if not source.exists() or (place.path.is_symlink() and place.path.readlink() == target):
            return
        self.withdraw(place.path)
        for file in files_in(place.path):
            self._displace(file)
        remove(place.path)
        place.path.parent.mkdir(parents=True, exist_ok=True)
        place.path.symlink_to(target)

    def publish(self, folder: JobFolder, place: Place) -> bool:
        """Make a place show a finished job's result. Returns whether it showed anything else."""
        source, path = folder.folder / place.name, place.path
        if path.is_symlink() or not source.exists():
            self.withdraw(path)
        if not source.exists():
            return False
        wanted: dict[Path, Path | bytes] = {x.relative_to(source): x for x in files_in(source)}
        if place.decoding:
            wanted[Path(MODEL_MANIFEST)] = _manifest(place, source / MODEL_MANIFEST)
        present = {file.relative_to(path): file for file in files_in(path)}
        changed = [name for name, x in wanted.items() if not _holds(path / name, x)]
        users = [x for x, file in present.items() if x not in wanted and not self.is_stored(file)]
        if not changed and len(present) == len(wanted) + len(users):
            return False
        with staged(path) as scratch:
            for name, content in (wanted | {name: present[name] for name in users}).items():
                _put(content, scratch / name)
            for name in changed:
                if name in present and not self.is_stored(present[name]):
                    self._displace(present[name])
        return any(name in present and name.name != MODEL_MANIFEST for name in changed)

    def withdraw_beside(self, model: Path, kept: Iterable[Path]) -> None:
        """Delete what an earlier model left in a run's folder, such as its translations."""
        for entry in set(model.parent.glob("[!.]*")) - {model, *kept}:
            self.withdraw(entry)
