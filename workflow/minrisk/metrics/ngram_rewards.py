"""GLEU, sentence BLEU and chrF as rewards, on text or straight on ids."""

import re
from abc import abstractmethod

import numpy as np

from minrisk.config.languages import UNSPACED_LANGUAGES, base_language
from minrisk.data.sequences import Floats, Ints, Sequences
from minrisk.errors import UserError
from minrisk.metrics import overlap
from minrisk.metrics.base import Reward

_ASCII_RUN_OR_CHARACTER = re.compile(r"[!-~]+|\S")


class NgramReward(Reward):
    default_order, default_unit = 4, "ids"
    reads_detokenized = False  # if not, its text is the dataset's own words

    @abstractmethod
    def formula(self, counts: overlap.Overlap) -> Floats: ...

    def units(self, line: str) -> list[str]:
        """What a line's n-grams are made of. A script without spaces goes by character."""
        if base_language(self.language) in UNSPACED_LANGUAGES:
            return _ASCII_RUN_OR_CHARACTER.findall(line)
        return line.split()

    def _overlap(
        self, hypotheses: Sequences, references: Sequences, source_index: Ints
    ) -> overlap.Overlap:
        order = self.settings.order or self.default_order
        return overlap.count_overlap(hypotheses, references, source_index, order)

    def overlap_of_text(self, hypotheses: list[str], references: list[str]) -> overlap.Overlap:
        numbers: dict[str, int] = {}

        def numbered(lines: list[str]) -> Sequences:
            units = map(self.units, lines)
            return Sequences.of([[numbers.setdefault(x, len(numbers)) for x in xs] for xs in units])

        distinct = {line: row for row, line in enumerate(dict.fromkeys(references))}
        source_index = np.array([distinct[line] for line in references])
        return self._overlap(numbered(hypotheses), numbered(list(distinct)), source_index)

    def score_ids(self, hypotheses: Sequences, references: Sequences, source_index: Ints) -> Floats:
        return self.formula(self._overlap(hypotheses, references, source_index))

    def score(
        self, sources: list[str], hypotheses: list[str], references: list[str] | None
    ) -> Floats:
        if references is None:
            raise UserError(f"the reward {self.settings.name} needs references.")
        return self.formula(self.overlap_of_text(hypotheses, references))


class Gleu(NgramReward):
    def formula(self, counts: overlap.Overlap) -> Floats:
        return overlap.gleu(counts)


class SentenceBleu(NgramReward):
    def formula(self, counts: overlap.Overlap) -> Floats:
        return overlap.bleu(counts, self.settings.smoothing)


class Chrf(NgramReward):
    default_order, default_unit = 6, "words"
    reads_detokenized = True

    def units(self, line: str) -> list[str]:
        return list("".join(line.split()))

    def formula(self, counts: overlap.Overlap) -> Floats:
        return overlap.chrf(counts)
