"""Settings of a dataset: where its text is, and how it becomes pieces."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticCustomError

from minrisk.config.base import Name, Settings
from minrisk.config.corpora import (
    Corpora,
    Corpus,
    Download,
    Language,
    Places,
    download_name,
    is_address,
    with_sides_paired,
)
from minrisk.config.languages import base_language

TokenizerKind = Literal["auto", "moses", "indic", "pretokenized", "none"]
# `generic` is Unicode's own rule for all languages, which is wrong for Turkish I.
Lowercase = Annotated[bool | Literal["generic"], Field(union_mode="left_to_right")]
TEST_PREFIX = "test-"


def split_label(split: str) -> str:
    """What people see: `test news` for the folder test-news, and `test` for test-test."""
    test = split.removeprefix(TEST_PREFIX)
    return test if test in (split, "test") else f"test {test}"


class Split(Settings):
    """A validation or test set: text of its own, or pairs taken out of the training text."""

    corpora: Corpora = []
    hold_out: Literal["auto"] | int | None = None
    every: Annotated[int, Field(ge=2)] | None = None
    references: Places = []

    @field_validator("hold_out", mode="before")
    @classmethod
    def _a_size(cls, size: Any) -> Any:
        if size not in (None, "auto") and not (type(size) is int and size > 0):
            raise ValueError(f"give a number of sentences, or `auto`, not {size!r}.")
        return size

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if sum(map(bool, (self.corpora, self.hold_out, self.every))) != 1:
            raise ValueError("give a corpus, `hold_out` or `every`, and only one of them.")
        if self.references and not self.corpora:
            raise ValueError("`references` needs a corpus of the set's own.")
        return self


def _as_split(entry: Any) -> Any:
    """A corpus's keys may stand in the split itself."""
    if not isinstance(entry, dict):
        return entry if isinstance(entry, Split) else {"corpora": entry}
    corpus = {key: value for key, value in entry.items() if key not in Split.model_fields}
    if not corpus.keys() & Corpus.model_fields.keys():
        return entry
    return {key: entry[key] for key in entry.keys() - corpus.keys()} | {"corpora": corpus}


AnySplit = Annotated[Split, BeforeValidator(_as_split)]


class Cleaning(Settings):
    min_length: PositiveInt = 1
    max_length: PositiveInt | None = 250
    max_ratio: Annotated[float, Field(ge=1)] | None = 9.0
    max_pairs: PositiveInt | None = None
    fit_length: bool = False


class Subwords(Settings):
    kind: Literal["sentencepiece", "subword-nmt", "words"] = "sentencepiece"
    size: PositiveInt = 4000
    joint: bool = True
    shared_vocabulary: bool | None = None
    min_count: PositiveInt = 1
    algorithm: Literal["bpe", "unigram"] = "bpe"
    character_coverage: Annotated[float, Field(ge=0.98, le=1)] = 1.0
    nfkc: bool = False
    byte_fallback: bool | None = None
    split_punctuation: bool | None = None

    @model_validator(mode="after")
    def _bytes_need_subwords(self) -> Self:
        if self.byte_fallback and self.kind == "words":
            raise ValueError("`byte_fallback` needs sentencepiece or subword-nmt.")
        return self

    @property
    def shared(self) -> bool:
        return self.joint if self.shared_vocabulary is None else self.shared_vocabulary


class Monolingual(Settings):
    """Text in the target language, and the run that translates it into the source language."""

    files: Places = []
    downloads: Places = []
    run: Name
    ratio: PositiveFloat = 1.0
    max_lines: PositiveInt | None = None
    shards: Annotated[int, Field(ge=1, le=1000)] = 4
    beam: Annotated[int, Field(ge=1, le=1000)] = 5

    @model_validator(mode="after")
    def _has_text(self) -> Self:
        if not self.files + self.downloads:
            raise ValueError("give the text as `files` or `downloads`.")
        return self


class Text(Settings):
    """All that is needed to go between raw text and words. A model folder stores it."""

    source: Language
    target: Language
    tokenizer: dict[Language, TokenizerKind] = {}
    lowercase: Lowercase = False
    escape: bool = False

    @field_validator("tokenizer", mode="before")
    @classmethod
    def _for_both_languages(cls, kind: Any, info: ValidationInfo) -> Any:
        languages = [info.data.get("source"), info.data.get("target")]
        return kind if isinstance(kind, dict) else dict.fromkeys(languages, kind)

    @model_validator(mode="after")
    def _two_languages(self) -> Self:
        if self.source == self.target:
            raise ValueError("`source` and `target` must differ: they are the files' endings.")
        if other := self.tokenizer.keys() - {self.source, self.target}:
            raise ValueError(f"`tokenizer` names '{other.pop()}', which is not one of the pair.")
        return self


