import subprocess
import sys
from pathlib import Path

import pytest
import torch

from minrisk.errors import UserError
from minrisk.shipping.devices import choose_device


@pytest.mark.slow
@pytest.mark.skipif(
    sys.platform != "linux" or not torch.__version__.startswith("2.13") or bool(torch.version.cuda),
    reason="the pretend GPU is built on the CPU build of torch 2.13 for Linux",
)
def test_everything_runs_on_a_pretend_gpu():
    checks = Path(__file__).with_name("on_pretend_gpu.py")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", checks]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def unusable_gpu(monkeypatch, tmp_path):
    """Returns a function that sets what nvidia-smi says of it."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)

    def describe(answer):
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{answer}'\n")
        (tmp_path / "nvidia-smi").chmod(0o755)

    return describe


@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        ("550.54.15, 8.0", r"For driver 550 .*torch==\S+ --index-url \S+/cu126\. To run"),
        ("580.65.06, 7.0", r"compute capability 7.0: .*/cu126\. To run"),
        ("580.65.06, 9.0", r"For driver 580 .*torch==[\d.]+\. To run"),
        ("470.82.01, 8.0", "needs 525 or later"),
        ("NVIDIA-SMI has failed", "names no driver here"),
    ],
)
def test_a_job_that_cannot_use_its_gpu_stops_and_names_the_install(unusable_gpu, answer, advice):
    unusable_gpu(answer)
    with pytest.raises(UserError, match=f"given a GPU and cannot use it.*{advice}"):
        choose_device(1)


def test_a_setting_allows_the_cpu(unusable_gpu, caplog):
    assert choose_device(1, allow_cpu=True).type == "cpu"
    assert "given a GPU and cannot use it" in caplog.text


def test_a_gpu_without_kernels_is_unusable_though_torch_lists_it(unusable_gpu, monkeypatch):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nmore")

    for name, answer in {"is_available": True, "device_count": 1, "current_device": 0}.items():
        monkeypatch.setattr(torch.cuda, name, lambda answer=answer: answer)
    monkeypatch.setattr(torch.cuda, "set_device", lambda index: None)
    monkeypatch.setattr(torch, "ones", no_kernel)
    with pytest.raises(UserError, match="fails on it: CUDA error: no kernel image is available"):
        choose_device(1)
