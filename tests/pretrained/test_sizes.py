"""What a job asks for follows from its model's config.json, with no weights at hand."""

import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

import in_process
from minrisk import cli
from minrisk.jobs import needs
from minrisk.orchestration.doctor.fits import Fits
from minrisk.orchestration.tasks import Task
from minrisk.planning.sizes import GIGABYTE, size_of_config
from minrisk.training.job import out_of_memory
from minrisk.training.work import Job
from published_configs import CONFIGS, run_of, table

RUNS = """
runs:
  adapted: {dataset: toy, pretrained: ./qwen, objective: grpo, lora: 16}
  whole: {dataset: toy, pretrained: ./qwen, objective: mle}
  spread: {like: whole, gpus: 4, nodes: 2, shard: true, lr: 0.1}
studies:
  toy: {runs: [adapted, whole, spread, mrt], metrics: [{name: comet, python: PYTHON}]}
"""


@pytest.fixture
def jobs(tmp_path, monkeypatch):
    """By rule and run."""
    monkeypatch.chdir(tmp_path)
    CONFIGS["Qwen2.5-7B"].save_pretrained("qwen")
    in_process.set_up(RUNS.replace("PYTHON", sys.executable))
    return {(x.rule, x.names.get("run")): x for x in in_process.plan().jobs.values()}


@pytest.mark.parametrize(
    ("name", "weights"),  # as the hub lists them
    [("Qwen2.5-7B", 7_615_616_512), ("Llama-3.1-8B", 8_030_261_248), ("NLLB-600M", 615_073_792)],
)
def test_the_weights_are_counted_from_the_config(name, weights):
    assert size_of_config(CONFIGS[name]).weights == weights


def test_a_job_asks_for_what_its_model_needs(jobs):
    def gigabytes(rule, run, has_gpu=True):
        return needs.megabytes(jobs[rule, run], 4000, has_gpu, may_download=False) / 1024

    assert gigabytes("finetune", "mrt") == 4000 / 1024
    assert 15 < gigabytes("decode", "adapted") < gigabytes("finetune", "adapted") < 25
    assert gigabytes("finetune", "whole") > 14 + 28  # its files, and the best weights
    assert gigabytes("finetune", "whole", has_gpu=False) > 7 * 20
    assert gigabytes("score_metrics", "mrt") > 10
    assert [needs.runs_comet(jobs[x, "mrt"]) for x in ("score_metrics", "decode")] == [True, False]
    assert [needs.minutes(jobs["decode", x], 100, False) for x in ("mrt", "whole")] == [100, 381]
    assert [
        needs.seconds_to_save(jobs["finetune", x], False) > 300 for x in ("adapted", "whole")
    ] == [False, True]


def test_the_doctor_says_what_fits_and_refuses_what_cannot(jobs):
    fits = Fits([Task(job, megabytes=20_000) for job in jobs.values()])
    cards = {name: need.card / GIGABYTE for name, (_, need) in fits.needs.items()}
    assert cards["train adapted"] < 24 < cards["train spread"] < 48 < 80 < cards["train whole"]
    assert "7.62 billion" in fits.table() and "train mrt" not in fits.table()
    (whole,) = (x for x in fits.problems() if x.startswith("train whole"))
    assert "Give the run `lora`, or spread it over several `gpus` with `shard: true`" in whole


@pytest.mark.parametrize(
    ("lora", "advice"), [(16, "Lower `chunk_tokens`"), (None, "`shard: true`")]
)
def test_the_advice_on_running_out_of_memory_fits_its_cause(lora, advice, tmp_path, monkeypatch):
    CONFIGS["Qwen2.5-7B"].save_pretrained(tmp_path)
    card = SimpleNamespace(total_memory=48 * GIGABYTE)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda index: card)
    job = Job(run_of(lora=lora), 1, train=None, valid=None, start=tmp_path, state=None)
    assert advice in out_of_memory(job)


def test_the_docs_table_is_the_computed_one():
    assert table() in (Path(__file__).parents[2] / "docs/pretrained.md").read_text()


def test_the_gpu_check_without_a_gpu_fails_and_says_why(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["minrisk", "doctor", "--gpu-check"])
    monkeypatch.setattr(cli, "log_to_terminal", lambda label: None)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(SystemExit, match="there is no GPU to check"):
        cli.main()
    assert '"passed": false' in Path("gpu-check.json").read_text()
