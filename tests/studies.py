"""Runs the real workflow on a toy study, as a user would."""

import re
import subprocess
import sys
import time
from contextlib import suppress

import yaml

from minrisk.config.base import overlay
from toys import TOY_DATASET, TOY_RUN, write_corpora

DATA = "my data (neu)"
CONFIG = {
    "datasets": {
        "toy": TOY_DATASET
        | {"train": f"{DATA}/train", "valid": f"{DATA}/valid", "tests": {"news": f"{DATA}/news"}}
    },
    "runs": {
        "toy_mle": {"dataset": "toy", **TOY_RUN, "steps": 120},
        "toy-mrt": {"init": "toy_mle", "objective": "mrt", "steps": 40, "batch_tokens": 100}
        | {"lr": 0.001, "save_every": 5, "validate_every": 20},
    },
    "studies": {"toy": {"runs": ["toy_mle", "toy-mrt"]}},
}
MINRISK = [sys.executable, "-m", "minrisk"]
RUN = [*MINRISK, "run", "toy", "--configfile", "toy.yaml"]
# The thread count is fixed, since it changes the order of sums.
THREADED = (
    "tokenize learn_subwords binarize pretrain finetune decode try_beams tune_decoding".split()
)
ONE_THREAD = ["--set-threads", *(f"{rule}=1" for rule in THREADED)]
LOCALLY = ["--cores=2", *ONE_THREAD]


def configure(folder, changes="{}"):
    (folder / "toy.yaml").write_text(yaml.safe_dump(overlay(CONFIG, yaml.safe_load(changes))))


def set_up(folder, changes="{}"):
    write_corpora(folder / DATA)
    configure(folder, changes)
    return folder


def call(folder, command, text=None, status=0):
    done = subprocess.run(command, cwd=folder, input=text, capture_output=True, encoding="utf-8")
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stdout + done.stderr
    return done


def run(folder, *options, status=0, verbose=True):
    """What it printed. With `verbose`, that is Snakemake's and the steps' own output."""
    done = call(folder, [*RUN, *["--verbose"] * verbose, *LOCALLY, *options], status=status)
    return done.stdout + done.stderr


def planned(folder, *options):
    """How many jobs of each rule a dry run lists."""
    counts = re.findall(r"^(\w+) +(\d+)$", run(folder, "--dry-run", *options), re.MULTILINE)
    return {rule: int(count) for rule, count in counts if rule not in ("total", "toy")}


def journal(folder, name):
    path = folder / f"results/runs/{name}/seed-1/training.log"
    with suppress(FileNotFoundError):
        return path.read_text()
    return ""


def wait_for(condition, process, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition() and process.poll() is None:
        assert time.monotonic() < deadline
        time.sleep(0.02)
