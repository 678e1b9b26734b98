import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import in_process
from by_hand import step
from minrisk.jobs.stored import StoredJob
from minrisk.run_state import RunState
from minrisk.slurm.batch import batch_script, in_background
from minrisk.storage import read_json
from tiny_models import our_logits, tiny_folder
from toys import TOY_DATASET, TOY_RUN
from training import shards

SCRIPT = Path(__file__).with_name("gradients.py")
LOOPBACK = {**os.environ, "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
TWO_PROCESSES = {**LOOPBACK, "PYTHONPATH": str(SCRIPT.parents[1]), "OMP_NUM_THREADS": "1"}
TORCHRUN = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]


@pytest.mark.slow
def test_two_processes_have_the_gradient_of_one(tmp_path):
    for name, launcher in (("one", []), ("two", [*TORCHRUN, "--nproc-per-node=2"])):
        command = [sys.executable, *launcher, SCRIPT, tmp_path / name]
        subprocess.run(command, env=TWO_PROCESSES, check=True, timeout=120)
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
    # Were torchrun to handle the signal, it would now kill the processes before they have saved.
    environment = {**LOOPBACK, "CUDA_VISIBLE_DEVICES": "", "TORCH_ELASTIC_SHUTDOWN_TIMEOUT": "0"}
    job = subprocess.Popen(command, env=environment)
    while not state.status().get("step") and job.poll() is None:
        time.sleep(0.02)
    job.send_signal(signal.SIGTERM)
    assert job.wait(60) == os.EX_TEMPFAIL
    saved = state.status()["step"]
    subprocess.run(command, env=environment, check=True, timeout=120)
    assert f"resuming from step {saved}\n" in state.journal.read_text()
    provenance = read_json(state.model / "provenance.json")
    assert (provenance["processes"], provenance["steps"]) == (2, 200)
    assert provenance["best"]["bleu"] > 50


@pytest.fixture
def starts(corpora, prepare, train):
    """The folders that shards.py reads."""
    shutil.copytree(prepare(TOY_DATASET), "native")
    shutil.copytree(train("start").model, "native/model")
    for name in ("t5", "marian", "chat", "half"):
        folder = tiny_folder(name.replace("half", "chat"))
        folder.model.to(torch.bfloat16 if name == "half" else torch.float32)
        folder.save(Path(name, "model"), {}, {})
        for split in ("train", "valid"):
            codec, words = folder.codec.folder, Path(name, f"{split}.words")
            step("tokenize", settings=TOY_DATASET, split=split, output=words, for_subwords=codec)
            step("binarize", subwords=codec, tokenized=words, output=Path(name, split))
    teacher = tiny_folder("t5")
    teacher.model.network.shared.weight.data *= 1.2
    teacher.save(Path("teacher"), {}, {})


def weights_in(checkpoint):
    """A key's bias has no gradient but rounding's, which Adam makes as large as any other."""
    saved = sorted(load_file(checkpoint).items())
    return torch.cat(
        [
            x.flatten()
            for name, x in saved
            if name.startswith("weights/") and "k_proj.bias" not in name
        ]
    )


@pytest.mark.slow
def test_sharded_processes_make_the_update_of_one_and_each_resumes_the_others_run(starts):
    for case in shards.CASES:
        shards.train(case, "begun-by-one", stop_after=1)
    command = [sys.executable, *TORCHRUN, "--nproc-per-node=2", shards.__file__]
    subprocess.run(command, env=TWO_PROCESSES, check=True, timeout=120)
    for case, (start, _) in shards.CASES.items():
        alone, resumed = (shards.train(case, x).folder for x in ("alone", "begun-by-two"))
        sharded = Path("begun-by-one", case)
        assert read_json(sharded / "model/provenance.json")["processes"] == 2
        last = [weights_in(max(x.glob("checkpoints/*"))) for x in (alone, resumed, sharded)]
        update = (last[0] - weights_in(min(resumed.glob("checkpoints/*")))).norm()
        assert all((x - last[0]).norm() < 0.01 * update for x in last[1:]), case
        before, *after = (our_logits(x / "model") for x in (Path(start), alone, sharded))
        assert (after[1] - after[0]).norm() <= 0.02 * (after[0] - before).norm(), case


@pytest.mark.slow
def test_the_tasks_of_two_nodes_train_one_model(tmp_path, monkeypatch):
    """srun is a script here, which starts both on this machine."""
    monkeypatch.chdir(tmp_path)
    in_process.set_up("runs: {mle: {nodes: 2, shard: true}}")
    in_process.run(*(f"results/data/toy/binary/{split}" for split in ("train", "valid")))
    (job,) = (x for x in in_process.plan("mle").jobs.values() if x.trains)
    job.write_request()
    lines = in_background(StoredJob.load(job.folder.folder), {}, threads=1, latency=1)
    Path("srun").write_text(
        '#!/bin/bash\nSLURM_NODEID=1 "${@: -3}" &\nSLURM_NODEID=0 "${@: -3}" && wait $!\n'
    )
    Path("hostname").write_text("#!/bin/sh\necho 127.0.0.1\n")
    for script in ("srun", "hostname"):
        Path(script).chmod(0o755)
    script = batch_script([[lines]], [job.folder.folder / "record.json"], cpus=1, nodes=2)
    slurms = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "SLURM_JOB_ID": str(os.getpid())}
    subprocess.run(["sh", "-c", script], env=LOOPBACK | slurms, check=True, timeout=120)
    assert read_json(job.folder.model / "provenance.json")["processes"] == 2
