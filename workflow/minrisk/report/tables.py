"""A study's table: one line for each run and test set, over its seeds."""

import statistics
from datetime import timedelta
from functools import cached_property

from minrisk.config.metrics import metric_title
from minrisk.metrics import symptoms
from minrisk.metrics.scorers import in_percent, shown
from minrisk.report.markup import Row, Table
from minrisk.report.names import KEPT_START
from minrisk.report.results import Result, Results

WORDS = ("run", "test", "paper_scale", "decoding", "flags")
NAME_HEADINGS = {"run": "Run", "test": "Test"}
OTHER_HEADINGS = {
    "paper_bleu": "Paper's way",
    "paper_scale": "on",
    "published": "Published",
    "steps": "Steps",
    "best_step": "Best step",
    "valid_last": "Last validation",
    "time": "Training time",
    "decoding": "Tuned decoding",
    "flags": "Flags",
}
FLAGS = {
    "collapsed_at": "collapsed",
    "diverged_at": "diverged",
    "constant_reward": "flat reward",
    "gamed_at": "gamed its reward",
    "worsened_at": "got worse",
    "kept_start": KEPT_START,
}
# `select: last` names no score, so the first of these that its validations have stands in.
STAND_INS = ("bleu", "reward", "loss")


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def spread(metric: str, values: list[float]) -> str:
    """The mean and the sample standard deviation."""
    deviation = f" ± {shown(metric, statistics.stdev(values))}" if len(values) > 1 else ""
    return shown(metric, statistics.mean(values)) + deviation


def _validation(result: Result) -> Row:
    """The validation scores of the model that was kept and of the last step, and their metric."""
    if len(result.models) != 1:
        return {"valid_metric": None}
    (model,) = result.models
    best, last = model.provenance["best"], (model.curves["valid"] or [{}])[-1]
    metric = model.select
    if metric == "last":
        metric = next((key for key in STAND_INS if key in last), metric)
    return {"valid_metric": metric, "valid_best": best.get(metric), "valid_last": last.get(metric)}


def _training(group: list[Row]) -> Row:
    if group[0]["steps"] is None:
        return {}
    steps, best, seconds = (
        statistics.mean(row[key] for row in group)
        for key in ("steps", "best_step", "training_seconds")
    )
    last, metric = [row["valid_last"] for row in group], group[0]["valid_metric"]
    summary = {"steps": round(steps), "best_step": round(best), "time": duration(seconds)}
    if None in last:
        return summary
    return summary | {
        "valid_last": f"{metric_title(metric)} {shown(metric, statistics.mean(last))}"
    }


def _derived_flags(row: Row) -> Row:
    return {
        "worsened_at": None if row["gamed_at"] else row["rejected_at"],
        "kept_start": True if row["steps"] and not row["best_step"] else None,
    }


def _flags(group: list[Row]) -> str | None:
    group = [row | _derived_flags(row) for row in group]
    counts = {flag: sum(row[key] is not None for row in group) for key, flag in FLAGS.items()}
    return ", ".join(f"{flag} ({n} of {len(group)})" for flag, n in counts.items() if n) or None


class Summary:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.rows = [x.row(results.metrics) | _validation(x) for x in results.rows]
        self.groups: dict[tuple[str, str], list[Row]] = {}
        for row in self.rows:
            self.groups.setdefault((row["run"], row["test"]), []).append(row)

    @cached_property
    def _lines(self) -> list[Row]:
        lines = []
        for (run, _), group in self.groups.items():
            first = group[0]
            line = {"run": self.results.name(run), "test": first["test_set"], "seeds": len(group)}
            line |= {key: first[key] for key in ("paper_scale", "published")}
            for key in [*self.results.metrics, "paper_bleu", "length_ratio", *symptoms.HEADINGS]:
                if first[key] is not None:
                    line[key] = spread(key, [row[key] for row in group])
            for key in (x for x in self.results.metrics if first.get(f"{x}_lines")):
                line[key] = f"{line[key]} (n = {first[f'{key}_lines']:,})"
            line["decoding"] = (
                "; ".join(dict.fromkeys(row["decoding"] or "" for row in group)) or None
            )
            lines.append(line | _training(group) | {"flags": _flags(group)})
        return lines

    @property
    def scores(self) -> Table:
        metrics = {key: metric_title(key) for key in self.results.metrics}
        headings = NAME_HEADINGS | {"seeds": "Seeds"} | metrics | OTHER_HEADINGS
        return Table.of(self._lines, headings, WORDS)

    @property
    def symptoms(self) -> Table:
        rates = {key: f"{heading} (%)" for key, heading in symptoms.HEADINGS.items()}
        return Table.of(
            self._lines, NAME_HEADINGS | {"length_ratio": "Length ratio"} | rates, WORDS
        )

    @property
    def signatures(self) -> list[tuple[str, str]]:
        found = (
            (metric_title(key), result.scores.get(f"{key}_signature"))
            for key in self.results.metrics
            for result in self.results.rows
        )
        return [(title, signature) for title, signature in dict.fromkeys(found) if signature]

    @property
    def by_seed(self) -> list[Row]:
        """The rows of table.tsv. Two decimals may not do for a user's function or a validation."""
        finer = [
            "valid_best",
            "valid_last",
            *(x for x in self.results.metrics if not in_percent(x)),
        ]
        return [
            row | {key: f"{row[key]:z.6g}" for key in finer if row[key] is not None}
            for row in self.rows
        ]
