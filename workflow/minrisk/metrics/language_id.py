"""Tells whether a line is clearly in another language than the one that was asked for."""

from functools import cache, lru_cache

from babel.core import get_global

from minrisk.config.languages import base_language, script_of
from minrisk.data.language_check import identifier

# How many times likelier another language must be. At this, under 2% of short chat lines are
# misjudged, and nine in ten in a wrong language are caught.
ODDS = 7.4
# A word or two make no language probable, and the odds among them are noise. Then only another
# script reaches these odds.
SURE_PROBABILITY, SURE_ODDS = 0.3, 200
# Languages that one line seldom tells apart.
ALIKE = (
    {"bs", "hr", "sr", "sh"},
    {"id", "ms"},
    {"no", "nb", "nn"},
    {"zh", "yue", "wuu"},
    {"ar", "ary", "arz"},
)
OTHER_SCRIPTS = {"zh": ("Hant",), "sr": ("Latn",)}  # that the identifier knows, beside the usual


@cache
def _standard(code: str) -> str:
    """One code for each language: `tl` is `fil`, and `iw` is `he`."""
    base = base_language(code)
    return str(get_global("language_aliases").get(base, base)).partition("_")[0]


@cache
def _accepted(language: str) -> frozenset[str]:
    """The languages that pass for it. None, in a script that the identifier has not seen it in."""
    code = _standard(language)
    group = next((group for group in ALIKE if base_language(language) in group), {code})
    is_known = script_of(language) in (script_of(code), *OTHER_SCRIPTS.get(code, ()))
    return frozenset(map(_standard, group) if is_known else ())


@lru_cache(maxsize=2**15)
def in_wrong_language(line: str, language: str, surely: bool = False) -> bool:
    """Never, for a language that the identifier does not know."""
    if not any(map(str.isalpha, line)) or not (accepted := _accepted(language)):
        return False
    ranking = identifier().rank(line)
    own = [probability for label, probability in ranking if _standard(label) in accepted]
    odds = SURE_ODDS if surely and ranking[0][1] < SURE_PROBABILITY else ODDS
    return bool(own and ranking[0][1] > odds * own[0])
