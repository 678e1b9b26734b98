"""`minrisk score`: BLEU and chrF of any file."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from minrisk.commands.scoring import add_scoring_arguments, read_output
from minrisk.metrics import corpus


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("hypotheses", type=Path, metavar="HYP")
    add_scoring_arguments(parser)


def main(arguments: Namespace) -> None:
    output = read_output(arguments.hypotheses, arguments)
    scores = corpus.score(output.lines, output.references, output.tokenize)
    if arguments.json:
        print(json.dumps(scores))
    else:
        print(f"BLEU {scores['bleu']:6.2f}  {scores['bleu_signature']}")
        print(f"chrF {scores['chrf']:6.2f}  {scores['chrf_signature']}")
