"""Translate one shard of a dataset's monolingual text into the source language, and binarise it.

The folder OUTPUT holds the pairs as a binarised split, and in text/ as tokenised text.
"""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import torch

from minrisk.config.base import parse
from minrisk.config.datasets import Dataset
from minrisk.data import binary
from minrisk.data.cleaning import fault, length
from minrisk.data.codec import SIDES, Codec
from minrisk.data.lines import Pair, read_own_lines
from minrisk.data.monolingual import monolingual_lines
from minrisk.data.tokenizers import Tokenizer, for_raw_text
from minrisk.errors import UserError
from minrisk.shipping.translator import Translator
from minrisk.steps.command import log, run_step, step_parser
from minrisk.storage import staged_folder, write_json, write_lines

CHUNK_LINES = 10_000


def _new_lines(dataset: Dataset, arguments: Namespace, dropped: Counter[str]) -> Iterator[str]:
    """The shard's lines, less the targets of any split: a test set must not be trained on."""
    assert dataset.monolingual is not None
    targets = (read_own_lines(split / "target.txt") for split in arguments.tokenized)
    known = {hash(line.casefold()) for line in chain.from_iterable(targets)}
    tokenizer = Tokenizer(dataset.text, dataset.target)
    shards = dataset.monolingual.shards
    for line in islice(monolingual_lines(dataset), arguments.shard, None, shards):
        words = tokenizer.tokenize(line)
        size = length(words)
        seen = hash(words.casefold()) in known
        if reason := "already in a split" if seen else fault(size, size, dataset.clean):
            dropped[reason] += 1
        else:
            yield line


def _pairs(dataset: Dataset, arguments: Namespace, dropped: Counter[str]) -> Iterator[Pair]:
    reverse, lines = Translator(arguments.model), _new_lines(dataset, arguments, dropped)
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


def backtranslate(arguments: Namespace) -> None:
    torch.set_num_threads(arguments.threads)
    dataset, dropped = parse(Dataset, arguments.settings, "settings"), Counter[str]()
    codec = Codec(arguments.subwords)
    dataset = dataset.with_text(codec.text)
    pairs = list(_pairs(dataset, arguments, dropped))
    reasons = ", ".join(f"{count} {reason}" for reason, count in dropped.items()) or "none"
    if not pairs:
        raise UserError(
            f"shard {arguments.shard} of the monolingual text gave no pairs (dropped: {reasons}). "
            "Give more text or fewer `shards`."
        )
    with staged_folder(arguments.output, binary.MANIFEST) as folder:
        for side, lines in zip(SIDES, zip(*pairs, strict=True), strict=True):
            write_lines(folder / f"text/{side}.txt", lines)
        write_json(folder / "text/counts.json", {"pairs": len(pairs), "dropped": dropped})
        binary.binarize(folder / "text", codec, folder, threads=1)
    log.info("%d pairs; dropped: %s", len(pairs), reasons)


if __name__ == "__main__":
    parser = step_parser(__doc__, "an entry of `datasets`")
    parser.add_argument("--shard", type=int, required=True, help="counted from 0")
    parser.add_argument("--model", type=Path, required=True, help="the reverse model's folder")
    parser.add_argument("--subwords", type=Path, required=True, help="the dataset's")
    parser.add_argument("--tokenized", type=Path, nargs="+", required=True, help="all its splits")
    run_step(backtranslate, parser)
