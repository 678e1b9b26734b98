"""A dataset's monolingual text."""

from collections.abc import Iterator
from itertools import chain, islice

from minrisk.config.datasets import Dataset
from minrisk.config.files import monolingual_files
from minrisk.data.lines import read_lines
from minrisk.errors import UserError


def monolingual_lines(dataset: Dataset) -> Iterator[str]:
    assert dataset.monolingual is not None
    lines = chain.from_iterable(map(read_lines, monolingual_files(dataset)))
    return islice(lines, dataset.monolingual.max_lines)


def count_monolingual(dataset: Dataset) -> int:
    """The lines that are not blank. A text without any is an error."""
    if not (count := sum(map(bool, monolingual_lines(dataset)))):
        raise UserError(f"{_names(dataset)}: the monolingual text is empty.")
    return count


def check_monolingual(dataset: Dataset) -> None:
    """Finds a fault before the reverse run trains. `download` checks what is yet to be fetched."""
    if dataset.monolingual and all(file.exists() for file in monolingual_files(dataset)):
        count, shards = count_monolingual(dataset), dataset.monolingual.shards
        if count < shards:
            raise UserError(f"{_names(dataset)}: {count} lines are too few for {shards} `shards`.")


def _names(dataset: Dataset) -> str:
    return ", ".join(map(str, monolingual_files(dataset)))
