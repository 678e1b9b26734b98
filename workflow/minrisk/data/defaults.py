"""What `tokenizer: auto` and the unset subword settings mean, now and in a version 1 codec."""

from pathlib import Path

from minrisk.config.base import Entry
from minrisk.config.datasets import Subwords, Text
from minrisk.config.languages import base_language
from minrisk.data.tokenizers import MOSES_LANGUAGES, Tokenizer, has_dotless_i
from minrisk.storage import read_json

FIRST, LATEST = 1, 2


def resolved_text(text: Text, defaults: int) -> Text:
    """The settings with `auto` decided, so that what is stored does not depend on a default."""

    def kind(code: str) -> str:
        auto = text.tokenizer.get(code, "auto") == "auto"
        if auto and defaults == FIRST and base_language(code) in MOSES_LANGUAGES:
            return "moses"
        return Tokenizer(text, code).kind

    changes: Entry = {"tokenizer": {code: kind(code) for code in (text.source, text.target)}}
    if defaults == FIRST and text.lowercase and has_dotless_i(text):
        changes["lowercase"] = "generic"
    return text.model_copy(update=changes)


def resolved_subwords(subwords: Subwords, text: Text, defaults: int) -> Subwords:
    """A recipe that names a word tokenizer gets the subword library as it is published."""
    kinds = {text.tokenizer.get(code, "auto") for code in (text.source, text.target)}
    lossless = defaults > FIRST and kinds <= {"auto", "none"} and not text.escape
    chosen = {
        "byte_fallback": lossless and subwords.kind != "words",
        # sentencepiece keeps punctuation apart from letters by itself
        "split_punctuation": lossless and "auto" in kinds and subwords.kind != "sentencepiece",
    }
    unset = {key: value for key, value in chosen.items() if getattr(subwords, key) is None}
    return subwords.model_copy(update=unset)


def is_lossless(subwords: Subwords, text: Text) -> bool:
    """Whether a new codec's ids spell any text exactly as it was."""
    has_bytes = resolved_subwords(subwords, text, LATEST).byte_fallback
    untokenized = set(resolved_text(text, LATEST).tokenizer.values()) == {"none"}
    return bool(has_bytes and untokenized and not text.lowercase and not subwords.nfkc)


def record(text: Text, defaults: int) -> Entry:
    """The keys of counts.json that say how a split was tokenised."""
    return {"text": text.model_dump(), "defaults": defaults}


def tokenized_with(split: Path, asked: Text) -> tuple[Text, int]:
    """The resolved settings that made a tokenised split, and the version of their defaults.

    Version 1 stored neither.
    """
    counts = split / "counts.json"
    stored = read_json(counts) if counts.exists() else {"defaults": LATEST}
    defaults = stored.get("defaults", FIRST)
    return resolved_text(Text.model_validate(stored.get("text", asked)), defaults), defaults
