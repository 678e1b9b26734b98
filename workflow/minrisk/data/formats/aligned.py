"""Two line-aligned files, on their own or in an archive."""

from collections.abc import Iterator
from pathlib import Path

from minrisk.config.corpora import COMPRESSIONS, Corpus, ending
from minrisk.data.archives import aligned_members
from minrisk.data.language_check import checked
from minrisk.data.lines import Pair, read_aligned, read_lines
from minrisk.errors import UserError


def _file_of(language: str, files: list[Path]) -> Path:
    endings = tuple(f".{language}{compression}" for compression in COMPRESSIONS)
    found = [file for file in files if file.name.endswith(endings)]
    if len(found) != 1:
        names = ", ".join(map(str, files))
        raise UserError(f"{names}: exactly one of these must end in .{language}. Or use `sides`.")
    return found[0]


def _source_first(files: list[Path], languages: Pair, corpus: Corpus) -> list[Path]:
    if corpus.prefix or corpus.sides:
        return files
    if corpus.languages:
        return [files[corpus.languages.index(code)] for code in languages]
    if len(files) != 2:
        raise UserError(f"{files[0]}: aligned text is two files. For another kind, set `format`.")
    return [_file_of(code, files) for code in languages]


def read_text(files: list[Path], languages: Pair, corpus: Corpus) -> Iterator[Pair]:
    if corpus.source_only:
        return read_sources(files, languages, corpus)
    source, target = _source_first(files, languages, corpus)
    pairs, name = read_aligned(source, target), f"{source}, {target}"
    return checked(pairs, name, languages, corpus, "Swap the two files")


def read_sources(files: list[Path], languages: Pair, corpus: Corpus) -> Iterator[Pair]:
    """Plain `source_only` text. A file in the target's language is left alone."""
    codes = corpus.languages or [ending(file.name).removeprefix(".") for file in files]
    own = [file for file, code in zip(files, codes, strict=True) if code != languages[1]]
    if not own:
        raise UserError(f"{files[0]}: `source_only` takes {languages[0]} text, not {languages[1]}.")
    return ((line, "") for file in own for line in read_lines(file))


def read_opus(files: list[Path], languages: Pair, corpus: Corpus) -> Iterator[Pair]:
    """OPUS's Moses zips, which hold CORPUS.xx-yy.xx and CORPUS.xx-yy.yy."""
    for file in files:
        pairs = aligned_members(file, f"*.{languages[0]}", f"*.{languages[1]}")
        yield from checked(pairs, file, languages, corpus, "Swap the names of its two files")


def read_flores(files: list[Path], languages: Pair, corpus: Corpus) -> Iterator[Pair]:
    """The FLoRes v1 test sets. The parts are dev, devtest and test."""
    other = languages[languages[0] == "en"]
    for file in files:
        for part in corpus.parts:
            stem = f"wikipedia.{part}.{other}-en"
            yield from aligned_members(file, f"{stem}.{languages[0]}", f"{stem}.{languages[1]}")
