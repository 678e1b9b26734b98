"""Works out from a model's training text what it learns to read."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from minrisk.data.codec import Codec
from minrisk.data.pairs import Pairs, PairText
from minrisk.data.pretrained.alphabet import GRAPHEME
from minrisk.data.pretrained.masking import Masker
from minrisk.data.reading import Reading
from minrisk.data.sentences import sentence_spans

SAMPLE_LINES = 2000
USUAL = 0.98  # the share of the training lines that a model is trusted to take whole
LEAST_SIGHTINGS = 5


def _sample(pairs: Pairs) -> list[int]:
    return np.linspace(0, len(pairs) - 1, min(SAMPLE_LINES, len(pairs))).astype(int).tolist()


def whole_sentences(pairs: Pairs, codec: Codec) -> int:
    """The most sentences that a usual line of the text has."""
    lines = map(codec.source.text, pairs.sources.select(np.array(_sample(pairs))).tolist())
    counts = [len(sentence_spans(line, codec.text.source)) for line in lines]
    return max(int(np.quantile(counts, USUAL, method="lower")), 1)


def _lost_letters(masker: Masker, text: PairText) -> Iterator[tuple[str, bool]]:
    """Each letter that the tokenizer lacks, and whether the reference repeats its word."""
    for word in (text.source[a:b] for a, b in masker.lost_spans(text.source)):
        lacking = (x for x in GRAPHEME.findall(word) if not masker.source.has(x))
        yield from ((x[0], word in (text.reference or word)) for x in lacking if x[0].isalpha())


def _own_letters(pairs: Pairs, codec: Codec) -> set[str]:
    """The lacking letters whose words are translated, and so must not be carried over."""
    masker, seen, translated = Masker(codec), Counter[str](), Counter[str]()
    for text in filter(None, map(pairs.texts.get, _sample(pairs))):
        found = list(_lost_letters(masker, text))
        seen.update({letter for letter, _ in found})
        translated.update({letter for letter, repeated in found if not repeated})
    if not masker.source.can_spell:
        return set()
    return {x for x, count in translated.items() if count >= max(LEAST_SIGHTINGS, seen[x] / 2)}


def finetuned_reading(pairs: Pairs, codec: Codec, start: Reading) -> Reading:
    """Lines are split as they are for the start, so that the two can be compared."""
    letters = {*start.own_letters, *(_own_letters(pairs, codec) if codec.frame else ())}
    return start.model_copy(update={"own_letters": "".join(sorted(letters))})
