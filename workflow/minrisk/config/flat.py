"""Nested settings under dotted keys, as messages and tables name them."""

from minrisk.config.base import Entry


def flattened(entry: Entry) -> Entry:
    flat: Entry = {}
    for key, value in entry.items():
        if isinstance(value, dict):
            flat |= {f"{key}.{inner}": x for inner, x in flattened(value).items()}
        else:
            flat[key] = value
    return flat
