"""Translation memories. XML names its own encoding, so UTF-16 is read too."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lxml import etree

from minrisk.config.corpora import Corpus
from minrisk.config.languages import base_language
from minrisk.data.lines import Pair, normalize, opened
from minrisk.errors import UserError

_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_MARKUP = [f"{{*}}{tag}" for tag in ("bpt", "ept", "ph", "it", "ut")]  # the document's own codes


def _plain(code: str) -> str:
    return code.lower().replace("_", "-")


def _variants(unit: Any) -> dict[str, str]:
    etree.strip_elements(unit, *_MARKUP, with_tail=False)
    texts: dict[str, str] = {}
    for segment in unit.iterfind("{*}tuv/{*}seg"):
        variant = segment.getparent()
        code = _plain(variant.get(_LANGUAGE) or variant.get("lang", ""))
        texts.setdefault(code, normalize("".join(segment.itertext())))
    return texts


def _text(variants: dict[str, str], code: str, other: str) -> str | None:
    """In this very language, or else in any regional form of it."""
    base = base_language(code)
    if _plain(code) in variants or base == base_language(other):
        return variants.get(_plain(code))
    return next((text for key, text in variants.items() if base_language(key) == base), None)


def _units(path: Path) -> Iterator[dict[str, str]]:
    with opened(path) as stream:
        try:
            for _, unit in etree.iterparse(stream, tag="{*}tu", resolve_entities="internal"):
                yield _variants(unit)
                unit.clear()
                while unit.getprevious() is not None:
                    del unit.getparent()[0]
        except etree.XMLSyntaxError as error:
            raise UserError(f"{path} is not well-formed XML: {error.msg}.") from None


def read(files: list[Path], languages: Pair, corpus: Corpus) -> Iterator[Pair]:
    """The units that have both languages."""
    for path in files:
        codes, found = set[str](), False
        for variants in _units(path):
            codes.update(variants)
            source, target = _text(variants, *languages), _text(variants, *languages[::-1])
            if source is not None and target is not None:
                found = True
                yield source, target
        if not found:
            raise UserError(
                f"{path}: no unit has both {languages[0]} and {languages[1]}. Its languages are: "
                f"{', '.join(sorted(codes)) or 'none'}."
            )
