"""JSON lines and Parquet, as dataset hubs save them. A nested field is named `translation.de`."""

import json
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, count, islice, tee
from pathlib import Path
from typing import Any

from minrisk.config.corpora import Corpus, ending
from minrisk.data.archives import scan
from minrisk.data.formats import table
from minrisk.data.formats.rows import (
    FEW_HUGE_ROWS,
    HUGE_ROW,
    SAMPLE_ROWS,
    NotText,
    Row,
    bounded,
    too_large,
)
from minrisk.data.lines import MAX_LINE_BYTES, Pair, normalize, opened, read_raw_lines
from minrisk.errors import UserError

Records = Iterator[tuple[str, Any]]  # each with its place in the file

_SURROGATE = re.compile("[\ud800-\udfff]")
_SCALARS = re.compile(rb"null|true|false|NaN|[-+\d.eE,\s\[\]]+")  # a list of them has no strings
_BATCH_ROWS = 32  # of Parquet, where a small file can repeat a huge cell in every row


def _parsed(text: str, path: Path, line: int) -> Any:
    """Numbers stay as they are written."""
    try:
        return json.loads(text, strict=False, parse_int=str, parse_float=str, parse_constant=_null)
    except json.JSONDecodeError as error:
        place = f"line {line + error.lineno - 1}"
        raise UserError(
            f"{path}, {place}: not valid JSON: {error.msg.removesuffix(' at')}."
        ) from None
    except RecursionError:
        raise UserError(f"{path}, line {line}: its brackets are nested too deeply.") from None


def _null(constant: str) -> None:
    """pandas writes a missing value as NaN."""


def _is_one_document(path: Path) -> bool:
    """A file is JSON lines if its first line is a whole record, and others follow."""
    with opened(path) as stream:
        starts = iter(partial(stream.readline, MAX_LINE_BYTES), b"")
        lines = list(islice(filter(bytes.strip, starts), 2))
    if not lines or not (ending(path.name) == ".json" or b"[" in lines[0].strip()[:4]):  # or a BOM
        return False
    whole = lines[0].endswith(b"\n") and lines[0].strip().endswith((b"}", b"]"))
    return len(lines) == 1 or not whole


def _is_within_string(block: bytes) -> bool:
    return b'"' not in block and (b"," not in block or len(_SCALARS.sub(b"", block)) > 10)


def _listed(content: Any) -> list[Any]:
    """A document's records: an array, whole columns, a wrapper such as {"data": [...]}, or one."""
    if not isinstance(content, dict):
        return content if isinstance(content, list) else [content]
    columns = {k: dict(enumerate(x)) if isinstance(x, list) else x for k, x in content.items()}
    rows = {tuple(x) if isinstance(x, dict) else () for x in columns.values()}
    if len(columns) > 1 and len(rows) == 1 and all(rows):
        return [{name: column[row] for name, column in columns.items()} for row in rows.pop()]
    lists = [x for x in content.values() if isinstance(x, list) and x and isinstance(x[0], dict)]
    return lists[0] if len(lists) == 1 else [content]


def _json_records(path: Path) -> Records:
    if not _is_one_document(path):
        for number, line in enumerate(read_raw_lines(path), 1):
            if line.strip():
                yield f"line {number}", _parsed(line, path, number)
        return
    with opened(path) as stream:
        scan(stream, path, _is_within_string)
    content = _parsed("\n".join(read_raw_lines(path, limited=False)), path, 1)
    for number, record in enumerate(_listed(content), 1):
        yield f"record {number}", record


def _light_columns(path: Path, file: Any) -> list[str]:
    """All but those of sounds or images. Huge text is refused before any of it is unpacked."""
    groups = list(map(file.metadata.row_group, range(file.num_row_groups)))
    light = []
    for place, column in enumerate(file.schema):
        size = sum(group.column(place).total_uncompressed_size for group in groups)
        if size <= HUGE_ROW * max(file.metadata.num_rows, FEW_HUGE_ROWS):
            light.append(column.path)
        elif column.logical_type.type == "STRING":
            raise too_large(path)
    return light


def _unbatched(path: Path, batch: Any) -> list[Any]:
    if batch.nbytes > _BATCH_ROWS * MAX_LINE_BYTES:
        raise too_large(path)
    return batch.to_pylist()


def _parquet_records(path: Path) -> Records:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise UserError(f'{path}: Parquet needs: pip install "minrisk[tables]"') from None
    with opened(path) as stream:
        try:
            file = parquet.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
            columns = _light_columns(path, file)
            batches = file.iter_batches(_BATCH_ROWS, columns=columns, use_threads=False)
            records = chain.from_iterable(map(partial(_unbatched, path), batches))
            yield from zip(map("row {}".format, count(1)), records, strict=False)
        except (ArrowException, UnicodeError) as error:
            raise UserError(f"{path} is not a whole Parquet file: {error}") from None


def _cell(value: Any) -> str:
    if isinstance(value, bytes):  # older writers store text so
        value = value.decode(errors="surrogateescape")
    if isinstance(value, list):
        return NotText("a list stands where a sentence should")
    if value is None or value != value:  # or NaN
        return ""
    if _SURROGATE.search(text := str(value)):
        return NotText("its text is not UTF-8")
    return normalize(text)


def _fields(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, list) and value and isinstance(value[0], tuple):  # a Parquet map
        value = dict(value)
    elif isinstance(value, list) and not name:
        value = dict(enumerate(value, 1))
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _fields(inner, f"{name}.{key}" if name else str(key))
    else:
        yield name, _cell(value)


def _absent(name: str, fields: dict[str, str]) -> str:
    """A field is empty if the record that would hold it is null, and otherwise a fault."""
    if fields.get(name.rpartition(".")[0]) == "":
        return ""
    return NotText(f"it has no field '{name}'")


def _rows(path: Path, records: Records) -> Iterator[Row]:
    """The fields' names, then each record."""
    flat, copy = tee((place, dict(_fields(record))) for place, record in records)
    guard = bounded(path, (Row(place, list(fields.values())) for place, fields in copy))
    flat = (record for record, _ in zip(flat, guard, strict=True))
    if not (sample := list(islice(flat, SAMPLE_ROWS))):
        return
    names = list(dict.fromkeys(name for _, fields in sample for name in fields))
    names = [x for x in names if x and not any(other.startswith(f"{x}.") for other in names)]
    if len(names) < 2:
        raise UserError(f"{path}, {sample[0][0]}: it has no fields for both languages.")
    yield Row("its fields", names)
    for place, fields in chain(sample, flat):
        yield Row(place, [fields[x] if x in fields else _absent(x, fields) for x in names])


def read(files: list[Path], languages: Pair, corpus: Corpus) -> Iterator[Pair]:
    for path in files:
        records = _parquet_records(path) if corpus.format == "parquet" else _json_records(path)
        yield from table.pairs(path, _rows(path, records), languages, corpus)
