"""What a spreadsheet in English shows for a number, date or time. Babel does the formatting."""

import datetime
import decimal
import re

from babel import dates, numbers

Value = float | datetime.date | datetime.time | datetime.timedelta

_LOCALE = "en_US"
_COLOUR = re.compile(r"\[(black|blue|cyan|green|magenta|red|white|yellow|color ?\d+)\]", re.I)
_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*\]|general|am/pm|([ymdhs])\1*|[#0][#0,.]*|.', re.I)
_DIGITS = re.compile(r"[#,]*[0,]*[#0](\.0*#*)?")
_ENGLISH = re.compile(r"\[\$-(en-\w+|0?[0-9a-f]?[048c]09)\]", re.I)
# Two built-in formats are shown as each computer is set to.
_SYSTEM_DATES = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd hh:mm"}
_DATE_FIELDS = {
    **{"yy": "yy", "yyyy": "yyyy", "m": "M", "mm": "MM", "mmm": "MMM", "mmmm": "MMMM"},
    **{"d": "d", "dd": "dd", "ddd": "EEE", "dddd": "EEEE"},
    **{"h": "H", "hh": "HH", "s": "s", "ss": "ss", "am/pm": "a"},
}


def _literal(token: str) -> str | None:
    """The text that a token stands for, if that does not depend on the value."""
    if token[0] in '"\\':
        return token[1:].removesuffix('"' * (token[0] == '"'))
    if token[0] in "_*" or _COLOUR.fullmatch(token) or _ENGLISH.fullmatch(token):
        return ""  # padding, or nothing that is text
    if currency := re.fullmatch(r"\[\$([^-]+)(-.*)?\]", token):
        return currency[1]
    return token if len(token) == 1 and not token.isalnum() and token not in "#?@" else None


def _number(value: float, sections: list[list[str]]) -> str | None:
    """The sections are for positive numbers, negative ones and zero."""
    place = 1 if value < 0 else 2 if value == 0 else 0
    tokens = sections[place if place < len(sections) else 0]
    texts = list(map(_literal, tokens))
    digits = [token for token, text in zip(tokens, texts, strict=True) if text is None]
    size = decimal.Decimal(f"{abs(value):.15g}") * 100 ** tokens.count("%")
    if [x.lower() for x in digits] in (["general"], ["@"], []):
        shown = f"{float(size):.15g}"
    elif len(digits) == 1 and _DIGITS.fullmatch(digits[0]):
        with decimal.localcontext(rounding=decimal.ROUND_HALF_UP, prec=400):
            shown = numbers.format_decimal(size, digits[0], _LOCALE)
        shown = shown if "0" in digits[0].partition(".")[0] else shown.removeprefix("0")
    elif all(set(x) == {"0"} for x in digits) and round(size) < 10 ** len("".join(digits)):
        figures = iter(str(round(size)).zfill(len("".join(digits))))  # as in 000-0000
        parts = zip(tokens, texts, strict=True)
        texts, shown = ["".join(next(figures) for _ in x) if y is None else y for x, y in parts], ""
    else:
        return None
    whole = "".join(shown if text is None else text for text in texts)
    return "-" + whole if value < 0 and len(sections) == 1 and re.search("[1-9]", whole) else whole


def _moment(value: datetime.date | datetime.time, tokens: list[str]) -> str | None:
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date(1900, 1, 1), value)
    fields = [token.lower() for token in tokens if _literal(token) is None]
    if not set(fields) <= _DATE_FIELDS.keys():
        return None
    patterns = []
    for before, field, after in zip(["", *fields], fields, [*fields[1:], ""], strict=False):
        minutes = field in ("m", "mm") and (before.startswith("h") or after.startswith("s"))
        clock = field.startswith("h") and "am/pm" in fields
        patterns.append(field if minutes or clock else _DATE_FIELDS[field])
    shown = (dates.format_datetime(value, pattern, locale=_LOCALE) for pattern in patterns)
    return "".join(next(shown) if text is None else text for text in map(_literal, tokens))


def formatted(value: Value, number_format: str) -> str | None:
    """None for a format that is not known here, such as a fraction or a month in German."""
    pattern = _SYSTEM_DATES.get(number_format, number_format)
    sections: list[list[str]] = [[]]
    for token in (match[0] for match in _TOKEN.finditer(pattern)):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    if isinstance(value, datetime.timedelta):
        return None
    if isinstance(value, int | float):
        return _number(value, [x for x in sections if "@" not in x] or [["@"]])
    return _moment(value, sections[0])
