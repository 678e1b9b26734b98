"""Whether a corpus's two sides are in the languages that it is read as.

py3langid judges many lines of a side as one text, which it gets right where it would miss a short
line. The two sides are compared with each other, so one language that it knows is enough.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from minrisk.config.corpora import Corpus
from minrisk.config.languages import alike_languages, language_name, script_of, standard_code
from minrisk.data.lines import Pair
from minrisk.errors import UserError

SAMPLE_PAIRS = 500
SAMPLE_CHARACTERS = 200  # of each line
CERTAIN = 0.8  # as a probability, and as a `Verdict.order`
FEWEST_BYTES = 1000  # of a side, before it is said to be in a third language
OTHER_TEXT = "Check its files and columns, and the dataset's `source` and `target`"
_NO_LANGUAGE = "zxx"


class Verdict(NamedTuple):
    found: Pair = (_NO_LANGUAGE, _NO_LANGUAGE)  # each side's likeliest language
    order: float = 0  # from 2, if both sides are surely as given, to -2, if surely swapped
    foreign: bool = False  # one side is surely as given, and the other surely is not

    def describe(self, languages: Pair) -> str:
        found, given = (
            [f"{language_name(code)} ({code})" for code in pair] for pair in (self.found, languages)
        )
        return (
            f"its source side looks like {found[0]} and its target side like {found[1]}, but the "
            f"dataset is {given[0]} to {given[1]}"
        )


@cache
def identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # it takes a second to load

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def _probabilities(text: str) -> dict[str, float]:
    totals: dict[str, Any] = Counter()
    for code, probability in identifier().rank(text):
        totals[standard_code(code)] += probability
    return totals


def _likeliest(probabilities: dict[str, float]) -> str:
    return max(probabilities, key=probabilities.__getitem__)


def _is_foreign(text: str, probabilities: dict[str, float], code: str) -> bool:
    """Never for a language that py3langid lacks, or for text that may be romanised."""
    found, label = _likeliest(probabilities), standard_code(code)
    alike = alike_languages(code)
    if label not in probabilities or found == _NO_LANGUAGE or script_of(code) != script_of(label):
        return False
    if script_of(label) != "Latn" and 2 * sum(map(str.isascii, text)) > len(text):
        return False
    return probabilities[found] > CERTAIN and sum(probabilities[x] for x in alike) < 0.001


def _shortened(pair: Pair) -> Pair:
    return pair[0][:SAMPLE_CHARACTERS], pair[1][:SAMPLE_CHARACTERS]


def judge(pairs: Iterable[Pair], languages: Pair) -> Verdict:
    telling = [x for x in dict.fromkeys(map(_shortened, pairs)) if all(x) and x[0] != x[1]]
    if not telling:
        return Verdict()
    texts = [" ".join(side) for side in zip(*telling, strict=True)]
    (first, second), (source, target) = map(_probabilities, texts), map(standard_code, languages)
    foreign = min(len(text.encode()) for text in texts) >= FEWEST_BYTES and (
        (first[source] > CERTAIN and _is_foreign(texts[1], second, languages[1]))
        or (second[target] > CERTAIN and _is_foreign(texts[0], first, languages[0]))
    )
    order = first[source] - second[source] + second[target] - first[target]
    return Verdict((_likeliest(first), _likeliest(second)), order, foreign)


def checked(
    pairs: Iterable[Pair], name: object, languages: Pair, corpus: Corpus, remedy: str
) -> Iterator[Pair]:
    """The same pairs, unless the first of them show swapped sides or a third language."""
    pairs, sample = iter(pairs), []
    for pair in islice(pairs, SAMPLE_PAIRS if corpus.check_languages else 0):
        sample.append(_shortened(pair))
        yield pair
    verdict = judge(sample, languages)
    if (swapped := verdict.order < -CERTAIN) or verdict.foreign:
        raise UserError(
            f"{name}: {verdict.describe(languages)}. {remedy if swapped else OTHER_TEXT}. If it is "
            "right as it is, give the corpus `check_languages: false`."
        )
    yield from pairs
