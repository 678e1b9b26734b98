"""Tells whether a line is clearly in another language than the one that was asked for."""

from functools import cache, lru_cache
from typing import Any

from minrisk.config.languages import base_language

# How many times likelier another language must be. At this, under 2% of short chat lines are
# misjudged, and nine in ten in a wrong language are caught.
ODDS = 7.4
# Languages that one line seldom tells apart.
ALIKE = (
    {"bs", "hr", "sr", "sh"},
    {"id", "ms"},
    {"no", "nb", "nn"},
    {"zh", "yue", "wuu"},
    {"ar", "ary", "arz"},
)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # it takes a second to load

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


@lru_cache(maxsize=2**15)
def in_wrong_language(line: str, language: str) -> bool:
    """Never, for a language that the identifier does not know."""
    code = base_language(language)
    accepted = next((group for group in ALIKE if code in group), {code})
    if not any(map(str.isalpha, line)):
        return False
    ranking = _identifier().rank(line)
    own = [probability for label, probability in ranking if label in accepted]
    return bool(own and ranking[0][1] > ODDS * own[0])
