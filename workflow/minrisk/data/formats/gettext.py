"""gettext catalogues: .po, .mo, or the .mo files in an archive. Their message ids are English."""

import re
import struct
from collections.abc import Iterator
from gettext import c2py
from pathlib import Path
from typing import Any

import polib

from minrisk.config.corpora import Corpus, ending
from minrisk.config.languages import base_language, closest_codes
from minrisk.data.archives import read_members
from minrisk.data.formats.keys import refuse_keys
from minrisk.data.language_check import checked
from minrisk.data.lines import MAX_LINE_BYTES, Pair, normalize, opened, read_raw_lines
from minrisk.data.notices import warn_once
from minrisk.errors import UserError

_WHOLE_STRING = re.compile(r'(msg[a-z_]+(\[\d+\])?\s*)?"([^"\\]|\\.)*"')


def _compiled(name: object, content: bytes) -> Any:
    try:
        return polib.mofile(content)
    except (OSError, ValueError, struct.error) as error:
        raise UserError(f"{name} is not a whole .mo file: {error}.") from None


def _check_whole(path: Path, lines: list[str]) -> None:
    """polib would take a file that was cut off in a string, and give half a sentence."""
    unanswered = 0
    for number, line in enumerate(map(str.strip, lines), 1):
        if line.startswith(("msg", '"')) and not _WHOLE_STRING.fullmatch(line):
            raise UserError(
                f"{path}, line {number}: its string is cut off, or its quotation marks do not "
                "pair up."
            )
        if line.startswith("msg"):
            unanswered = 0 if line.startswith("msgstr") else number
    if unanswered:
        raise UserError(f"{path}, line {unanswered}: the file is cut off before this msgstr.")


def _lines(path: Path) -> list[str]:
    """Editors save UTF-8 under an older header, so the declared encoding comes second."""
    try:
        return list(read_raw_lines(path))
    except UserError:
        with opened(path) as stream:
            declared = polib.detect_encoding(stream.read(MAX_LINE_BYTES))
        return list(read_raw_lines(path, encoding=declared.upper()))


def _written(path: Path) -> tuple[str, Any]:
    lines = _lines(path)
    _check_whole(path, lines)
    header = next((n for n, line in enumerate(lines, 1) if "Plural-Forms" in line), 1)
    try:
        return f"{path}, line {header}", polib.pofile("\n".join([*lines, "\n"]), encoding="utf-8")
    except OSError as error:
        raise UserError(f"{path}: {error}.") from None


def _catalogues(path: Path, language: str) -> Iterator[tuple[str, Any]]:
    """Each with the place of its header."""
    if ending(path.name) == ".po":
        yield _written(path)
    elif ending(path.name) == ".mo":
        with opened(path) as stream:
            content = stream.read()
        yield str(path), _compiled(path, content)
    else:
        for name, content in read_members(path, f"locale/{language}/LC_MESSAGES/*.mo"):
            yield name, _compiled(name, content)


def _forms(catalogue: Any, place: str) -> tuple[int, int]:
    """Which plural forms the language uses for one thing, and for five."""
    found = re.search(r"plural\s*=([^;]+)", catalogue.metadata.get("Plural-Forms", ""))
    if not found or (rule := found[1].strip()) == "EXPRESSION":  # a template's placeholder
        return 0, 1
    try:
        return c2py(rule)(1), c2py(rule)(5)
    except (ValueError, ArithmeticError, SyntaxError) as error:
        raise UserError(f"{place}: the rule plural={rule} cannot be computed: {error}.") from None


def _messages(catalogue: Any, place: str, plurals: bool) -> Iterator[Pair]:
    one, many = _forms(catalogue, place) if plurals else (0, 1)
    for entry in catalogue:
        if entry.obsolete or "fuzzy" in entry.flags:
            continue
        if not entry.msgid_plural:
            yield entry.msgid, entry.msgstr
        elif plurals:
            yield entry.msgid, entry.msgstr_plural.get(one, "")
            yield entry.msgid_plural, entry.msgstr_plural.get(many, "")


def _pairs(path: Path, languages: Pair, corpus: Corpus) -> Iterator[Pair]:
    english_first = base_language(languages[0]) == "en"
    language, messages = languages[english_first], []
    for place, catalogue in _catalogues(path, language):
        declared = catalogue.metadata.get("Language") or language
        if not closest_codes(language, [declared]):
            warn_once(f"{path} says that its language is {declared}, not {language}")
        finished = filter(all, _messages(catalogue, place, corpus.plurals))
        messages += [(normalize(english), normalize(other)) for english, other in finished]
    if corpus.check_languages:
        refuse_keys(path, messages)
    pairs = (pair if english_first else (pair[1], pair[0]) for pair in messages)
    return checked(pairs, path, languages, corpus, "Its message ids must be the English side")


def read(files: list[Path], languages: Pair, corpus: Corpus) -> Iterator[Pair]:
    """Each distinct message with its finished translation."""
    if "en" not in map(base_language, languages):
        raise UserError(f"{files[0]}: gettext catalogues need `en` as source or target.")
    return iter(dict.fromkeys(pair for path in files for pair in _pairs(path, languages, corpus)))
