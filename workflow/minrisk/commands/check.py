"""`minrisk check`: reads a config and its data, reports on them, and writes nothing."""

from argparse import ArgumentParser, Namespace
from itertools import chain, islice
from pathlib import Path

import numpy as np
from tabulate import tabulate

from minrisk.config.base import Entry, look_up
from minrisk.config.datasets import Dataset
from minrisk.config.files import monolingual_files, split_files
from minrisk.data.lines import read_lines
from minrisk.data.survey import SplitSurvey, Survey
from minrisk.errors import UserError
from minrisk.metrics.corpus import bleu_tokenizer, check_tokenizer
from minrisk.orchestration.home import layered_config, read_config
from minrisk.planning.experiment import Experiment, load_experiment

HEADINGS = ("Split", "Pairs", "Source\nwords", "Target\nwords", "Duplicate\npairs")
HEADINGS_OF_SOURCES = ("Target equals\nsource", "Source is\nin training")
MOST_SIGNS = 10


def _used(written: Entry, experiment: Experiment) -> list[str]:
    """The datasets that a file defines, or that its runs and studies use."""
    runs = [str(run) for run in written.get("runs", {})]
    runs += [run for x in written.get("studies", {}) for run in experiment.designs[str(x)].runs]
    names = [*written.get("datasets", {}), *(experiment.runs[run].dataset for run in runs)]
    return list(dict.fromkeys(map(str, names)))


def _row(split: SplitSurvey) -> list[str]:
    lengths = [f"{np.median(side):.0f}, max {max(side)}" for side in split.lengths]
    counts = [f"{count:,}" for count in (len(split.lengths[0]), split.duplicates, split.copies)]
    overlap = "" if split.name == "train" else f"{split.in_training:,}"
    return [split.name, counts[0], *lengths, *counts[1:], overlap]


def _monolingual(dataset: Dataset) -> list[str]:
    """The workflow would meet a fault here only after it had trained the reverse run."""
    if not dataset.monolingual:
        return []
    files = monolingual_files(dataset)
    if not all(file.exists() for file in files):
        return ["Monolingual text: not checked, as it is not downloaded yet."]
    lines = islice(chain.from_iterable(map(read_lines, files)), dataset.monolingual.max_lines)
    return [f"Monolingual text: {sum(map(bool, lines)):,} lines."]


def report(dataset: Dataset) -> list[str]:
    files = [file for split in dataset.splits for file in split_files(dataset, split)]
    if not all(file.exists() for file in files):
        return ["Not checked, as it is not downloaded yet: minrisk run STUDY --until download"]
    check_tokenizer(bleu_tokenizer(dataset.target))
    survey = Survey(dataset)
    dropped = ", ".join(f"{n:,} {why}" for why, n in survey.splits[0].dropped.items()) or "nothing"
    for split in survey.splits:
        if not split.lengths[0]:
            raise UserError(f"no {split.name} pairs are left (dropped: {dropped}). Check `clean`.")
    rows, sides = map(_row, survey.splits), ["left", *["right"] * 6]
    more = len(survey.signs) - MOST_SIGNS
    return [
        tabulate(rows, HEADINGS + HEADINGS_OF_SOURCES, disable_numparse=True, colalign=sides),
        "Lengths are the median and the longest, before tokenising.",
        f"Dropped from training: {dropped}.",
        *_monolingual(dataset),
        *(f"WARNING: possibly misaligned: {sign}." for sign in survey.signs[:MOST_SIGNS]),
        *[f"WARNING: and {more} more such stretches."] * (more > 0),
        *["No sign of misalignment."] * (not survey.signs),
    ]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("config", type=Path, metavar="CONFIG")
    parser.add_argument("datasets", nargs="*", metavar="DATASET", help="default: those it uses")


def main(arguments: Namespace) -> None:
    experiment = load_experiment(layered_config([arguments.config]))
    print(f"{arguments.config}: the settings are valid.")
    for name in arguments.datasets or _used(read_config(arguments.config), experiment):
        dataset = look_up(name, experiment.datasets, "dataset", "check")
        print(f"\n{name}: {dataset.source} to {dataset.target}", flush=True)
        print(*report(dataset), sep="\n")
