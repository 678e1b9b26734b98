"""The compiled gettext catalogues in a wheel or another archive. Their message ids are English."""

from collections.abc import Iterator
from pathlib import Path

import polib

from minrisk.data.archives import read_members
from minrisk.data.lines import Pair, normalize
from minrisk.errors import UserError


def read(files: list[Path], languages: Pair, parts: list[str]) -> Iterator[Pair]:
    """Each distinct singular message with its translation."""
    if "en" not in languages:
        raise UserError(f"{files[0]}: gettext catalogues need `en` as source or target.")
    english_first = languages[0] == "en"
    pattern = f"locale/{languages[english_first]}/LC_MESSAGES/*.mo"
    pairs = (
        (normalize(entry.msgid), normalize(entry.msgstr))
        for file in files
        for catalogue in read_members(file, pattern).values()
        for entry in polib.mofile(catalogue)
        if entry.msgid and entry.msgstr
    )
    for english, other in dict.fromkeys(pairs):
        yield (english, other) if english_first else (other, english)
