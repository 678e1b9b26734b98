"""`minrisk translate`: raw text in, raw text out, line for line."""

import sys
from argparse import Namespace

from minrisk.data.lines import decode_lines
from minrisk.shipping.translator import Translator


def main(arguments: Namespace) -> None:
    lines = decode_lines(sys.stdin.buffer, "standard input")
    options = {"beam": arguments.beam, "batch_tokens": arguments.batch_tokens}
    translations = Translator(arguments.model).translate(lines, **options)
    sys.stdout.buffer.writelines(f"{line}\n".encode() for line in translations)
