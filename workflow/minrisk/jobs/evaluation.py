"""The jobs from a model to its translations and scores."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, PositiveInt

from minrisk.config import evaluation_paths, paths
from minrisk.config.base import Entry, Settings, look_up
from minrisk.config.datasets import TEST_PREFIX
from minrisk.config.decoding import Decoding
from minrisk.config.files import find
from minrisk.config.metrics import QUICK, Metric, rewards_among
from minrisk.config.runs import Paper
from minrisk.errors import naming
from minrisk.jobs.data import binarize, downloads, subwords
from minrisk.jobs.plan import Plan
from minrisk.jobs.preflight import check_run
from minrisk.jobs.request import Request, given, metric_meaning
from minrisk.jobs.training import Split, model, reward_models
from minrisk.planning.controls import selection_without_reward
from minrisk.planning.reverse_runs import decoding_rewards

Models = Annotated[list[Path], Field(description="model folders; several are an ensemble")]
Search = Annotated[Decoding, Field(description="a run's `decode`")]


def search_meaning(decoding: Decoding) -> Entry:
    return given(decoding, exclude={"batch_tokens"})


def _models(plan: Plan, run: str, seed: int) -> list[Path]:
    """Those that translate for a row. It also plans those that the row's search runs."""
    look_up(run, plan.registry.runs, "run", "target")
    check_run(plan.experiment, run)
    reward_models(plan, decoding_rewards(run, plan.registry))
    seeds = plan.registry.ensembles.get(run, [seed])
    return [model(plan, plan.registry.trained(run), member) for member in seeds]


def _split(plan: Plan, run: str, split: str) -> Path:
    return binarize(plan, plan.experiment.data_of(run), split)


class Trials(Settings):
    language: str
    metric: Metric = "bleu"
    sentences: PositiveInt | None = None  # an evenly spaced sample
    decodings: Annotated[list[Decoding], Field(min_length=1)]


class TuneDecodingRequest(Request):
    step = "tune_decoding"
    version = 3
    outputs = ("decoding.json",)

    settings: Trials = Field(description="{language: en, metric: bleu, decodings: [{alpha: 1}]}")
    model: Models
    valid: Split

    def meaning(self) -> Entry:
        searches = list(map(search_meaning, self.settings.decodings))
        trials = {"decodings": searches, "metric": metric_meaning(self.settings.metric)}
        return super().meaning() | {"settings": given(self.settings) | trials}


def tuning(plan: Plan, run: str, seed: int) -> Path | None:
    """The decodings that a row tried, if its `decode` has lists."""
    if run not in plan.registry.decodings:
        return None
    settings = plan.registry.runs[run]
    metric = selection_without_reward(settings)
    trials = Trials(
        language=plan.experiment.datasets[str(settings.dataset)].target,
        # The loss and the step do not depend on the search, so BLEU stands in for them.
        metric="bleu" if metric in ("loss", "last") else metric,
        sentences=settings.valid_sentences,
        decodings=plan.registry.decodings[run],
    )
    models = _models(plan, run, seed)
    reward_models(plan, rewards_among([trials.metric]))
    request = TuneDecodingRequest(settings=trials, model=models, valid=_split(plan, run, "valid"))
    return plan.add(request, {"run": run, "seed": seed}, evaluation_paths.tuning(run, seed))


class DecodeRequest(Request):
    step = "decode"
    version = 3
    outputs = ("translations.txt", "translations.pieces")

    settings: Search = Decoding()
    model: Models
    tuned: Path | None = Field(
        default=None, description="from tune_decoding, in place of the settings"
    )
    test: Split

    def meaning(self) -> Entry:
        return super().meaning() | {"settings": search_meaning(self.settings)}


def translations(plan: Plan, run: str, seed: int, test: str) -> Path:
    if (text := Path(evaluation_paths.translations(run, seed, test))) in plan.makers:
        return text
    request = DecodeRequest(
        model=_models(plan, run, seed),
        settings=plan.registry.runs[run].decode,
        tuned=tuning(plan, run, seed),
        test=_split(plan, run, TEST_PREFIX + test),
    )
    names = {"run": run, "seed": seed, "test": test}
    return plan.add(request, names, str(text), str(text.with_suffix(".pieces")))


