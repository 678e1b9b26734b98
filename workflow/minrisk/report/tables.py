"""A study's table: one line for each run and test set, over its seeds."""

import statistics
from datetime import timedelta
from functools import cached_property

from minrisk.config.metrics import metric_title
from minrisk.metrics import symptoms
from minrisk.metrics.scorers import in_percent, shown
from minrisk.report.markup import Row, Table
from minrisk.report.results import Results
from minrisk.report.seeds import mismatch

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
}


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def spread(metric: str, values: list[float], alike: bool = True) -> str:
    """The mean and the sample standard deviation; or each value, if they must not be averaged."""
    if not alike:
        return " / ".join(shown(metric, value) for value in values)
    deviation = f" ± {shown(metric, statistics.stdev(values))}" if len(values) > 1 else ""
    return shown(metric, statistics.mean(values)) + deviation


def _training(group: list[Row], alike: bool) -> Row:
    if group[0]["steps"] is None:
        return {}
    steps, best, seconds = (
        statistics.mean(row[key] for row in group)
        for key in ("steps", "best_step", "training_seconds")
    )
    last, select = [row["valid_last"] for row in group], group[0]["select"]
    summary = {"steps": round(steps), "best_step": round(best), "time": duration(seconds)}
    if None in last or not alike:
        return summary
    return summary | {
        "valid_last": f"{metric_title(select)} {shown(select, statistics.mean(last))}"
    }


def _flags(group: list[Row], alike: bool) -> str | None:
    group = [x | {"worsened_at": None if x["gamed_at"] else x["rejected_at"]} for x in group]
    counts = {flag: sum(row[key] is not None for row in group) for key, flag in FLAGS.items()}
    flags = [f"{flag} ({count} of {len(group)})" for flag, count in counts.items() if count]
    return ", ".join(flags + ["unlike seeds"] * (not alike)) or None


class Summary:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.rows = [result.row(results.metrics) for result in results.rows]
        self.groups: dict[tuple[str, str], list[Row]] = {}
        for row in self.rows:
            self.groups.setdefault((row["run"], row["test"]), []).append(row)
        self.alike = {run: not mismatch(results, run) for run, _ in self.groups}

    @cached_property
    def _lines(self) -> list[Row]:
        lines = []
        for (run, _), group in self.groups.items():
            first, alike = group[0], self.alike[run]
            line = {"run": self.results.name(run), "test": first["test_set"], "seeds": len(group)}
            line |= {key: first[key] for key in ("paper_scale", "published")}
            for key in [*self.results.metrics, "paper_bleu", "length_ratio", *symptoms.HEADINGS]:
                if first[key] is not None:
                    line[key] = spread(key, [row[key] for row in group], alike)
            for key in (x for x in self.results.metrics if first.get(f"{x}_lines")):
                line[key] = f"{line[key]} (n = {first[f'{key}_lines']:,})"
            line["decoding"] = (
                "; ".join(dict.fromkeys(row["decoding"] or "" for row in group)) or None
            )
            lines.append(line | _training(group, alike) | {"flags": _flags(group, alike)})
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
