"""Settings of a corpus: its format, and the paths or addresses of its files."""

import hashlib
import os
import re
from itertools import permutations
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from minrisk.config.base import Entry, Name, Settings

# Where YAML 1.1 was read or written on the way, Norwegian's code `no` arrives as false.
Language = Annotated[Name, BeforeValidator(lambda code: "no" if code is False else code)]
TableFormat = Literal["tsv", "csv", "jsonl", "parquet", "xlsx"]
PublishedFormat = Literal["iwslt", "flores", "bible", "treebank", "chat"]
Format = Literal["text", TableFormat, "tmx", "xliff", "gettext", "opus", PublishedFormat]

COMPRESSIONS = ("", ".gz", ".bz2", ".xz")
_FORMAT_OF_ENDING = {
    ".tsv": "tsv",
    ".csv": "csv",
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    ".parquet": "parquet",
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
    ".tmx": "tmx",
    **dict.fromkeys((".xliff", ".xlf", ".sdlxliff", ".mqxliff"), "xliff"),
    ".po": "gettext",
    ".mo": "gettext",
    ".zip": "opus",
}
_FORMATS_OF_KEY = {
    "columns": get_args(TableFormat),
    "rejected": get_args(TableFormat),
    "header": ("tsv", "csv", "xlsx"),
    "quoted": ("tsv", "csv"),
    "delimiter": ("csv",),
    "sheet": ("xlsx",),
    "plurals": ("gettext",),
    "languages": ("text",),
}


def is_address(place: str) -> bool:
    return place.startswith(("http://", "https://"))


def download_name(address: str) -> str:
    """Many addresses end alike, as OPUS's do, so the name also holds a hash of the whole."""
    name = re.sub(r"[^A-Za-z0-9_.+-]", "_", PurePosixPath(urlsplit(address).path).name)
    return f"{hashlib.sha256(address.encode()).hexdigest()[:8]}-{name[-100:]}"


def ending(place: str) -> str:
    """A file's last ending before any compression, in lower case."""
    path = PurePosixPath((urlsplit(place).path if is_address(place) else place).lower())
    return PurePosixPath(path.stem).suffix if path.suffix in COMPRESSIONS[1:] else path.suffix


def listed(entry: Any) -> Any:
    return entry if isinstance(entry, list) else [entry]


# A label for each column in order, or for each language its column's heading or number.
Columns = list[Language | str] | dict[Language, str]
Places = Annotated[list[str], BeforeValidator(listed)]


class Download(Settings):
    url: str | Annotated[list[str], Field(min_length=1)] | None = None
    pip: str | None = None
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")] | None = None
    optional: bool = False  # if it cannot be had, a placeholder takes its place
    text_lines: Literal["all"] | PositiveInt | None = None  # so many must read as UTF-8 text

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if (self.url is None) == (self.pip is None):
            raise ValueError("give either `url` or `pip`.")
        return self

    @property
    def origins(self) -> list[str]:
        """Its addresses in order, or its requirement."""
        return listed(self.url or self.pip)

    @property
    def identity(self) -> Entry:
        """Where it comes from. Further addresses are copies of the first, so they rerun nothing."""
        return {"url": self.origins[0]} if self.url else {"pip": self.pip}


class Corpus(Settings):
    """Some parallel text. A bare string is a file if its ending names a format, else a prefix."""

    format: Format = "text"
    prefix: str | None = None
    files: Places = []
    sides: dict[Language, str] = {}
    downloads: Places = []
    parts: list[str] = []
    languages: list[Language] = []
    columns: Columns = []
    rejected: Annotated[str, Field(min_length=1)] | None = None  # a column's heading or number
    header: bool | None = None
    quoted: bool | None = None
    delimiter: Annotated[str, Field(pattern='^[^"\r\n]$')] | None = None
    sheet: str | None = None
    plurals: bool = True
    optional: bool = False
    source_only: bool = False
    check_languages: bool = True

    @model_validator(mode="wrap")
    @classmethod
    def _from_shorthand(cls, entry: Any, handler: Any) -> Any:
        if isinstance(entry, str):
            entry = {"files" if ending(entry) in _FORMAT_OF_ENDING else "prefix": entry}
        if isinstance(entry, dict) and isinstance(entry.get("source_only"), str | list):
            if entry.keys() & {"prefix", "files", "sides", "downloads"}:
                raise ValueError("beside other text, `source_only` is true or false.")
            entry = entry | {"files": entry["source_only"], "source_only": True}
        if isinstance(entry, dict) and "format" not in entry:
            first = str(listed(entry.get("files") or entry.get("downloads") or "")[0])
            entry = {"format": _FORMAT_OF_ENDING.get(ending(first), "text"), **entry}
        return handler(entry)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(map(bool, (self.prefix, self.files, self.sides, self.downloads))) != 1:
            raise ValueError("give one of `prefix`, `files`, `sides` and `downloads`.")
        if (self.prefix or self.sides) and self.format != "text":
            raise ValueError(f"the format {self.format} takes `files` or `downloads`.")
        if self.format in ("iwslt", "flores") and not self.parts:
            raise ValueError(f"the format {self.format} needs `parts`.")
        for key, formats in _FORMATS_OF_KEY.items():
            if key in self.model_fields_set and self.format not in formats:
                raise ValueError(f"`{key}` needs `format: {' or '.join(formats)}`.")
        if self.rejected and self.source_only:
            raise ValueError("`rejected` needs the better translations too: remove `source_only`.")
        if self.languages and len(self.languages) != len(self.files + self.downloads):
            raise ValueError("`languages` needs one code for each of `files` or `downloads`.")
        return self

    def places(self, languages: tuple[str, str]) -> list[str]:
        """Its paths and addresses. Those of a prefix or of `sides` have the source first."""
        codes = languages[:1] if self.source_only else languages
        if self.prefix:
            return [f"{self.prefix}.{code}" for code in codes]
        return [self.sides[code] for code in codes] if self.sides else self.files


def _other_side(place: str, code: str, other: str) -> set[str]:
    """What the file in the language `other` may be called, if `place` is a file in `code`."""
    stem = re.sub(r"\.(gz|bz2|xz)$", "", place)
    if not stem.endswith((f".{code}", ".txt")):
        return set()
    codes = re.finditer(f"(?<![^/._-]){re.escape(code)}(?![^/._-])", stem)
    return {f"{stem[: x.start()]}{other}{stem[x.end() :]}{z}" for x in codes for z in COMPRESSIONS}


def _is_prefix(place: str, code: str) -> bool:
    return any(map(os.path.isfile, (f"{place}.{code}{x}" for x in COMPRESSIONS)))


def with_sides_paired(corpora: list[Corpus], source: str, target: str) -> list[Corpus]:
    """A list that names both files of a corpus, as `[t.de, t.en]` does, means that corpus."""
    bare = [c.prefix for c in corpora if c.prefix and not _is_prefix(c.prefix, source)]
    partners = {
        first: second
        for first, second in permutations(bare, 2)
        if second in _other_side(first, source, target)
        or (len(bare) == 2 and (ending(first), ending(second)) == (f".{source}", f".{target}"))
    }
    return [
        corpus.model_copy(
            update={"prefix": None, "sides": {source: place, target: partners[place]}}
        )
        if (place := corpus.prefix) in partners
        else corpus
        for corpus in corpora
        if corpus.prefix not in partners.values()
    ]


Corpora = Annotated[list[Corpus], BeforeValidator(listed)]
