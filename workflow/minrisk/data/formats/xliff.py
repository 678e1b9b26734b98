"""XLIFF 1.2 and 2, as translators' tools and localisation frameworks write them."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from minrisk.config.corpora import Corpus
from minrisk.config.languages import closest_codes
from minrisk.data.formats.keys import refuse_keys
from minrisk.data.formats.markup import LANGUAGE, elements, plain_text
from minrisk.data.language_check import SAMPLE_PAIRS, checked
from minrisk.data.lines import Pair
from minrisk.data.notices import warn_once
from minrisk.errors import UserError

_ATTRIBUTES = {"source": ("source-language", "srcLang"), "target": ("target-language", "trgLang")}
_UNFINISHED = ("new", "initial", "needs-")


def _inherited(unit: Any, *keys: str) -> str:
    """An attribute of the unit, or of the nearest element around it that has one."""
    values = (x.get(key) for x in (unit, *unit.iterancestors()) for key in keys)
    return next(filter(None, values), "")


def _language(unit: Any, side: str) -> str:
    own = (element.get(LANGUAGE) for element in unit.iterfind(f"{{*}}{side}"))
    return _inherited(unit, *_ATTRIBUTES[side]) or next(filter(None, own), "")


@cache
def _step(declared: Pair, languages: Pair) -> int:
    """1 if the file translates the same way as the dataset, -1 if the other way, and else 0."""
    for step in (1, -1):
        sides = zip(languages[::step], declared, languages[::-step], strict=True)
        if all(not code or closest_codes(wanted, [code], other) for wanted, code, other in sides):
            return step
    return 0


def _marks(element: Any) -> dict[str, Any]:
    marks = () if element is None else element.iterfind(".//{*}mrk[@mtype='seg']")
    return {mark.get("mid"): mark for mark in marks}


def _segments(unit: Any) -> Iterator[Pair]:
    """A unit's sentences. An unfinished translation is an empty one."""
    data = {x.get("id"): "".join(x.itertext()) for x in unit.iterfind("{*}originalData/{*}data")}
    for segment in unit.findall("{*}segment") or [unit]:
        source, target = segment.find("{*}source"), segment.find("{*}target")
        state = segment.get("state") or ("" if target is None else target.get("state", ""))
        if state.startswith(_UNFINISHED):
            target = None
        sources, targets = _marks(segment.find("{*}seg-source")), _marks(target)
        if not sources or (target is not None and not targets):
            sources, targets = {"": source}, {"": target}
        for key, own in sources.items():
            first, second = (
                "" if x is None else plain_text(x, data) for x in (own, targets.get(key))
            )
            if first:
                yield first, second


def _pairs(path: Path, languages: Pair, corpus: Corpus) -> Iterator[Pair]:
    directions, counts, sample = set[Pair](), Counter[bool](), list[Pair]()
    for unit in elements(path, "trans-unit", "unit"):
        directions.add(declared := (_language(unit, "source"), _language(unit, "target")))
        step = _step(declared, languages)
        is_header = unit.get("restype") == "x-gettext-domain-header"
        if not step or is_header or _inherited(unit, "translate") == "no":
            continue
        for segment in _segments(unit):
            sample += [segment] * (len(sample) < SAMPLE_PAIRS and corpus.check_languages)
            source, target = segment[::step]
            counts[wanted := bool(source and (target or corpus.source_only))] += 1
            if wanted:
                yield source, target
    if not any(_step(declared, languages) for declared in directions):
        held = ", ".join(sorted(f"{x or '?'} to {y or '?'}" for x, y in directions)) or "no units"
        raise UserError(f"{path}: no unit has both {' and '.join(languages)}. It holds {held}.")
    refuse_keys(path, sample)
    if counts[False] and not counts[True]:
        raise UserError(
            f"{path}: each translation is missing, or its `state` says that it is unfinished. For "
            "text that is not translated yet, set `source_only: true`."
        )
    if counts[False]:
        warn_once(f"{path}: left out, as untranslated or unfinished: {counts[False]:,} segments.")


def read(files: list[Path], languages: Pair, corpus: Corpus) -> Iterator[Pair]:
    """The finished segments, whichever way round they were translated."""
    for path in files:
        pairs = _pairs(path, languages, corpus)
        yield from checked(pairs, path, languages, corpus, "Mend the languages that it declares")
