"""Builds one tokenised split of a dataset. Only training text is cleaned, and it counts why."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import chain, islice
from typing import NamedTuple, TypeVar

from minrisk.config.datasets import Dataset, Text
from minrisk.data.cleaning import fault, length, misfit
from minrisk.data.formats import read_corpus
from minrisk.data.holdout import HeldOut
from minrisk.data.lines import Pair
from minrisk.data.tokenizers import Tokenizer
from minrisk.data.workers import map_chunks

CHUNK_PAIRS = 1000
Item = TypeVar("Item")


class Example(NamedTuple):
    source: str  # tokenised
    target: str  # tokenised
    raw: Pair


def build_split(
    dataset: Dataset, split: str, counts: Counter[str], threads: int
) -> Iterator[Example]:
    """Stream a split. `counts` gains the number of pairs dropped for each reason."""
    examples = tokenized(raw_pairs(dataset, split, counts), dataset.text, threads)
    return cleaned(examples, dataset, split, counts)


def cleaned(
    examples: Iterable[Example], dataset: Dataset, split: str, counts: Counter[str]
) -> Iterator[Example]:
    def judge(example: Example) -> str | None:
        lengths = length(example.source), length(example.target)
        return fault(*lengths, dataset.clean) or misfit(example.raw, dataset.clean)

    return kept(examples, judge, dataset, split, counts)


def _read(dataset: Dataset, split: str) -> Iterator[Pair]:
    for corpus in dataset.corpora(split):
        yield from read_corpus(corpus, dataset)


def raw_pairs(dataset: Dataset, split: str, counts: Counter[str]) -> Iterator[Pair]:
    """A split's text before tokenising and cleaning."""
    pairs = _read(dataset, split)
    if not dataset.is_from_training(split):
        return pairs
    return share_of(pairs, HeldOut(dataset, _read(dataset, "train")), dataset, split, counts)


def share_of(
    training: Iterable[Pair], held_out: HeldOut, dataset: Dataset, split: str, counts: Counter[str]
) -> Iterator[Pair]:
    if dataset.splits[split].hold_out:
        return (pair for pair in training if held_out.split_of(pair) == split and all(pair))
    return _without(training, lambda _, x: held_out.split_of(x) != "train" and "held out", counts)


def kept(
    items: Iterable[Item],
    judge: Callable[[Item], str | None],
    dataset: Dataset,
    split: str,
    counts: Counter[str],
) -> Iterator[Item]:
    """What cleaning, `every` and `max_pairs` leave of a split. `judge` names an item's fault."""
    if split != "train" and not dataset.splits[split].every:
        return iter(items)
    clean = _without(items, lambda _, item: judge(item), counts)
    if every := dataset.valid.every:
        if split == "valid":
            return islice(clean, every - 1, None, every)
        clean = _without(clean, lambda number, _: number % every == 0 and "held out", counts)
    if most := dataset.clean.max_pairs:
        clean = _without(clean, lambda number, _: number > most and "over max_pairs", counts)
    return clean


def _without(
    items: Iterable[Item], reason_of: Callable[[int, Item], object], counts: Counter[str]
) -> Iterator[Item]:
    for number, item in enumerate(items, 1):
        if reason := reason_of(number, item):
            counts[str(reason)] += 1
        else:
            yield item


@cache
def _tokenizers(settings: str) -> tuple[Tokenizer, Tokenizer]:
    text = Text.model_validate_json(settings)
    return Tokenizer(text, text.source), Tokenizer(text, text.target)


def _tokenize_chunk(pairs: list[Pair], settings: str) -> list[Example]:
    first, second = _tokenizers(settings)
    return [Example(first.tokenize(pair[0]), second.tokenize(pair[1]), pair) for pair in pairs]


def tokenized(pairs: Iterable[Pair], text: Text, threads: int) -> Iterator[Example]:
    work = partial(_tokenize_chunk, settings=text.model_dump_json())
    return chain.from_iterable(map_chunks(work, pairs, CHUNK_PAIRS, threads))
