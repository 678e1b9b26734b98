import os
import random
import re
import signal
import subprocess
import time
from contextlib import suppress

import studies

RUNS = {"toy_mle": 10, "toy-mrt": 5}  # with their save_every


def saved(folder, run):
    return [int(step) for step in re.findall(r"saved step (\d+)", studies.journal(folder, run))]


def test_ten_random_kills_change_nothing(finished, tmp_path):
    """Three kills fall among the data steps, six in training, and one after it."""
    folder, generator = studies.set_up(tmp_path), random.Random(0)
    saves = [0, 0, 0, *sorted(generator.sample(range(1, 20), 5)), 20, 20]
    for kill, count in enumerate(saves):
        command = [*studies.RUN, *studies.LOCALLY]
        workflow = subprocess.Popen(command, cwd=folder, start_new_session=True)
        studies.wait_for(lambda n=count: sum(len(saved(folder, x)) for x in RUNS) >= n, workflow)
        time.sleep(generator.uniform(1.5, 3) if kill in (0, 1, 2, 9) else generator.uniform(0, 0.1))
        with suppress(ProcessLookupError):
            os.killpg(workflow.pid, signal.SIGKILL)
        assert workflow.wait() == -signal.SIGKILL
        studies.run(folder, "--unlock")
    studies.run(folder)

    for run, save_every in RUNS.items():
        steps = saved(folder, run)
        assert steps == sorted(set(steps)), "work before the last checkpoint was done twice"
        assert all(step % save_every == 0 for step in steps)
        assert "resuming from step" in studies.journal(folder, run)
        for name in ("model/model.safetensors", "news.txt"):
            path = f"results/runs/{run}/seed-1/{name}"
            assert (folder / path).read_bytes() == (finished[0] / path).read_bytes()
