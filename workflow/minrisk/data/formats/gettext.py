"""gettext catalogues: .po, .mo, or the .mo files in an archive. Their message ids are English."""

import logging
import re
import struct
from collections.abc import Iterator
from gettext import c2py
from pathlib import Path
from typing import Any

import polib

from minrisk.config.corpora import Corpus, ending
from minrisk.config.languages import base_language
from minrisk.data.archives import read_members
from minrisk.data.lines import Pair, normalize, opened, read_raw_lines
from minrisk.errors import UserError

log = logging.getLogger(__name__)


def _compiled(name: object, content: bytes) -> Any:
    try:
        return polib.mofile(content)
    except (OSError, ValueError, struct.error) as error:
        raise UserError(f"{name} is not a whole .mo file: {error}.") from None


def _written(path: Path) -> Any:
    text = "".join(f"{line}\n" for line in read_raw_lines(path))
    try:
        return polib.pofile(text or "\n", encoding="utf-8")
    except OSError as error:
        raise UserError(f"{path}: {error}.") from None


def _catalogues(path: Path, language: str) -> Iterator[Any]:
    if ending(path.name) == ".po":
        yield _written(path)
    elif ending(path.name) == ".mo":
        with opened(path) as stream:
            content = stream.read()
        yield _compiled(path, content)
    else:
        for member in read_members(path, f"locale/{language}/LC_MESSAGES/*.mo"):
            yield _compiled(*member)


def _forms(catalogue: Any) -> tuple[int, int]:
    """Which plural forms the language uses for one thing, and for five."""
    rule = re.search(r"plural\s*=([^;]+)", catalogue.metadata.get("Plural-Forms", ""))
    try:
        form = c2py(rule[1].strip() if rule else "n != 1")
    except ValueError:  # a template's placeholder
        return 0, 1
    return form(1), form(5)


def _messages(catalogue: Any, plurals: bool) -> Iterator[Pair]:
    one, many = _forms(catalogue)
    for entry in catalogue:
        if entry.obsolete or "fuzzy" in entry.flags:
            continue
        if not entry.msgid_plural:
            yield entry.msgid, entry.msgstr
        elif plurals:
            yield entry.msgid, entry.msgstr_plural.get(one, "")
            yield entry.msgid_plural, entry.msgstr_plural.get(many, "")


def read(files: list[Path], languages: Pair, corpus: Corpus) -> Iterator[Pair]:
    """Each distinct message with its finished translation."""
    if "en" not in map(base_language, languages):
        raise UserError(f"{files[0]}: gettext catalogues need `en` as source or target.")
    english_first = base_language(languages[0]) == "en"
    language, pairs = languages[english_first], {}
    for file in files:
        for catalogue in _catalogues(file, language):
            declared = catalogue.metadata.get("Language") or language
            if base_language(declared) != base_language(language):
                log.warning("%s says that its language is %s, not %s", file, declared, language)
            for english, other in filter(all, _messages(catalogue, corpus.plurals)):
                pairs[normalize(english), normalize(other)] = True
    return (pair if english_first else (pair[1], pair[0]) for pair in pairs)
