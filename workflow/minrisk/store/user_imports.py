"""Imports what a config names as module:name, and says where a user's code failed."""

import pkgutil
import sys
import sysconfig
import traceback
from pathlib import Path
from typing import Any

from minrisk.errors import UserError

_LIBRARIES = (
    *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")),
    str(Path(__file__).parents[1]),
    "<",  # such as <frozen importlib._bootstrap>
)


def _place(name: str, error: BaseException) -> str:
    """The last line on the way to the error that is the user's, and not a library's."""
    module = getattr(sys.modules.get(name.partition(":")[0]), "__file__", None)
    frames = traceback.extract_tb(error.__traceback__)
    own = [x for x in frames[1:] if x.filename == module or not x.filename.startswith(_LIBRARIES)]
    if isinstance(error, SyntaxError):  # its message has the place
        return ""
    return f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""


def failure(what: str, name: str, event: str, error: BaseException) -> UserError:
    """As in `reward my_rewards:score failed: KeyError: 'x' (my_rewards.py, line 3)`."""
    return UserError(f"{what} {name} {event}: {type(error).__name__}: {error}{_place(name, error)}")


def import_named(what: str, name: str) -> Any:
    """The module may lie in the working folder, which every job of a study shares."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return pkgutil.resolve_name(name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ImportError | AttributeError) and not _place(name, error):
            raise UserError(
                f"{what} {name}: {error}. The module must be installed, or lie in the folder "
                "where the command runs."
            ) from None
        raise failure(what, name, "could not be imported", error) from None
