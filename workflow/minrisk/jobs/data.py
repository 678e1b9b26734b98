"""The jobs from raw text to binarised splits. `data` is a folder's name under results/data."""

import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, PlainSerializer

from minrisk.config import paths
from minrisk.config.base import Entry, Settings, look_up
from minrisk.config.corpora import Corpus, Download
from minrisk.config.datasets import TEST_PREFIX, Dataset, Text
from minrisk.config.files import absent_files, corpus_files, find, split_files
from minrisk.config.starts import Prompt, Start, new_languages
from minrisk.data.pretrained.hub import ORIGIN, model_files
from minrisk.errors import UserError, naming
from minrisk.jobs.plan import Plan
from minrisk.jobs.request import Request, given, model_digests
from minrisk.planning.testsets import FOREIGN
from minrisk.planning.vocabularies import situation
from minrisk.storage import read_note
from minrisk.store.folders import job_folders

RAW_TRAIN = "train-raw"
# A corpus refuses keys that its format does not take, even at their defaults.
DatasetEntry = Annotated[
    Dataset,
    PlainSerializer(lambda dataset: dataset.chosen()),
    Field(description="an entry of `datasets`"),
]
Mirror = Annotated[str | None, Field(description="a folder to look in first")]


class DownloadRequest(Request):
    step = "download"

    settings: Download = Field(description="an entry of `downloads`")
    mirror: Mirror = None
    published: Path | None = Field(
        default=None, description="where users find it, if not at OUTPUT"
    )

    @property
    def output_names(self) -> tuple[str, ...]:
        return ((self.published or self.output).name,)

    def meaning(self) -> Entry:
        """A file with a hash is the same file wherever it comes from."""
        return {"name": self.output_names, "file": self.settings.sha256 or self.settings.identity}


def downloads(plan: Plan, files: list[Path]) -> None:
    """Plan those of the files that are downloads."""
    for file in files:
        if file == Path(paths.download(file.name)) and file.name in plan.experiment.downloads:
            settings, mirror = plan.experiment.downloads[file.name], plan.experiment.config.mirror
            request = DownloadRequest(settings=settings, mirror=mirror, published=file)
            plan.add(request, {"name": file.name}, str(file))


class FetchModelRequest(Request):
    step = "fetch_model"

    settings: Start = Field(description="a run's `pretrained` and `revision`")
    mirror: Mirror = None
    for_reward: bool = Field(default=False, description="it scores translations")

    def meaning(self) -> Entry:
        if folder := self.settings.folder:
            return {"files": model_digests(folder, model_files(folder))}
        return given(self.settings) | {"for_reward": self.for_reward}


def fetch_model(plan: Plan, start: Start, for_reward: bool = False) -> Path:
    place, mirror = paths.pretrained(start.model_name), plan.experiment.config.mirror
    settings = Start(pretrained=start.pretrained, revision=start.revision)
    request = FetchModelRequest(settings=settings, mirror=mirror, for_reward=for_reward)
    path = plan.add(request, {"name": start.model_name}, place)
    was_folder = read_note(path / ORIGIN).get("revision", "") is None
    in_mirror = mirror and Path(mirror, start.pretrained).expanduser().is_dir()
    if was_folder and not (start.folder or in_mirror or plan.makers[path].finished):
        raise UserError(
            f"{start.pretrained}: no such folder any more. Put it back, or name its new place, "
            f"which trains nothing again. There is a copy in {place}."
        )
    return path


def _corpus_meaning(corpus: Corpus, dataset: Dataset) -> Entry | None:
    if absent_files(corpus, dataset):
        return None
    files = corpus_files(corpus, dataset)
    # Only in a plain list does a file's name say which language it holds.
    names = [] if corpus.prefix or corpus.sides else [re.split("[._-]", x.name) for x in files]
    codes = [[word for word in words if word in dataset.codes] for words in names]
    places = {"prefix", "files", "sides", "downloads", "optional"}
    return given(corpus, exclude=places) | {"files": files, "codes": codes}


class TokenizeRequest(Request):
    step = "tokenize"
    version = 2

    settings: DatasetEntry
    split: str = Field(description="train, valid or test-NAME")
    for_text: Text | None = Field(
        default=None, description="tokenise a test set as this dataset would"
    )
    for_subwords: Path | None = Field(default=None, description="tokenise as this codec expects")
    with_raw: bool = False  # keep the training text's raw lines too

    @classmethod
    def from_options(cls, options: Entry) -> Self:
        """No plan says whether a reward will need the raw lines, so they are kept."""
        return super().from_options(options | {"with_raw": True})

    def meaning(self) -> Entry:
        dataset, split = self.settings, self.settings.splits[self.split]
        meaning = given(self, exclude=self.operational | {"settings", "split"}) | {
            "text": dataset.text,
            "corpora": [_corpus_meaning(x, dataset) for x in dataset.corpora(self.split)],
            "references": list(map(find, split.references)),
        }
        if dataset.is_from_training(self.split):
            taken = {name: x for name, x in dataset.splits.items() if not x.corpora}
            meaning |= {"taken": list(taken.values()), "part": ["train", *taken].index(self.split)}
            meaning |= {"clean": dataset.clean, "seed": dataset.split_seed}
            meaning |= {"by": "target"} if dataset.holds_out_by_target else {}
        return meaning


def dataset_name(data: str) -> str:
    """DATASET@START is a dataset's text in another model's subwords."""
    return data.partition("@")[0]


