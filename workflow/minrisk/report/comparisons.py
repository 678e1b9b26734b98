"""A study's comparisons: each run against its start, its controls and the study's baseline."""

from dataclasses import dataclass
from typing import Any

from minrisk.metrics.significance import Difference, compare
from minrisk.report.results import ComparisonRequest, Results

ROLES = {
    "start": "its start",
    "more-mle": "more MLE",
    "constant": "a constant reward",
    "decoding": "its model's own decoding",
    "baseline": "the baseline",
}


@dataclass(frozen=True)
class Comparison:
    request: ComparisonRequest
    difference: Difference

    @property
    def sentence(self) -> str:
        asked, found = self.request, self.difference
        against = f"{ROLES[asked.role]} ({asked.baseline})"
        if found.low == found.high == found.mean == 0:
            return f"{asked.run} scores exactly as {against} does on {asked.test}."
        opening = {
            "helped": f"{asked.run} helped, against {against}",
            "hurt": f"{asked.run} hurt, against {against}",
            "cannot tell": f"We cannot tell {asked.run} from {against}",
        }[found.verdict]
        seeds = f" over {len(asked.seeds)} seeds" if len(asked.seeds) > 1 else ""
        p_values = ", ".join(f"{p:.3f}" for p in found.p_values)
        return (
            f"{opening}: {found.mean:+z.2f} BLEU on {asked.test}{seeds} "
            f"(95% interval {found.low:+z.2f} to {found.high:+z.2f}; p = {p_values})."
        )

    def row(self) -> dict[str, Any]:
        asked, found = self.request, self.difference
        return {
            **asked.model_dump(include={"run", "baseline", "role", "test"}),
            "seeds": ",".join(map(str, asked.seeds)),
            "bleu_difference": found.mean,
            "low": found.low,
            "high": found.high,
            "p_value": ",".join(f"{p:.4f}" for p in found.p_values),
            "verdict": found.verdict,
        }


def compare_runs(results: Results) -> list[Comparison]:
    comparisons = []
    for asked in results.request.comparisons:
        baselines, systems = (
            [results.output(run, asked.dataset, asked.test, seed) for seed in asked.seeds]
            for run in (asked.baseline, asked.run)
        )
        comparisons.append(Comparison(asked, compare(list(zip(baselines, systems, strict=True)))))
    return comparisons
