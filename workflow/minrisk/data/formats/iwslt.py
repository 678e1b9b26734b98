"""The IWSLT 2014 archive. Its parts are `train`, and test sets such as `TED.tst2010`.

The XML files hold a raw `&`, so no XML parser reads them. Each segment is on one line.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from minrisk.config.corpora import Corpus
from minrisk.data.archives import member_lines
from minrisk.data.lines import Pair, align

_METADATA = re.compile("<(url|talkid|keywords)>")
_TEXT_TAG = re.compile("</?(title|description)>")
_SEGMENT = re.compile(r'<seg id="\d+">(.*)</seg>')


def _training_text(lines: Iterable[str]) -> Iterator[str]:
    return (_TEXT_TAG.sub("", line).strip() for line in lines if not _METADATA.search(line))


def _segments(lines: Iterable[str]) -> Iterator[str]:
    matches = filter(None, map(_SEGMENT.search, lines))
    return (match[1].strip().replace("\u2019", "'") for match in matches)


def _side(file: Path, part: str, language: str) -> tuple[str, Iterator[str]]:
    if part == "train":
        name, lines = member_lines(file, f"train.tags.*.{language}")
        return name, _training_text(lines)
    name, lines = member_lines(file, f"IWSLT14.{part}.*.{language}.xml")
    return name, _segments(lines)


def read(files: list[Path], languages: Pair, corpus: Corpus) -> Iterator[Pair]:
    for file in files:
        for part in corpus.parts:
            source_name, sources = _side(file, part, languages[0])
            target_name, targets = _side(file, part, languages[1])
            yield from align(sources, targets, (source_name, target_name))
