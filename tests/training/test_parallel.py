import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch

from minrisk.run_state import RunState
from minrisk.storage import read_json
from toys import TOY_DATASET, TOY_RUN

SCRIPT = Path(__file__).with_name("gradients.py")
LOOPBACK = {**os.environ, "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}


@pytest.mark.slow
def test_two_processes_have_the_gradient_of_one(tmp_path):
    environment = {**LOOPBACK, "PYTHONPATH": str(SCRIPT.parents[1]), "OMP_NUM_THREADS": "1"}
    torchrun = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    for name, launcher in (("one", []), ("two", [*torchrun, "--nproc-per-node=2"])):
        command = [sys.executable, *launcher, SCRIPT, tmp_path / name]
        subprocess.run(command, env=environment, check=True, timeout=120)
    one, two = torch.load(tmp_path / "one"), torch.load(tmp_path / "two")
    assert all(gradient.norm() > 0 for gradient in one.values())
    torch.testing.assert_close(two, one)


@pytest.mark.slow
def test_one_setting_trains_in_two_processes_that_save_on_sigterm_and_resume(corpora, prepare):
    data, state = prepare(TOY_DATASET), RunState(Path("run"))
    settings = json.dumps(TOY_RUN | {"gpus": 2, "save_every": 1000})
    command = [sys.executable, "-m", "minrisk.steps.train", "--settings", settings, "--threads=2"]
    command += ["--train", data / "train", "--valid", data / "valid", "--output", "run"]
    command += ["--subwords", data / "subwords"]
    environment = {**LOOPBACK, "CUDA_VISIBLE_DEVICES": ""}
    job = subprocess.Popen(command, env=environment)
    while not state.status().get("step") and job.poll() is None:
        time.sleep(0.02)
    job.send_signal(signal.SIGTERM)
    assert job.wait(60) != 0
    saved = state.status()["step"]
    subprocess.run(command, env=environment, check=True, timeout=120)
    assert f"resuming from step {saved}\n" in state.journal.read_text()
    provenance = read_json(state.model / "provenance.json")
    assert (provenance["processes"], provenance["steps"]) == (2, 200)
    assert provenance["best"]["bleu"] > 50
