"""Translate one shard of a dataset's monolingual text into the source language, and binarise it.

The folder OUTPUT holds the pairs as a binarised split, and in text/ as tokenised text.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

import torch

from minrisk.config.datasets import Dataset
from minrisk.data import binary
from minrisk.data.cleaning import fault, length
from minrisk.data.codec import SIDES, Codec
from minrisk.data.lines import Pair, read_own_lines
from minrisk.data.monolingual import monolingual_lines
from minrisk.data.tokenizers import Tokenizer, for_raw_text
from minrisk.errors import UserError
from minrisk.jobs.training import BacktranslateRequest
from minrisk.shipping.translator import Translator
from minrisk.steps.command import log
from minrisk.steps.runner import run_step
from minrisk.storage import staged_folder, write_json, write_lines

CHUNK_LINES = 10_000


def _new_lines(
    dataset: Dataset, request: BacktranslateRequest, dropped: Counter[str]
) -> Iterator[str]:
    """The shard's lines, less the targets of any split: a test set must not be trained on."""
    assert dataset.monolingual is not None
    files = (file for split in request.tokenized for file in split.glob("target.txt"))
    targets = map(read_own_lines, files)  # a `source_only` set has none
    known = {hash(line.casefold()) for line in chain.from_iterable(targets)}
    tokenizer = Tokenizer(dataset.text, dataset.target)
    shards = dataset.monolingual.shards
    for line in islice(monolingual_lines(dataset), request.shard, None, shards):
        words = tokenizer.tokenize(line)
        size = length(words)
        seen = hash(words.casefold()) in known
        if reason := "already in a split" if seen else fault(size, size, dataset.clean):
            dropped[reason] += 1
        else:
            yield line


def _pairs(
    dataset: Dataset, request: BacktranslateRequest, dropped: Counter[str]
) -> Iterator[Pair]:
    reverse, lines = Translator(request.model), _new_lines(dataset, request, dropped)
    if request.decode:
        reverse.decode_as(request.decode)
    source = Tokenizer(for_raw_text(dataset.text), dataset.source)
    target = Tokenizer(dataset.text, dataset.target)
    assert dataset.monolingual is not None
    while chunk := list(islice(lines, CHUNK_LINES)):
        translations = reverse.translate(chunk, beam=dataset.monolingual.beam)
        log.info("translated %d lines", len(chunk))
        for translation, line in zip(translations, chunk, strict=True):
            pair = source.tokenize(translation), target.tokenize(line)
            if reason := fault(length(pair[0]), length(pair[1]), dataset.clean):
                dropped[reason] += 1
            else:
                yield pair


def backtranslate(request: BacktranslateRequest) -> None:
    torch.set_num_threads(request.threads)
    dataset, dropped = request.settings, Counter[str]()
    codec = Codec(request.subwords)
    dataset = dataset.with_text(codec.text)
    pairs = list(_pairs(dataset, request, dropped))
    reasons = ", ".join(f"{count} {reason}" for reason, count in dropped.items()) or "none"
    if not pairs:
        raise UserError(
            f"shard {request.shard} of the monolingual text gave no pairs (dropped: {reasons}). "
            "Give more text or fewer `shards`."
        )
    with staged_folder(request.output, binary.MANIFEST) as folder:
        for side, lines in zip(SIDES, zip(*pairs, strict=True), strict=True):
            write_lines(folder / f"text/{side}.txt", lines)
        write_json(folder / "text/counts.json", {"pairs": len(pairs), "dropped": dropped})
        binary.binarize(folder / "text", codec, folder, threads=1)
    log.info("%d pairs; dropped: %s", len(pairs), reasons)


if __name__ == "__main__":
    run_step(backtranslate, BacktranslateRequest, __doc__)
