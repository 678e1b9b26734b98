"""Settings of a dataset: where its text is, and how it becomes pieces."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from minrisk.config.base import Name, Settings

# YAML reads Norwegian's code, `no`, as false.
Language = Annotated[Name, BeforeValidator(lambda code: "no" if code is False else code)]
TokenizerKind = Literal["auto", "moses", "indic", "pretokenized", "none"]
TEST_PREFIX = "test-"


class Download(Settings):
    url: str | None = None
    pip: str | None = None
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")] | None = None

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if (self.url is None) == (self.pip is None):
            raise ValueError("give either `url` or `pip`.")
        return self


class Corpus(Settings):
    """Some parallel text. In a config, a bare string stands for `{prefix: STRING}`."""

    format: Literal["text", "gettext", "iwslt", "opus", "flores", "bible", "treebank"] = "text"
    prefix: str | None = None
    files: list[str] = []
    downloads: list[str] = []
    parts: list[str] = []

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if sum(map(bool, (self.prefix, self.files, self.downloads))) != 1:
            raise ValueError("give one of `prefix`, `files` and `downloads`.")
        if self.prefix and self.format != "text":
            raise ValueError(f"the format {self.format} takes `files` or `downloads`.")
        if self.format in ("iwslt", "flores") and not self.parts:
            raise ValueError(f"the format {self.format} needs `parts`.")
        return self


def _as_corpora(entry: Any) -> Any:
    listed = entry if isinstance(entry, list) else [entry]
    return [{"prefix": item} if isinstance(item, str) else item for item in listed]


Corpora = Annotated[list[Corpus], BeforeValidator(_as_corpora)]


class Split(Settings):
    """A validation or test set: text of its own, or pairs taken out of the training text."""

    corpora: Corpora = []
    hold_out: PositiveInt | None = None
    every: Annotated[int, Field(ge=2)] | None = None

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if sum(map(bool, (self.corpora, self.hold_out, self.every))) != 1:
            raise ValueError("give a corpus, `hold_out` or `every`, and only one of them.")
        return self


def _as_split(entry: Any) -> Any:
    spelt_out = isinstance(entry, dict) and not entry.keys() & Corpus.model_fields.keys()
    return entry if spelt_out or isinstance(entry, Split) else {"corpora": entry}


AnySplit = Annotated[Split, BeforeValidator(_as_split)]


class Cleaning(Settings):
    min_length: PositiveInt = 1
    max_length: PositiveInt | None = 250
    max_ratio: Annotated[float, Field(ge=1)] | None = 9.0
    max_pairs: PositiveInt | None = None


class Subwords(Settings):
    kind: Literal["sentencepiece", "subword-nmt", "words"] = "sentencepiece"
    size: PositiveInt = 4000
    joint: bool = True
    shared_vocabulary: bool | None = None
    min_count: PositiveInt = 1
    algorithm: Literal["bpe", "unigram"] = "bpe"
    character_coverage: Annotated[float, Field(ge=0.98, le=1)] = 1.0
    nfkc: bool = False

    @property
    def shared(self) -> bool:
        return self.joint if self.shared_vocabulary is None else self.shared_vocabulary


class Text(Settings):
    """All that is needed to go between raw text and words. A model folder stores it."""

    source: Language
    target: Language
    tokenizer: dict[Language, TokenizerKind] = {}
    lowercase: bool = False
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
    train: Annotated[Corpora, Field(min_length=1)]
    valid: AnySplit
    tests: Annotated[dict[Name, AnySplit], Field(min_length=1)]
    clean: Cleaning = Cleaning()
    subwords: Subwords = Subwords()
    published_sizes: dict[str, PositiveInt] = {}

    @model_validator(mode="after")
    def _every_is_for_validation(self) -> Self:
        if any(test.every for test in self.tests.values()):
            raise ValueError("`every` makes a validation set. For a test set, use `hold_out`.")
        return self

    @property
    def text(self) -> Text:
        return Text(**{key: getattr(self, key) for key in Text.model_fields})

    @property
    def splits(self) -> dict[str, Split]:
        """Every split by the name of its folder: train, valid, test-NAME."""
        tests = {TEST_PREFIX + name: test for name, test in sorted(self.tests.items())}
        return {"train": Split(corpora=self.train), "valid": self.valid, **tests}

    def is_from_training(self, split: str) -> bool:
        return split == "train" or not self.splits[split].corpora

    def corpora(self, split: str) -> list[Corpus]:
        return self.splits[split].corpora or self.train
