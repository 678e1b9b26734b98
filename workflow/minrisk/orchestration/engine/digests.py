"""The hash of a file's or a folder's content. A file is read again only once it has changed."""

import hashlib
import json
import os
from pathlib import Path

from minrisk.orchestration.notes import read_note
from minrisk.storage import sha256, write_json

CACHE = Path(".snakemake/digests.json")

# What a tokenised or binarised split holds beyond what minrisk 0.1.0 wrote for the same text.
_MANIFESTS = ("counts.json", "binary.json")
_LATER_KEYS = ("text", "defaults", "missing")
_LATER_FILES = ("raw-source.txt", "spelled-targets.json")


def digest_of(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


class Digests:
    def __init__(self) -> None:
        self._known: dict[str, list[str]] = read_note(CACHE)

    def of(self, path: Path) -> str:
        """Empty for what cannot be read. The job that needs it will say why."""
        if path.is_dir():
            return digest_of(self._of_entries(path))
        return self._of_file(path) if path.is_file() and os.access(path, os.R_OK) else ""

    def matches(self, path: Path, digest: str | None) -> bool:
        """A split that is made again from the same text matches its digest from any release."""
        if self.of(path) == digest:
            return True
        manifest = next((path / name for name in _MANIFESTS if (path / name).exists()), None)
        if manifest is None:
            return False
        entries = {x: y for x, y in self._of_entries(path).items() if x not in _LATER_FILES}
        content = {x: y for x, y in read_note(manifest).items() if x not in _LATER_KEYS}
        text = json.dumps(content, indent=1, ensure_ascii=False) + "\n"
        entries[manifest.name] = hashlib.sha256(text.encode()).hexdigest()
        return digest_of(entries) == digest

    def _of_entries(self, folder: Path) -> dict[str, str]:
        """Hidden files do not count: Snakemake and file browsers leave their own."""
        return {x.name: self.of(x) for x in folder.iterdir() if not x.name.startswith(".")}

    def _of_file(self, path: Path) -> str:
        # No program can set a file's ctime back, as `cp -p` and rsync do with its mtime.
        stat = path.stat()
        version = f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
        if self._known.get(str(path), [""])[0] != version:
            self._known[str(path)] = [version, sha256(path)]
        return self._known[str(path)][1]

    def save(self) -> None:
        write_json(CACHE, self._known)
