"""The `minrisk` command."""

import argparse
import sys
from importlib import import_module
from pathlib import Path

from minrisk import __version__
from minrisk.errors import UserError, describe
from minrisk.steps.command import log_to_terminal


def _parser() -> argparse.ArgumentParser:
    description = "Sequence-level training of translation models."
    parser = argparse.ArgumentParser(prog="minrisk", description=description)
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)

    init = commands.add_parser("init", help="write a starter config and a Slurm profile")
    init.add_argument("folder", type=Path, metavar="DIR")

    commands.add_parser("run", help="run Snakemake on the workflow, with Snakemake's arguments")

    check = commands.add_parser("check", help="read a config and its data, and report on them")
    check.add_argument("config", type=Path, metavar="CONFIG")
    check.add_argument("datasets", nargs="*", metavar="DATASET", help="default: those it uses")

    status = commands.add_parser("status", help="show how far each run of a study is")
    status.add_argument("studies", nargs="*", metavar="STUDY", help="default: those begun here")
    status.add_argument("--configfile", type=Path, nargs="+", default=[], action="extend")

    translate = commands.add_parser("translate", help="translate standard input, line for line")
    translate.add_argument("model", type=Path, metavar="MODEL_DIR")
    translate.add_argument("--beam", type=int, help="1 is greedy search; default: the run's")
    translate.add_argument("--batch-tokens", type=int, help="source tokens in a batch")

    export = commands.add_parser("export", help="write a Transformer as a CTranslate2 model")
    export.add_argument("model", type=Path, metavar="MODEL_DIR")
    export.add_argument("output", type=Path, metavar="OUT_DIR")
    export.add_argument("--precision", choices=("float32", "int8"), default="float32")

    score = commands.add_parser("score", help="BLEU and chrF of a file, with signatures")
    score.add_argument("hypotheses", type=Path, metavar="HYP")

    compare = commands.add_parser("compare", help="test whether files differ from a baseline")
    compare.add_argument("baseline", type=Path, metavar="BASELINE")
    compare.add_argument("hypotheses", type=Path, nargs="+", metavar="HYP")

    for each in (score, compare):
        each.add_argument(
            "--ref", type=Path, action="append", required=True, help="once for each reference"
        )
        each.add_argument("--tokenize", default="13a", help="a sacreBLEU tokenizer (default: 13a)")
        kinds = ("subword-nmt", "sentencepiece")
        each.add_argument("--pieces", choices=kinds, help="join the hypotheses' pieces first")
        each.add_argument("--json", action="store_true")
    return parser


def main() -> None:
    words = sys.argv[1:]
    if words[:1] == ["run"]:  # all that follows is Snakemake's, even --help
        arguments = argparse.Namespace(command="run", snakemake=words[1:])
    else:
        arguments = _parser().parse_args(words)
    log_to_terminal("minrisk")
    try:
        # Imported on demand: few commands need torch, and only `run` needs Snakemake.
        import_module(f"minrisk.commands.{arguments.command}").main(arguments)
    except (UserError, OSError) as error:
        sys.exit(describe(error))
    except KeyboardInterrupt:
        sys.exit(130)
