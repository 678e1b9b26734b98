"""Translate a test set in each style, and as many times by sampling. Compare them, in JSON."""

from argparse import Namespace
from functools import partial
from pathlib import Path

from minrisk.config.base import parse
from minrisk.config.decoding import Decoding
from minrisk.data.binary import BinarySplit, read_references
from minrisk.metrics.eval_set import EvalSet
from minrisk.metrics.variety import variety
from minrisk.search.translate import sampled_translations, translate
from minrisk.shipping.devices import choose_device
from minrisk.shipping.model_folder import ModelFolder
from minrisk.steps.command import log, run_step, step_parser
from minrisk.storage import write_json

SAMPLES = 4  # for a model that has no styles to match


def try_styles(arguments: Namespace) -> None:
    folder = ModelFolder.load(arguments.model)
    model = folder.model.to(choose_device(arguments.threads, arguments.allow_cpu))
    sources = BinarySplit(arguments.test, folder.codec).sources
    chosen = folder.decoding.model_dump() | arguments.settings
    outputs = {}
    if model.styles > 1:
        styles = (parse(Decoding, chosen | {"style": n}, "settings") for n in range(model.styles))
        outputs["styles"] = [folder.translate(sources, settings) for settings in styles]
    outputs["samples"] = [
        translate(model, sources, Decoding(beam=1), search=partial(sampled_translations, seed=seed))
        for seed in range(model.styles if model.styles > 1 else SAMPLES)
    ]
    text, figures = EvalSet(folder.codec.text.target, None, read_references(arguments.test)), {}
    for name, translations in outputs.items():
        lines = [list(map(folder.codec.target.text, each)) for each in translations]
        figures[name] = {"count": len(lines), **variety(lines, text)}
        log.info(
            "%d %s differ in %.0f%% of the lines", len(lines), name, figures[name]["differing"]
        )
    write_json(arguments.output, figures)


if __name__ == "__main__":
    parser = step_parser(__doc__, "a run's `decode`")
    parser.add_argument("--model", type=Path, required=True, help="a model folder")
    parser.add_argument("--test", type=Path, required=True, help="a binarised split")
    run_step(try_styles, parser)
