"""What a table's headings say about its columns."""

import re
from functools import cache

from babel import Locale
from babel.core import get_global

from minrisk.config.languages import base_language, closest_codes, language_names
from minrisk.data.lines import Pair

LONGEST_HEADING = 50  # characters
_SOURCE = "source src original input sentence quelle quelltext ausgangstext origen fuente"
_TARGET = """target tgt trg translation translated output reference ziel zieltext übersetzung cible
    traduction destino traducción"""
_NEUTRAL = """text texts txt texte texto string segment sentences sent phrase satz line content
    version col column spalte field""".split()
_FILLERS = {*f"{_SOURCE} {_TARGET} lang language sprache".split(), *_NEUTRAL}
_EDITED = re.compile(r"\b(post ?edit\w*|pe|edited|correct(ed|ion)|revised|reviewed|final|gold)\b")
_ASIDE = re.compile(r"\b(notes?|comments?|context|description|title|key|id|mt|machine)\b")
_WORD_BREAK = re.compile(r"[\s!-@\[-`{-~\uff08\uff09\uff1a]+|(?<=[a-z])(?=[A-Z])")
_SCRIPTS = {"simplified": "hans", "traditional": "hant", "latin": "latn", "cyrillic": "cyrl"}


def _words(heading: str) -> str:
    """`text en us` for `textEN-US:`."""
    return _WORD_BREAK.sub(" ", heading).casefold().strip()


@cache
def _subtags() -> dict[str, str]:
    """The code of each script and region, by that code and by its English name."""
    english = Locale("en")
    regions = {name.casefold(): code.lower() for code, name in english.territories.items()}
    codes = {code.lower(): code.lower() for code in (*english.scripts, *english.territories)}
    return regions | codes | _SCRIPTS | {"uk": "gb"}


@cache
def _mention(code: str, other: str) -> re.Pattern[str]:
    base = base_language(code)
    codes = [x for x in get_global("language_aliases") if x.isalpha() and base_language(x) == base]
    names = sorted(map(_words, [base, *codes, *language_names(code, other)]), key=len, reverse=True)
    return re.compile(rf"(?<!\S)({'|'.join(filter(None, names))})(?!\S)")


def _code_in(heading: str, code: str, other: str) -> str | None:
    """`de-at` for `German (AT) text`. None for a heading that says more, or not this language."""
    if heading.casefold() == code.casefold():
        return code
    mention, known = _mention(code, other), _subtags()
    rest, found = mention.subn("", _words(heading[: LONGEST_HEADING + 1]), 1)
    if not found or len(heading) > LONGEST_HEADING:
        return None
    words = [x for x in rest.split() if x not in _FILLERS and (x in known or not mention.match(x))]
    subtags = [known.get(x, "") for x in ([" ".join(words)] if " ".join(words) in known else words)]
    return "-".join([base_language(code), *subtags]) if all(subtags) else None


def _naming(cells: list[str], code: str, other: str) -> list[int]:
    codes = [_code_in(cell, code, other) for cell in cells]
    closest = any(codes) and closest_codes(code, filter(None, codes), other)
    return [place for place, found in enumerate(codes) if found in closest] if closest else []


def by_language(cells: list[str], languages: Pair) -> tuple[int, int] | None:
    """The source's and the target's column, if the row names each language once."""
    source = _naming(cells, *languages)
    target = _naming(cells, *languages[::-1]) if len(source) == 1 else []
    return (source[0], target[0]) if len(target) == 1 and source != target else None


def by_role(cells: list[str]) -> tuple[int, int] | None:
    """The same, for headings such as `source` and `target text`."""
    words = [set(_words(cell).split()).difference(_NEUTRAL) for cell in cells]
    source, target = (
        [n for n, x in enumerate(words) if x - {"sentence"} <= role and x & role]
        for role in (set(_SOURCE.split()), set(_TARGET.split()))
    )
    return (source[0], target[0]) if len(source) == len(target) == 1 else None


def hints_at_header(cells: list[str], languages: Pair) -> bool:
    """Whether the row reads like headings, even if they do not say which column is which."""
    short = [x for x in cells if 0 < len(_words(x).split()) <= 5 and x[-1] not in ".!?\u3002"]
    orders = (languages, languages[::-1])
    source, target = ({x for x in short if _mention(*y).search(_words(x))} for y in orders)
    named = len(source | target) == 1 and any(_code_in(x, *y) for x in short for y in orders)
    words = (set(_words(cell).split()) for cell in short)
    generic = [x for x in words if x <= _FILLERS | {"a", "b"}]
    plain = len(generic) > 1 and any(x.intersection(_NEUTRAL) for x in generic)
    return bool(source and target and source != target) or named or plain


def is_version(heading: str, languages: Pair) -> bool | None:
    """Whether it heads another version of a side, as `de_new` does. None if it does not say."""
    words, orders = _words(heading), (languages, languages[::-1])
    if _EDITED.search(words):
        return True
    if _ASIDE.search(words) or any(_code_in(heading, *order) for order in orders):
        return False
    return any(_mention(*order).search(words) for order in orders) or None


def codes_agree(columns: list[list[str]], languages: Pair) -> bool:
    """Whether the first column of language codes, if there is one, holds only the source's."""
    source, target = map(base_language, languages)
    codes = (set(map(base_language, cells)) for cells in columns)
    return next((x for x in codes if x and x <= {source, target}), {source}) == {source}