class TryBeamsRequest(Request):
    step = "try_beams"
    version = 3
    outputs = ("beams.json",)

    settings: Search = Decoding()
    model: Path = Field(description="a model folder")
    valid: Split
    beams: list[int]

    def meaning(self) -> Entry:
        search = given(self.settings, exclude={"batch_tokens", "beam", "mbr", "rerank"})
        return super().meaning() | {"settings": search}


def beams(plan: Plan, run: str, seed: int) -> Path:
    request = TryBeamsRequest(
        model=_models(plan, run, seed)[0],
        settings=plan.registry.runs[run].decode,
        valid=_split(plan, run, "valid"),
        beams=sorted(set(plan.experiment.config.beams)),
    )
    place = f"{paths.run_folder(run, seed)}/beams.json"
    return plan.add(request, {"run": run, "seed": seed}, place)


class TryStylesRequest(Request):
    step = "try_styles"
    version = 3
    outputs = ("styles.json",)

    settings: Search = Decoding()
    model: Path = Field(description="a model folder")
    test: Split

    def meaning(self) -> Entry:
        return super().meaning() | {"settings": search_meaning(self.settings)}


def styles(plan: Plan, run: str, seed: int, test: str) -> Path:
    request = TryStylesRequest(
        model=_models(plan, run, seed)[0],
        settings=plan.registry.runs[run].decode,
        test=_split(plan, run, TEST_PREFIX + test),
    )
    names = {"run": run, "seed": seed, "test": test}
    return plan.add(request, names, evaluation_paths.styles(run, seed, test))


class ScoreRequest(Request):
    step = "score"
    outputs = ("score.json",)

    settings: Paper | None = Field(default=None, description="a run's `paper`")
    translations: Path
    test: Split
    subwords: Path

    def meaning(self) -> Entry:
        pieces = self.translations.with_suffix(".pieces")
        return super().meaning() | {
            "pieces": pieces,
            "settings": self.settings and self.settings.scale,
        }


def score(plan: Plan, run: str, seed: int, test: str) -> Path:
    request = ScoreRequest(
        translations=translations(plan, run, seed, test),
        settings=plan.registry.runs[run].paper,
        test=_split(plan, run, TEST_PREFIX + test),
        subwords=subwords(plan, plan.experiment.data_of(run)),
    )
    names = {"run": run, "seed": seed, "test": test}
    return plan.add(request, names, f"{paths.run_folder(run, seed)}/{test}.score.json")


class ImportOutsideRequest(Request):
    step = "import_outside"
    outputs = ("translations.txt",)

    translations: Path = Field(description="as plain text")
    test: Split
    subwords: Path


class Metrics(Settings):
    metrics: list[Metric]


class ScoreMetricsRequest(Request):
    step = "score_metrics"
    version = 3
    outputs = ("statistics.json",)

    settings: Metrics = Field(description="{metrics: [ter, ...]}")
    translations: Path
    test: Split
    subwords: Path

    def meaning(self) -> Entry:
        return super().meaning() | {"settings": list(map(metric_meaning, self.settings.metrics))}


def judged(plan: Plan, study: str, system: str, seed: int, test: str) -> list[Path]:
    """A system's translations, and their statistics if a metric is too slow for the table."""
    outside = plan.experiment.designs[study].outside.get((system, test))
    run, own_test = (outside.run, outside.test) if outside else (system, test)
    split = _split(plan, run, TEST_PREFIX + own_test)
    codec = subwords(plan, plan.experiment.data_of(run))
    if outside:
        with naming(f"studies.{study}.outside.{system}"):
            downloads(plan, [file := find(outside.file)])
        text = plan.add(
            ImportOutsideRequest(translations=file, test=split, subwords=codec),
            {"study": study, "run": system, "test": test},
            evaluation_paths.outside(study, system, test),
        )
    else:
        text = translations(plan, run, seed, test)
    metrics = [x for x in plan.experiment.config.studies[study].metrics if x not in QUICK]
    if not metrics:
        return [text]
    reward_models(plan, rewards_among(metrics))
    settings = Metrics(metrics=metrics)
    request = ScoreMetricsRequest(settings=settings, translations=text, test=split, subwords=codec)
    names = {"study": study, "run": system, "seed": seed, "test": test}
    return [text, plan.add(request, names, evaluation_paths.statistics(study, system, seed, test))]
