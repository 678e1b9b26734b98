"""What `score` and `compare` share: reading hypotheses beside their references."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from minrisk.data.lines import read_aligned
from minrisk.errors import UserError
from minrisk.metrics import corpus
from minrisk.metrics.significance import Output


def add_scoring_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--ref", type=Path, action="append", required=True, help="once for each reference"
    )
    parser.add_argument("--tokenize", default="13a", help="a sacreBLEU tokenizer (default: 13a)")
    parser.add_argument(
        "--pieces",
        choices=("subword-nmt", "sentencepiece"),
        help="join the hypotheses' pieces first",
    )
    parser.add_argument("--json", action="store_true")


def read_output(path: Path, arguments: Namespace) -> Output:
    references = []
    for file in arguments.ref:
        if not (pairs := list(read_aligned(path, file))):
            raise UserError(f"{path} and {file} are empty.")
        lines, expected = map(list, zip(*pairs, strict=True))
        references.append(expected)
    # The files can differ only in blank lines at their ends.
    lines, *references = map(list, zip(*zip(lines, *references, strict=False), strict=True))
    if arguments.pieces:
        lines = corpus.join_pieces(lines, arguments.pieces)
    corpus.check_tokenizer(arguments.tokenize)
    return Output(lines, references, arguments.tokenize)
