"""Sequence-level training of translation models.

The public surface is the commands, the config, the outputs, and `load`. The modules are internal.
"""

import os
from typing import TYPE_CHECKING

from minrisk.errors import UserError

if TYPE_CHECKING:
    from minrisk.shipping.translator import Translator

__all__ = ["UserError", "load"]
__version__ = "0.2.0"


def load(folder: str | os.PathLike[str]) -> "Translator":
    """Open a model folder or an export. The result's `translate` takes a list of sentences."""
    from minrisk.shipping.translator import Translator

    return Translator(folder)
