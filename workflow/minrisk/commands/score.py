"""`minrisk score`: BLEU, chrF and any other metric of a file."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from minrisk.commands.scoring import add_scoring_arguments, named_metrics, read_outputs
from minrisk.config.metrics import metric_key, metric_title
from minrisk.metrics import corpus
from minrisk.metrics.resampling import Measured
from minrisk.metrics.scorers import build_scorer, shown


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("hypotheses", type=Path, metavar="HYP")
    add_scoring_arguments(parser)


def main(arguments: Namespace) -> None:
    metrics = named_metrics(arguments)
    (lines,), text = read_outputs([arguments.hypotheses], arguments)
    scores = corpus.score(lines, text.references, text.bleu_tokenizer) if text.references else {}
    keys = dict.fromkeys([*(("bleu", "chrf") if scores else ()), *map(metric_key, metrics)])
    for scorer in [build_scorer(x, text) for x in metrics if metric_key(x) not in scores]:
        scores[scorer.key] = None if scorer.counted_lines == 0 else Measured.of(lines, scorer).score
        if scorer.counted_lines is not None:
            scores[f"{scorer.key}_lines"] = scorer.counted_lines
        if scorer.signature:
            scores[f"{scorer.key}_signature"] = scorer.signature
    if arguments.json:
        print(json.dumps(scores))
        return
    width = max(len(metric_title(key)) for key in keys)
    for key in keys:
        signature = scores.get(f"{key}_signature", "")
        score = "none" if scores[key] is None else shown(key, scores[key])
        print(f"{metric_title(key):{width}} {score:>6}  {signature}".rstrip())
