"""`minrisk compare`: paired significance tests of any files against a baseline."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from minrisk.commands.scoring import add_scoring_arguments, read_output
from minrisk.metrics.corpus import bleu_metric
from minrisk.metrics.significance import compare

VERDICTS = {"helped": "better", "hurt": "worse", "cannot tell": "cannot tell"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("baseline", type=Path, metavar="BASELINE")
    parser.add_argument("hypotheses", type=Path, nargs="+", metavar="HYP")
    add_scoring_arguments(parser)


def main(arguments: Namespace) -> None:
    baseline = read_output(arguments.baseline, arguments)
    systems = [read_output(path, arguments) for path in arguments.hypotheses]
    signature = str(bleu_metric(baseline.tokenize, baseline.references).get_signature())
    rows = []
    for path, system in zip(arguments.hypotheses, systems, strict=True):
        found = compare([(baseline, system)])
        rows.append(
            {"file": str(path), "bleu": found.bleu, "baseline_bleu": found.baseline_bleu}
            | {"bleu_difference": found.mean, "interval": [found.low, found.high]}
            | {"p_value": found.p_values[0], "verdict": VERDICTS[found.verdict]}
            | {"bleu_signature": signature}
        )
        if not arguments.json:
            print(
                f"{path}: BLEU {found.bleu:.2f} against {found.baseline_bleu:.2f}, "
                f"{found.mean:+z.2f} (95% interval {found.low:+z.2f} to {found.high:+z.2f}), "
                f"p = {found.p_values[0]:.3f}: {VERDICTS[found.verdict]}"
            )
    print(json.dumps(rows) if arguments.json else signature)
