"""Fetches one file from a mirror folder, an address or PyPI, and checks it."""

import logging
import re
import shutil
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import pooch
import requests

from minrisk.config.corpora import Download
from minrisk.config.files import PLACEHOLDER
from minrisk.data.archives import TAR_ENDINGS, ZIP_ENDINGS, find_members
from minrisk.data.lines import opened, read_raw_lines
from minrisk.errors import UserError
from minrisk.storage import PARTIAL, read_json, sha256, write_json, write_lines

log = logging.getLogger(__name__)

ATTEMPTS = 3
TIMEOUT_SECONDS = 30
PROBE_SECONDS = 10


def fetch(
    download: Download, output: Path, mirror: Path | None, known_as: Path | None = None
) -> None:
    """From the first origin that gives the right file. Users find it at `known_as`."""
    known_as = known_as or output
    copy, failures = _in_mirror(output.name, mirror), list[str]()
    output.parent.mkdir(parents=True, exist_ok=True)
    for origin in [str(copy)] if copy else download.origins:
        if failures:
            log.warning("%s", failures[-1])
        with TemporaryDirectory(dir=output.parent, prefix=".", suffix=PARTIAL) as folder:
            file = Path(folder) / output.name
            try:
                _get(origin, file, download, bool(copy))
                _verify(file, download, origin, known_as)
            except UserError as error:
                if copy:  # the user put it there, and should know that it is wrong
                    raise
                failures.append(str(error))
                continue
            file.replace(output)
        log.info("%s: %d bytes from %s", output.name, output.stat().st_size, origin)
        return
    message = " ".join([*failures, _mirror_advice(output.name)])
    if not download.optional:
        raise UserError(message)
    message += f" Then add `--forcerun {known_as}`, which retrains what reads it."
    log.warning("going on without the optional %s: %s", output.name, message)
    write_lines(output, [PLACEHOLDER + message])


def locate(name: str, download: Download, mirror: Path | None) -> str:
    """Where a file would come from: the mirror, or the first origin that answers."""
    if copy := _in_mirror(name, mirror):
        return str(copy)
    failures = []
    for origin in download.origins:
        if not (failure := _ask_address(origin) if download.url else _ask_pypi(origin)):
            return origin
        failures.append(f"{origin} does not answer: {failure}.")
    raise UserError(" ".join([*failures, _mirror_advice(name)]))


def _in_mirror(name: str, mirror: Path | None) -> Path | None:
    if mirror and not mirror.is_dir():
        raise UserError(f"mirror: {mirror} is not a folder.")
    return mirror / name if mirror and (mirror / name).is_file() else None


def _mirror_advice(name: str) -> str:
    return (
        f"Get it another way, save it as {name} in a folder, and name that folder as `mirror` in "
        "the config."
    )


def _cause(error: Exception) -> str:
    if isinstance(error, requests.HTTPError):
        return str(error).partition(" for url")[0]
    return type(error).__name__


def _ask_address(url: str) -> str | None:
    """Reads only the reply's head. Not every server takes a HEAD request."""
    try:
        with requests.get(url, stream=True, timeout=PROBE_SECONDS) as reply:
            reply.raise_for_status()
    except (requests.RequestException, ValueError) as error:
        return _cause(error)
    return None


def _ask_pypi(requirement: str) -> str | None:
    options = ["--dry-run", "--ignore-installed", "--retries=0", f"--timeout={PROBE_SECONDS}"]
    return _pip("install", options, requirement)


def _get(origin: str, file: Path, download: Download, mirrored: bool) -> None:
    if mirrored:
        shutil.copyfile(origin, file)
        return
    log.info("fetching %s", origin)
    if failure := (_from_address if download.url else _from_pypi)(origin, file):
        raise UserError(f"could not download {origin}: {failure}.")


def _from_address(url: str, file: Path) -> str | None:
    """Returns what went wrong, if anything did."""
    failure = None
    for attempt in range(ATTEMPTS):
        time.sleep(attempt)
        try:
            pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)(url, str(file), None)
        except (requests.RequestException, ValueError) as error:
            failure = _cause(error)
        else:
            return None
    return failure


def _pip(action: str, options: list[str], requirement: str) -> str | None:
    """Wheels only, so that none of the package's code runs. Returns what went wrong."""
    command = [sys.executable, "-m", "pip", action, "--no-deps", "--only-binary=:all:", *options]
    done = subprocess.run(
        [*command, "--", requirement], capture_output=True, text=True, check=False
    )
    return done.stderr.strip().rpartition("\n")[2] or "pip failed" if done.returncode else None


def _from_pypi(requirement: str, file: Path) -> str | None:
    if failure := _pip("download", ["--dest", str(file.parent)], requirement):
        return failure
    next(file.parent.iterdir()).replace(file)
    return None


@contextmanager
def _named(file: Path, origin: str) -> Iterator[None]:
    """Errors name where the scratch file came from."""
    try:
        yield
    except UserError as error:
        raise UserError(str(error).replace(str(file), origin)) from None


def _verify(file: Path, download: Download, origin: str, output: Path) -> None:
    found = sha256(file)
    if most := download.text_lines:  # no other job reads it until the reverse run has trained
        with _named(file, origin):
            deque(islice(read_raw_lines(file), None if most == "all" else most), maxlen=0)
    if download.sha256 == found:
        return
    if file.name.endswith(ZIP_ENDINGS + TAR_ENDINGS):
        find_members(file, label=origin)
    else:
        with _named(file, origin), opened(file) as stream:
            start = stream.read(1 << 20)
            while stream.read(1 << 20):
                pass
        if re.match(rb"\s*<(!doctype html|html)", start, re.IGNORECASE):
            raise UserError(f"{origin} is a web page. Give the address of the raw file.")
    if download.sha256:
        raise UserError(
            f"{origin} has the SHA-256 {found}, not {download.sha256}. If it is the right file, "
            f"set downloads.{file.name}.sha256 in the config."
        )
    _hold_to_first_hash(found, download, origin, output.with_name(f"{output.name}.sha256.json"))


def _hold_to_first_hash(found: str, download: Download, origin: str, record: Path) -> None:
    """Where the config gives no hash. An entry whose addresses are all new is a new file."""
    origins = download.origins
    first = read_json(record) if record.exists() else {"origins": []}
    if set(origins).isdisjoint(first["origins"]):
        write_json(record, {"sha256": found, "origins": origins})
        log.warning("no hash is known for %s, so later downloads are held to %s", origin, found)
    elif first["sha256"] != found:
        raise UserError(
            f"{origin} has the SHA-256 {found}, but its first download had {first['sha256']}. If "
            f"the new file is the right one, delete {record}."
        )
