"""Write each sentence's statistics under some metrics into a JSON file."""

import os

from minrisk.data.lines import align, read_own_lines
from minrisk.jobs.evaluation import ScoreMetricsRequest
from minrisk.metrics.eval_set import read_eval_set, text_settings
from minrisk.metrics.resampling import Measured
from minrisk.metrics.scorers import build_scorer, shown, usable
from minrisk.steps.command import log
from minrisk.steps.runner import run_step
from minrisk.storage import write_json


def score_metrics(request: ScoreMetricsRequest) -> None:
    text = read_eval_set(request.test, text_settings(request.subwords).target)
    files, statistics = (request.translations, request.test), {}
    lines = [x for x, _ in align(read_own_lines(files[0]), text.sources or [], files)]
    device = "cpu"
    if os.environ.get("CUDA_VISIBLE_DEVICES"):  # else torch need not be imported
        from minrisk.shipping.devices import choose_device

        device = str(choose_device(request.threads, request.allow_cpu))
    for metric in usable(request.settings.metrics, text):
        measured = Measured.of(lines, scorer := build_scorer(metric, text, device))
        statistics[scorer.key] = measured.statistics.tolist()
        log.info("%s %s", scorer.key, shown(scorer.key, measured.score))
    write_json(request.output, statistics)


if __name__ == "__main__":
    run_step(score_metrics, ScoreMetricsRequest, __doc__)
