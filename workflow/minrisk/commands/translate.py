"""`minrisk translate`: raw text in, raw text out, line for line."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from minrisk.data.lines import decode_lines
from minrisk.shipping.translator import Translator


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL_DIR")
    parser.add_argument("--beam", type=int, help="1 is greedy search; default: the run's")
    parser.add_argument("--batch-tokens", type=int, help="source tokens in a batch")


def main(arguments: Namespace) -> None:
    lines = decode_lines(sys.stdin.buffer, "standard input")
    options = {"beam": arguments.beam, "batch_tokens": arguments.batch_tokens}
    translations = Translator(arguments.model).translate(lines, **options)
    sys.stdout.buffer.writelines(f"{line}\n".encode() for line in translations)
