"""The one exception that reaches users as a message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

ERROR_PREFIX = "minrisk: error: "


class UserError(Exception):
    """A problem that the user can mend. The message says where it is and what to do."""


def suggestion(word: object, valid: Iterable[str]) -> str:
    """Point from a wrong name to the nearest valid one, or list them all if none is near."""
    names = sorted(valid)
    if nearest := get_close_matches(str(word), names, n=1, cutoff=0.55):
        return f"Did you mean '{nearest[0]}'?"
    return f"Valid names: {', '.join(names) or 'none'}."


def describe(error: UserError | OSError) -> str:
    """The line that a user sees."""
    if isinstance(error, OSError) and error.filename:
        return f"{ERROR_PREFIX}{error.filename}: {error.strerror}"
    return f"{ERROR_PREFIX}{error}"
