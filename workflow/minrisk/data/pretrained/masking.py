"""Takes out of a sentence what a pretrained model would lose: placeholders, tags, and the words
and symbols that its tokenizer lacks. `stand_ins` puts them back into the translation."""

import unicodedata
from itertools import groupby

import regex

from minrisk.data.cleaning import UNSPACED
from minrisk.data.codec import Codec
from minrisk.data.placeholders import ADDRESS, Span, markup_spans, overwritten, tag_name
from minrisk.data.pretrained.alphabet import GRAPHEME, Alphabet
from minrisk.data.pretrained.stand_ins import Masked, StandIn, padded

STAND_IN_LETTERS = "XZQY"
SOFT_HYPHEN = "\xad"  # it says where a word may be broken, and the translation has other words
_WORD = regex.compile(rf"(?:(?!{UNSPACED.pattern[:-1]})[\w\p{{No}}])+")
_AMOUNT = regex.compile(r"[\p{S}\p{N}]+(?:[.,]\d+[\p{S}\p{N}]*)*")
# A path, or a name from a program: ASCII with a sign between its letters.
_CODE = regex.compile(
    r"(?<![!-~])[\"'(\[]*+\K[!-~]*?(?:[/\\]|\w[\^~|`]\w)[!-~]*(?<![.,:;!?\"')\]])"
)


def _plain_mark(character: str) -> str | None:
    """The ASCII form of a quotation mark or a dash. Those are translated, not carried over."""
    name = unicodedata.name(character, "")
    if "QUOTATION MARK" in name and unicodedata.category(character)[0] == "P":
        return "'" if "SINGLE" in name else '"'
    return "-" if unicodedata.category(character) == "Pd" else None


class Masker:
    def __init__(self, codec: Codec, own_letters: str = "") -> None:
        """`own_letters` are lacking, but the model has learned to read them spelled."""
        self.source = Alphabet(codec.source, codec.text.source)
        self.target = Alphabet(codec.target, codec.text.target)
        self.own_letters = frozenset(own_letters)

    def _is_lost(self, grapheme: str) -> bool:
        if grapheme[0] in self.own_letters:
            return False
        is_symbol = unicodedata.category(grapheme[0]).startswith(("S", "No"))
        return not self.source.has(grapheme) or (is_symbol and not self.target.has(grapheme))

    def _with_plain_marks(self, text: str) -> str:
        lacking = (x for x in self.source.lacking(text) if len(x) == 1)
        return text.translate({ord(x): mark for x in lacking if (mark := _plain_mark(x))})

    def lost_spans(self, text: str) -> list[Span]:
        """Each lost character, with the word, amount or address that it belongs to."""
        lost = [x.span() for x in GRAPHEME.finditer(text) if self._is_lost(x[0])]
        places = {start for start, _ in lost}
        wholes = (x for kind in (ADDRESS, _CODE, _WORD, _AMOUNT) for x in kind.finditer(text))
        return lost and lost + [x.span() for x in wholes if not places.isdisjoint(range(*x.span()))]

    def _spans(self, text: str, markup: list[Span]) -> list[Span]:
        """In order. Lost words that only spaces part are one span."""
        rest, hidden = overwritten(text, markup, "\n"), [False] * len(text)
        for start, end in self.lost_spans(rest):
            hidden[start:end] = [True] * (end - start)
        for space in regex.finditer(r"(?<=\w) (?=\w)", rest):
            hidden[space.start()] = hidden[space.start() - 1] and hidden[space.end()]
        return sorted(markup + _runs(hidden))

    def _letter(self, text: str) -> str:
        """One that makes stand-ins which the model can copy, and which the text does not hold."""
        for letter in STAND_IN_LETTERS:
            carried = all(x.carries(f"{letter}1234567890") for x in (self.source, self.target))
            if carried and not regex.search(rf"(?i){letter} ?\d", text):
                return letter
        return ""

    def mask(self, sentence: str, is_branch: bool = False) -> Masked:
        sentence = sentence.replace(SOFT_HYPHEN, "")
        text = self._with_plain_marks(sentence)  # of the same length
        markup = markup_spans(text, is_branch)
        spans = self._spans(text, markup)
        start, end = _core(text, spans, markup)
        hidden = [False] * len(text)
        for first, last in (x for x in spans if start <= x[0] < end):
            hidden[first:last] = [True] * (last - first)
        inner = _runs(hidden)
        shown = overwritten(text, inner, " ")[start:end]
        letter, core, stand_ins = self._letter(shown) if inner else "", text[start:end], []
        for number, (first, last) in reversed(list(enumerate(inner, 1))):
            stand_ins.append(StandIn.of(sentence[start:end], first - start, last - start))
            core = padded(core, first - start, last - start, letter and f"{letter}{number}")
        has_words = not spans or bool(regex.search(r"\p{L}", shown))
        return Masked(
            sentence=sentence,
            text=self.source.spelled(" ".join(core.split())) if has_words else "",
            before=sentence[:start],
            after=sentence[end:],
            letter=letter,
            stand_ins=stand_ins[::-1],
        )


def _runs(flags: list[bool]) -> list[Span]:
    runs = (list(run) for flag, run in groupby(range(len(flags)), flags.__getitem__) if flag)
    return [(run[0], run[-1] + 1) for run in runs]


def _core(text: str, spans: list[Span], markup: list[Span]) -> Span:
    """What is left without the symbols and tags at the sentence's edges, which just stay there.
    A tag whose partner stands among the words has to move with them."""

    def is_ornament(span: Span) -> bool:
        part = text[slice(*span)]
        return part[0] == "<" if span in markup else not any(map(str.isalnum, part))

    def trimmed(ornaments: list[Span]) -> Span:
        start, end = 0, len(text)
        for first, last in ornaments:
            start = last if not text[start:first].strip() else start
        for first, last in reversed(ornaments):
            end = first if first >= start and not text[last:end].strip() else end
        core = text[start:end]
        return start + len(core) - len(core.lstrip()), start + len(core.rstrip())

    ornaments = list(filter(is_ornament, spans))
    start, end = trimmed(ornaments)
    inner = {tag_name(text[a:b]) for a, b in markup if start <= a < end} - {None}
    start, end = trimmed([x for x in ornaments if tag_name(text[slice(*x)]) not in inner])
    return start, max(start, end)
