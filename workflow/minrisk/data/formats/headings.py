"""What a table's headings say about its columns."""

import re
from functools import cache

from babel import Locale

from minrisk.config.languages import base_language, closest_codes, language_names
from minrisk.data.lines import Pair

LONGEST_HEADING = 50  # characters
_SOURCE = "source src original input sentence quelle quelltext ausgangstext origen fuente"
_TARGET = """target tgt trg translation translated output reference ziel zieltext übersetzung cible
    traduction destino traducción"""
_NEUTRAL = """text texts txt texte texto string segment sentences sent phrase satz line content
    version col column spalte field""".split()
_FILLERS = {*f"{_SOURCE} {_TARGET} lang language sprache".split(), *_NEUTRAL}
_WORD_BREAK = re.compile(r"[\s!-@\[-`{-~\uff08\uff09\uff1a]+|(?<=[a-z])(?=[A-Z])")
_SUBTAGS = {"simplified": "hans", "traditional": "hant", "latin": "latn", "cyrillic": "cyrl"}
_SUBTAGS |= {name.casefold(): code for code, name in Locale("en").territories.items()}
_SUBTAGS |= {x.lower(): x for x in (*Locale("en").scripts, *Locale("en").territories)}
_SUBTAGS["uk"] = "GB"


def words(heading: str) -> list[str]:
    """`text`, `en` and `us` for `textEN-US:`."""
    return _WORD_BREAK.sub(" ", heading).casefold().split()


@cache
def _names(code: str, other: str) -> re.Pattern[str]:
    names = (" ".join(words(x)) for x in language_names(code, other))
    return re.compile(rf"\b({'|'.join(sorted(filter(None, names), key=len, reverse=True))})\b")


def code_in(heading: str, code: str, other: str) -> str:
    """`de-AT` for `German (AT) text`. Nothing for one that says more, or not this language."""
    if heading.casefold() == code.casefold():
        return code
    base = base_language(code)
    coded = _names(code, other).sub(base, " ".join(words(heading[:LONGEST_HEADING]))).split()
    telling = [x for x in coded if x not in _FILLERS or x == base]
    rest = [x for x in telling if base_language(x) != base]
    region = " ".join(rest)
    subtags = [_SUBTAGS.get(x, "") for x in ([region] if region in _SUBTAGS else rest)]
    return "-".join([base, *subtags]) if rest != telling and all(subtags) else ""


def _naming(cells: list[str], code: str, other: str) -> list[int]:
    codes = [code_in(cell, code, other) for cell in cells]
    closest = closest_codes(code, filter(None, codes), other)
    return [place for place, found in enumerate(codes) if found in closest]


def by_language(cells: list[str], languages: Pair) -> tuple[int, int] | None:
    """The source's and the target's column, if the row names each language once."""
    source = _naming(cells, *languages)
    target = _naming(cells, *languages[::-1]) if len(source) == 1 else []
    return (source[0], target[0]) if len(target) == 1 and source != target else None


def by_role(cells: list[str]) -> tuple[int, int] | None:
    """The same, for headings such as `source` and `target text`."""
    telling = [set(words(cell)).difference(_NEUTRAL) for cell in cells]
    source, target = (
        [n for n, x in enumerate(telling) if x - {"sentence"} <= role and x & role]
        for role in (set(_SOURCE.split()), set(_TARGET.split()))
    )
    return (source[0], target[0]) if len(source) == len(target) == 1 else None


def are_headings(cells: list[str], languages: Pair) -> bool:
    """Whether the cells read like headings, even if they do not say which column is which."""
    generic = sum({*x} <= {*_FILLERS, "id", "a", "b"} for x in map(words, cells) if x)
    named = any(code_in(x, *order) for x in cells for order in (languages, languages[::-1]))
    return named or generic > (len(cells) == 2)
