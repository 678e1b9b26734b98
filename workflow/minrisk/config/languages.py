"""What a language code means, however it is written."""

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from babel import Locale
from babel.core import get_global
from babel.localedata import exists

UNSPACED_LANGUAGES = frozenset(("zh", "yue", "ja", "th", "km", "lo", "my", "bo"))
DOTLESS_I_LANGUAGES = frozenset(("tr", "az", "crh", "gag"))
# A table's headings may be in any of these, beside the pair's own languages.
HEADING_LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl", "pl", "ru", "tr", "zh", "ja", "ko")
# A text in one of these may well be taken for another.
_ALIKE = ("bs hr sr", "id ms", "no nn", "zh yue wuu", "ar ary arz", "en pcm", "he hbo", "el grc")


class Variety(NamedTuple):
    language: str
    script: str | None
    region: str | None


@cache
def base_language(code: str) -> str:
    """`zh` for `zh-CN`, `ZH` or `zho_Hans`."""
    base = re.split("[-_@.]", code)[0].lower()
    if len(base) == 3:
        return str(get_global("language_aliases").get(base, base)).partition("_")[0]
    return base


@cache
def standard_code(code: str) -> str:
    """One for all codes of a language: `tl` is `fil`, `iw` is `he`, and `nb` is `no`."""
    base = base_language(code)
    standard = base_language(get_global("language_aliases").get(base, base))
    return "no" if standard == "nb" else standard


@cache
def alike_languages(code: str) -> frozenset[str]:
    """The standard codes of the language itself, and of those that are hard to tell from it."""
    own = standard_code(code)
    return frozenset(next((x for x in map(str.split, _ALIKE) if own in x), [own]))


def language_name(code: str) -> str:
    """In English, or the code itself if it is none that is known."""
    return str(Locale("en").languages.get(base_language(code), code))


@cache
def language_names(code: str, other: str) -> frozenset[str]:
    """In lower case: its names in itself, in the language `other`, and in the widespread ones."""
    base = base_language(code)
    locales = filter(exists, {base, base_language(other), *HEADING_LANGUAGES})
    names = (Locale(locale).languages.get(base) for locale in locales)
    return frozenset(name.casefold() for name in names if name)


def written(code: str) -> Variety:
    subtags = re.split("[-_@.]", code)[1:]
    script = next((x.title() for x in subtags if re.fullmatch("[A-Za-z]{4}", x)), None)
    region = next((x.upper() for x in subtags if re.fullmatch(r"[A-Za-z]{2}|\d{3}", x)), None)
    return Variety(base_language(code), script, region)


def likely(variety: Variety) -> Variety:
    """With what its code leaves out filled in: `zh-TW` is in traditional characters."""
    language, script, region = variety
    known = get_global("likely_subtags")
    keys = (f"{language}_{region}", f"{language}_{script}", language)
    usual = written(next((known[key] for key in keys if key in known), language))
    return Variety(language, script or usual.script, region or usual.region)


@cache
def _fit(wanted: str, found: str) -> int:
    """0 if text labelled `found` cannot stand for `wanted`. Higher is closer."""
    asked, given = written(wanted), written(found)
    if asked.language != given.language:
        return 0
    if asked == given:
        return 5 if wanted.lower().replace("_", "-") == found.lower().replace("_", "-") else 4
    usual, meant = likely(asked), likely(given)
    other_script = (asked.script or asked.region) and usual.script != meant.script
    if other_script or (asked.region and given.region not in (None, asked.region)):
        return 0
    return 1 + (usual.script == meant.script) + (usual == meant)


def closest_codes(wanted: str, found: Iterable[str], other: str = "") -> list[str]:
    """Those of `found` that best stand for `wanted`, and better than for the language `other`.

    `de` takes `de-AT`, and `de-AT` takes `de`. But `pt-BR` never takes `pt-PT`.
    """
    fits = {code: _fit(wanted, code) for code in found if _fit(wanted, code) > _fit(other, code)}
    return [code for code, fit in fits.items() if fit == max(fits.values())]


def script_of(code: str) -> str | None:
    """The one that the code names, or that its language is mostly written in."""
    return likely(written(code)).script
