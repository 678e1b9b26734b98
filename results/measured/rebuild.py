"""Rebuilds results/measured, and the tables of the docs that come from it.

    python results/measured/rebuild.py [STUDY ...]

Each named study's outputs are copied from results/studies. Then every verdict is worked out again
from its lines' statistics, and written between `<!-- measured: STUDY ... -->` and `<!-- end -->`.
"""

import csv
import re
import shutil
import sys
from functools import cache
from pathlib import Path
from statistics import fmean

from minrisk.config.evaluation_paths import EVIDENCE
from minrisk.config.metrics import metric_title
from minrisk.metrics.scorers import shown
from minrisk.report.evidence import Evidence, read_evidence

MEASURED = Path(__file__).resolve().parent
PAGES = [MEASURED.parents[1] / name for name in ("README.md", "docs/results.md")]
# None of these holds any of a corpus's text.
KEPT = [EVIDENCE, "verdicts.tsv", "comparisons.tsv", "table.tsv", "table.md", "table.tex"]
KEPT += ["provenance.json", "curves.png", "plots/gains.png"]
BLOCK = re.compile(r"(<!-- (measured|headlines): (.*?) -->\n).*?(<!-- end -->)", re.DOTALL)


def keep(study: str) -> None:
    outputs = [Path("results/studies", study, name) for name in KEPT]
    if not outputs[0].exists():
        sys.exit(f"{outputs[0]} is missing. Run the study first.")
    shutil.rmtree(MEASURED / study, ignore_errors=True)
    (MEASURED / study).mkdir()
    for output in filter(Path.exists, outputs):
        shutil.copyfile(output, MEASURED / study / output.name)


@cache
def verdicts(study: str) -> list[Evidence]:
    """They must be the ones that the study itself gave."""
    found = read_evidence(MEASURED / study / EVIDENCE)
    with (MEASURED / study / "verdicts.tsv").open(encoding="utf-8") as file:
        given = {(x["run"], x["test"]): x["verdict"] for x in csv.DictReader(file, delimiter="\t")}
    for evidence in found:
        if given[evidence.entry["run"], evidence.entry["test"]] != evidence.decision[0]:
            sys.exit(f"{study}: the statistics of {evidence.entry['run']} give another verdict.")
    return found


def _table(headings: list[str], alignment: str, rows: list[list[str]]) -> str:
    rule = "|".join({"l": "---", "r": "--:"}[x] for x in alignment)
    head, *body = (f"| {' | '.join(row)} |" for row in [headings, *rows])
    return "\n".join([head, f"|{rule}|", *body]) + "\n"


def _size(evidence: Evidence) -> str:
    seeds, lines = max(x.uncertainty.size for x in evidence.differences)
    return f"{seeds} seed{'s' * (seeds > 1)}, {lines:,} lines"


def _length_ratio(evidence: Evidence, system: dict[str, object]) -> list[str]:
    if evidence.entry["metric"] != "bleu":
        return []
    totals = (seed.statistics.sum(0) for seed in evidence.measured(system))
    return [f"{fmean(x[0] / x[1] for x in totals):.3f}"]


def against_rivals(evidence: Evidence) -> str:
    entry, metric = evidence.entry, evidence.entry["metric"]
    own = [shown(metric, evidence.differences[0].score), *_length_ratio(evidence, entry)]
    rows = [[f"**{entry['name']}**", *own, f"**{evidence.decision[0].capitalize()}**"]]
    for rival, found in zip(entry["rivals"], evidence.differences, strict=True):
        scores = [shown(metric, found.baseline_score), *_length_ratio(evidence, rival)]
        gain = f"{shown(metric, found.mean, '+')} ({found.interval})"
        rows.append([rival["name"][0].upper() + rival["name"][1:], *scores, gain])
    headings = [f"{entry['test']}: {_size(evidence)}", metric_title(metric)]
    headings += ["Length ratio"] * (metric == "bleu")
    return _table([*headings, "The run's lead"], "l" + "r" * len(own) + "l", rows)


def _headline(study: str, evidence: Evidence) -> list[str]:
    entry, found, metric = evidence.entry, evidence.differences, evidence.entry["metric"]
    best = min(range(len(found)), key=lambda place: found[place].gain)
    tests = {each.entry["test"] for each in verdicts(study)}
    where = f", on {entry['test']}" if len(tests) > 1 else ""
    return [
        f"[{entry['name']}](docs/results.md#{study}){where}",
        metric_title(metric),
        *(shown(metric, score) for score in (found[0].baseline_score, found[0].score)),
        f"{shown(metric, found[best].baseline_score)}, {entry['rivals'][best]['name']}",
        f"{shown(metric, found[best].mean, '+')} ({found[best].interval})",
        f"**{evidence.decision[0].capitalize()}**; {_size(evidence)}",
    ]


def headlines(studies: list[str]) -> str:
    headings = ["Run", "Metric", "Start", "Trained", "Best rival", "Lead over it", "Verdict"]
    return _table(headings, "llrrlll", [_headline(x, y) for x in studies for y in verdicts(x)])


def rewritten(page: str) -> str:
    def block(match: re.Match[str]) -> str:
        opening, kind, studies, closing = match.groups()
        if kind == "headlines":
            return opening + headlines(studies.split()) + closing
        return opening + "\n".join(map(against_rivals, verdicts(studies))) + closing

    return BLOCK.sub(block, page)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        keep(name)
    for path in PAGES:
        path.write_text(rewritten(path.read_text(encoding="utf-8")), encoding="utf-8")
