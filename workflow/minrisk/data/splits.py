"""Builds one tokenised split of a dataset. Only training text is cleaned, and it counts why."""

import hashlib
import heapq
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import chain, islice
from typing import NamedTuple

from minrisk.config.datasets import Dataset, Text
from minrisk.data.formats import read_corpus
from minrisk.data.lines import Pair
from minrisk.data.tokenizers import Tokenizer
from minrisk.data.workers import map_chunks
from minrisk.errors import UserError

CHUNK_PAIRS = 1000
UNSPACED_LANGUAGES = frozenset(("zh", "ja", "th", "km", "lo", "my", "bo"))


class Example(NamedTuple):
    source: str  # tokenised
    target: str  # tokenised
    raw_target: str


def build_split(
    dataset: Dataset, split: str, counts: Counter[str], threads: int
) -> Iterator[Example]:
    """Stream a split. `counts` gains the number of pairs dropped for each reason."""
    pairs = _read(dataset, split)
    if not dataset.is_from_training(split):
        return _tokenized(pairs, dataset.text, threads)
    held_out = _held_out(dataset)
    if dataset.splits[split].hold_out:
        chosen = (pair for pair in pairs if held_out.get(_source_key(pair)) == split)
        return _tokenized(chosen, dataset.text, threads)
    examples = _tokenized(_without(pairs, held_out, counts), dataset.text, threads)
    examples = _cleaned(examples, dataset, counts)
    if every := dataset.valid.every:
        if split == "valid":
            return islice(examples, every - 1, None, every)
        examples = _skipping(examples, every, counts)
    return _at_most(examples, dataset.clean.max_pairs, counts)


def _read(dataset: Dataset, split: str) -> Iterator[Pair]:
    for corpus in dataset.corpora(split):
        yield from read_corpus(corpus, dataset)


def _source_key(pair: Pair) -> bytes:
    """Equal for sources that differ only in case, and a fixed random order of the others."""
    return hashlib.blake2b(pair[0].casefold().encode(), digest_size=8).digest()


def _held_out(dataset: Dataset) -> dict[bytes, str]:
    """The split of each held-out source sentence. All its translations go with it."""
    slots = [name for name, split in dataset.splits.items() for _ in range(split.hold_out or 0)]
    if not slots:
        return {}
    keys = {_source_key(pair) for pair in _read(dataset, "train") if all(pair)}
    if len(slots) >= len(keys):
        raise UserError(
            f"`hold_out` asks for {len(slots)} sentences in all, but the training text has only "
            f"{len(keys)} distinct ones."
        )
    return dict(zip(heapq.nsmallest(len(slots), keys), slots, strict=True))


def _without(
    pairs: Iterable[Pair], held_out: dict[bytes, str], counts: Counter[str]
) -> Iterator[Pair]:
    for pair in pairs:
        if held_out and _source_key(pair) in held_out:
            counts["held out"] += 1
        else:
            yield pair


def _skipping(examples: Iterable[Example], every: int, counts: Counter[str]) -> Iterator[Example]:
    for number, example in enumerate(examples, 1):
        if number % every:
            yield example
        else:
            counts["held out"] += 1


def _at_most(
    examples: Iterable[Example], limit: int | None, counts: Counter[str]
) -> Iterator[Example]:
    for number, example in enumerate(examples):
        if limit is None or number < limit:
            yield example
        else:
            counts["over max_pairs"] += 1


def _length(words: str, language: str) -> int:
    """In words. Where a script has no spaces, two characters count as one."""
    return (len(words) + 1) // 2 if language in UNSPACED_LANGUAGES else len(words.split())


def _cleaned(
    examples: Iterable[Example], dataset: Dataset, counts: Counter[str]
) -> Iterator[Example]:
    limits = dataset.clean
    for example in examples:
        shorter, longer = sorted(map(_length, example[:2], (dataset.source, dataset.target)))
        if shorter < limits.min_length:
            counts["too short" if shorter else "empty"] += 1
        elif limits.max_length and longer > limits.max_length:
            counts["too long"] += 1
        elif limits.max_ratio and longer / shorter > limits.max_ratio:
            counts["length ratio"] += 1
        else:
            yield example


@cache
def _tokenizers(settings: str) -> tuple[Tokenizer, Tokenizer]:
    text = Text.model_validate_json(settings)
    return Tokenizer(text, text.source), Tokenizer(text, text.target)


def _tokenize_chunk(pairs: list[Pair], settings: str) -> list[Example]:
    first, second = _tokenizers(settings)
    return [Example(first.tokenize(src), second.tokenize(tgt), tgt) for src, tgt in pairs]


def _tokenized(pairs: Iterator[Pair], text: Text, threads: int) -> Iterator[Example]:
    work = partial(_tokenize_chunk, settings=text.model_dump_json())
    return chain.from_iterable(map_chunks(work, pairs, CHUNK_PAIRS, threads))
