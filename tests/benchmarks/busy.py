"""A job of two threads on two cores: beside two busy processes, and alone."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from contest import Contestant, Row, contest
from workload import SMALL, Workload

OPENMPS_OWN = {"GOMP_SPINCOUNT": "300000"}
MORE_ROUNDS = 4  # a tiny model's steps vary by more than the difference that is sought


@contextmanager
def _on_two_cores(busy: int) -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:2])
    with ExitStack() as stack:
        stack.callback(os.sched_setaffinity, 0, cores)
        for _ in range(busy):
            spinning = subprocess.Popen([sys.executable, "-c", "while True: pass"])
            stack.callback(stack.enter_context(spinning).kill)
        yield


def busy_cores(workload: Workload) -> Iterator[Row]:
    """Each is a ratio of times, so less is better."""
    training = replace(workload, rounds=MORE_ROUNDS * workload.rounds).training(SMALL, "auto")
    searching = workload.whole_file(beam=1) | {"run": training["run"]}
    for name, task in (("training", training), ("greedy", searching)):
        two = task | {"threads": 2}
        ours, plain = Contestant("minrisk", two), Contestant("minrisk", two, variables=OPENMPS_OWN)
        with _on_two_cores(busy=2):
            one = Contestant("minrisk", task | {"threads": 1})
            timings = contest({"one": one, "two": ours, "two-spinning": plain}, patience=10)
        yield Row.of(f"busy_{name}", timings.speedups("one", "two"), timings.rates("a second"))
        with _on_two_cores(busy=0):
            timings = contest({"two": ours, "two-spinning": plain})
        ratios = timings.speedups("two-spinning", "two")
        yield Row.of(f"idle_{name}", ratios, timings.rates("a second"))
