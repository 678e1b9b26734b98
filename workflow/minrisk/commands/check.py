"""`minrisk check`: reads a config and its data, reports on them, and writes nothing."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tabulate import tabulate

from minrisk.config.base import Entry, look_up
from minrisk.config.datasets import Dataset, split_label
from minrisk.config.files import missing_corpora, monolingual_files, split_files
from minrisk.config.languages import language_name
from minrisk.data.monolingual import count_monolingual
from minrisk.data.survey import SplitSurvey, Survey
from minrisk.errors import UserError
from minrisk.jobs.preflight import check_run
from minrisk.metrics.corpus import bleu_tokenizer, check_tokenizer
from minrisk.planning.experiment import Experiment, load_experiment
from minrisk.planning.layers import layered_config, read_config

HEADINGS = ("Split", "Pairs", "Source\nwords", "Target\nwords", "Duplicate\npairs")
HEADINGS_OF_SOURCES = ("Target equals\nsource", "Source is\nin training")
MOST_SIGNS = 10
MUCH_DROPPED = 0.1
LONGEST_SHOWN = 200  # characters


def _runs(written: Entry, experiment: Experiment) -> list[str]:
    """Those that a file defines, or that its studies have."""
    studied = (run for x in written.get("studies", {}) for run in experiment.designs[x].runs)
    return list(dict.fromkeys([*written.get("runs", {}), *studied]))


def _used(written: Entry, experiment: Experiment) -> list[str]:
    """The datasets that a file defines, or that its runs and studies use."""
    used = (experiment.runs[run].dataset for run in _runs(written, experiment))
    names = [*written.get("datasets", {}), *used]
    return list(dict.fromkeys(map(str, names)))


def _row(split: SplitSurvey) -> list[str]:
    lengths = [f"{np.median(side):.0f}, max {max(side)}" for side in split.lengths]
    counts = [f"{count:,}" for count in (len(split.lengths[0]), split.duplicates, split.copies)]
    if not split.has_references:
        lengths[1], counts[2] = "none", ""
    overlap = "" if split.name == "train" else f"{split.in_training:,}"
    return [split_label(split.name), counts[0], *lengths, *counts[1:], overlap]


def _counted(reasons: Counter[str]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in reasons.items()) or "nothing"


def _first_pairs(survey: Survey) -> Iterator[str]:
    """Under each language's name, so that swapped columns are seen."""
    names = [f"{language_name(code)} ({code}):" for code in survey.dataset.codes]
    for corpus in survey.corpora:
        yield f"First pair of {corpus.files}"
        first = (
            (corpus.first[0], "none, as it is source_only") if corpus.source_only else corpus.first
        )
        for name, line in zip(names, first, strict=True):
            yield f"  {name:<{max(map(len, names))}} {_shortened(line)}"


def _shortened(line: str) -> str:
    return line if len(line) <= LONGEST_SHOWN else f"{line[:LONGEST_SHOWN]}..."


def _losses(survey: Survey) -> Iterator[str]:
    for corpus in survey.corpora:
        if (share := corpus.faults.total() / corpus.pairs) >= MUCH_DROPPED:
            yield (
                f"WARNING: cleaning drops {share:.0%} of {corpus.files} "
                f"({_counted(corpus.faults)}). Check its columns and languages, and `clean`."
            )
    for name in missing_corpora(survey.dataset, "train") if survey.dataset.train else ():
        yield f"WARNING: an optional corpus is left out, as {name} is missing."


def _changes(survey: Survey) -> Iterator[str]:
    for code, kind, tried, lines in survey.changes():
        among = f"{tried:,} {language_name(code)} lines"
        among += f" (a sample of {survey.pairs:,})" * (tried < survey.pairs)
        if not lines:
            yield f"The tokenizer {kind} changes none of {among}."
            continue
        before, after = next((x for x in lines if len(x[0]) <= LONGEST_SHOWN), lines[0])
        yield (
            f"WARNING: the tokenizer {kind} would change {len(lines):,} of {among}. "
            "A new dataset without `tokenizer` keeps every line as it is."
        )
        yield from (f"  Given:   {before}", f"  Becomes: {after}")


def _monolingual(dataset: Dataset) -> list[str]:
    if not dataset.monolingual:
        return []
    if not all(file.exists() for file in monolingual_files(dataset)):
        return ["Monolingual text: not checked, as it is not downloaded yet."]
    count = count_monolingual(dataset)
    if count < dataset.monolingual.shards:
        return [f"Monolingual text: {count} lines.", "WARNING: that is fewer than its `shards`."]
    return [f"Monolingual text: {count:,} lines."]


def report(dataset: Dataset) -> list[str]:
    files = [file for split in dataset.splits for file in split_files(dataset, split)]
    if not all(file.exists() for file in files):
        return [
            "Not checked, as it is not downloaded yet: minrisk run STUDY --until download",
            *_monolingual(dataset),
        ]
    check_tokenizer(bleu_tokenizer(dataset.target))
    survey = Survey(dataset)
    dropped = _counted(survey.splits[0].dropped)
    for split in survey.splits:
        if not split.lengths[0]:
            name = split_label(split.name)
            raise UserError(f"no {name} pairs are left (dropped: {dropped}). Check `clean`.")
    rows, sides = map(_row, survey.splits), ["left", *["right"] * 6]
    more = len(survey.signs) - MOST_SIGNS
    return [
        *_first_pairs(survey),
        "",
        tabulate(rows, HEADINGS + HEADINGS_OF_SOURCES, disable_numparse=True, colalign=sides),
        "Lengths are the median and the longest, before tokenising.",
        *[f"Dropped from training: {dropped}."] * bool(dataset.train),
        *_monolingual(dataset),
        *_losses(survey),
        *_changes(survey),
        *(f"WARNING: possibly misaligned: {sign}." for sign in survey.signs[:MOST_SIGNS]),
        *[f"WARNING: and {more} more such stretches."] * (more > 0),
        *["No sign of misalignment."] * (not survey.signs),
    ]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("config", type=Path, metavar="CONFIG")
    parser.add_argument("datasets", nargs="*", metavar="DATASET", help="default: those it uses")


def main(arguments: Namespace) -> None:
    experiment = load_experiment(layered_config([arguments.config]))
    written = read_config(arguments.config)
    for run in _runs(written, experiment):
        for point in experiment.registry.points(run):
            check_run(experiment, point)
    print(f"{arguments.config}: the settings are valid.")
    for name in arguments.datasets or _used(written, experiment):
        dataset = look_up(name, experiment.datasets, "dataset", "check")
        print(f"\n{name}: {dataset.source} to {dataset.target}", flush=True)
        print(*report(dataset), sep="\n")