class Dataset(Text):
    train: Corpora = []  # without any, the dataset is only test sets for others
    valid: AnySplit = Split(hold_out="auto")
    tests: Annotated[dict[Name, AnySplit], Field(min_length=1)] = {"test": Split(hold_out="auto")}
    split_seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    held_out_by: Literal["source", "target"] = "source"  # the side whose sentences are drawn
    clean: Cleaning = Cleaning()
    subwords: Subwords = Subwords()
    monolingual: Monolingual | None = None
    published_sizes: dict[str, PositiveInt] = {}

    @field_validator("train", "valid", "tests")
    @classmethod
    def _pair_sides(cls, entry: Any, info: ValidationInfo) -> Any:
        if isinstance(entry, dict):
            return {name: cls._pair_sides(split, info) for name, split in entry.items()}
        if isinstance(entry, Split):
            return entry.model_copy(update={"corpora": cls._pair_sides(entry.corpora, info)})
        return with_sides_paired(entry, info.data.get("source", ""), info.data.get("target", ""))

    @model_validator(mode="after")
    def _has_text(self) -> Self:
        if not self.train and not all(test.corpora for test in self.tests.values()):
            raise PydanticCustomError("key", "this key is required.", {"key": "train"})
        if any(c.optional for split in [self.valid, *self.tests.values()] for c in split.corpora):
            raise ValueError("only a training corpus can be `optional`: a test set must be whole.")
        return self

    @model_validator(mode="after")
    def _every_is_for_validation(self) -> Self:
        if any(test.every for test in self.tests.values()):
            raise ValueError("`every` makes a validation set. For a test set, use `hold_out`.")
        return self

    @model_validator(mode="after")
    def _corpora_name_the_pair(self) -> Self:
        for corpus in (corpus for split in self.splits.values() for corpus in split.corpora):
            for key in ("sides", "languages", "columns"):
                needed = self.codes[:1] if corpus.source_only and key != "columns" else self.codes
                if (codes := getattr(corpus, key)) and not set(codes) >= set(needed):
                    headed = f", as in {{{self.source}: HEADING, {self.target}: HEADING}}"
                    form = headed if key == "columns" else ""
                    raise ValueError(
                        f"`{key}` must name both {self.source} and {self.target}{form}."
                    )
        return self

    @model_validator(mode="after")
    def _references_for_all_or_none(self) -> Self:
        for name, split in self.splits.items():
            kinds = {corpus.source_only for corpus in split.corpora}
            if len(kinds) > 1 or (split.references and True in kinds):
                raise ValueError(
                    f"{split_label(name)} mixes `source_only` text with references. Make them two "
                    "datasets, or mark all of it `source_only: true`."
                )
        return self

    def has_references(self, split: str) -> bool:
        return not any(corpus.source_only for corpus in self.corpora(split))

    @property
    def has_rejected(self) -> bool:
        return any(corpus.rejected for corpus in self.train)

    @property
    def codes(self) -> tuple[str, str]:
        return self.source, self.target

    @property
    def languages(self) -> tuple[str, str]:
        return base_language(self.source), base_language(self.target)

    @property
    def addresses(self) -> dict[str, Download]:
        """The files that it names by address, by the names that they are saved under."""
        splits = self.splits.values()
        places = [x for split in splits for c in split.corpora for x in c.places(self.codes)]
        places += [place for split in splits for place in split.references]
        places += self.monolingual.files if self.monolingual else []
        return {download_name(x): Download(url=x) for x in places if is_address(x)}

    def downloads(self, optional: bool) -> set[str]:
        """The names of the downloads that it can, or cannot, go without."""
        corpora = [c for x in self.splits.values() for c in x.corpora if c.optional == optional]
        places = [place for corpus in corpora for place in corpus.places(self.codes)]
        names = {name for corpus in corpora for name in corpus.downloads}
        if not optional:
            places += [place for split in self.splits.values() for place in split.references]
            places += self.monolingual.files if self.monolingual else []
            names |= set(self.monolingual.downloads if self.monolingual else ())
        return names | {download_name(place) for place in places if is_address(place)}

    @property
    def text(self) -> Text:
        return Text(**{key: getattr(self, key) for key in Text.model_fields})

    def with_text(self, text: Text) -> Self:
        return self.model_copy(update=dict(text))

    @property
    def splits(self) -> dict[str, Split]:
        """Every split by the name of its folder: train, valid, test-NAME."""
        tests = {TEST_PREFIX + name: test for name, test in sorted(self.tests.items())}
        if not self.train:
            return ({"valid": self.valid} if self.valid.corpora else {}) | tests
        return {"train": Split(corpora=self.train), "valid": self.valid, **tests}

    @property
    def holds_out_by_target(self) -> bool:
        holds_out = any(split.hold_out for split in self.splits.values())
        return self.held_out_by == "target" and holds_out and self.has_references("train")

    def is_from_training(self, split: str) -> bool:
        return split == "train" or not self.splits[split].corpora

    def corpora(self, split: str) -> list[Corpus]:
        return self.splits[split].corpora or self.train


def as_used(downloads: dict[str, Download], datasets: Iterable[Dataset]) -> dict[str, Download]:
    """The downloads, marked where only optional corpora name them, or they are monolingual text."""
    spare, needed, lines = set[str](), set[str](), dict[str, object]()
    for dataset in datasets:
        spare |= dataset.downloads(optional=True)
        needed |= dataset.downloads(optional=False)
        if text := dataset.monolingual:
            names = [*text.downloads, *map(download_name, filter(is_address, text.files))]
            lines |= dict.fromkeys(names, text.max_lines or "all")
    return {
        name: x.model_copy(
            update={"optional": name in spare - needed, "text_lines": lines.get(name)}
        )
        for name, x in downloads.items()
    }
