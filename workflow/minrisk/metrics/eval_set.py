"""The text that translations are judged against."""

from dataclasses import dataclass
from pathlib import Path

from minrisk.config.datasets import Text
from minrisk.config.languages import UNSPACED_LANGUAGES, base_language
from minrisk.data.binary import read_references
from minrisk.data.lines import read_own_lines
from minrisk.data.tokenizers import Tokenizer
from minrisk.metrics.corpus import References, bleu_tokenizer
from minrisk.storage import read_json

RAW_SOURCE = "raw-source.txt"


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


def text_settings(subwords: Path) -> Text:
    return Text.model_validate(read_json(subwords / "codec.json")["text"])


def read_eval_set(tokenized: Path, text: Text) -> EvalSet:
    """From a tokenised split. Version 1 stored no raw sources, so its own are detokenised."""
    if (tokenized / RAW_SOURCE).exists():
        sources = list(read_own_lines(tokenized / RAW_SOURCE))
    else:
        detokenize = Tokenizer(text, text.source).detokenize
        sources = list(map(detokenize, read_own_lines(tokenized / "source.txt")))
    return EvalSet(text.target, sources, read_references(tokenized))
