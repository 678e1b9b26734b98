"""Between raw text and space-separated words, for one language."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from minrisk.config.datasets import Text
from minrisk.config.languages import DOTLESS_I_LANGUAGES, base_language
from minrisk.errors import UserError

# Languages written with spaces for which Moses has rules and keeps words whole.
MOSES_LANGUAGES = frozenset(
    "ca cs de el en es et fi fr ga hu is it lt lv nl pl pt ro ru sk sl sv".split()
)


def for_raw_text(text: Text) -> Text:
    """The settings that bring raw text into the form of this dataset's own."""
    kinds = {code: "moses" if x == "pretokenized" else x for code, x in text.tokenizer.items()}
    return text.model_copy(update={"tokenizer": kinds})


def has_dotless_i(text: Text) -> bool:
    return not DOTLESS_I_LANGUAGES.isdisjoint(map(base_language, (text.source, text.target)))


class Tokenizer:
    """By default it changes nothing: the subword model reads raw text, and gives it back."""

    def __init__(self, text: Text, language: str) -> None:
        self.text = text
        self.language = base_language(language)
        asked = text.tokenizer.get(language, "auto")
        self.kind = asked
        if asked == "auto":  # escapes are Moses's, so `escape` asks for it
            self.kind = "moses" if text.escape and self.language in MOSES_LANGUAGES else "none"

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
        return self._cased(line)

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
        if self.kind == "indic":  # it drops joiners and respells, so no translation could match
            return self.detokenize(self.tokenize(line))
        return self._cased(self.plain(line))

    def _cased(self, line: str) -> str:
        if self.text.lowercase is True and has_dotless_i(self.text):
            line = line.replace("\u0130", "i")  # on both sides, so that a name is spelled alike
            if self.language in DOTLESS_I_LANGUAGES:
                line = line.replace("I", "\u0131")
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
