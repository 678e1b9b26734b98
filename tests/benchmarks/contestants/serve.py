"""The contestant's end of a contest. It runs in the contestant's environment, without minrisk."""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

Task = dict[str, Any]  # see workload.Workload
Round = Callable[[int], object]


def padded(rows: list[list[int]], padding: int, device: str) -> tuple[torch.Tensor, torch.Tensor]:
    """The rows as a matrix, and their lengths."""
    matrix = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, rows)), True, padding)
    return matrix.to(device), torch.tensor(list(map(len, rows)), device=device)


def serve(prepare: Callable[[Task], Round]) -> None:
    """Read a round's number, run it, and answer with its seconds."""
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # what a toolkit prints goes to its log
    task = json.loads(Path(sys.argv[1]).read_bytes())
    torch.set_num_threads(task["threads"])
    torch.manual_seed(0)
    run = prepare(task)
    for line in sys.stdin:
        started = time.perf_counter()
        run(int(line))
        if task["device"] == "cuda":
            torch.cuda.synchronize()
        print(time.perf_counter() - started, file=answers)
