"""Translate a test set in each style, and as many times by sampling. Compare them, in JSON."""

from functools import partial

from minrisk.config.base import parse
from minrisk.config.decoding import Decoding
from minrisk.data.binary import BinarySplit, read_references
from minrisk.jobs.evaluation import TryStylesRequest
from minrisk.metrics.eval_set import EvalSet
from minrisk.metrics.variety import variety
from minrisk.search.translate import sampled_translations, translate
from minrisk.shipping.devices import choose_device
from minrisk.shipping.model_folder import ModelFolder
from minrisk.steps.command import log
from minrisk.steps.runner import run_step
from minrisk.storage import write_json

SAMPLES = 4  # for a model that has no styles to match


def try_styles(request: TryStylesRequest) -> None:
    folder = ModelFolder.load(request.model)
    model = folder.model.to(choose_device(request.threads, request.allow_cpu))
    sources = BinarySplit(request.test, folder.codec).sources
    chosen = folder.decoding.model_dump() | request.settings.model_dump(exclude_unset=True)
    outputs = {}
    if model.styles > 1:
        styles = (parse(Decoding, chosen | {"style": n}, "settings") for n in range(model.styles))
        outputs["styles"] = [folder.translate(sources, settings) for settings in styles]
    outputs["samples"] = [
        translate(model, sources, Decoding(beam=1), search=partial(sampled_translations, seed=seed))
        for seed in range(model.styles if model.styles > 1 else SAMPLES)
    ]
    text, figures = EvalSet(folder.codec.text.target, None, read_references(request.test)), {}
    for name, translations in outputs.items():
        lines = [list(map(folder.codec.target.text, each)) for each in translations]
        figures[name] = {"count": len(lines), **variety(lines, text)}
        log.info(
            "%d %s differ in %.0f%% of the lines", len(lines), name, figures[name]["differing"]
        )
    write_json(request.output, figures)


if __name__ == "__main__":
    run_step(try_styles, TryStylesRequest, __doc__)
