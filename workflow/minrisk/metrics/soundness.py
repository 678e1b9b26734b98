"""Whether a line looks like a translation at all. A `safe` reward is multiplied by that."""

from functools import lru_cache
from statistics import geometric_mean

import numpy as np
import regex

from minrisk.data.cleaning import length
from minrisk.data.placeholders import without_literals
from minrisk.data.sequences import Floats
from minrisk.data.word_frequencies import as_listed, frequencies, listed_as, listed_languages
from minrisk.metrics.language_id import in_wrong_language
from minrisk.metrics.symptoms import COPIED_SHARE, loops, share_found

SHARED_BY_CHANCE = 0.3  # of its character n-grams, a true translation may share with its source
USUAL_RATIO, WILD_RATIO = 1.8, 3.0  # of the longer side's words to the shorter's
SPARE_WORDS = 3  # added to both sides, as short lines vary more
FEW_WORDS = 3  # so short a line is a copy only if it has no word of its own
# A copy passes unless some language uses its words this many times as often as the target does.
FOREIGN_ODDS = 8
EVERYDAY = 1e-5  # the least frequency of a word that passes though it is not written as a name
UNLISTED = 3e-7  # the frequency of a word that a language's list lacks
# A word belongs to another language if that uses it so often, and so many times as often.
COMMON, BELONGING_ODDS = 1e-4, 100
# A word spelled out in letters, or a number's unit or ending.
_SPELLED = regex.compile(r"(?<![\w'\u2019])\p{LC}(?:[ -]\p{LC}){2,}\b|(?<=\d)\p{LC}{1,2}\b")
_SPACED_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*(?:-[\p{L}\p{M}]+)*")
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")
_CLAUSE_END = regex.compile(r"\p{Terminal_Punctuation}\P{L}*?\s")


def _words_only(line: str) -> str:
    return _SPELLED.sub(" ", without_literals(line))


def _spaced_words(line: str) -> set[str]:
    return set(_SPACED_WORD.findall(line.casefold()))


def _are_at_home(words: list[str], language: str) -> bool:
    """Whether they are names, or everyday words of the language, as "okay" is in German."""
    if not words or not (code := listed_as(language)):
        return False
    own, listed = frequencies(code), [as_listed(word, code) for word in words]
    plain = (y for x, y in zip(words, listed, strict=True) if not x[0].isupper())
    if any(own.get(word, 0) < EVERYDAY for word in plain):
        return False

    def frequency(other: str) -> float:
        return geometric_mean(frequencies(other).get(word, UNLISTED) for word in listed)

    return max(map(frequency, listed_languages())) < FOREIGN_ODDS * frequency(code)


def copied_share(source: str, translation: str, language: str) -> float:
    """What rightly carries over does not count: names, numbers, placeholders and addresses."""
    source, translation = _words_only(source), _words_only(translation)
    given, own = _WORD.findall(source), _WORD.findall(translation)
    is_same = list(map(str.casefold, given)) == list(map(str.casefold, own))
    if is_same and _are_at_home(given, language):
        return 0.0
    names = {word for word in given[1:] if word.istitle()}
    rest = " ".join(word for word in own if word not in names)
    if rest and len(given) <= FEW_WORDS and length(source) <= FEW_WORDS:  # cognates are no copies
        return float(_spaced_words(translation) <= _spaced_words(source))
    if not rest:  # it says nothing of its own, which is right only if the source is all like that
        return float(bool(given))
    return share_found(rest, [" ".join(x for x in given if x not in names)], language)


def _is_foreign(line: str, language: str) -> bool:
    text = _words_only(line)
    words = _WORD.findall(text.lower())
    return in_wrong_language(text, language, surely=True) and not _are_at_home(words, language)


@lru_cache(maxsize=2**15)
def _belongs_elsewhere(word: str, code: str) -> bool:
    listed = as_listed(word, code)
    least = max(COMMON, BELONGING_ODDS * frequencies(code).get(listed, UNLISTED))
    return len(word) > 1 and any(frequencies(x).get(listed, 0) >= least for x in listed_languages())


def _has_foreign_clause(line: str, given: str, language: str) -> bool:
    """As "Oui, bitte." has. A word or two are too few for the identifier, but not for word lists.

    The words that were `given` may be names, so they pass.
    """
    if not (code := listed_as(language)):
        return False
    known = set(_WORD.findall(given.casefold()))
    clauses = map(_WORD.findall, _CLAUSE_END.split(_words_only(line).casefold()))
    return any(
        words and all(word not in known and _belongs_elsewhere(word, code) for word in words)
        for words in clauses
    )


def soundness(source: str, hypothesis: str, reference: str | None, language: str) -> float:
    """0 for an empty line, a loop, the wrong language, a copy or a wild length.

    The last two fade in, so that training feels them coming. What the reference does is allowed.
    """
    guide = reference or source
    if not hypothesis.strip():
        return float(not guide.strip())
    if loops(hypothesis) and not loops(guide):
        return 0.0
    excused = reference is not None and in_wrong_language(reference, language)
    given = f"{source} {reference or ''}"
    if not excused and (
        _is_foreign(hypothesis, language) or _has_foreign_clause(hypothesis, given, language)
    ):
        return 0.0
    copied = copied_share(source, hypothesis, language)
    copied -= copied_share(source, reference, language) if reference else 0.0
    shorter, longer = sorted(length(line) + SPARE_WORDS for line in (guide, hypothesis))
    is_its_own = np.interp(copied, [SHARED_BY_CHANCE, COPIED_SHARE], [1, 0])
    return float(is_its_own * np.interp(longer / shorter, [USUAL_RATIO, WILD_RATIO], [1, 0]))


def soundnesses(
    sources: list[str], hypotheses: list[str], references: list[str] | None, language: str
) -> Floats:
    guides: list[str | None] = [*references] if references else [None] * len(sources)
    return np.array(
        [soundness(*x, language) for x in zip(sources, hypotheses, guides, strict=True)]
    )
