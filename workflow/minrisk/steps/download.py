"""Fetch one file and check its hash."""

from minrisk.config.files import expanded
from minrisk.data.downloads import fetch
from minrisk.jobs.data import DownloadRequest
from minrisk.steps.runner import run_step


def download(request: DownloadRequest) -> None:
    mirror = expanded(request.mirror) if request.mirror else None
    fetch(request.settings, request.output, mirror, request.published)


if __name__ == "__main__":
    run_step(download, DownloadRequest, __doc__)
