"""What TMX and XLIFF share: XML that is read a unit at a time, and text with inline codes."""

import html
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from lxml import etree

from minrisk.data.cleaning import UNSPACED
from minrisk.data.lines import normalize, opened
from minrisk.errors import UserError

LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_STANDALONE = ("ph", "x", "ut")
_PAIRED = ("bpt", "ept", "it", "bx", "ex", "sc", "ec")  # each starts or ends some formatting
_BREAK = re.compile(
    r"</?(\w+:)?(br|p|div|li|t[dhr]|h\d|hr|tab|line-break)\b|\\(n|t|par|line|tab)\b|&nbsp;|^\s+$",
    re.IGNORECASE,
)
_BREAK_KIND = re.compile(r"(x-|xlf:)?([lpc]b|br|tab|line-?break)", re.IGNORECASE)
_INSIDE_WORD = re.compile("shy|hyphen|wbr|\xad", re.IGNORECASE)
# Tags of HTML and XML, RTF's groups and control words, and soft hyphens.
_FORMATTING = re.compile(r"</?[A-Za-z][^<>]*>|<!--.*?-->|^\s*(\{?\\[a-z*].*|\})$|&shy;|\xad", re.S)
_ENTITY = re.compile(r"&#?\w+;")


def name_of(element: Any) -> str:
    return etree.QName(element).localname


def elements(path: Path, *names: str) -> Iterator[Any]:
    """Each is dropped once the next is asked for. XML names its encoding, so UTF-16 is read too."""
    tags = [f"{{*}}{name}" for name in names]
    with opened(path) as stream:
        try:
            for _, element in etree.iterparse(stream, tag=tags, resolve_entities="internal"):
                yield element
                element.clear()
                while element.getprevious() is not None and element.getparent() is not None:
                    del element.getparent()[0]
        except etree.XMLSyntaxError as error:
            raise UserError(f"{path} is not well-formed XML: {normalize(error.msg)}.") from None


def _code_text(code: Any, data: Mapping[str, str], before: str, after: str) -> str:
    """What an inline code leaves between two characters. Formatting may change within a word."""
    own = ["".join(code.itertext()), data.get(code.get("dataRef"), "")]
    content = next(filter(None, [*own, *map(code.get, ("equiv-text", "equiv", "disp"))]), "")
    kinds = [code.get(key, "") for key in ("type", "ctype", "subType")]
    standalone = name_of(code) in _STANDALONE
    if not (parts := bool(_BREAK.search(content)) or any(map(_BREAK_KIND.fullmatch, kinds))):
        placeholder = _ENTITY.sub(lambda x: html.unescape(x[0]), _FORMATTING.sub("", content))
        if standalone and placeholder.strip():
            return placeholder
        between_words = after.isalnum() and (before.isalnum() or before in ".,:;!?")
        parts = standalone and between_words and not _INSIDE_WORD.search(content + "".join(kinds))
    return " " * (parts and not (UNSPACED.match(before) and UNSPACED.match(after)))


def _parts(element: Any) -> Iterator[Any]:
    """Its text and its inline codes, in order."""
    yield element.text or ""
    for child in element:
        if isinstance(child.tag, str):  # not a comment
            if name_of(child) == "cp":  # a control character, which XML cannot hold
                yield " "
            yield from [child] if name_of(child) in _STANDALONE + _PAIRED else _parts(child)
        yield child.tail or ""


def plain_text(segment: Any, data: Mapping[str, str]) -> str:
    """With its placeholders, and without formatting. `data` holds the codes that it refers to."""
    parts, text = list(_parts(segment)), ""
    for place, part in enumerate(parts):
        if not isinstance(part, str):
            following = next((x for x in parts[place:] if isinstance(x, str) and x), "")
            part = _code_text(part, data, text[-1:], following[:1])
        text += part
    return normalize(text)
