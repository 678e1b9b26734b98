"""Finds a request's result among those that minrisk 0.1.0 left, which had no store.

That release kept a record of each job's settings and of its inputs' hashes. A result is taken over
if both are the request's. What comes after a model is quick to make, and is made again.
"""

import json
from ast import literal_eval
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

from safetensors import SafetensorError, safe_open

from minrisk.config import paths
from minrisk.config.base import Entry
from minrisk.config.corpora import TableFormat
from minrisk.config.datasets import Dataset
from minrisk.config.files import expanded
from minrisk.config.runs import Training
from minrisk.data.pretrained.hub import defining_files, model_files
from minrisk.errors import UserError
from minrisk.jobs import data, training
from minrisk.jobs.plan import Plan
from minrisk.jobs.request import Request
from minrisk.planning.controls import unused_by_training
from minrisk.storage import link_tree, read_json, read_note, remove, sha256, staged, write_lines
from minrisk.store.digests import digest_of, file_digest
from minrisk.store.folders import BOARD, CHECKPOINTS, LOG, JobFolder
from minrisk.store.publishing import EARLIER
from minrisk.store.user_code import module_file

RESULTS, RECORDS = paths.STORE.parent, ".records"
TAKEN_OVER = RESULTS / RECORDS / "taken-over"  # from then on, they are not about what is published
RAW_SOURCES = "raw-source.txt"
# The same split may lack the first, and the same model may be chosen from other points.
INCIDENTAL = (RAW_SOURCES, paths.SWEEP)
# Their readers may give other pairs now. Where they do not, the later jobs are still taken over.
READ_ANEW = (*get_args(TableFormat), "tmx")


def _awaits_takeover() -> bool:
    return (RESULTS / RECORDS).is_dir() and not TAKEN_OVER.exists() and not paths.STORE.exists()


def keep_earlier_results() -> None:
    """Make the store. It begins with hard links to all that `results` holds."""
    if _awaits_takeover():
        with staged(paths.STORE) as store:
            for name in (RECORDS, *paths.PUBLISHED):
                if (RESULTS / name).exists():
                    link_tree(RESULTS / name, store / EARLIER.name / name)
        TAKEN_OVER.touch()


def _digest(path: Path, without: tuple[str, ...] = ()) -> str:
    """As the records have it."""
    if not path.is_dir():
        return file_digest(path) if path.exists() else ""
    entries = (x for x in path.glob("[!.]*") if x.name not in without)
    return digest_of({entry.name: _digest(entry) for entry in entries})


def _split_settings(dataset: Dataset, split: str) -> Entry:
    corpora = [corpus.chosen(exclude={"optional"}) for corpus in dataset.corpora(split)]
    settings: Entry = {"text": dataset.text.chosen(), "corpora": corpora}
    if dataset.is_from_training(split):
        taken = {name: x.chosen() for name, x in dataset.splits.items() if not x.corpora}
        settings |= {"taken": taken, "clean": dataset.clean.chosen()}
        settings |= {"seed": dataset.split_seed} if dataset.split_seed else {}
        settings |= {"by": "target"} if dataset.holds_out_by_target else {}
    references = dataset.splits[split].references
    return settings | ({"references": references} if references else {})


def _is_same_split(request: data.TokenizeRequest, output: Path, recorded: Entry) -> bool:
    if any(corpus.format in READ_ANEW for corpus in request.settings.corpora(request.split)):
        return False
    now = _split_settings(request.settings, request.split)
    tokenizer = read_note(output / "counts.json").get("text", {}).get("tokenizer")
    if request.settings.tokenizer == tokenizer:  # spelt out, where the record has the default
        recorded["text"].setdefault("tokenizer", tokenizer)
    is_own_text = not request.for_text and "for" not in recorded
    return is_own_text and not request.with_raw and output.name == request.split and recorded == now


def _reward_code(request: training.TrainRequest) -> str | None:
    reward = request.settings.objective.rewarded_by
    files = [
        expanded(x.glossary) if x.glossary else module_file(x.name.partition(":")[0])
        for x in (reward.leaves() if reward else ())
        if x.reads_files
    ]
    return "+".join(map(sha256, filter(None, files))) or None


def _is_same_training(request: training.TrainRequest, origin: Entry) -> bool:
    """`origin` is a model's provenance, or a checkpoint's."""
    if "settings" not in origin or request.trial is not None:
        return False
    if request.is_pretrained or request.raw_text or request.has_revised_reward:
        return False  # its model saw other text, or its reward gave other numbers
    unused, code = unused_by_training(request.settings), _reward_code(request)
    then = Training.model_validate(origin["settings"]).model_dump(exclude=unused)
    return bool(
        then == request.settings.model_dump(exclude=unused)
        and origin["seed"] == request.seed
        and origin.get("reward_code", code) == code
        and origin.get("synthetic", {}).get("ratio", 1.0) == request.synthetic_ratio
    )