def _keeping_held_out(plan: Plan, dataset: Dataset, request: TokenizeRequest) -> TokenizeRequest:
    """A first `tests` does not give the pairs that were held out until then back to training."""
    before = dataset.model_copy(update={"tests": Dataset.model_fields["tests"].default})
    if any(test.hold_out for test in dataset.tests.values()) or any(
        (x.train, x.codes, x.tests) == (before.train, before.codes, before.tests)
        for x in plan.experiment.datasets.values()
    ):
        return request

    def is_made(settings: Dataset) -> bool:
        training = request.model_copy(update={"settings": settings, "split": "train"})
        takes = job_folders(request.rule, plan.with_reads(training).fingerprint())
        return any(take.finished for take in takes)

    keeps = is_made(before) and not is_made(dataset)
    return request.model_copy(update={"settings": before}) if keeps else request


def tokenize(plan: Plan, data: str, split: str) -> Path:
    """A split named test-DATASET@TEST is another dataset's test set."""
    if (place := Path(paths.tokenized(data, split))) in plan.makers:
        return place
    datasets = plan.experiment.datasets
    own = look_up(dataset_name(data), datasets, "dataset", "target")
    other, is_foreign, test = split.removeprefix(TEST_PREFIX).rpartition(FOREIGN)
    dataset = look_up(other, datasets, "dataset", "target") if is_foreign else own
    name = TEST_PREFIX + test if is_foreign else split
    look_up(name, dataset.splits, "split", "target")
    with naming(f"datasets.{other or dataset_name(data)}"):
        downloads(plan, split_files(dataset, name))
    is_shared = data != dataset_name(data)
    request = TokenizeRequest(
        settings=dataset,
        split=name,
        for_text=own.text if is_foreign and not is_shared else None,
        for_subwords=subwords(plan, data) if is_shared else None,
    )
    if dataset.is_from_training(name):
        request = _keeping_held_out(plan, dataset, request)
    return plan.add(request, {"dataset": data, "split": split}, str(place))


def raw_training_text(plan: Plan, data: str) -> Path:
    """The training split again, with its raw lines. Only a reward needs those."""
    request = plan.makers[tokenize(plan, data, "train")].request
    names: dict[str, object] = {"dataset": data, "split": RAW_TRAIN}
    with_raw = request.model_copy(update={"with_raw": True})
    return plan.add(with_raw, names, paths.tokenized(data, RAW_TRAIN))


class LearnSubwordsRequest(Request):
    step = "learn_subwords"

    settings: DatasetEntry
    tokenized: Path = Field(description="the training split")

    def meaning(self) -> Entry:
        return {"subwords": self.settings.subwords, "tokenized": self.tokenized}


class Borrower(Settings):
    text: Text
    name: str | None = None  # what messages call the model
    prompt: Prompt | None = None


class BorrowSubwordsRequest(Request):
    step = "borrow_subwords"
    version = 2

    settings: Borrower = Field(description="{text: {source: en, target: de}, prompt: ...}")
    lender: Path = Field(description="a codec, model folder or transformers folder")
    tokenized: Path | None = Field(default=None, description="training text, for a new language")

    def meaning(self) -> Entry:
        inputs = given(self, exclude=self.operational | {"settings"})
        return given(self.settings, exclude={"name"}) | inputs


def subwords(plan: Plan, data: str) -> Path:
    if (place := Path(paths.subwords(data))) in plan.makers:
        return place
    dataset = look_up(dataset_name(data), plan.experiment.datasets, "dataset", "target")
    request: Request
    if data == dataset_name(data):
        request = LearnSubwordsRequest(settings=dataset, tokenized=tokenize(plan, data, "train"))
    else:
        owner = look_up(data, plan.experiment.shared_vocabularies, "dataset", "target").owner
        if isinstance(owner, str):
            settings, lender = Borrower(text=dataset.text, name=owner), subwords(plan, owner)
        else:
            settings = Borrower(text=dataset.text, name=owner.pretrained, prompt=owner.prompt)
            lender = fetch_model(plan, owner)
        texts = {x.text or dataset_name(data) for x in new_languages(settings.prompt).values()}
        if len(texts) > 1:
            raise UserError("two new languages must learn their pieces from the same `text`.")
        text = raw_training_text(plan, *texts) if texts else None
        request = BorrowSubwordsRequest(settings=settings, lender=lender, tokenized=text)
    return plan.add(request, {"dataset": data}, str(place))


class BinarizeRequest(Request):
    step = "binarize"

    tokenized: Path
    subwords: Path
    for_pretrained: bool = False  # such a split holds more than it did in 0.1.0


def is_for_pretrained(plan: Plan, data: str) -> bool:
    """Whether the text is in the subwords of a transformers model."""
    shared = plan.experiment.shared_vocabularies.get(data)
    if shared is None or isinstance(shared.owner, str):
        return False
    return situation(shared.owner.pretrained, moves=True) == "pretrained"


def binarize(plan: Plan, data: str, split: str) -> Path:
    if (place := Path(paths.binary(data, split))) in plan.makers:
        return place
    request = BinarizeRequest(
        tokenized=tokenize(plan, data, split),
        subwords=subwords(plan, data),
        for_pretrained=is_for_pretrained(plan, data),
    )
    return plan.add(request, {"dataset": data, "split": split}, str(place))
