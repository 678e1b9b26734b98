"""`minrisk translate`: raw text in, raw text out, line for line."""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from minrisk.data.lines import decode_lines
from minrisk.shipping.translator import Translator


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "models", type=Path, nargs="+", metavar="MODEL_DIR", help="several are an ensemble"
    )
    parser.add_argument("--beam", type=int, help="1 is greedy search; default: the run's")
    parser.add_argument("--alpha", type=float, help="the length penalty; default: the run's")
    parser.add_argument(
        "--nbest", type=int, metavar="N", help="N scored translations a line, as JSON lines"
    )
    parser.add_argument(
        "--style", type=int, metavar="N", help="a label, from 0, of a model trained on `diversity`"
    )
    parser.add_argument("--batch-tokens", type=int, help="source tokens in a batch")


def main(arguments: Namespace) -> None:
    translator = Translator(*arguments.models)
    sources = list(decode_lines(sys.stdin.buffer, "standard input"))
    names = ("beam", "batch_tokens", "alpha", "style")
    options = {name: getattr(arguments, name) for name in names}
    if arguments.nbest is None:
        lines = translator.translate(sources, **options)
    else:
        lists = translator.n_best(sources, arguments.nbest, **options)
        records = (
            {"source": source, "translations": [each._asdict() for each in found]}
            for source, found in zip(sources, lists, strict=True)
        )
        lines = [json.dumps(record, ensure_ascii=False) for record in records]
    sys.stdout.buffer.writelines(f"{line}\n".encode() for line in lines)
