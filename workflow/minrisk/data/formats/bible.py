"""The multilingual Bible corpus, aligned by verse id. A part is LANGUAGE:FILE, as `ne:Nepali`."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from xml.etree import ElementTree

from minrisk.config.corpora import Corpus
from minrisk.data.archives import read_member
from minrisk.data.lines import Pair, normalize
from minrisk.errors import UserError


def _verses(archive: Path, bible: str) -> dict[str, str]:
    name, content = read_member(archive, f"bibles/{bible}.xml")
    try:
        segments = ElementTree.fromstring(content).iterfind(".//seg[@type='verse']")
    except ElementTree.ParseError as error:
        raise UserError(f"{name} is not well-formed XML: {error}.") from None
    verses = {seg.get("id", ""): normalize("".join(seg.itertext())) for seg in segments}
    return {verse: text for verse, text in verses.items() if text}


def read(files: list[Path], languages: Pair, corpus: Corpus) -> Iterator[Pair]:
    """The common verses of each source Bible and each target Bible."""
    for archive in files:
        sides = [
            [
                _verses(archive, part.partition(":")[2])
                for part in corpus.parts
                if part.startswith(tag)
            ]
            for tag in (f"{languages[0]}:", f"{languages[1]}:")
        ]
        for source, target in product(*sides):
            yield from ((text, target[verse]) for verse, text in source.items() if verse in target)
