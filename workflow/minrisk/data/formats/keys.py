"""Localisation files whose sources are keys, as the source text is in a file of its own."""

import re
from pathlib import Path

from minrisk.data.lines import Pair
from minrisk.errors import UserError

# Such as window.close, close_window, CLOSE-WINDOW, closeWindow and 1001.
_KEY = re.compile(r"\w+([.:/_-]+\w+)+|[a-z]+([A-Z][a-z\d]*)+|[A-Za-z]*\d+", re.ASCII)
_COMPOUND = re.compile(r"[A-Z][a-z]*([-/][A-Za-z][a-z]*)+")  # such as E-mail and Yes/No


def refuse_keys(path: Path, messages: list[Pair]) -> None:
    """`messages` holds each id or source with its translation."""
    translated = [x for x, translation in messages if x != translation]
    keys = [x for x in translated if _KEY.fullmatch(x) and not _COMPOUND.fullmatch(x)]
    if 2 * len(keys) > len(translated):
        raise UserError(
            f"{path}: its message ids are keys, such as '{keys[0]}', and not text. Join the two "
            "languages' files by key into a table. If the ids are the text, give the corpus "
            "`check_languages: false`."
        )
