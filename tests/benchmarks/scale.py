"""How the data stages and the trainer's start grow with the corpus. See docs/speed.md."""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from tabulate import tabulate

from minrisk.data.lines import read_raw_lines
from minrisk.storage import write_lines

SIZES = (160_000, 1_600_000)
DATASET = {"source": "en", "target": "de", "train": "corpus", "subwords": {"size": 8000}}
DATASET |= {"valid": "few", "tests": {"test": "few"}}
RUN = {"steps": 1, "select": "loss"}


def _changed_copies(tsv: Path, column: int) -> Iterator[str]:
    """Each copy of the corpus gives its long words another ending, so the vocabulary grows."""
    for copy in count():
        ending = "qxzjvkwyfp"[copy % 10] * (copy > 0)
        for line in read_raw_lines(tsv):
            words = line.split("\t")[column].split()
            yield " ".join(w + ending if len(w) > 6 and w.isalpha() else w for w in words)


def _measure(folder: str, *command: str) -> list[str]:
    """Seconds, the cores that were kept busy, and the largest process's megabytes."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", *command], cwd=folder, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if status:
        sys.exit(f"failed: {command}")
    cores = (usage.ru_utime + usage.ru_stime) / seconds
    return [f"{seconds:.1f}", f"{cores:.1f}", str(usage.ru_maxrss // 1024)]


def _stages(folder: str) -> Iterator[list[str]]:
    def step(name: str, options: str, settings: object = None) -> list[str]:
        given = [f"--settings={json.dumps(settings)}"] if settings else []
        return [name, *_measure(folder, f"minrisk.steps.{name}", *options.split(), *given)]

    yield step("tokenize", "--split train --output words", DATASET)
    yield step("learn_subwords", "--tokenized words --output codec", DATASET)
    yield step("binarize", "--tokenized words --subwords codec --output train")
    step("tokenize", "--split valid --output few", DATASET)
    step("binarize", "--tokenized few --subwords codec --output valid")
    yield step("train", "--train train --valid valid --subwords codec --output run", RUN)


def main(tsv: Path) -> None:
    rows = []
    for size in SIZES:
        with TemporaryDirectory() as folder:
            for column, language in enumerate(("en", "de")):
                for name, lines in (("corpus", size), ("few", 20)):
                    text = islice(_changed_copies(tsv, column), lines)
                    write_lines(Path(folder, f"{name}.{language}"), text)
            rows += [[f"{size:,}", *stage] for stage in _stages(folder)]
    with TemporaryDirectory() as folder:
        rows.append(["", "dry run of thesis", *_measure(folder, "minrisk", "run", "thesis", "-nq")])
    print(tabulate(rows, ["Pairs", "Stage", "Seconds", "Busy cores", "Peak MB"], "pipe"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tsv", type=Path, help="English, a tab, German")
    main(parser.parse_args().tsv)
