"""`minrisk score`: BLEU and chrF of any file."""

import json
from argparse import Namespace

from minrisk.data.lines import read_aligned
from minrisk.errors import UserError
from minrisk.evaluation import metrics


def main(arguments: Namespace) -> None:
    pairs = list(read_aligned(arguments.hypotheses, arguments.ref))
    if not pairs:
        raise UserError(f"{arguments.hypotheses} and {arguments.ref} are empty.")
    hypotheses, references = map(list, zip(*pairs, strict=True))
    if arguments.pieces:
        hypotheses = metrics.join_pieces(hypotheses, arguments.pieces)
    scores = metrics.score(hypotheses, references, arguments.tokenize)
    if arguments.json:
        print(json.dumps(scores))
    else:
        print(f"BLEU {scores['bleu']:6.2f}  {scores['bleu_signature']}")
        print(f"chrF {scores['chrf']:6.2f}  {scores['chrf_signature']}")
