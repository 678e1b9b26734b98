"""What readers are shown in place of the names that minrisk makes up for runs."""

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
VARIANT_NAMES = {"tuned-search": "tuned search", "reranked": "reranking"}


def _controlled_runs(request: TableRequest) -> set[str]:
    parts = (row.run.rpartition(".") for row in request.rows)
    return {run for run, _, ending in parts if run and ending in CONTROL_NAMES}


def display_name(request: TableRequest, system: str) -> str:
    """The study's `names` come first. A control names its run only if several have controls."""
    if system in request.names:
        return " ".join(request.names[system].split())
    run, _, ending = system.rpartition(".")
    if run and ending in VARIANT_NAMES:
        return f"{display_name(request, run)} with {VARIANT_NAMES[ending]}"
    if run and ending in CONTROL_NAMES:
        whose = "" if _controlled_runs(request) == {run} else f" for {display_name(request, run)}"
        return CONTROL_NAMES[ending] + whose
    return system
