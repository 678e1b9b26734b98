"""Finds the token by which a multilingual model knows a language."""

import re
from collections.abc import Collection
from typing import Any

from babel import Locale
from babel.core import get_global

from minrisk.config.languages import base_language

_SAME_LANGUAGE = {"no": "nb", "tl": "fil", "iw": "he"}


def english_name(code: str) -> str:
    return str(Locale("en").languages.get(base_language(code), code))


def canonical(code: str) -> str:
    base = base_language(code.strip("<>_"))
    return _SAME_LANGUAGE.get(base, base)


def known_codes(tokenizer: Any) -> list[str]:
    """M2M-100's `de`, mBART's `de_DE` or NLLB's `deu_Latn`. Other families have none."""
    if not hasattr(tokenizer, "set_tgt_lang_special_tokens"):
        return []
    if hasattr(tokenizer, "lang_code_to_id"):
        return list(tokenizer.lang_code_to_id)
    return [x for x in tokenizer.get_added_vocab() if re.fullmatch("[a-z]{3}_[A-Z][a-z]{3}", x)]


def _subtags(code: str) -> set[str]:
    return set(re.split("[-_]", code.strip("<>").lower())[1:])


def nearest_code(language: str, codes: Collection[str]) -> str | None:
    """The code of that language, in the script that was asked for or else the usual one."""
    likely = get_global("likely_subtags")
    usual = likely.get(language.replace("-", "_")) or likely.get(canonical(language), "")
    asked, expected = _subtags(language), _subtags(usual)

    def fit(code: str) -> tuple[int, int, int]:
        own = _subtags(code)
        return len(own & asked), not own, len(own & expected)

    return max((x for x in codes if canonical(x) == canonical(language)), key=fit, default=None)
