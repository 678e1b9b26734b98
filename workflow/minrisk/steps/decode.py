"""Translate a binarised test set into OUTPUT, and leave its pieces beside it."""

import time

from minrisk.config.base import parse
from minrisk.config.decoding import Decoding
from minrisk.data.binary import BinarySplit, read_sources
from minrisk.jobs.evaluation import DecodeRequest, TuneDecodingRequest
from minrisk.models.wide_products import widen_products
from minrisk.shipping.devices import choose_device
from minrisk.shipping.model_folder import ModelFolder
from minrisk.steps.command import log
from minrisk.steps.runner import run_step
from minrisk.storage import read_json, write_lines


def load_on_device(request: DecodeRequest | TuneDecodingRequest) -> ModelFolder:
    """Several models are an ensemble."""
    device = choose_device(request.threads, request.allow_cpu)
    widen_products(device)
    return ModelFolder.load_ensemble(request.model).to(device)


def decode(request: DecodeRequest) -> None:
    folder = load_on_device(request)
    given = request.settings.model_dump(exclude_unset=True)
    changes = read_json(request.tuned)[0]["decode"] if request.tuned else given
    settings = parse(Decoding, folder.decoding.model_dump() | changes, "settings")
    ids = BinarySplit(request.test, folder.codec).sources
    sources, reader = read_sources(request.test, folder.codec), folder.reader(settings)
    started = shown = time.monotonic()

    def report(done: int, total: int) -> None:
        nonlocal shown
        if time.monotonic() - shown > 10:
            shown = time.monotonic()
            log.info("%d of %d sentences", done, total)

    outputs = folder.translate_lines(sources, settings, ids, report)
    pieces = (folder.codec.target.pieces(reader.output_ids(x.line, x.outputs)) for x in outputs)
    write_lines(request.output.with_suffix(".pieces"), map(" ".join, pieces))
    write_lines(request.output, (translation.text for translation in outputs))
    seconds = time.monotonic() - started
    search = f"MBR over {settings.mbr.samples} samples" if settings.mbr else f"beam {settings.beam}"
    search += f", reranked by {settings.rerank.name}," if settings.rerank else ""
    log.info("%d sentences with %s in %.1f s", len(outputs), search, seconds)


if __name__ == "__main__":
    run_step(decode, DecodeRequest, __doc__)
