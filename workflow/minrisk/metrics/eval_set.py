"""The text that translations are judged against."""

import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from minrisk.config.datasets import Text
from minrisk.config.languages import UNSPACED_LANGUAGES, base_language
from minrisk.data.binary import read_references, read_sources
from minrisk.metrics.corpus import References, bleu_tokenizer
from minrisk.storage import read_json

SCRIPT_LANGUAGES = {  # by the first word of a letter's Unicode name
    **{"CJK": "zh", "HIRAGANA": "ja", "KATAKANA": "ja", "THAI": "th"},
    **{"KHMER": "km", "LAO": "lo", "MYANMAR": "my", "TIBETAN": "bo"},
}


@dataclass(frozen=True, eq=False)
class EvalSet:
    """A test or validation set as plain text. It may lack its sources or its references."""

    language: str  # the target's
    sources: list[str] | None
    references: References
    tokenize: str | None = None  # BLEU's tokenizer, if not the language's own

    @property
    def bleu_tokenizer(self) -> str:
        return self.tokenize or bleu_tokenizer(self.language)

    @property
    def unspaced(self) -> bool:
        return base_language(self.language) in UNSPACED_LANGUAGES

    def expected(self, line: int) -> list[str]:
        """The references that one sentence has."""
        return [lines[line] for lines in self.references if lines[line]]

    def select(self, lines: list[int]) -> "EvalSet":
        sources = self.sources and [self.sources[line] for line in lines]
        references = [[each[line] for line in lines] for each in self.references]
        return EvalSet(self.language, sources, references, self.tokenize)


def _language_of(character: str) -> str | None:
    return SCRIPT_LANGUAGES.get(unicodedata.name(character, "").partition(" ")[0])


def unspaced_language(lines: list[str]) -> str | None:
    """The language of text that is mostly in a script without spaces, going by its letters.

    Text that someone has already split into words counts as spaced.
    """
    sample = lines[:: len(lines) // 500 + 1]
    counts = Counter(map(_language_of, filter(str.isalpha, "".join(sample))))
    alphabetic = counts.pop(None, 0)  # about three of these say as much as one of the others
    gaps = (pair for line in sample for pair in pairwise(line.split()))
    spaces = sum(bool(_language_of(left[-1]) and _language_of(right[0])) for left, right in gaps)
    if not max(alphabetic / 3, spaces * 7) < counts.total():
        return None
    return "ja" if counts["ja"] * 10 > counts["zh"] else counts.most_common(1)[0][0]


def text_settings(subwords: Path) -> Text:
    return Text.model_validate(read_json(subwords / "codec.json")["text"])


def read_eval_set(binary: Path, language: str) -> EvalSet:
    return EvalSet(language, read_sources(binary), read_references(binary))
