"""The software and the machine that an output came from."""

import platform
from datetime import UTC, datetime
from importlib.metadata import version

from minrisk import __version__

PACKAGES = ("torch", "numpy", "sentencepiece", "subword-nmt", "sacremoses", "sacrebleu")


def environment() -> dict[str, object]:
    return {
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {
            "minrisk": __version__,
            "python": platform.python_version(),
            **{package: version(package) for package in PACKAGES},
        },
        "system": f"{platform.system()} {platform.machine()}",
    }
