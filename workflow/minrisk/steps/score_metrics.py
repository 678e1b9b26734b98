"""Write each sentence's statistics under some metrics into a JSON file."""

from argparse import Namespace
from pathlib import Path

from minrisk.config.base import Settings, parse
from minrisk.config.metrics import Metric
from minrisk.data.lines import align, read_own_lines
from minrisk.metrics.eval_set import read_eval_set, text_settings
from minrisk.metrics.resampling import Measured
from minrisk.metrics.scorers import build_scorer, shown, usable
from minrisk.steps.command import log, run_step, step_parser
from minrisk.storage import write_json


class Asked(Settings):
    metrics: list[Metric]


def score_metrics(arguments: Namespace) -> None:
    text = read_eval_set(arguments.test, text_settings(arguments.subwords).target)
    files, statistics = (arguments.translations, arguments.test), {}
    lines = [x for x, _ in align(read_own_lines(files[0]), text.sources or [], files)]
    for metric in usable(parse(Asked, arguments.settings, "settings").metrics, text):
        measured = Measured.of(lines, scorer := build_scorer(metric, text))
        statistics[scorer.key] = measured.statistics.tolist()
        log.info("%s %s", scorer.key, shown(scorer.key, measured.score))
    write_json(arguments.output, statistics)


if __name__ == "__main__":
    parser = step_parser(__doc__, "{metrics: [ter, ...]}")
    parser.add_argument("--translations", type=Path, required=True)
    parser.add_argument("--test", type=Path, required=True, help="the binarised split")
    parser.add_argument("--subwords", type=Path, required=True)
    run_step(score_metrics, parser)
