"""Translate a binarised test set into OUTPUT, and leave its pieces beside it."""

import time

from minrisk.data.binary import BinarySplit, read_sources
from minrisk.jobs.evaluation import DecodeRequest
from minrisk.steps.command import log
from minrisk.steps.runner import run_step
from minrisk.steps.searching import decoding_of, load_on_device
from minrisk.storage import write_lines


def decode(request: DecodeRequest) -> None:
    folder = load_on_device(request, request.model)
    settings = decoding_of(folder, request.settings, request.tuned)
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
