"""What a language code means, however it is written."""

import re
from functools import cache

from babel import Locale
from babel.core import get_global
from babel.localedata import exists

UNSPACED_LANGUAGES = frozenset(("zh", "yue", "ja", "th", "km", "lo", "my", "bo"))
DOTLESS_I_LANGUAGES = frozenset(("tr", "az", "crh", "gag"))


@cache
def base_language(code: str) -> str:
    """`zh` for `zh-CN`, `ZH` or `zho_Hans`."""
    base = re.split("[-_@.]", code)[0].lower()
    if len(base) == 3:
        return str(get_global("language_aliases").get(base, base)).partition("_")[0]
    return base


def language_names(code: str) -> set[str]:
    """In English and in the language itself, in lower case."""
    base = base_language(code)
    if not (english := Locale("en").languages.get(base)):
        return set()
    own = Locale(base).languages.get(base) if exists(base) else None
    return {name.casefold() for name in (english, own) if name}
