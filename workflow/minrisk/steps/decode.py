"""Translate a binarised test set into OUTPUT, and leave its pieces beside it."""

import time
from argparse import Namespace
from pathlib import Path

from minrisk.config.base import parse
from minrisk.config.decoding import Decoding
from minrisk.data.binary import BinarySplit
from minrisk.data.lengths import cut_long
from minrisk.shipping.devices import choose_device
from minrisk.shipping.model_folder import ModelFolder
from minrisk.steps.command import log, run_step, step_parser
from minrisk.storage import read_json, write_lines


def load_on_device(arguments: Namespace) -> ModelFolder:
    """Several models are an ensemble."""
    device = choose_device(arguments.threads, arguments.allow_cpu)
    folder = ModelFolder.load_ensemble(arguments.model)
    folder.model.to(device)
    return folder


def decode(arguments: Namespace) -> None:
    folder = load_on_device(arguments)
    changes = read_json(arguments.tuned)[0]["decode"] if arguments.tuned else arguments.settings
    settings = parse(Decoding, folder.decoding.model_dump() | changes, "settings")
    split, limit = BinarySplit(arguments.test, folder.codec), folder.model.limits.source_pieces
    sources = cut_long(split.sources, arguments.test, limit)
    started = shown = time.monotonic()

    def report(done: int) -> None:
        nonlocal shown
        if time.monotonic() - shown > 10:
            shown = time.monotonic()
            log.info("%d of %d sentences", done, len(sources))

    outputs, target = folder.translate(sources, settings, report), folder.codec.target
    pieces = (" ".join(target.pieces(ids)) for ids in outputs)
    write_lines(arguments.output.with_suffix(".pieces"), pieces)
    write_lines(arguments.output, map(target.text, outputs))
    seconds = time.monotonic() - started
    search = f"MBR over {settings.mbr.samples} samples" if settings.mbr else f"beam {settings.beam}"
    search += f", reranked by {settings.rerank.name}," if settings.rerank else ""
    log.info("%d sentences with %s in %.1f s", len(outputs), search, seconds)


if __name__ == "__main__":
    parser = step_parser(__doc__, "a run's `decode`")
    parser.add_argument("--model", type=Path, nargs="+", required=True, help="model folders")
    parser.add_argument("--tuned", type=Path, help="from tune_decoding, in place of the settings")
    parser.add_argument("--test", type=Path, required=True, help="a binarised split")
    run_step(decode, parser)
