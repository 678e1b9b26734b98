"""How often each language uses a word, by wordfreq's lists of some forty languages."""

from collections.abc import Iterator
from functools import cache

from minrisk.config.languages import alike_languages, script_of, standard_code


@cache
def listed_languages() -> tuple[str, ...]:
    import wordfreq

    return tuple(sorted(wordfreq.available_languages("small")))


@cache
def listed_as(language: str) -> str | None:
    """The code of its own list, or else that of a language much like it."""
    own, alike = standard_code(language), alike_languages(language)
    codes = [x for x in listed_languages() if standard_code(x) in alike]
    codes.sort(key=lambda code: standard_code(code) != own)
    return next((x for x in codes if script_of(x) == script_of(language)), None)


def frequencies(code: str) -> dict[str, float]:
    """Of the words that make up at least a millionth of its text, the commonest first."""
    import wordfreq

    return wordfreq.get_frequency_dict(code, "small")


def vocabulary(code: str) -> Iterator[str]:
    """All its listed words, however rare, the commonest first."""
    import wordfreq

    return wordfreq.iter_wordlist(code)


def as_listed(text: str, code: str) -> str:
    """Case-folded, and in the spelling of that language's list."""
    from wordfreq.preprocess import preprocess_text

    return preprocess_text(text, code)  # type: ignore[arg-type]  # it takes a code too
