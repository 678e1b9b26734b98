"""Small files that a run leaves for the next one, which can do without them."""

from pathlib import Path

from minrisk.config.base import Entry
from minrisk.errors import UserError
from minrisk.storage import read_json


def read_note(path: Path) -> Entry:
    """Empty if there is none, or if a power cut has damaged it."""
    try:
        return dict(read_json(path))
    except (FileNotFoundError, UserError):
        return {}
