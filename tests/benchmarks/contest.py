"""Times contestants in turn, a batch at a time, so that a machine's moods fall on all alike."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

PATIENCE_SECONDS = 40  # a contestant that has used this much sits out, once it has 3 rounds


class Row(NamedTuple):
    measure: str
    ratio: float
    low: float
    high: float
    detail: str

    @staticmethod
    def of(measure: str, ratios: list[float], detail: str) -> "Row":
        """The median, and the quartiles as its spread."""
        median, low, high = np.percentile(ratios, [50, 25, 75])
        return Row(measure, median, low, high, detail)


@dataclass(frozen=True)
class Contestant:
    script: str
    task: dict[str, Any]
    python: Path = Path(sys.executable)
    variables: dict[str, str] = field(default_factory=dict)

    def start(self, name: str) -> subprocess.Popen[str]:
        task = Path(f"{name}.json")
        task.write_text(json.dumps(self.task))
        command = [self.python, Path(__file__).parent / f"contestants/run_{self.script}.py", task]
        with Path(f"{name}.log").open("w") as log:
            pipe, variables = subprocess.PIPE, os.environ | self.variables
            return subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=log, text=True, env=variables
            )


class Answer(NamedTuple):
    seconds: float
    peak_megabytes: float
    reward: float


@dataclass(frozen=True)
class Timings:
    answers: dict[str, list[Answer]]
    amounts: list[int]  # of each round's work

    @property
    def seconds(self) -> dict[str, list[float]]:
        return {name: [x.seconds for x in answers] for name, answers in self.answers.items()}

    def rate(self, name: str) -> float:
        return float(
            np.median([n / s for n, s in zip(self.amounts, self.seconds[name], strict=False)])
        )

    def rates(self, unit: str, decimals: int = 0) -> str:
        rates = (f"{name} {self.rate(name):,.{decimals}f}" for name in self.answers)
        return f"{unit}: {', '.join(rates)}"

    def peaks(self) -> str:
        peaks = (f"{name} {x[-1].peak_megabytes:,.0f}" for name, x in self.answers.items())
        return f"peak MB: {', '.join(peaks)}"

    def speedups(self, name: str, over: str) -> list[float]:
        pairs = zip(self.seconds[name], self.seconds[over], strict=False)
        return [theirs / ours for ours, theirs in pairs]


def _time(name: str, process: subprocess.Popen[str], index: int) -> Answer:
    assert process.stdin and process.stdout
    with suppress(BrokenPipeError):  # unbuffered, so that a dead process fails here and only here
        os.write(process.stdin.fileno(), b"%d\n" % index)
    if not (answer := process.stdout.readline()):
        sys.exit(f"{name} failed. See {Path(f'{name}.log').resolve()}")
    return Answer(*map(float, answer.split()))


def contest(
    contestants: dict[str, Contestant], patience: float | None = PATIENCE_SECONDS
) -> Timings:
    """Round 0 warms up and is not counted. The order is reversed every round."""
    amounts = next(iter(contestants.values())).task["amounts"]
    answers: dict[str, list[Answer]] = {name: [] for name in contestants}
    with ExitStack() as stack:
        processes = {name: stack.enter_context(c.start(name)) for name, c in contestants.items()}
        for name, process in processes.items():
            _time(name, process, 0)
        for index in range(1, len(amounts)):
            for name in list(processes)[:: -1 if index % 2 else 1]:
                used = sum(answer.seconds for answer in answers[name])
                if index <= 3 or patience is None or used < patience:
                    answers[name].append(_time(name, processes[name], index))
    return Timings(answers, amounts[1:])
