"""Names what is plainly wrong with a translation, for a user who has no reference."""

from minrisk.config.languages import base_language, language_name
from minrisk.data.cleaning import length
from minrisk.data.placeholders import without_literals
from minrisk.metrics.language_id import in_wrong_language
from minrisk.metrics.soundness import FEW_WORDS, SPARE_WORDS, WILD_RATIO, copied_share
from minrisk.metrics.symptoms import COPIED_SHARE, loops


def failure(source: str, translation: str, languages: tuple[str, str]) -> str | None:
    """What completes "the translation". A short copy may be a name, so it passes."""
    given, own, language = without_literals(source), without_literals(translation), languages[1]
    if not translation.strip():
        return "is empty" if source.strip() else None
    if loops(own) and not loops(given):
        return "repeats itself"
    if len(set(map(base_language, languages))) > 1:
        if length(given) > FEW_WORDS and copied_share(given, own, language) >= COPIED_SHARE:
            return "copies the source"
        if in_wrong_language(own, language, surely=True):
            return f"is not in {language_name(language)}"
    if length(own) + SPARE_WORDS > WILD_RATIO * (length(given) + SPARE_WORDS):
        return "is far longer than the source"
    return None
