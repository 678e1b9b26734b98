"""`minrisk score`: BLEU and chrF of any file."""

import json
from argparse import Namespace

from minrisk.commands.scoring import read_output
from minrisk.evaluation import metrics


def main(arguments: Namespace) -> None:
    output = read_output(arguments.hypotheses, arguments)
    scores = metrics.score(output.lines, output.references, output.tokenize)
    if arguments.json:
        print(json.dumps(scores))
    else:
        print(f"BLEU {scores['bleu']:6.2f}  {scores['bleu_signature']}")
        print(f"chrF {scores['chrf']:6.2f}  {scores['chrf_signature']}")
