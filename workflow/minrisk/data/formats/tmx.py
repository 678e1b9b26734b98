"""Translation memories. XML names its own encoding, so UTF-16 is read too."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lxml import etree

from minrisk.config.corpora import Corpus
from minrisk.config.languages import closest_codes
from minrisk.data.cleaning import UNSPACED
from minrisk.data.lines import Pair, normalize, opened
from minrisk.errors import UserError

_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_CODES = ("bpt", "ept", "ph", "it", "ut")  # the document's own codes
_BREAK = re.compile(
    r"</?(\w+:)?(br|p|div|li|t[dhr]|h\d|hr|tab|line-break)\b|\\(n|t|par|line|tab)\b|&nbsp;|^\s+$",
    re.IGNORECASE,
)
_INSIDE_WORD = re.compile("shy|hyphen|wbr|\xad", re.IGNORECASE)


def _gap(code: Any, before: str, after: str) -> str:
    """What an inline code leaves between two characters. Formatting may change within a word."""
    content, kind = "".join(code.itertext()), code.get("type", "")
    if UNSPACED.match(before) and UNSPACED.match(after):
        return ""
    if _BREAK.search(content) or kind in ("lb", "pb", "cb"):
        return " "
    standalone = etree.QName(code).localname == "ph" and not _INSIDE_WORD.search(content + kind)
    return " " * (standalone and after.isalnum() and (before.isalnum() or before in ".,:;!?"))


def _parts(element: Any) -> Iterator[Any]:
    """Its text and its inline codes, in order."""
    yield element.text or ""
    for child in element:
        if isinstance(child.tag, str):  # not a comment
            is_code = etree.QName(child).localname in _CODES
            yield from [child] if is_code else _parts(child)
        yield child.tail or ""


def _plain_text(segment: Any) -> str:
    parts, text = list(_parts(segment)), ""
    for place, part in enumerate(parts):
        if not isinstance(part, str):
            following = next((x for x in parts[place:] if isinstance(x, str) and x), "")
            part = _gap(part, text[-1:], following[:1])
        text += part
    return normalize(text)


def _variants(unit: Any) -> dict[str, str]:
    texts: dict[str, str] = {}
    for segment in unit.iterfind("{*}tuv/{*}seg"):
        variant = segment.getparent()
        code = (variant.get(_LANGUAGE) or variant.get("lang", "")).lower().replace("_", "-")
        texts.setdefault(code, _plain_text(segment))
    return texts


def _units(path: Path) -> Iterator[dict[str, str]]:
    with opened(path) as stream:
        try:
            for _, unit in etree.iterparse(stream, tag="{*}tu", resolve_entities="internal"):
                yield _variants(unit)
                unit.clear()
                while unit.getprevious() is not None:
                    del unit.getparent()[0]
        except etree.XMLSyntaxError as error:
            raise UserError(f"{path} is not well-formed XML: {normalize(error.msg)}.") from None


def read(files: list[Path], languages: Pair, corpus: Corpus) -> Iterator[Pair]:
    """The units that have both languages."""
    for path in files:
        codes, found = set[str](), False
        for variants in _units(path):
            codes.update(variants)
            source = closest_codes(languages[0], variants, languages[1])
            target = closest_codes(languages[1], variants, languages[0])
            if source and target:
                found = True
                yield variants[source[0]], variants[target[0]]
        if not found:
            raise UserError(
                f"{path}: no unit has both {languages[0]} and {languages[1]}. Its languages are: "
                f"{', '.join(sorted(codes)) or 'none'}."
            )
