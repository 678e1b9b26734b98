"""Rewards for wishes that references do not express. They read the source, and need no reference.

None of them looks at meaning. A copy of the source would win `length` and `keeps`, so they are
`safe` wherever they train a model or choose its output.
"""

from collections import Counter
from pathlib import Path

import numpy as np
import regex

from minrisk.config.rewards import RewardSettings
from minrisk.data.cleaning import LENGTH_TOLERANCE, UNSPACED, characters
from minrisk.data.lines import normalize, read_raw_lines
from minrisk.data.placeholders import literals, misplaced, without_literals
from minrisk.data.sequences import Floats
from minrisk.errors import UserError
from minrisk.metrics.base import SourceReward
from minrisk.metrics.soundness import soundnesses
from minrisk.storage import sha256


class Constraint(SourceReward):
    def score(
        self, sources: list[str], hypotheses: list[str], references: list[str] | None
    ) -> Floats:
        scores = self.of_sources(sources, hypotheses)
        if not self.settings.is_safe:
            return scores
        return scores * soundnesses(sources, hypotheses, references, self.language)


class Length(Constraint):
    """1 at `ratio` times the source's characters, a half at 10% from that, and never flat."""

    def of_sources(self, sources: list[str], hypotheses: list[str]) -> Floats:
        given, own = (np.array(list(map(characters, x)), float) for x in (sources, hypotheses))
        wanted = np.maximum(self.settings.ratio * given, 1)
        return 1 / (1 + ((own / wanted - 1) / LENGTH_TOLERANCE) ** 2)


class Keeps(Constraint):
    """The share of the source's placeholders, tags, numbers and addresses that arrive unchanged,
    and in an order that a program can use. An invented placeholder counts as a lost one."""

    def applies_to(self, source: str) -> bool:
        return bool(literals(source) or _numbers(source))

    def _share(self, source: str, hypothesis: str) -> float:
        wanted, found, numbers = literals(source), literals(hypothesis), _numbers(source)
        arrived = (Counter(wanted) & Counter(found)).total() - misplaced(wanted, found)
        total = max(len(wanted), len(found)) + numbers.total()
        return (
            (max(arrived, 0) + (numbers & _numbers(hypothesis)).total()) / total if total else 1.0
        )

    def of_sources(self, sources: list[str], hypotheses: list[str]) -> Floats:
        return np.array(list(map(self._share, sources, hypotheses)))


def _numbers(line: str) -> Counter[str]:
    """Runs of digits, since their separators may change."""
    return Counter(regex.findall(r"\d+", without_literals(line)))


def read_glossary(path: Path) -> dict[str, list[str]]:
    """Each source term's allowed translations, without case."""
    glossary: dict[str, list[str]] = {}
    for number, line in enumerate(read_raw_lines(path), 1):
        cells = [cell for cell in map(normalize, line.casefold().split("\t")) if cell]
        if len(cells) == 1:
            raise UserError(f"{path}, line {number}: give a term, a tab, and its translation.")
        if cells:
            glossary.setdefault(cells[0], []).extend(cells[1:])
    if not glossary:
        raise UserError(f"{path} holds no terms.")
    return glossary


def _as_whole_words(term: str) -> str:
    """In a script without spaces, a term may stand anywhere."""
    return regex.escape(term) if UNSPACED.search(term) else rf"(?<!\w){regex.escape(term)}(?!\w)"


class Terms(Constraint):
    """Of the glossary's terms that the source has, the share whose translation appears."""

    def __init__(self, settings: RewardSettings, language: str, device: str = "cpu") -> None:
        super().__init__(settings, language, device)
        if not (path := Path(str(settings.glossary)).expanduser()).is_file():
            raise UserError(f"{settings.glossary}: no such glossary.")
        self.path, self.glossary = path, read_glossary(path)
        longest_first = sorted(self.glossary, key=len, reverse=True)
        self.any_term = regex.compile("|".join(map(_as_whole_words, longest_first)))

    @property
    def code_hash(self) -> str:
        return sha256(self.path)

    def applies_to(self, source: str) -> bool:
        return bool(self.any_term.search(source.casefold()))

    def _share(self, source: str, hypothesis: str) -> float:
        """A translation counts within a longer word too, so inflections and compounds do."""
        terms = set(self.any_term.findall(source.casefold()))
        found = [any(x in hypothesis.casefold() for x in self.glossary[term]) for term in terms]
        return float(np.mean(found)) if found else 1.0

    def of_sources(self, sources: list[str], hypotheses: list[str]) -> Floats:
        return np.array(list(map(self._share, sources, hypotheses)))
