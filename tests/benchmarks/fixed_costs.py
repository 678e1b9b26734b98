"""The share of the demo's time in which it neither trains nor decodes."""

import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from contest import Row

from minrisk.storage import read_json

TRAININGS = ("pretrain", "finetune")
SEARCHES = ("decode", "tune_decoding", "try_beams")


def _seconds_of(log: Path) -> float:
    """A training job's log begins once its model is ready, and covers its validations too."""
    first, *_, last = log.read_text(encoding="utf-8").splitlines()
    began, ended = (datetime.fromisoformat(" ".join(x.split()[:2])) for x in (first, last))
    return (ended - began).total_seconds()


def demo(threads: int, mirror: Path | None) -> Iterator[Row]:
    """Those jobs take all the cores, so their times add up. Starting a job is a fixed cost."""
    folder = Path("demo")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    command = [sys.executable, "-m", "minrisk", "run", "demo", f"-c{threads}"]
    command += ["--config", f"mirror={mirror}"] if mirror else []
    started = time.monotonic()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    whole, store = time.monotonic() - started, folder / "results/store"
    logs = [x for rule in TRAININGS for x in store.glob(f"{rule}/*/job.log")]
    searches = [x for rule in SEARCHES for x in store.glob(f"{rule}/*/usage.json")]
    working = sum(map(_seconds_of, logs)) + sum(read_json(x)["seconds"] for x in searches)
    detail = f"seconds: in all {whole:.0f}, training and decoding {working:.0f}"
    yield Row.of("demo_fixed_costs", [1 - working / whole], detail)
