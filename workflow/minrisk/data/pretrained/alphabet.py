"""Which characters a pretrained tokenizer gives back, and a spelling for those that it does not."""

import unicodedata
from functools import cache, cached_property

import regex

from minrisk.config.languages import base_language
from minrisk.data.sides import Side

GRAPHEME = regex.compile(r"\X")
_SPELLED = regex.compile(r"&([1-9]\d{1,6});")
_JOINERS = regex.compile(r"(?<=[\p{L}\p{M}])\p{Cf}+|\s")
# Unicode's names for a letter's other shapes, such as a ligature. They read as the letter does.
_SHAPES = ("<compat>", "<isolated>", "<initial>", "<medial>", "<final>", "<narrow>")
_FULL_WIDTH_LANGUAGES = ("zh", "yue", "ja", "ko")


class Alphabet:
    def __init__(self, side: Side, language: str) -> None:
        self._side, self._full_width = side, base_language(language) in _FULL_WIDTH_LANGUAGES
        self.returned, self.has = cache(self._returned), cache(self._has)

    def _returned(self, text: str) -> str:
        return self._side.words(self._side.encode(text))

    def carries(self, text: str) -> bool:
        return self.returned(text).casefold() == text.casefold()

    def _is_variant(self, character: str) -> bool:
        shape, kind = unicodedata.decomposition(character), unicodedata.category(character)[0]
        if self._full_width and (kind == "P" or shape.startswith("<wide>")):
            return True
        return not shape.startswith("<") or (kind in "LM" and shape.startswith(_SHAPES))

    def _has(self, grapheme: str) -> bool:
        """Whether it comes back as it is, or in a form that says the same. A raised 3 does not."""
        if grapheme.isspace() or self.carries(grapheme):
            return True
        plain, back = (
            unicodedata.normalize("NFKC", _JOINERS.sub("", x)).casefold()
            for x in (grapheme, self.returned(grapheme))
        )
        return plain == back and all(map(self._is_variant, grapheme))

    def lacking(self, text: str) -> set[str]:
        return {x for x in set(GRAPHEME.findall(text)) if not self.has(x)}

    @cached_property
    def can_spell(self) -> bool:
        return self.carries("&1234567890;")

    def spelled(self, text: str) -> str:
        """Each character that the tokenizer lacks becomes its code point, as in `&322;`."""
        if not self.can_spell or not (lacking := self.lacking(text)):
            return text
        return "".join(
            "".join(f"&{ord(x)};" for x in grapheme) if grapheme in lacking else grapheme
            for grapheme in GRAPHEME.findall(text)
        )


def unspelled(text: str, source: str) -> str:
    """Undoes `Alphabet.spelled`, but for what the source itself writes so."""

    def character(found: regex.Match[str]) -> str:
        code = int(found[1])
        if code > 0x10FFFF or found[0] in source:
            return found[0]
        return "" if unicodedata.category(chr(code)) in ("Cc", "Cs", "Zl", "Zp") else chr(code)

    return _SPELLED.sub(character, text)
