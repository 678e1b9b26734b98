"""Finds the token by which a multilingual model knows a language, and the name for a prompt."""

import re
from collections.abc import Collection
from typing import Any

from babel import Locale
from babel.core import get_global

from minrisk.config.languages import base_language, language_name, likely, script_of, written

# Old codes, and the members that stand for a macrolanguage in NLLB but not in Unicode's data.
_SAME_LANGUAGE = {
    **{"no": "nb", "tl": "fil", "iw": "he"},
    **{"pbt": "ps", "quy": "qu", "fuv": "ff", "twi": "tw"},
}
_NLLB_CODE, _M2M_TOKEN = "[a-z]{2,8}_[A-Z][a-z]{3}", r"__[\w-]+__"


def _bare(code: str) -> str:
    """`de` for Marian's `>>de<<`, MADLAD's `<2de>` or M2M-100's `__de__`."""
    return code.strip("<2>_").replace("-", "_").lower()


def _first_subtag(code: str) -> str:
    return _bare(code).partition("_")[0]


def canonical(code: str) -> str:
    base = base_language(_bare(code))
    return _SAME_LANGUAGE.get(_first_subtag(code)) or _SAME_LANGUAGE.get(base, base)


def _unusual_script(code: str) -> str | None:
    """The one that a code asks for by name or, as `zh-TW` does, by its region."""
    implied = script_of(code) if script_of(code) != script_of(base_language(code)) else None
    return written(code).script or implied


def variety_name(code: str) -> str:
    """In English: `Traditional Chinese`, `Brazilian Portuguese`, `Serbian (Latin)`."""
    english, (language, _, region) = Locale("en"), written(code)
    script = _unusual_script(code)
    for subtag in filter(None, (script, region)):
        if name := english.languages.get(f"{language}_{subtag}"):
            return str(name)
    usual = likely(written(language))
    details = [english.scripts.get(script, script)] if script not in (None, usual.script) else []
    if region not in (None, usual.region):
        details.append(english.territories.get(region, region))
    return language_name(code) + f" ({', '.join(details)})" * bool(details)


def known_codes(tokenizer: Any) -> list[str]:
    """M2M-100's `de`, mBART's `de_DE` or NLLB's `deu_Latn`. Other families have none."""
    if not hasattr(tokenizer, "set_tgt_lang_special_tokens"):
        return []
    if hasattr(tokenizer, "lang_code_to_id"):
        return list(tokenizer.lang_code_to_id)
    return [x for x in tokenizer.get_added_vocab() if re.fullmatch(f"{_NLLB_CODE}|{_M2M_TOKEN}", x)]


def target_tags(tokenizer: Any) -> list[str]:
    """Marian's `>>deu<<` or MADLAD's `<2de>`, which stand before the source."""
    if hasattr(tokenizer, "supported_language_codes"):
        return list(tokenizer.supported_language_codes)
    return sorted(x for x in tokenizer.get_vocab() if re.fullmatch(r"<2[a-z][\w-]+>", x))


def nearest_code(language: str, codes: Collection[str]) -> str | None:
    """The code of that language: in the script that was asked for, or else the usual one."""
    asked, script = written(language), _unusual_script(language)
    usual = likely(written(_bare(language)))

    def is_of_language(code: str) -> bool:
        own_script = written(_bare(code)).script
        is_in_script = script is None or own_script in (None, script)
        return is_in_script and canonical(code) == canonical(language)

    def fit(code: str) -> tuple[bool, ...]:
        own, first = written(_bare(code)), _first_subtag(code)
        # Dari's `prs` is Persian as it is written in Afghanistan.
        region = own.region or written(get_global("language_aliases").get(first, first)).region
        return (
            _bare(code) == _bare(language),
            first == _first_subtag(language) and len(first) == 3,
            own.script == usual.script,
            own.script is None,
            region == asked.region,
            region in (None, usual.region),
        )

    return max(filter(is_of_language, codes), key=fit, default=None)
