"""The software and the machine that an output came from."""

import platform
import resource
import sys
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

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


def host_megabytes() -> int:
    """This process's peak resident memory. Linux's getrusage would count its parent's too."""
    if sys.platform == "linux":
        status = Path("/proc/self/status").read_bytes()
        return int(status.partition(b"VmHWM:")[2].split()[0]) // 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 2**20
