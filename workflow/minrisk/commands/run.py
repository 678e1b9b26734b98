"""`minrisk run`: Snakemake on the packaged workflow, in the working folder."""

import io
import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stderr
from functools import partial
from pathlib import Path

from minrisk.config.yaml_text import HOME
from minrisk.orchestration.console import QuietRun
from minrisk.planning.layers import layered_config


def _lacks_cores(words: list[str]) -> bool:
    """Whether the run is local, and neither the command nor a profile gives its cores."""
    from snakemake.cli import parse_args

    try:
        with redirect_stderr(io.StringIO()):
            given = parse_args(words)[1]
    except SystemExit as ending:
        if not ending.code:  # it has printed its help
            raise
        return False  # Snakemake will name the fault
    except Exception:  # likewise, as for a profile that is not there
        return False
    return given.executor in (None, "local") and given.cores is None and given.jobs is None


def main(arguments: Namespace) -> None:
    from snakemake.cli import main as snakemake

    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", type=Path, nargs="+", default=[])
    # Snakemake's own message for a faulty YAML file names no line.
    layered_config(parser.parse_known_args(arguments.snakemake)[0].configfile)
    words = ["--snakefile", str(HOME / "Snakefile"), *arguments.snakemake]
    if _lacks_cores(words):
        words.insert(0, "--cores=all")
    if "--verbose" in words:
        words.remove("--verbose")  # a second one reaches Snakemake, and adds its debugging
        snakemake(words)
    else:
        sys.exit(QuietRun()(partial(snakemake, words)))
