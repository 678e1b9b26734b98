"""What a study that cannot tell would need, as a line of its config and a cost in hours."""

from pathlib import Path

from minrisk.config import paths
from minrisk.config.studies import AUTO_SEEDS, SEEDS_A_LOOK
from minrisk.metrics.significance import Difference
from minrisk.metrics.uncertainty import Size
from minrisk.metrics.verdicts import what_would_tell
from minrisk.report.request import TableRequest, VerdictRequest
from minrisk.storage import read_note


def _hours(seconds: float) -> str:
    hours = seconds / 3600
    return f"{hours:,.0f}" if hours >= 10 else f"{max(hours, 0.01):.{1 if hours >= 1 else 2}f}"


class _Cost:
    """By the time that the jobs of one seed took, added up."""

    def __init__(self, asked: VerdictRequest, have: Size) -> None:
        self.have, self.training, self.decoding = have, 0.0, 0.0
        for file in (Path(paths.RESULTS, name) for name in asked.usage):
            seconds = read_note(file).get("seconds", 0.0)
            if file.is_relative_to(Path(paths.log("decode", "_")).parent):
                self.decoding += seconds
            else:
                self.training += seconds

    def seconds(self, size: Size) -> float:
        have = self.have
        decodings = size.seeds * size.sentences / have.sentences - have.seeds
        return (size.seeds - have.seeds) * self.training + decodings * self.decoding


def _change(size: Size, have: Size) -> str:
    lines = [f"`seeds: {{up_to: {size.seeds}}}`"] * (size.seeds > have.seeds)
    if size.sentences > have.sentences:
        more = size.sentences - have.sentences
        lines.append(f"`tests: {{more: FILE}}` in its dataset, with {more:,} new lines")
    return " and ".join(lines)


def advice(rivals: list[Difference], asked: VerdictRequest, study: TableRequest) -> str:
    have = max(rival.uncertainty.size for rival in rivals)
    if asked.may_add_seeds and (later := [x for x in study.looks if x > have.seeds]):
        return f"The study goes on to {later[0]} seeds."
    cost = _Cost(asked, have)
    ways = [
        f"{_change(size, have)} ({_hours(cost.seconds(size))} hours more)"
        for size in filter(None, what_would_tell(rivals, len(study.verdicts), asked.may_add_seeds))
    ]
    if have.seeds == 1 and asked.may_add_seeds:
        hours = (cost.seconds(Size(x, have.sentences)) for x in (SEEDS_A_LOOK, AUTO_SEEDS))
        ways.append(f"perhaps `seeds: auto` ({' to '.join(map(_hours, hours))} hours more)")
    if not ways:
        return "No study of a likely size would tell, unless it has a wider `margin`."
    return f"To tell: {', or '.join(ways)}."
