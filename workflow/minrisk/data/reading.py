"""How a model reads a line of raw text, and how its outputs become the line that a user gets."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import regex
from pydantic import PositiveInt

from minrisk.config.base import Settings
from minrisk.config.languages import UNSPACED_LANGUAGES, base_language
from minrisk.data.cleaning import UNSPACED
from minrisk.data.codec import Codec
from minrisk.data.lengths import LengthLimits
from minrisk.data.lines import normalize
from minrisk.data.placeholders import Span, choice_spans, without_literals
from minrisk.data.pretrained.masking import Masker
from minrisk.data.pretrained.stand_ins import Masked
from minrisk.data.sentences import divided, has_words, sentence_spans, whole_span
from minrisk.data.tokenizers import Tokenizer, for_raw_text

Ids = list[int]

# A sentence that is too long for the model is divided into parts of at most this many pieces.
# Models stop early on much longer ones.
PART_PIECES = 80
_FULL_WIDTH_END = regex.compile(r"[\u3001\u3002\uff01\uff0c\uff1f][\p{Pe}\p{Pf}]*$")


class Reading(Settings):
    """What a model's training text has taught it to read. Its folder records this."""

    whole_sentences: PositiveInt = 1  # a line with no more sentences than this is taken whole
    own_letters: str = ""  # of the source language, which a pretrained tokenizer lacks


@dataclass(frozen=True)
class Sentence:
    text: str
    ids: Ids  # only the end token, if there is nothing for the model to translate
    codec: Codec
    masked: Masked | None = None

    def translation(self, output: Ids) -> str:
        text = self.codec.target.text(output)
        return self.masked.restore(text) if self.masked else text

    @property
    def is_plain(self) -> bool:
        """Whether the model reads it as it is."""
        return self.masked is None or self.masked.text == self.text


@dataclass(frozen=True)
class Line:
    text: str
    sentences: list[Sentence]
    gaps: list[str]  # the spaces before each sentence, and those after the last

    def _gap(self, place: int, before: str) -> str:
        """The line's own, unless only one of the two scripts puts a space after a sentence."""
        gap, previous = self.gaps[place], self.sentences[place - 1]
        if gap == " " and _FULL_WIDTH_END.search(before):
            return ""
        spaced = base_language(previous.codec.text.target) not in UNSPACED_LANGUAGES
        unspaced = _FULL_WIDTH_END.search(previous.text) or UNSPACED.match(previous.text[-1:])
        return gap or " " * bool(spaced and unspaced)

    def joined(self, translations: Sequence[str]) -> str:
        """Given one for each sentence."""
        if not translations:
            return ""
        parts = [self.gaps[0], translations[0]]
        for place in range(1, len(translations)):
            parts += [self._gap(place, parts[-1]), translations[place]]
        return "".join([*parts, self.gaps[-1]])

    def translation(self, outputs: Sequence[Ids]) -> str:
        pairs = zip(self.sentences, outputs, strict=True)
        return self.joined([sentence.translation(output) for sentence, output in pairs])


class Reader:
    def __init__(
        self, codec: Codec, limits: LengthLimits, reading: Reading, split: bool | None = None
    ) -> None:
        """`split` is that of `decode`."""
        self.codec, self.limits, self.split = codec, limits, split
        self.whole_sentences = 1 if split else reading.whole_sentences
        self.masker = Masker(codec, reading.own_letters) if codec.frame else None

    @cached_property
    def _raw_tokenizer(self) -> Tokenizer:
        return Tokenizer(for_raw_text(self.codec.text), self.codec.text.source)

    def sentence(
        self, text: str, tokenizer: Tokenizer | None = None, is_branch: bool = False
    ) -> Sentence:
        """`is_branch` if it may be one of an ICU message's."""
        text, source = normalize(text), self.codec.source
        masked = self.masker.mask(text, is_branch) if self.masker else None
        words = (tokenizer or source.tokenizer).tokenize(masked.text if masked else text)
        return Sentence(text, source.encode(words), self.codec, masked)

    def _spans(self, text: str, eagerly: bool) -> list[Span]:
        if self.split is False:
            return whole_span(text)
        spans = sentence_spans(text, self.codec.text.source, eagerly)
        return spans if len(spans) > self.whole_sentences else whole_span(text)

    def _is_huge(self, text: str) -> bool:
        """Plainly too long for the model, which saves encoding it."""
        most = self.limits.source_pieces
        return len(text) > most and len(without_literals(text).split()) > most

    def _parts(self, text: str, span: Span) -> list[Span]:
        """Of a span that is too long for the model."""
        start, most = span[0], min(PART_PIECES, self.limits.source_pieces)

        def fits(part: str) -> bool:
            return not self._is_huge(part) and len(self.sentence(part).ids) <= most + 1

        inner = sentence_spans(text[slice(*span)], self.codec.text.source, eagerly=True)
        return [part for a, b in inner for part in divided(text, (start + a, start + b), fits)]

    def line(self, text: str, ids: Ids | None = None, eagerly: bool = False) -> Line:
        """`ids` are those of the whole line, if it is from a binarised split."""
        tokenizer = None if ids is None else self._raw_tokenizer
        spans, found = self._spans(text, eagerly), dict[Span, Sentence]()
        words, has_branches = without_literals(text), bool(choice_spans(text))
        for span in spans:
            part, sentence = text[slice(*span)], None
            if len(spans) > 1 and not has_words(words[slice(*span)]):  # a list's "1." just stays
                sentence = Sentence(
                    part, self.codec.source.encode(""), self.codec, Masked(part, "")
                )
            elif ids is not None and len(spans) == 1 and not self.masker:
                sentence = Sentence(part, ids, self.codec)
            elif not self._is_huge(part):
                sentence = self.sentence(part, tokenizer, has_branches)
            if sentence and len(sentence.ids) <= self.limits.source_pieces + 1:
                found[span] = sentence
            else:
                parts = self._parts(text, span)
                found |= {x: self.sentence(text[slice(*x)], tokenizer) for x in parts}
        edges = [0, *(edge for span in found for edge in span), len(text)]
        gaps = [text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True)]
        return Line(text, list(found.values()), gaps)

    def target_ids(self, text: str) -> Ids:
        """Of raw text in the target language."""
        target = self.codec.target
        words = target.tokenizer.tokenize(normalize(text))
        return target.encode(self.masker.target.spelled(words) if self.masker else words)

    def output_ids(self, line: Line, outputs: Sequence[Ids]) -> Ids:
        """The ids of a line's translation, as if the model had written it in one go."""
        if len(outputs) == 1 and line.sentences[0].is_plain:
            return outputs[0]
        if not outputs or not all(x.masked is None for x in line.sentences):
            return self.target_ids(line.translation(outputs))
        ends = self.codec.special_ids.ends
        return [*(x for output in outputs[:-1] for x in output if x not in ends), *outputs[-1]]
