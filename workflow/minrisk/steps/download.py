"""Fetch one file and check its hash."""

from argparse import Namespace

from minrisk.config.base import parse
from minrisk.config.corpora import Download
from minrisk.config.files import expanded
from minrisk.data.downloads import fetch
from minrisk.steps.command import run_step, step_parser


def download(arguments: Namespace) -> None:
    mirror = expanded(arguments.mirror) if arguments.mirror else None
    fetch(parse(Download, arguments.settings, "settings"), arguments.output, mirror)


if __name__ == "__main__":
    parser = step_parser(__doc__, "an entry of `downloads`")
    parser.add_argument("--mirror", nargs="?", help="a folder to look in first")
    run_step(download, parser)
