"""Sequence-level training of translation models.

The public surface is the commands, the config, the outputs, `load`, and for an objective of
your own `Loss` and `Group`. The modules are internal.
"""

import os
from typing import TYPE_CHECKING

from minrisk.errors import UserError

if TYPE_CHECKING:
    from minrisk.objectives.interface import Group, Loss
    from minrisk.shipping.translator import Translator

__all__ = ["Group", "Loss", "UserError", "load"]
__version__ = "0.2.0"


def load(folder: str | os.PathLike[str]) -> "Translator":
    """Open a model folder or an export. The result's `translate` takes a list of sentences."""
    from minrisk.shipping.translator import Translator

    return Translator(folder)


def __getattr__(name: str) -> type:
    """These need torch, which most commands never import."""
    if name not in ("Group", "Loss"):
        raise AttributeError(f"module 'minrisk' has no attribute {name!r}")
    from minrisk.objectives import interface

    return getattr(interface, name)
