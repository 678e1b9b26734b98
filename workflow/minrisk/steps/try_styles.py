"""Translate a test set in each style, and as many times by sampling. Compare them, in JSON."""

from functools import partial

from minrisk.config.decoding import Decoding
from minrisk.data.binary import BinarySplit, read_references, read_sources
from minrisk.data.reading import Ids, Sentence
from minrisk.jobs.evaluation import TryStylesRequest
from minrisk.metrics.eval_set import EvalSet
from minrisk.metrics.variety import variety
from minrisk.models.base import Model
from minrisk.search.lines import sources_of, translate_lines
from minrisk.search.translate import sampled_translations, translate
from minrisk.steps.command import log
from minrisk.steps.runner import run_step
from minrisk.steps.searching import decoding_of, load_on_device
from minrisk.storage import write_json

SAMPLES = 4  # for a model that has no styles to match


def _sampled(model: Model, seed: int, sentences: list[Sentence]) -> list[Ids]:
    search = partial(sampled_translations, seed=seed)
    return translate(model, sources_of(sentences), Decoding(beam=1), search=search)


def try_styles(request: TryStylesRequest) -> None:
    folder = load_on_device(request, [request.model])
    model, ids = folder.model, BinarySplit(request.test, folder.codec).sources
    sources = read_sources(request.test, folder.codec)
    reader, outputs = folder.reader(decoding_of(folder, request.settings)), {}
    if model.styles > 1:
        styles = (decoding_of(folder, request.settings, style=n) for n in range(model.styles))
        outputs["styles"] = [folder.translate_lines(sources, settings, ids) for settings in styles]
    outputs["samples"] = [
        translate_lines(reader, sources, partial(_sampled, model, seed), ids)
        for seed in range(model.styles if model.styles > 1 else SAMPLES)
    ]
    text, figures = EvalSet(folder.codec.text.target, None, read_references(request.test)), {}
    for name, translations in outputs.items():
        lines = [[x.text for x in each] for each in translations]
        figures[name] = {"count": len(lines), **variety(lines, text)}
        log.info(
            "%d %s differ in %.0f%% of the lines", len(lines), name, figures[name]["differing"]
        )
    write_json(request.output, figures)


if __name__ == "__main__":
    run_step(try_styles, TryStylesRequest, __doc__)
