"""The one exception that reaches users as a message, without a traceback."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

ERROR_PREFIX = "minrisk: error: "
FEW = 5


class UserError(Exception):
    """A problem that the user can mend. The message says where it is and what to do."""


@contextmanager
def naming(path: str) -> Iterator[None]:
    """Begin the message of any error in the block with this path of the config."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def _nearest(word: object, names: Iterable[str], most: int, cutoff: float = 0) -> list[str]:
    return get_close_matches(str(word), names, most, cutoff)


def suggestion(word: object, valid: Iterable[str], shipped: Collection[str] = ()) -> str:
    """Point from a wrong name to the nearest valid one, or list some if none is near.

    Many names are `shipped`, so one of those must be very near to come before the user's own.
    """
    names = sorted(valid)
    own = [name for name in names if name not in shipped]
    nearest = _nearest(word, names, 1, 0.85) or _nearest(word, own or names, 1, 0.55)
    if nearest:
        return f"Did you mean '{nearest[0]}'?"
    if not shipped or len(names) <= FEW:
        return f"Valid names: {', '.join(names) or 'none'}."
    few = _nearest(word, own, FEW) + _nearest(word, set(names) - set(own), FEW)
    return f"The nearest names are: {', '.join(few[:FEW])}."


def describe(error: UserError | OSError) -> str:
    """The line that a user sees."""
    if isinstance(error, OSError) and error.filename:
        return f"{ERROR_PREFIX}{error.filename}: {error.strerror}"
    return f"{ERROR_PREFIX}{error}"
