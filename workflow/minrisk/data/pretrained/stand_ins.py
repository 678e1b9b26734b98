"""A model copies a stand-in such as X1 into its translation, where the original replaces it."""

from dataclasses import dataclass, field

import regex

from minrisk.data.cleaning import UNSPACED
from minrisk.data.placeholders import literals, misplaced
from minrisk.data.pretrained.alphabet import unspelled

# A model that writes Cyrillic or Greek may use that script's letter of the same shape.
_SAME_SHAPE = {"X": "X\u0425\u03a7", "Z": "Z\u0396", "Y": "Y\u03a5"}
_PLACES = regex.compile(rf"^| |(?<={UNSPACED.pattern[:-1]})|(?<![\p{{P}} ])(?=[.!?:\u3002]*$)")


def padded(text: str, start: int, end: int, stand_in: str) -> str:
    """The text with a stand-in for a span, set off from any word that it would touch."""
    left, right = (" " * x.isalnum() for x in (text[:start][-1:], text[end : end + 1]))
    return f"{text[:start]}{left}{stand_in}{right}{text[end:]}"


@dataclass(frozen=True)
class StandIn:
    original: str
    place: float  # the share of the sentence's other characters that come before it
    touches_left: bool
    touches_right: bool

    @staticmethod
    def of(text: str, start: int, end: int) -> "StandIn":
        """In a script without spaces everything touches, so only a tag's inner side counts."""
        original, left, right = text[start:end], text[:start][-1:], text[end : end + 1]
        after = text[end:].rstrip(".!?:\u3002")
        closes = original.startswith(("</", "]("))
        opens = bool(regex.search(r"(?:<[^/<>][^<>]*(?<!/)>|\[)$", original))
        touches = (
            bool(x.strip()) and (is_inner or (x.isalnum() and not UNSPACED.match(x)))
            for x, is_inner in ((left, closes), (right, opens))
        )
        return StandIn(original, start / max(start + len(after), 1), *touches)


@dataclass(frozen=True)
class Masked:
    sentence: str
    text: str  # what the model reads. Nothing, if the sentence has no words to translate
    before: str = ""
    after: str = ""
    letter: str = ""  # that of its stand-ins
    stand_ins: list[StandIn] = field(default_factory=list)

    def _parts(self, translation: str) -> list[str | int]:
        """Its text, and the index of each stand-in. A repeated or invented one is left out."""
        if not self.letter:
            return [translation]
        letters = _SAME_SHAPE.get(self.letter, self.letter)
        first, *rest = regex.split(
            rf"(?:[{letters}] ?|\b[{letters.lower()}])([1-9]\d*)", translation
        )
        parts: list[str | int] = [first]
        for number, text in zip(rest[::2], rest[1::2], strict=True):
            if (index := int(number[:9]) - 1) < len(self.stand_ins) and index not in parts:
                parts += [index, text]
            else:
                parts[-1] = str(parts[-1]).rstrip() + text
        return parts

    def _with_dropped(self, parts: list[str | int]) -> list[str | int]:
        """A stand-in that the model left out goes between the words nearest to its old place."""
        for index in (x for x in range(len(self.stand_ins)) if x not in parts):
            texts = [(at, x) for at, x in enumerate(parts) if isinstance(x, str)]
            wanted = self.stand_ins[index].place * sum(len(x) for _, x in texts)
            passed, places = 0, []
            for at, text in texts:
                cuts = (x.start() for x in _PLACES.finditer(text))
                places += [(abs(passed + cut - wanted), at, cut) for cut in cuts]
                passed += len(text)
            _, at, cut = min(places)
            text = str(parts[at])
            right = text[cut:].lstrip()
            space = " " * (not regex.match(r"[.,!?:\u3002]", right))
            parts[at : at + 1] = [text[:cut].rstrip() + " ", index, space + right]
        return parts

    def _filled(self, parts: list[str | int]) -> str:
        text, touching = "", False
        for part in parts:
            if isinstance(part, str):
                text += part.lstrip() if touching else part
                continue
            stand_in = self.stand_ins[part]
            text = (text.rstrip() if stand_in.touches_left else text) + stand_in.original
            touching = stand_in.touches_right
        return f"{self.before}{text.strip()}{self.after}"

    def restore(self, translation: str) -> str:
        """What the user gets for the model's translation of `text`."""
        if not self.text:
            return self.sentence
        parts = self._with_dropped(self._parts(translation))
        parts = [unspelled(x, self.sentence) if isinstance(x, str) else x for x in parts]
        restored = self._filled(parts)
        if self.stand_ins and misplaced(literals(self.sentence), literals(restored)):
            marks = [
                n
                for n, x in enumerate(self.stand_ins)
                if literals(x.original) or "}" in x.original or x.original.endswith("[")
            ]
            in_turn = iter(marks)
            return self._filled([next(in_turn) if x in marks else x for x in parts])
        return restored

    def mask_reference(self, reference: str) -> str:
        """What the model has to write for `restore` to give the reference."""
        if before := self.before.strip():
            reference = reference.replace(before, "", 1)
        if after := self.after.strip():
            reference = "".join(reference.rsplit(after, 1))
        longest_first = sorted(enumerate(self.stand_ins, 1), key=lambda x: -len(x[1].original))
        for number, stand_in in longest_first:
            if (start := reference.find(stand_in.original)) >= 0:
                end = start + len(stand_in.original)
                reference = padded(reference, start, end, self.letter and f"{self.letter}{number}")
        return " ".join(reference.split())
