"""Warnings about a corpus. It is read several times, and each warning is given once."""

import logging
from functools import cache

log = logging.getLogger(__name__)


@cache
def warn_once(message: str) -> None:
    log.warning(message)
