"""What readers are shown in place of the names that minrisk makes up for runs."""

import re

from minrisk.report.request import TableRequest

KEPT_START = "kept its start"
# By the ending of RUN.ENDING. A control is another model, and a variant is RUN's own.
CONTROL_NAMES = {
    "more-mle": "More MLE",
    "constant": "Constant reward",
    "equal-compute": "MLE of equal compute",
    "self-training": "Self-training",
    "entropy": "MLE with an entropy bonus",
    "sequence-level": "Sequence-level distillation",
}
VARIANT_NAMES = {
    "start": "The start of {}",
    "reranked": "{} with reranking",
    "start-reranked": "The start of {} with reranking",
}
TUNED_SEARCH = re.compile(r"(.+)\.tuned-search(?:-(.+))?")


def _controlled_runs(request: TableRequest) -> set[str]:
    parts = (row.run.rpartition(".") for row in request.rows)
    return {run for run, _, ending in parts if run and ending in CONTROL_NAMES}


def display_name(request: TableRequest, system: str) -> str:
    """The study's `names` come first. A control names its run only if several have controls."""
    if system in request.names:
        return " ".join(request.names[system].split())
    if tuned := TUNED_SEARCH.fullmatch(system):
        alike = [x.run for x in request.rows if x.run.startswith(f"{tuned[1]}.tuned-search")]
        which = f" ({tuned[2]})" if tuned[2] and len(set(alike)) > 1 else ""
        return f"{display_name(request, tuned[1])} with tuned search{which}"
    run, _, ending = system.rpartition(".")
    if run and ending in VARIANT_NAMES:
        return VARIANT_NAMES[ending].format(display_name(request, run))
    if run and ending in CONTROL_NAMES:
        whose = "" if _controlled_runs(request) == {run} else f" for {display_name(request, run)}"
        return CONTROL_NAMES[ending] + whose
    return system
