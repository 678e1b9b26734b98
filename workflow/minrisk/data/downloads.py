"""Fetches one file from a mirror folder, an address or PyPI, and checks it."""

import logging
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pooch
import requests

from minrisk.config.corpora import Download
from minrisk.data.archives import TAR_ENDINGS, ZIP_ENDINGS, find_members
from minrisk.data.lines import opened
from minrisk.errors import UserError
from minrisk.storage import sha256

log = logging.getLogger(__name__)

ATTEMPTS = 3
TIMEOUT_SECONDS = 30


def fetch(download: Download, output: Path, mirror: Path | None) -> None:
    if mirror and not mirror.is_dir():
        raise UserError(f"mirror: {mirror} is not a folder.")
    output.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=output.parent, prefix=".") as folder:
        file = Path(folder) / output.name
        if mirror and (mirror / output.name).is_file():
            origin = str(mirror / output.name)
            shutil.copyfile(origin, file)
        else:
            origin = download.url or str(download.pip)
            log.info("fetching %s", origin)
            if failure := (_from_address if download.url else _from_pypi)(origin, file):
                raise UserError(
                    f"could not download {origin}: {failure}. Get it another way, save it as "
                    f"{output.name} in a folder, and name that folder as `mirror` in the config."
                )
        _verify(file, download, origin)
        file.replace(output)
    log.info("%s: %d bytes from %s", output.name, output.stat().st_size, origin)


def _from_address(url: str, file: Path) -> str | None:
    """Returns what went wrong, if anything did."""
    failure = None
    for attempt in range(ATTEMPTS):
        time.sleep(attempt)
        try:
            pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)(url, str(file), None)
        except requests.HTTPError as error:
            failure = str(error).partition(" for url")[0]
        except requests.RequestException as error:
            failure = type(error).__name__
        else:
            return None
    return failure


def _from_pypi(requirement: str, file: Path) -> str | None:
    """Wheels only, so that none of the package's code runs."""
    command = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
    command += ["--dest", str(file.parent), "--", requirement]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        return done.stderr.strip().splitlines()[-1]
    next(file.parent.iterdir()).replace(file)
    return None


def _verify(file: Path, download: Download, origin: str) -> None:
    found = sha256(file)
    if download.sha256 == found:
        return
    if file.name.endswith(ZIP_ENDINGS + TAR_ENDINGS):
        find_members(file, label=origin)
    else:
        try:
            with opened(file) as stream:
                start = stream.read(1 << 20)
                while stream.read(1 << 20):
                    pass
        except UserError as error:
            raise UserError(str(error).replace(str(file), origin)) from None
        if re.match(rb"\s*<(!doctype html|html)", start, re.IGNORECASE):
            raise UserError(f"{origin} is a web page. Give the address of the raw file.")
    if download.sha256:
        raise UserError(
            f"{origin} has the SHA-256 {found}, not {download.sha256}. If it is the right file, "
            f"set downloads.{file.name}.sha256 in the config."
        )
    log.warning("%s has no hash under `downloads` to check. Its SHA-256 is %s", file.name, found)
