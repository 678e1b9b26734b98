"""What a table's headings say about its columns."""

import re
from functools import cache

from babel import Locale
from babel.core import get_global

from minrisk.config.languages import base_language, closest_codes, language_names
from minrisk.data.lines import Pair

LONGEST_HEADING = 50  # characters
_ROLES = (
    frozenset(
        "source src original input sentence quelle quelltext ausgangstext origen fuente".split()
    ),
    frozenset(
        """target tgt trg translation translated output reference ziel zieltext übersetzung cible
        traduction destino traducción""".split()
    ),
)
_NEUTRAL = frozenset(
    """text texts txt texte texto string segment sentences sent phrase satz line content version
    col column spalte field lang language sprache""".split()
)
_FILLERS = _NEUTRAL.union(*_ROLES)
_WORD_BREAK = re.compile(r"[\s!-@\[-`{-~\uff08\uff09\uff1a]+|(?<=[a-z])(?=[A-Z])")
_SCRIPTS = {"simplified": "hans", "traditional": "hant", "latin": "latn", "cyrillic": "cyrl"}


def _words(heading: str) -> list[str]:
    """`text`, `en` and `us` for `textEN-US:`."""
    return [word.casefold() for word in _WORD_BREAK.split(heading) if word]


@cache
def _subtags() -> dict[str, str]:
    """The code of each script and region, by that code and by its English name."""
    english = Locale("en")
    regions = {name.casefold(): code.lower() for code, name in english.territories.items()}
    codes = {code.lower(): code.lower() for code in (*english.scripts, *english.territories)}
    return regions | codes | _SCRIPTS | {"uk": "gb"}


@cache
def _spellings(code: str, other: str) -> list[list[str]]:
    return sorted(map(_words, language_names(code, other)), key=len, reverse=True)


def _beside_language(words: list[str], code: str, other: str) -> list[str] | None:
    """The heading's other words, if some of them are the language's name or code."""
    for name in _spellings(code, other):
        for start in range(len(words)):
            if words[start : start + len(name)] == name:
                return words[:start] + words[start + len(name) :]
    place = next((n for n, x in enumerate(words) if base_language(x) == base_language(code)), None)
    return None if place is None else words[:place] + words[place + 1 :]


def _code_in(heading: str, code: str, other: str) -> str | None:
    """`de-at` for `German (AT) text`. None for a heading that says more, or not this language."""
    rest = _beside_language(_words(heading), code, other)
    if rest is None or len(heading) > LONGEST_HEADING:
        return None
    base = base_language(code)
    qualifiers = [word for word in rest if word not in _FILLERS]
    if subtag := _subtags().get(" ".join(qualifiers)):
        return f"{base}-{subtag}"
    if all(word in _subtags() or base_language(word) == base for word in qualifiers):
        return "-".join([base, *(_subtags().get(word, "") for word in qualifiers)])
    return None


def _naming(cells: list[str], code: str, other: str) -> list[int]:
    codes = [code if x.casefold() == code.casefold() else _code_in(x, code, other) for x in cells]
    closest = closest_codes(code, filter(None, codes), other)
    return [place for place, found in enumerate(codes) if found in closest]


@cache
def _mention(code: str, other: str) -> re.Pattern[str]:
    base = base_language(code)
    codes = [x for x in get_global("language_aliases") if base_language(x) == base]
    names = map(re.escape, [base, *codes, *language_names(code, other)])
    return re.compile(f"(?<![a-z])({'|'.join(names)})(?![a-z])")


def may_name_both(cells: list[str], languages: Pair) -> bool:
    """A test that is quick enough for every row, and that a header of plain names passes."""
    text = " ".join(cells).casefold()
    return bool(_mention(*languages).search(text) and _mention(*languages[::-1]).search(text))


def by_language(cells: list[str], languages: Pair) -> tuple[int, int] | None:
    """The source's and the target's column, if the row names each language once."""
    source = _naming(cells, *languages)
    target = _naming(cells, *languages[::-1]) if len(source) == 1 else []
    return (source[0], target[0]) if len(target) == 1 and source != target else None


def by_role(cells: list[str]) -> tuple[int, int] | None:
    """The same, for headings such as `source` and `target text`."""
    words = [set(_words(cell)) - (_NEUTRAL - {"lang", "language"}) for cell in cells]
    source, target = (
        [n for n, x in enumerate(words) if x - {"sentence"} <= role and x & role] for role in _ROLES
    )
    return (source[0], target[0]) if len(source) == len(target) == 1 else None


def hints_at_header(cells: list[str], languages: Pair) -> bool:
    """Whether the row reads like headings, even if they do not say which column is which."""
    short = [x for x in cells if 0 < len(_words(x)) <= 5 and x[-1] not in ".!?\u3002"]
    orders = (languages, languages[::-1])
    naming = [
        [x for x in short if _beside_language(_words(x), *order) is not None] for order in orders
    ]
    if all(naming) and len({*naming[0], *naming[1]}) > 1 and naming[0] != naming[1]:
        return True
    if any(len(x) == 1 and _code_in(x[0], *order) for x, order in zip(naming, orders, strict=True)):
        return True
    generic = [x for x in short if set(_words(x)) <= _FILLERS | {"a", "b"}]
    return len(generic) > 1 and all(_NEUTRAL.intersection(_words(x)) for x in generic)
