"""The contestant's end of a contest. It runs in the contestant's environment, without minrisk."""

import json
import os
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

Task = dict[str, Any]  # see workload.Workload
Round = Callable[[int], object]  # one that samples returns its mean reward, as a float


def padded(rows: list[list[int]], padding: int, device: str) -> tuple[torch.Tensor, torch.Tensor]:
    """The rows as a matrix, and their lengths."""
    matrix = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, rows)), True, padding)
    return matrix.to(device), torch.tensor(list(map(len, rows)), device=device)


def _peak_megabytes(device: str) -> float:
    """Not `ru_maxrss`, which a process inherits from the one that started it."""
    if device == "cuda":
        return torch.cuda.max_memory_allocated() / 2**20
    status = Path("/proc/self/status")
    found = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return int(found[1]) / 2**10 if found else float("nan")


def serve(prepare: Callable[[Task], Round]) -> None:
    """Read a round's number, run it, and answer with what `contest.Answer` holds."""
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # what a toolkit prints goes to its log
    task = json.loads(Path(sys.argv[1]).read_bytes())
    torch.set_num_threads(task["threads"])
    torch.manual_seed(0)
    run = prepare(task)
    for line in sys.stdin:
        started = time.perf_counter()
        result = run(int(line))
        if task["device"] == "cuda":
            torch.cuda.synchronize()
        seconds = time.perf_counter() - started
        reward = result if isinstance(result, float) else float("nan")
        print(seconds, _peak_megabytes(task["device"]), reward, file=answers)
