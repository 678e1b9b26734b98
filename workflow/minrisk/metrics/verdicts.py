"""Whether a run beat all its rivals, and if that cannot be told yet, what it would take."""

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from minrisk.config.studies import SEEDS_A_LOOK, looks_up_to
from minrisk.metrics.looks import level_of_each
from minrisk.metrics.scorers import in_percent
from minrisk.metrics.significance import Difference
from minrisk.metrics.uncertainty import Size

Verdict = Literal["helped", "hurt", "no gain", "cannot tell"]

# People agree with a difference of this size 60% of the time (Kocmi et al. 2024).
MARGINS = {"bleu": 0.78, "chrf": 0.54, "chrf++": 0.54}
MOST_ADVISED_SEEDS = 30
ROUND_NUMBERS = [round(x * 10**power) for power in range(1, 6) for x in (1.5, 2, 3, 5, 7, 10)]


def default_margin(metric: str) -> float:
    """A point for any other percentage. A score on a scale of its own has none."""
    return MARGINS.get(metric, 1.0 if in_percent(metric) else 0.0)


def level_for(looks: Iterable[int], verdicts: int) -> float:
    """Of each test, so that the chance of any false "helped" or "hurt" in a study is 5%."""
    return level_of_each(tuple(looks)) / max(verdicts, 1)


def decide(rivals: list[Difference]) -> tuple[Verdict, int]:
    """The verdict, and the place of the rival that decides it. The run's start comes first.

    To have helped, a run must beat every rival. That is an intersection-union test, which needs no
    correction among them (Berger 1982).
    """
    places = range(len(rivals))
    closest = min(places, key=lambda place: rivals[place].least_gain)
    if rivals[closest].outcome == "better":
        return "helped", closest
    if rivals[0].outcome == "worse":
        return "hurt", 0
    if matching := [place for place in places if rivals[place].is_under_margin]:
        unbeaten = [place for place in matching if rivals[place].outcome != "better"]
        return "no gain", min(unbeaten or matching, key=lambda place: rivals[place].most_gain)
    return "cannot tell", closest


class Sizes(NamedTuple):
    """The studies that would give a verdict four times in five, if the differences are real."""

    more_seeds: Size | None
    more_lines: Size | None
    both: Size | None  # where neither would do alone


def sizes_that_tell(have: Size, tells: Callable[[Size], bool], adds_seeds: bool = True) -> Sizes:
    """One seed says nothing of the spread between seeds, so then only the lines grow."""
    counts = range(SEEDS_A_LOOK, MOST_ADVISED_SEEDS + 1, SEEDS_A_LOOK)
    seeds = [x for x in counts if x > have.seeds > 1 and adds_seeds]
    lines = [x for x in ROUND_NUMBERS if x > have.sentences]

    def first(sizes: Iterable[Size]) -> Size | None:
        return next(filter(tells, sizes), None)

    more_seeds = first(Size(x, have.sentences) for x in seeds)
    more_lines = first(Size(have.seeds, x) for x in lines)
    if more_seeds or more_lines:
        return Sizes(more_seeds, more_lines, None)
    grid = sorted((Size(x, y) for x in seeds for y in lines), key=lambda x: x.seeds * x.sentences)
    return Sizes(None, None, first(grid))


def what_would_tell(rivals: list[Difference], verdicts: int, adds_seeds: bool = True) -> Sizes:
    """For a study with this many `verdicts`. More seeds come by `seeds: {up_to: N}`."""
    have = max(rival.uncertainty.size for rival in rivals)

    def tells(size: Size) -> bool:
        level = rivals[0].level
        if size.seeds > have.seeds:
            level = level_for(looks_up_to(size.seeds), verdicts)
        later = [rival.expected_with(size, level) for rival in rivals]
        return decide(later)[0] != "cannot tell"

    return sizes_that_tell(have, tells, adds_seeds)
