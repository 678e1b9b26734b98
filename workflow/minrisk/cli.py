"""The `minrisk` command. Each subcommand's module has `add_arguments` and `main`."""

import argparse
import sys
from importlib import import_module

from minrisk import __version__
from minrisk.errors import UserError, describe
from minrisk.steps.command import log_to_terminal

COMMANDS = {
    "init": "write a starter config and a Slurm profile",
    "run": "run Snakemake on the workflow, with Snakemake's arguments",
    "check": "read a config and its data, and report on them",
    "doctor": "say whether a study will run here, and for how long",
    "status": "show how far each run of a study is",
    "clean": "list, or delete, the results that no study needs",
    "translate": "translate standard input, line for line",
    "export": "write a model for CTranslate2, transformers or peft",
    "score": "score a file by BLEU, chrF or any other metric",
    "compare": "test whether files differ from a baseline, by any metric",
}


def _parse(words: list[str]) -> argparse.Namespace:
    if words[:1] == ["run"]:  # all that follows is Snakemake's, even --help
        return argparse.Namespace(command="run", snakemake=words[1:])
    description = "Sequence-level training of translation models."
    parser = argparse.ArgumentParser(prog="minrisk", description=description)
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, allow_abbrev=name != "doctor")
        # Only the chosen one is imported: few commands need torch, and only some Snakemake.
        if words[:1] == [name]:
            import_module(f"minrisk.commands.{name}").add_arguments(command)
    if words[:1] == ["doctor"]:
        arguments, others = parser.parse_known_args(words)
        return argparse.Namespace(**vars(arguments), snakemake=others)
    return parser.parse_args(words)


def main() -> None:
    log_to_terminal("minrisk")
    try:
        arguments = _parse(sys.argv[1:])
        import_module(f"minrisk.commands.{arguments.command}").main(arguments)
    except (UserError, OSError) as error:
        sys.exit(describe(error))
    except KeyboardInterrupt:
        sys.exit(130)
