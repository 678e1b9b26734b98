"""Tells whether a line is clearly in another language than the one that was asked for."""

from functools import cache, lru_cache

from minrisk.config.languages import alike_languages, script_of, standard_code
from minrisk.data.language_check import identifier

# How many times likelier another language must be. At this, under 2% of short chat lines are
# misjudged, and nine in ten in a wrong language are caught.
ODDS = 7.4
# A word or two make no language probable, and the odds among them are noise. Then only another
# script reaches these odds.
SURE_PROBABILITY, SURE_ODDS = 0.3, 200
OTHER_SCRIPTS = {"zh": ("Hant",), "sr": ("Latn",)}  # that the identifier knows, beside the usual


@cache
def _accepted(language: str) -> frozenset[str]:
    """The languages that pass for it. None, in a script that the identifier has not seen it in."""
    code = standard_code(language)
    is_known = script_of(language) in (script_of(code), *OTHER_SCRIPTS.get(code, ()))
    return alike_languages(language) if is_known else frozenset()


@lru_cache(maxsize=2**15)
def in_wrong_language(line: str, language: str, surely: bool = False) -> bool:
    """Never, for a language that the identifier does not know."""
    if not any(map(str.isalpha, line)) or not (accepted := _accepted(language)):
        return False
    ranking = identifier().rank(line)
    own = [probability for label, probability in ranking if standard_code(label) in accepted]
    odds = SURE_ODDS if surely and ranking[0][1] < SURE_PROBABILITY else ODDS
    return bool(own and ranking[0][1] > odds * own[0])
