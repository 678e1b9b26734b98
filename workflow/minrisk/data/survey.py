"""What a dataset's splits would hold, found without writing them."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from minrisk.config.datasets import Dataset, split_label
from minrisk.config.files import corpus_files, find, missing_files
from minrisk.data.alignment import misalignments
from minrisk.data.cleaning import UNSPACED, fault, length, misfit
from minrisk.data.formats import read_corpus
from minrisk.data.holdout import HeldOut
from minrisk.data.lines import Pair, align, read_lines
from minrisk.data.splits import kept, share_of
from minrisk.data.tokenizers import Tokenizer

MOST_TOKENISED = 20_000  # lines of each side, spread over the dataset, that go there and back
# Moses never splits a run of these letters and digits, and at worst splits off all else.
_SMALLEST_TOKEN = re.compile("[0-9A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\u017f\u0410-\u044f]+|\\S")


@dataclass
class SplitSurvey:
    name: str
    has_references: bool
    lengths: tuple[list[int], list[int]] = field(default_factory=lambda: ([], []))  # raw words
    dropped: Counter[str] = field(default_factory=Counter)
    duplicates: int = 0  # pairs that an earlier pair equals
    copies: int = 0  # pairs whose target is their source
    in_training: int = 0


@dataclass
class CorpusSurvey:
    files: str
    source_only: bool
    first: Pair = ("", "")
    pairs: int = 0
    faults: Counter[str] = field(default_factory=Counter)  # of a corpus that is cleaned


class Changes(NamedTuple):
    """What a word tokenizer does to one side's lines on their way there and back."""

    language: str
    tokenizer: str
    tried: int
    lines: list[Pair]  # each changed one, before and after


class Survey:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.tokenizers = [Tokenizer(dataset.text, code) for code in dataset.codes]
        self.signs: list[str] = []  # of misalignment
        self.corpora: list[CorpusSurvey] = []
        self._held_out = HeldOut(dataset, self._read("train", watch=False) if dataset.train else ())
        self._training_sources: set[int] = set()
        self.splits = [self._survey(split) for split in dataset.splits]

    def _read(self, split: str, watch: bool) -> Iterator[Pair]:
        for corpus in self.dataset.corpora(split):
            if missing_files(corpus, self.dataset):
                continue
            files = ", ".join(map(str, corpus_files(corpus, self.dataset)))
            found = CorpusSurvey(files, corpus.source_only)
            self.corpora += [found] * watch
            sources, targets = [], []
            for pair in read_corpus(corpus, self.dataset):
                found.first = found.first if all(found.first) else pair
                found.pairs += 1
                sources.append(len(pair[0]))
                targets.append(len(pair[1]))
                yield pair
            if watch:
                self.signs += [f"{found.files}, {x}" for x in misalignments(sources, targets)]

    def _bounds(self, line: str, tokenizer: Tokenizer) -> tuple[int, int]:
        """Of the line's length once it is tokenised."""
        words = len(line.split())
        if tokenizer.kind != "moses" or length(line) != words or UNSPACED.search(line):
            return (exact := length(tokenizer.tokenize(line))), exact
        return words, max(len(_SMALLEST_TOKEN.findall(line)), len(line) // 10)

    def _fault(self, pair: Pair) -> str | None:
        """Tokenising is slow, so it is done only where the verdict could depend on it."""
        (least, most), (fewest, longest) = map(self._bounds, pair, self.tokenizers)
        limits = self.dataset.clean
        if not (fault(least, longest, limits) or fault(most, fewest, limits)):
            return None
        source, target = map(length, map(Tokenizer.tokenize, self.tokenizers, pair))
        return fault(source, target, limits)

    def _survey(self, split: str) -> SplitSurvey:
        dataset, found, seen = (
            self.dataset,
            SplitSurvey(split, self.dataset.has_references(split)),
            set(),
        )

        def judge(pair: Pair) -> str | None:
            if (reason := self._fault(pair)) and split == "train":
                self.corpora[-1].faults[reason] += 1
            return reason or misfit(pair, dataset.clean)

        pairs = self._read(split, watch=bool(dataset.splits[split].corpora))
        if dataset.is_from_training(split):
            pairs = share_of(pairs, self._held_out, dataset, split, found.dropped)
        for pair in kept(pairs, judge, dataset, split, found.dropped):
            for lengths, line in zip(found.lengths, pair, strict=True):
                lengths.append(length(line))
            found.duplicates += hash(pair) in seen
            found.copies += pair[0] == pair[1]
            seen.add(hash(pair))
            if split == "train":
                self._training_sources.add(hash(pair[0].casefold()))
            else:
                found.in_training += hash(pair[0].casefold()) in self._training_sources
        for file in map(find, dataset.splits[split].references):
            names = file, f"the set {split_label(split)}"
            list(align(read_lines(file), map(str, found.lengths[0]), names))
        return found

    @property
    def pairs(self) -> int:
        return sum(corpus.pairs for corpus in self.corpora)

    def changes(self) -> Iterator[Changes]:
        """For each side that has a word tokenizer. Lowercasing is asked for, and no change."""
        cased = self.dataset.text.model_copy(update={"lowercase": False})
        own = [name for name, split in self.dataset.splits.items() if split.corpora]
        for side, code in enumerate(self.dataset.codes):
            if (tokenizer := Tokenizer(cased, code)).kind not in ("moses", "indic"):
                continue
            splits = [x for x in own if side == 0 or self.dataset.has_references(x)]
            lines = (pair[side] for split in splits for pair in self._read(split, watch=False))
            tried = list(islice(lines, 0, None, -(-self.pairs // MOST_TOKENISED) or 1))
            results = ((x, tokenizer.detokenize(tokenizer.tokenize(x))) for x in tried)
            yield Changes(code, tokenizer.kind, len(tried), [x for x in results if x[0] != x[1]])
