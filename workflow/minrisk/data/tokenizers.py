"""Between raw text and space-separated words, for one language."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from minrisk.config.datasets import Text
from minrisk.config.languages import base_language
from minrisk.errors import UserError

# Languages written with spaces for which Moses has rules and keeps words whole.
MOSES_LANGUAGES = frozenset(
    "ca cs de el en es et fi fr ga hu is it lt lv nl pl pt ro ru sk sl sv".split()
)


def resolved(text: Text) -> Text:
    """The settings with `auto` decided, so that a stored model does not depend on the list."""
    kinds = {code: Tokenizer(text, code).kind for code in (text.source, text.target)}
    return text.model_copy(update={"tokenizer": kinds})


def for_raw_text(text: Text) -> Text:
    """The settings that bring raw text into the form of this dataset's own."""
    kinds = {code: "moses" if x == "pretokenized" else x for code, x in text.tokenizer.items()}
    return text.model_copy(update={"tokenizer": kinds})


class Tokenizer:
    def __init__(self, text: Text, language: str) -> None:
        self.text = text
        self.language = base_language(language)
        self.kind = text.tokenizer.get(language, "auto")
        if self.kind == "auto":
            self.kind = "moses" if self.language in MOSES_LANGUAGES else "none"

    def tokenize(self, line: str) -> str:
        if self.kind == "moses":
            mask = "DOTMULTQ"  # Moses writes an ellipsis as DOTMULTI while it works
            while mask in line:
                mask += "Q"
            line = line.replace("DOTMULTI", f"{mask}I")
            line = self._moses.tokenize(line, escape=self.text.escape, return_str=True)
            line = line.replace(f"{mask}I", "DOTMULTI")
        elif self.kind == "indic":
            line = " ".join(self._indic[0](line).split())
        return line.lower() if self.text.lowercase else line

    def detokenize(self, words: str) -> str:
        if self.kind in ("moses", "pretokenized"):
            words = self._unmoses.detokenize(words.split(), unescape=self.text.escape)
        elif self.kind == "indic":
            words = self._indic[1](words)
        return words

    def plain(self, line: str) -> str:
        """The corpus's own line as raw text."""
        return self.detokenize(line) if self.kind == "pretokenized" else line

    def reference(self, line: str) -> str:
        """What a detokenised translation is scored against, given the corpus's own line."""
        line = self.plain(line)
        return line.lower() if self.text.lowercase else line

    # The libraries take a second to import, so they are loaded only for a language that uses them.

    @cached_property
    def _moses(self) -> Any:
        from sacremoses import MosesTokenizer

        return MosesTokenizer(self.language)

    @cached_property
    def _unmoses(self) -> Any:
        from sacremoses import MosesDetokenizer

        return MosesDetokenizer(self.language)

    @cached_property
    def _indic(self) -> tuple[Callable[[str], str], Callable[[str], str]]:
        try:
            from indicnlp.normalize.indic_normalize import IndicNormalizerFactory
            from indicnlp.tokenize.indic_detokenize import trivial_detokenize
            from indicnlp.tokenize.indic_tokenize import trivial_tokenize
        except ImportError:
            raise UserError("`tokenizer: indic` needs: pip install indic-nlp-library") from None
        normalizer = IndicNormalizerFactory().get_normalizer(self.language)
        return (
            lambda line: " ".join(trivial_tokenize(normalizer.normalize(line), self.language)),
            lambda words: trivial_detokenize(words, self.language),
        )
