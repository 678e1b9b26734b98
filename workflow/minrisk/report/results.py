"""Gathers what a study's runs left on disk."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from minrisk.config import evaluation_paths, paths
from minrisk.config.datasets import TEST_PREFIX
from minrisk.config.metrics import QUICK, Metric, Selection, metric_key
from minrisk.data.lines import read_own_lines
from minrisk.errors import UserError
from minrisk.metrics.eval_set import read_eval_set, text_settings
from minrisk.metrics.resampling import Measured
from minrisk.metrics.scorers import SELECTIVE_REWARDS, Scorer, build_scorer, usable
from minrisk.metrics.symptoms import Symptoms, symptoms_of
from minrisk.report.names import display_name
from minrisk.report.request import ComparisonRequest, RowRequest, TableRequest
from minrisk.report.seen import SeenLines
from minrisk.storage import read_json

# Of table.tsv. The study's other metrics follow.
COLUMNS = """run test seed bleu chrf length_ratio paper_bleu paper_scale published init objective
    steps best_step training_seconds collapsed_at chosen bleu_signature chrf_signature test_set
    repetition empty copied hallucination select valid_best valid_last operations diverged_at
    constant_reward decoding wrong_language gamed_at rejected_at""".split()


class Judge:
    """A test set, and the study's metrics on it."""

    def __init__(self, dataset: str, test: str, metrics: list[Metric]) -> None:
        language = text_settings(Path(paths.subwords(dataset))).target
        self.text = read_eval_set(Path(paths.binary(dataset, TEST_PREFIX + test)), language)
        always, asked = usable(["bleu", "chrf"], self.text), usable(metrics, self.text)
        self.scorers: dict[str, Scorer] = {
            metric_key(metric): build_scorer(metric, self.text) for metric in [*always, *asked]
        }
        self.symptoms = cache(lambda line, hypothesis: symptoms_of(hypothesis, line, self.text))


class Output:
    """One file of translations, under each of the study's metrics."""

    def __init__(self, path: Path, statistics: Path, judge: Judge) -> None:
        self.lines, self.judge = list(read_own_lines(path)), judge
        if len(self.lines) != (expected := len(judge.text.sources or ())):
            raise UserError(f"{path} has {len(self.lines)} lines, but its test set has {expected}.")
        stored = read_json(statistics) if statistics.exists() else {}
        self.measured = {
            key: Measured(self.lines, np.array(stored[key], float), scorer)
            if key in stored and key not in QUICK
            else Measured.of(self.lines, scorer)
            for key, scorer in judge.scorers.items()
        }

    @cached_property
    def symptoms(self) -> list[Symptoms]:
        return [self.judge.symptoms(*place) for place in enumerate(self.lines)]

    def rates(self) -> dict[str, float | None]:
        """The percentage of lines with each symptom."""
        columns = zip(Symptoms._fields, zip(*self.symptoms, strict=True), strict=True)
        return {name: None if None in flags else 100 * fmean(flags) for name, flags in columns}

    @property
    def length_ratio(self) -> float | None:
        if "bleu" not in self.measured:
            return None
        own, expected = self.measured["bleu"].statistics.sum(0)[:2]
        return float(own / expected) if expected else 0.0


def _read(path: Path, wanted: bool = True) -> Any:
    return read_json(path) if wanted and path.exists() else None


@dataclass(frozen=True)
class Model:
    """What training recorded of one seed of a run."""

    run: str
    seed: int
    provenance: dict[str, Any]
    curves: dict[str, list[dict[str, float]]]
    sweep: list[dict[str, Any]]  # the points that it was chosen from, the winner first

    @staticmethod
    def load(run: str, seed: int) -> "Model":
        folder = Path(paths.run_folder(run, seed), "model")
        records = (read_json(folder / name) for name in ("provenance.json", "curves.json"))
        return Model(run, seed, next(records), next(records), _read(folder / paths.SWEEP) or [])

    @property
    def select(self) -> str:
        """The key of the validation score that chose its checkpoint."""
        return metric_key(
            TypeAdapter(Selection).validate_python(self.provenance["settings"]["select"])
        )

    @property
    def is_unrewarded(self) -> bool:
        """Whether its reward is the constant one, as a control's is."""
        reward = self.provenance["settings"]["objective"].get("reward", {})
        return bool(reward.get("name") == "constant")

    def reward_at(self, step: int) -> float | None:
        """On the validation set."""
        points = (x for x in (*self.curves["valid"], self.provenance["best"]) if x["step"] == step)
        return next(points, {}).get("reward")

    @property
    def gamed_steps(self) -> list[int]:
        """Those that the guard rejected, but for any whose reward did not rise."""
        start, steps = self.reward_at(0), [x["step"] for x in self.provenance.get("rejected", [])]
        rewards = map(self.reward_at, steps)
        return [
            n
            for n, x in zip(steps, rewards, strict=True)
            if x is None or start is None or x > start
        ]

    @property
    def kept_start(self) -> bool:
        return bool(self.provenance["steps"]) and self.provenance["best"]["step"] == 0


