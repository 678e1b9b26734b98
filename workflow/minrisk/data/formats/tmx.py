"""Translation memories."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from minrisk.config.corpora import Corpus
from minrisk.config.languages import closest_codes
from minrisk.data.formats.markup import LANGUAGE, elements, plain_text
from minrisk.data.language_check import checked
from minrisk.data.lines import Pair
from minrisk.errors import UserError


def _variants(unit: Any) -> dict[str, str]:
    texts: dict[str, str] = {}
    for segment in unit.iterfind("{*}tuv/{*}seg"):
        variant = segment.getparent()
        code = (variant.get(LANGUAGE) or variant.get("lang", "")).lower().replace("_", "-")
        texts.setdefault(code, plain_text(segment, {}))
    return texts


def _pairs(path: Path, languages: Pair) -> Iterator[Pair]:
    codes, found = set[str](), False
    for variants in map(_variants, elements(path, "tu")):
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


def read(files: list[Path], languages: Pair, corpus: Corpus) -> Iterator[Pair]:
    """The units that have both languages."""
    for path in files:
        yield from checked(_pairs(path, languages), path, languages, corpus, "Mend its `xml:lang`")
