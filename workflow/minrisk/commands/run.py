"""`minrisk run`: Snakemake on the packaged workflow, in the working folder."""

import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from minrisk.orchestration.home import HOME, layered_config


def main(arguments: Namespace) -> None:
    # Snakemake's own message for a faulty YAML file names no line.
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", type=Path, nargs="+", default=[])
    layered_config(parser.parse_known_args(arguments.snakemake)[0].configfile)
    snakemake = [sys.executable, "-m", "snakemake", "--snakefile", str(HOME / "Snakefile")]
    os.execv(sys.executable, [*snakemake, *arguments.snakemake])
