"""What `score` and `compare` share: reading hypotheses beside their references."""

from argparse import Namespace
from pathlib import Path

from minrisk.data.lines import read_aligned
from minrisk.errors import UserError
from minrisk.evaluation import metrics
from minrisk.evaluation.significance import Output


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
        lines = metrics.join_pieces(lines, arguments.pieces)
    metrics.check_tokenizer(arguments.tokenize)
    return Output(lines, references, arguments.tokenize)
