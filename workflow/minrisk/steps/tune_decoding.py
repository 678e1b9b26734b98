"""Try decodings on the validation set, and list them in a JSON file, the best first."""

from typing import Any

import numpy as np

from minrisk.config.decoding import Decoding
from minrisk.config.flat import flattened
from minrisk.config.metrics import better_sign
from minrisk.data.binary import BinarySplit
from minrisk.jobs.evaluation import TuneDecodingRequest
from minrisk.metrics.eval_set import read_eval_set
from minrisk.metrics.resampling import Measured
from minrisk.metrics.scorers import build_scorer, shown
from minrisk.search.shared_beams import SharedBeams
from minrisk.steps.command import log
from minrisk.steps.runner import run_step
from minrisk.steps.searching import load_on_device
from minrisk.storage import write_json


def _what_differs(decodings: list[Decoding]) -> list[dict[str, Any]]:
    settings = [flattened(decoding.model_dump(mode="json")) for decoding in decodings]
    return [
        {key: x for key, x in own.items() if any(other.get(key, ...) != x for other in settings)}
        for own in settings
    ]


def tune_decoding(request: TuneDecodingRequest) -> None:
    asked, folder = request.settings, load_on_device(request, request.model)
    sources = BinarySplit(request.valid, folder.codec).sources
    count = min(asked.sentences or len(sources), len(sources))
    lines = np.linspace(0, len(sources) - 1, count).astype(int)
    text = read_eval_set(request.valid, asked.language).select(lines.tolist())
    scorer, trials = build_scorer(asked.metric, text, str(folder.model.device)), []
    ids, beams = sources.select(lines), SharedBeams(asked.decodings)
    for decoding, values in zip(asked.decodings, _what_differs(asked.decodings), strict=True):
        outputs = folder.translate_lines(text.sources or [], decoding, ids, by_probability=beams)
        score = Measured.of([x.text for x in outputs], scorer).score
        log.info("%s: validation %s %s", values, scorer.key, shown(scorer.key, score))
        trials.append((score, {"values": values, "decode": decoding.model_dump(mode="json")}))
    trials.sort(key=lambda trial: -better_sign(scorer.key) * trial[0])  # a tie goes to the first
    write_json(request.output, [x | {"metric": scorer.key, "score": s} for s, x in trials])


if __name__ == "__main__":
    run_step(tune_decoding, TuneDecodingRequest, __doc__)
