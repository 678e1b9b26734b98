"""A small file that unpacks to huge cells is refused before it fills the memory."""

import gzip
import json
import tracemalloc
import zipfile
from pathlib import Path

import pytest

from minrisk.config.datasets import Dataset
from minrisk.data.formats import read_corpus
from minrisk.errors import UserError

MEGABYTE = b"word, " * 166_667


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(name):
    dataset = Dataset(source="de", target="en", train=name)
    return list(read_corpus(dataset.train[0], dataset))


def refused(name, message):
    tracemalloc.start()
    try:
        with pytest.raises(UserError, match=message):
            read(name)
        assert tracemalloc.get_traced_memory()[1] < 60e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["a.jsonl.gz", "a.json.gz"])
@pytest.mark.parametrize("start", [b"", b"["])
def test_json_with_a_huge_line(name, start):
    members = gzip.compress(start + b'{"de": "'), gzip.compress(MEGABYTE) * 100
    Path(name).write_bytes(b"".join(members))
    refused(name, "over the limit of 1,000,000 bytes")


def test_a_large_json_document_of_small_cells_is_read():
    records = [{"de": "ja", "en": "yes"}]
    Path("a.json").write_text(json.dumps({"ids": list(range(400_000)), "data": records}))
    assert read("a.json") == [("ja", "yes")]


@pytest.mark.parametrize("dictionary", [True, False])
def test_parquet_of_huge_cells(dictionary):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    rows = arrow.table({"de": ["x" * 800_000] * 100, "en": ["yes"] * 100})
    parquet.write_table(rows, "a.parquet", use_dictionary=dictionary)
    refused("a.parquet", "its rows hold over 100,000 characters each")


def test_sounds_beside_the_pair_are_not_read():
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    record = {"audio": {"bytes": MEGABYTE, "path": "a.wav"}, "de": "ja", "en": "yes"}
    parquet.write_table(arrow.Table.from_pylist([record] * 20), "a.parquet", use_dictionary=False)
    assert read("a.parquet") == [("ja", "yes")] * 20


def test_a_stray_huge_row_is_left_to_cleaning():
    Path("a.tsv").write_text("ja\tyes\n" * 5 + "x" * 800_000 + "\tyes\n")
    assert len(read("a.tsv")) == 6


def test_a_workbook_with_a_huge_cell():
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["HUGE", "yes"])
    book.save("small.xlsx")
    with zipfile.ZipFile("small.xlsx") as small, zipfile.ZipFile("a.xlsx", "w") as large:
        for name in small.namelist():
            large.writestr(name, small.read(name).replace(b"HUGE", MEGABYTE * 3))
    refused("a.xlsx", "a cell is over the limit")
