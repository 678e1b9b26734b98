"""Try decodings on the validation set, and list them in a JSON file, the best first."""

from argparse import Namespace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveInt

from minrisk.config.base import Settings, parse
from minrisk.config.decoding import Decoding
from minrisk.config.flat import flattened
from minrisk.config.metrics import Metric, better_sign
from minrisk.data.binary import BinarySplit
from minrisk.data.lengths import cut_long
from minrisk.metrics.eval_set import read_eval_set
from minrisk.metrics.resampling import Measured
from minrisk.metrics.scorers import build_scorer, shown
from minrisk.steps.command import log, run_step, step_parser
from minrisk.steps.decode import load_on_device
from minrisk.storage import write_json


class Trials(Settings):
    language: str
    metric: Metric = "bleu"
    sentences: PositiveInt | None = None  # an evenly spaced sample
    decodings: Annotated[list[Decoding], Field(min_length=1)]


def _what_differs(decodings: list[Decoding]) -> list[dict[str, Any]]:
    settings = [flattened(decoding.model_dump(mode="json")) for decoding in decodings]
    return [
        {key: x for key, x in own.items() if any(other.get(key, ...) != x for other in settings)}
        for own in settings
    ]


def tune_decoding(arguments: Namespace) -> None:
    asked, folder = parse(Trials, arguments.settings, "settings"), load_on_device(arguments)
    sources = cut_long(BinarySplit(arguments.valid, folder.codec).sources, arguments.valid)
    count = min(asked.sentences or len(sources), len(sources))
    lines = np.linspace(0, len(sources) - 1, count).astype(int)
    text = read_eval_set(arguments.valid, asked.language).select(lines.tolist())
    scorer, trials = build_scorer(asked.metric, text, str(folder.model.device)), []
    for decoding, values in zip(asked.decodings, _what_differs(asked.decodings), strict=True):
        outputs = folder.translate(sources.select(lines), decoding)
        score = Measured.of(list(map(folder.codec.target.text, outputs)), scorer).score
        log.info("%s: validation %s %s", values, scorer.key, shown(scorer.key, score))
        trials.append((score, {"values": values, "decode": decoding.model_dump(mode="json")}))
    trials.sort(key=lambda trial: -better_sign(scorer.key) * trial[0])  # a tie goes to the first
    write_json(arguments.output, [x | {"metric": scorer.key, "score": s} for s, x in trials])


if __name__ == "__main__":
    parser = step_parser(__doc__, "{language: en, metric: bleu, decodings: [{alpha: 1}, ...]}")
    parser.add_argument("--model", type=Path, nargs="+", required=True, help="model folders")
    parser.add_argument("--valid", type=Path, required=True, help="a binarised split")
    run_step(tune_decoding, parser)
