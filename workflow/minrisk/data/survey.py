"""What a dataset's splits would hold, found without writing or tokenising them."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from minrisk.config.datasets import Dataset
from minrisk.config.files import corpus_files, find
from minrisk.data.alignment import misalignments
from minrisk.data.cleaning import fault, length
from minrisk.data.formats import read_corpus
from minrisk.data.holdout import HeldOut
from minrisk.data.lines import Pair, align, read_lines
from minrisk.data.splits import kept, share_of
from minrisk.data.tokenizers import Tokenizer

# Moses never splits a run of these letters and digits, and at worst splits off all else.
_SMALLEST_TOKEN = re.compile("[0-9A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\u017f\u0410-\u044f]+|\\S")


@dataclass
class SplitSurvey:
    name: str
    lengths: tuple[list[int], list[int]] = field(default_factory=lambda: ([], []))  # raw words
    dropped: Counter[str] = field(default_factory=Counter)
    duplicates: int = 0  # pairs that an earlier pair equals
    copies: int = 0  # pairs whose target is their source
    in_training: int = 0


class Survey:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.tokenizers = [Tokenizer(dataset.text, code) for code in dataset.codes]
        self.signs: list[str] = []  # of misalignment
        self._held_out = HeldOut(dataset, self._read("train", watch=False))
        self._training_sources: set[int] = set()
        self.splits = [self._survey(split) for split in dataset.splits]

    def _read(self, split: str, watch: bool) -> Iterator[Pair]:
        for corpus in self.dataset.corpora(split):
            sources, targets = [], []
            for pair in read_corpus(corpus, self.dataset):
                sources.append(len(pair[0]))
                targets.append(len(pair[1]))
                yield pair
            if watch:
                names = ", ".join(map(str, corpus_files(corpus, self.dataset)))
                self.signs += [f"{names}, {sign}" for sign in misalignments(sources, targets)]

    def _bounds(self, line: str, tokenizer: Tokenizer) -> tuple[int, int]:
        """Of the line's length once it is tokenised."""
        code = tokenizer.language
        if tokenizer.kind != "moses" or length(line, code) != (words := len(line.split())):
            return (exact := length(tokenizer.tokenize(line), code)), exact
        return words, max(len(_SMALLEST_TOKEN.findall(line)), len(line) // 10)

    def _fault(self, pair: Pair) -> str | None:
        """Tokenising is slow, so it is done only where the verdict could depend on it."""
        (least, most), (fewest, longest) = map(self._bounds, pair, self.tokenizers)
        if not (
            fault(least, longest, self.dataset.clean) or fault(most, fewest, self.dataset.clean)
        ):
            return None
        source, target = (
            length(x.tokenize(line), x.language)
            for line, x in zip(pair, self.tokenizers, strict=True)
        )
        return fault(source, target, self.dataset.clean)

    def _survey(self, split: str) -> SplitSurvey:
        dataset, found, seen = self.dataset, SplitSurvey(split), set()
        pairs = self._read(split, watch=bool(dataset.splits[split].corpora))
        if dataset.is_from_training(split):
            pairs = share_of(pairs, self._held_out, dataset, split, found.dropped)
        for pair in kept(pairs, self._fault, dataset, split, found.dropped):
            for lengths, line, code in zip(found.lengths, pair, dataset.codes, strict=True):
                lengths.append(length(line, code))
            found.duplicates += hash(pair) in seen
            found.copies += pair[0] == pair[1]
            seen.add(hash(pair))
            if split == "train":
                self._training_sources.add(hash(pair[0].casefold()))
            else:
                found.in_training += hash(pair[0].casefold()) in self._training_sources
        for file in map(find, dataset.splits[split].references):
            list(align(read_lines(file), map(str, found.lengths[0]), (file, f"the set {split}")))
        return found