def _has_settings(request: Request, output: Path, recorded: list[str]) -> bool:
    text = literal_eval(recorded[0]) if recorded else ""
    settings: Any = json.loads(text) if text.startswith("{") else text
    match request, output.parent.name, output.name:
        case data.DownloadRequest() as asked, "downloads", name:
            return asked.meaning() == {"name": (name,), "file": settings}
        case data.FetchModelRequest() as asked, "pretrained", name:
            return bool(asked.settings.folder) or name == asked.settings.model_name
        case data.TokenizeRequest() as asked, "tokenized", _:
            return _is_same_split(asked, output, settings)
        case data.LearnSubwordsRequest() as asked, folder, "subwords":
            return "@" not in folder and asked.settings.subwords.chosen() == settings
        case data.BorrowSubwordsRequest() as asked, folder, "subwords":
            now = asked.settings.model_dump(include={"prompt"}) | {
                "text": asked.settings.text.chosen()
            }
            is_native = "frame" not in read_note(output / "codec.json")  # prompts were mended since
            return "@" in folder and is_native and now == {key: settings.get(key) for key in now}
        case data.BinarizeRequest() as asked, "binary", _:
            return not asked.for_pretrained
        case training.BacktranslateRequest() as asked, "synthetic", name:
            monolingual = asked.settings.monolingual
            same = monolingual and monolingual.chosen(exclude={"ratio"}) == settings
            return bool(same) and name == f"shard-{asked.shard}"
        case training.ChooseRequest() as asked, _, "model":
            points = read_json(output / paths.SWEEP) if (output / paths.SWEEP).exists() else []
            return {point["run"] for point in points} == asked.settings.keys()
        case training.TrainRequest() as asked, _, "model":
            origin = read_note(output / "provenance.json")
            return not (output / paths.SWEEP).exists() and _is_same_training(asked, origin)
    return False


def _was_unlisted(request: Request, file: Path) -> bool:
    """A training job's record lists neither a glossary nor borrowed subwords."""
    if not isinstance(request, training.TrainRequest):
        return False
    return str(file) not in request.reads or (file == request.subwords and bool(request.init))


class Takeover:
    def __init__(self) -> None:
        self._root = RESULTS if _awaits_takeover() else EARLIER
        records = filter(None, map(read_note, sorted((self._root / RECORDS).glob("*.json"))))
        self._records = {self._found(record["outputs"][0]): record for record in records}

    def _found(self, path: str) -> Path:
        return self._root.joinpath(*Path(path).parts[1:])

    def _input(self, path: str, digest: str) -> str:
        """A record's hash of an input, without what is `INCIDENTAL` if that input is still here."""
        is_here = self._found(path) in self._records and _digest(self._found(path)) == digest
        return _digest(self._found(path), INCIDENTAL) if is_here else digest

    def _has_inputs(self, request: Request, record: Entry, plan: Plan | None = None) -> bool:
        recorded = {self._input(path, digest) for path, digest in record["inputs"].items()}
        if isinstance(request, data.FetchModelRequest) and (folder := request.settings.folder):
            return set(map(file_digest, defining_files(model_files(folder)))) <= recorded
        found = set()
        for file in request.files():
            maker = plan.makers.get(file) if plan else None
            path = (maker and maker.inherits) or request.reads.get(str(file), file)
            if (digest := _digest(path, INCIDENTAL)) in recorded or not _was_unlisted(
                request, file
            ):
                found.add(digest)
        return found == recorded

    def result(self, request: Request, plan: Plan | None = None) -> Path | None:
        """The request's inputs must be finished, or else be taken over by `plan`."""
        for output, record in self._records.items():
            whole = record["finished"] and output.exists()
            same = whole and _has_settings(request, output, record["settings"])
            if same and self._has_inputs(request, record, plan):
                return output
        return None

    def half_done(self, request: Request) -> Iterator[Path]:
        """The folders of unfinished runs whose checkpoints are this request's."""
        for output, record in self._records.items():
            newest = max(output.parent.glob(f"{CHECKPOINTS}/step-*.safetensors"), default=None)
            if newest and isinstance(request, training.TrainRequest):
                with suppress(SafetensorError, UserError), safe_open(newest, "numpy") as file:
                    origin = json.loads(file.metadata()["minrisk"])["origin"]
                    if _is_same_training(request, origin) and self._has_inputs(request, record):
                        yield output.parent


def take_over_log(run: Path, folder: JobFolder) -> None:
    """The log is copied, since a job that resumes adds to it."""
    if (run / "training.log").exists():
        (folder.folder / LOG).write_bytes((run / "training.log").read_bytes())


def take_over(earlier: Path, request: Request, folder: JobFolder) -> None:
    """Put an earlier result into its started job's folder."""
    name = request.output_names[0]
    folder.take_from(earlier, name)
    for timestamp in (folder.folder / name).glob(".snakemake_timestamp"):
        remove(timestamp)
    if isinstance(request, training.TrainRequest):
        take_over_log(earlier.parent, folder)
        folder.take_from(earlier.parent / BOARD, BOARD)
        folder.update(read_note(earlier.parent / "status.json"))
    is_evaluated = isinstance(request, data.BinarizeRequest) and earlier.name != "train"
    if is_evaluated and not (earlier / RAW_SOURCES).exists():
        from minrisk.data.binary import read_sources  # it finds them beside a version 1 split

        write_lines(folder.folder / name / RAW_SOURCES, read_sources(earlier))