@dataclass(frozen=True, eq=False)
class Result:
    """One row of table.tsv. Another system's has no model, and an ensemble has several."""

    request: RowRequest
    output: Output
    models: list[Model]

    @property
    def folder(self) -> Path:
        return Path(paths.run_folder(self.request.run, self.request.seed))

    @cached_property
    def scores(self) -> dict[str, Any]:
        stored = _read(self.folder / f"{self.request.test}.score.json", bool(self.models)) or {}
        scores = stored | {"length_ratio": self.output.length_ratio}
        for key, measured in self.output.measured.items():
            scores[key] = measured.score
            if measured.scorer.signature:
                scores[f"{key}_signature"] = measured.scorer.signature
            if measured.scorer.counted_lines is not None:
                scores[f"{key}_lines"] = measured.scorer.counted_lines
        return scores

    @cached_property
    def tuning(self) -> list[dict[str, Any]]:
        """The decodings that it tried on the validation set, the chosen one first."""
        path = evaluation_paths.tuning(self.request.run, self.request.seed)
        return _read(Path(path), self.request.tuned) or []

    def _training(self) -> dict[str, Any]:
        """An ensemble's figures would be its members', which have their own rows."""
        if len(self.models) != 1:
            return {}
        model, record = self.models[0], self.models[0].provenance
        return {
            "objective": record["settings"]["objective"]["kind"],
            "steps": record["steps"],
            "best_step": record["best"]["step"],
            "training_seconds": round(record["training_seconds"]),
            "collapsed_at": record.get("collapse", {}).get("step"),
            "chosen": model.sweep[0]["run"] if model.sweep else None,
            "select": model.select,
            "valid_best": record["best"].get(model.select),
            "valid_last": (model.curves["valid"] or [{}])[-1].get(model.select),
            "operations": record.get("operations") and round(record["operations"]),
            "diverged_at": (record.get("diverged") or {}).get("step"),
            "gamed_at": next(iter(model.gamed_steps), None),
            "rejected_at": record.get("rejected", [{}])[0].get("step"),
            "constant_reward": "yes" if self.reward_never_varied else None,
        }

    @property
    def reward_never_varied(self) -> bool:
        """Though it was meant to."""
        return any(x.provenance.get("constant_reward") and not x.is_unrewarded for x in self.models)

    def row(self, metrics: list[str]) -> dict[str, Any]:
        request, paper = self.request, self.request.paper
        known = self.scores | self.output.rates() | self._training()
        known |= request.model_dump(include={"run", "test", "seed", "init"})
        known["test_set"] = request.label
        known["decoding"] = values_text(self.tuning[0]) if self.tuning else None
        known |= {"paper_scale": paper.scale, "published": paper.bleu} if paper else {}
        counts = [f"{key}_lines" for key in metrics if key in SELECTIVE_REWARDS]
        return {column: known.get(column) for column in [*COLUMNS, *metrics, *counts]}


def values_text(point: dict[str, Any]) -> str:
    """What sets a point of a grid apart."""
    return ", ".join(f"{key}: {value}" for key, value in point["values"].items())


class Results:
    def __init__(self, request: TableRequest) -> None:
        self.request = request
        self.model, self._output = cache(Model.load), cache(self._read_output)
        self.judge = cache(lambda dataset, test: Judge(dataset, test, request.metrics))
        self._outside = {row.run for row in request.rows if row.outside}
        self.rows = list(map(self._result, request.rows))
        self.metrics = list(dict.fromkeys(key for x in self.rows for key in x.output.measured))

    @cached_property
    def seen(self) -> SeenLines:
        splits = [(x.dataset, x.split) for x in self.request.splits if x.split != "train"]
        splits += ((row.dataset, TEST_PREFIX + row.test) for row in self.request.rows)
        return SeenLines(set(splits))

    def _read_output(self, system: str, seed: int, test: str, judge: Judge) -> Output:
        study, path = self.request.study, evaluation_paths.translations(system, seed, test)
        if system in self._outside:
            path = evaluation_paths.outside(study, system, test)
        statistics = evaluation_paths.statistics(study, system, seed, test)
        return Output(Path(path), Path(statistics), judge)

    def _result(self, row: RowRequest) -> Result:
        judge, seeds = self.judge(row.dataset, row.test), row.members or [row.seed]
        output = self._output(row.run, row.seed, row.label if row.outside else row.test, judge)
        models = [self.model(row.reuse or row.run, seed) for seed in seeds if not row.outside]
        return Result(row, output, models)

    def sides(self, asked: ComparisonRequest) -> tuple[list[Output], list[Output]]:
        """The baseline's outputs and the run's, both against the run's references."""
        judge, test = self.judge(asked.dataset, asked.test), asked.baseline_test or asked.test
        seeds = asked.baseline_seeds or asked.seeds
        return (
            [self._output(asked.baseline, seed, test, judge) for seed in seeds],
            [self._output(asked.run, seed, asked.test, judge) for seed in asked.seeds],
        )

    def models_of(self, system: str) -> list[Model]:
        """Seed by seed. A start that is no row of the study has them too."""
        own = [result for result in self.rows if result.request.run == system]
        if own:
            return list({model.seed: model for result in own for model in result.models}.values())
        asked = next(x for x in self.request.comparisons if x.baseline == system)
        return [self.model(system, seed) for seed in asked.baseline_seeds or asked.seeds]

    def kept_start(self, run: str, seeds: int | None = None) -> bool:
        """Whether it trained, and kept step 0 in each of its first seeds."""
        own = [x for x in self.rows if x.request.run == run and not x.request.reuse]
        models = self.models_of(run)[:seeds] if own else []
        return bool(models) and all(model.kept_start for model in models)

    @cached_property
    def trained(self) -> list[Result]:
        """One row for each model."""
        first: dict[tuple[str, int], Result] = {}
        for result in sorted(self.rows, key=lambda result: bool(result.request.reuse)):
            if len(result.models) == 1:
                first.setdefault((result.models[0].run, result.request.seed), result)
        return [result for result in self.rows if result in first.values()]

    def name(self, system: str) -> str:
        """What people are shown."""
        return display_name(self.request, system)

    def label(self, run: str, test: str) -> str:
        return next(x.label for x in self.request.rows if (x.run, x.test) == (run, test))
