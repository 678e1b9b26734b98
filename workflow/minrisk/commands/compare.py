"""`minrisk compare`: paired significance tests of any files against a baseline."""

import json
import math
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from minrisk.commands.scoring import add_scoring_arguments, named_metrics, read_outputs
from minrisk.config.metrics import metric_title
from minrisk.errors import UserError
from minrisk.metrics.resampling import Measured
from minrisk.metrics.scorers import Scorer, build_scorer, shown
from minrisk.metrics.significance import Difference, compare, scope
from minrisk.metrics.verdicts import level_for, sizes_that_tell


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("baseline", type=Path, metavar="BASELINE")
    parser.add_argument("hypotheses", type=Path, nargs="+", metavar="HYP")
    parser.add_argument(
        "--seeds", type=int, default=1, metavar="N", help="N files in a row are one system's seeds"
    )
    parser.add_argument(
        "--margin", type=float, help="a smaller difference in the first metric does not matter"
    )
    add_scoring_arguments(parser)


def _advice(found: Difference) -> str:
    """What it would take to tell. Empty where there is nothing to tell."""
    if found.outcome != "cannot tell" or found.identical:
        return ""
    have = found.uncertainty.size
    sizes = sizes_that_tell(
        have, lambda size: found.expected_with(size, found.level).outcome != "cannot tell"
    )
    ways = [
        " and ".join(
            [f"{size.seeds} seeds"] * (size.seeds > have.seeds)
            + [f"{size.sentences:,} test sentences"] * (size.sentences > have.sentences)
        )
        for size in filter(None, sizes)
    ]
    if not ways:
        return "Not even a million sentences would tell."
    return f"If it is real, about {' or '.join(ways)} would tell."


def _test(found: Difference) -> dict[str, Any]:
    """With one seed, `p_value` is sacreBLEU's own. The verdict always goes by the interval."""
    return {
        "low": found.low,
        "high": found.high,
        "interval": [found.low, found.high],
        "by_seed": found.by_seed,
        "p_value": found.p_value if len(found.by_seed) > 1 else found.bootstrap_p_values[0],
        "p_uncorrected": found.p_value,
        "p_corrected": found.corrected_p,
        "verdict": found.outcome,
        "advice": _advice(found),
    }


def _scores(scorer: Scorer, before: float, after: float) -> dict[str, Any]:
    key = scorer.key
    scores = {key: after, f"baseline_{key}": before, f"{key}_difference": after - before}
    return scores | ({f"{key}_signature": scorer.signature} if scorer.signature else {})


def _line(files: list[Path], found: Difference) -> str:
    after, before = (shown(found.metric, x) for x in (found.score, found.baseline_score))
    opening = f"{', '.join(map(str, files))}: {metric_title(found.metric)} {after} against {before}"
    if found.identical:
        return f"{opening}, with the same translations: {found.outcome}"
    p_value = "p < 0.001" if found.corrected_p < 0.001 else f"p = {found.corrected_p:.3f}"
    verdict = ". ".join(filter(None, (found.outcome, _advice(found))))
    return f"{opening}, {found.amount} ({found.interval}; {p_value}): {verdict}"


def main(arguments: Namespace) -> None:
    paths, seeds = [arguments.baseline, *arguments.hypotheses], arguments.seeds
    if seeds < 1 or len(paths) % seeds or len(paths) < 2 * seeds:
        raise UserError(
            f"--seeds {seeds} does not fit {len(paths)} files. Give that many for the baseline, "
            "then as many for each system."
        )
    if arguments.margin is not None and not 0 < arguments.margin < math.inf:
        raise UserError(f"--margin is a difference above 0, not {arguments.margin}.")
    metrics = named_metrics(arguments) or ["bleu"]
    outputs, text = read_outputs(paths, arguments)
    groups = [slice(first, first + seeds) for first in range(0, len(paths), seeds)]
    scorers = {x: build_scorer(x, text) for x in [*metrics, *["bleu"] * bool(text.references)]}
    for scorer in (x for x in scorers.values() if x.counted_lines == 0):
        raise UserError(f"there is nothing to compare by {scorer.key}: {scorer.signature}.")
    measured = {
        x: [Measured.of(lines, scorer) for lines in outputs] for x, scorer in scorers.items()
    }
    verdicts = (len(groups) - 1) * len(metrics)
    level, note, results = level_for([seeds], verdicts), scope(seeds, verdicts), []
    for own in groups[1:]:
        found = [compare(measured[x][groups[0]], measured[x][own]) for x in metrics]
        found = [replace(x, level=level) for x in found]
        found[0] = replace(found[0], margin=arguments.margin)
        result = {"file": str(paths[own][0]), "files": list(map(str, paths[own]))} | _test(found[0])
        for metric, scorer in scorers.items():
            means = (fmean(x.score for x in measured[metric][side]) for side in (groups[0], own))
            result |= _scores(scorer, *means)
        by_metric = {x.metric: {"difference": x.mean} | _test(x) for x in found}
        results.append(result | {"metric": found[0].metric, "metrics": by_metric, "note": note})
        if not arguments.json:
            print(*(_line(paths[own], x) for x in found), sep="\n")
    signatures = filter(None, (scorers[metric].signature for metric in metrics))
    print(json.dumps(results) if arguments.json else "\n".join([note, *signatures]))
