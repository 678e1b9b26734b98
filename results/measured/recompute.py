"""Gives today's verdicts to the studies that version 1 measured. Their translations are not kept.

    python results/measured/recompute.py

A study's provenance.json has each seed's exact BLEU, and its bootstrap.tsv has version 1's
percentile intervals, to two decimals. This rewrites comparisons.tsv, gains.png and the findings
in table.md from those.
"""

import csv
import re
from pathlib import Path
from statistics import fmean, stdev

from scipy.stats import norm

from minrisk.metrics.significance import Difference, corrected, family_size, scope
from minrisk.metrics.uncertainty import Uncertainty
from minrisk.report.breakdowns import plot_gains
from minrisk.report.comparisons import CONTROLS, Comparison, grouped
from minrisk.report.markup import Row, as_tsv
from minrisk.report.request import ComparisonRequest
from minrisk.report.study import findings_markdown
from minrisk.storage import read_json, write_lines

ROUNDING = 0.01  # the most that two rounded ends can hide of an interval's width
ONE_SEED = (
    "Recomputed from stored scores: each standard error is that of the stored bootstrap interval, "
    "taken as wide as its rounding allows."
)
SEVERAL_SEEDS = (
    "Recomputed from stored scores, which give the spread between the seeds but not the luck of "
    "the sentences that they share. So intervals, p-values and numbers of seeds are lower bounds."
)


def difference(stored: Row, before: list[float], after: list[float], sentences: int) -> Difference:
    by_seed = [new - old for old, new in zip(before, after, strict=True)]
    width = float(stored["high"]) - float(stored["low"]) + ROUNDING
    deviation, error = (stdev(by_seed), 0.0) if by_seed[1:] else (0.0, width / 2 / norm.ppf(0.975))
    uncertainty = Uncertainty(len(by_seed), deviation, sentences, sentences, error, error)
    if identical := not any(by_seed):
        uncertainty = Uncertainty(len(by_seed), 0.0, sentences, 0, 0.0, 0.0)
    p_value = uncertainty.p_value(fmean(by_seed))
    return Difference(
        *("bleu", fmean(before), fmean(after), by_seed, uncertainty, p_value, p_value),
        bootstrap_p_values=list(map(float, stored["p_value"].split(","))),
        identical=identical,
    )


def recompute(folder: Path) -> None:
    record = read_json(folder / "provenance.json")
    sizes = {(x["dataset"], x["split"]): x["pairs"] for x in record["splits"]}
    runs: dict[str, list[Row]] = {}
    for row in record["rows"]:
        runs.setdefault(row["run"], []).append(row)
    kept = {run: sum(x["model"]["best"]["step"] == 0 for x in rows) for run, rows in runs.items()}

    requests, differences = [], []
    for stored in csv.DictReader(
        (folder / "bootstrap.tsv").read_text().splitlines(), delimiter="\t"
    ):
        own, names = (
            runs[stored["run"]],
            {x: stored[x] for x in ("run", "baseline", "role", "test")},
        )
        dataset = own[0]["dataset"]
        requests.append(ComparisonRequest(**names, dataset=dataset, seeds=[x["seed"] for x in own]))
        scores = ([x["scores"]["bleu"] for x in rows] for rows in (runs[stored["baseline"]], own))
        differences.append(difference(stored, *scores, sizes[dataset, f"test-{stored['test']}"]))
    comparisons = [
        Comparison(x, found, (x.run, x.baseline), x.test, kept[x.baseline] * (x.role in CONTROLS))
        for x, found in zip(requests, corrected(differences), strict=True)
    ]
    findings = grouped(comparisons, lambda run: kept[run] == len(runs[run]))

    rows = [finding.row(x) for finding in findings for x in finding.comparisons]
    write_lines(folder / "comparisons.tsv", as_tsv(rows))
    if page := plot_gains(findings):
        page.savefig(folder / "gains.png", dpi=100)
    seeds, text = len(requests[0].seeds), (folder / "table.md").read_text()
    method = SEVERAL_SEEDS if seeds > 1 else ONE_SEED
    said = f"{findings_markdown(findings)}\n\n{scope(seeds, family_size(differences))} {method}\n\n"
    text = re.sub(r"(?ms)^- .*(?=^BLEU: )", lambda _: said, text)
    (folder / "table.md").write_text(text)


if __name__ == "__main__":
    for path in sorted(Path(__file__).parent.glob("*/bootstrap.tsv")):
        recompute(path.parent)
