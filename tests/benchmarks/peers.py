"""Training and decoding beside the other toolkits, each in an environment of its own."""

import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from contest import Contestant, Row, Timings, contest
from workload import LSTM, TRANSFORMER, Workload

from minrisk.shipping.devices import set_precision

REQUIREMENTS = {
    "eole": ["eole==0.6.4", "aiohttp", "ctranslate2==4.9.4"],
    "fairseq": ["fairseq==0.12.2"],
    "joeynmt": ["joeynmt==2.3.0", "importlib_metadata"],
    "trl": ["trl==1.20.0", "transformers==5.27.1", "peft==0.22.0", "sacrebleu", "sentencepiece"],
}
INSTALLERS = {"fairseq": ["pip<24.1"]}  # later ones refuse the omegaconf that fairseq needs
TOOLKITS = ("eole", "fairseq", "joeynmt")  # those that train a model from scratch
SEARCHES = (("greedy", 1), ("beam", 5))
RUNTIME_BATCHES = (1024, 2048)  # source tokens


@dataclass(frozen=True)
class Peers:
    folder: Path

    def python(self, name: str) -> Path:
        """Installs the peer on first use, with the torch that minrisk runs on."""
        home = self.folder / name
        python, pin = home / "bin/python", f"torch=={torch.__version__.partition('+')[0]}"
        if not (home / "installed").exists():
            print(f"installing {name} in {home}", flush=True)
            subprocess.run([sys.executable, "-m", "venv", home], check=True)
            for packages in ([pin, *INSTALLERS.get(name, [])], [pin, *REQUIREMENTS[name]]):
                install = [python, "-m", "pip", "install", "--quiet", "--no-compile", *packages]
                subprocess.run(install, check=True)
            (home / "installed").touch()
        return python

    def field(self, task: dict[str, Any]) -> dict[str, Contestant]:
        others = {name: Contestant(name, task, self.python(name)) for name in TOOLKITS}
        return {"minrisk": Contestant("minrisk", task), **others}


def _over_fastest(measure: str, timings: Timings, unit: str) -> Row:
    fastest = max(TOOLKITS, key=timings.rate)
    return Row.of(measure, timings.speedups("minrisk", fastest), timings.rates(unit))


def training(workload: Workload, peers: Peers) -> Iterator[Row]:
    native = set_precision("auto", torch.device(workload.device))
    for precision, suffix in [("float32", ""), ("bfloat16", "_bfloat16")][: 1 + native]:
        task = workload.training(TRANSFORMER, precision)
        timings = contest(peers.field(task) | {"matmul": Contestant("matmul", task)})
        yield _over_fastest(f"train_transformer{suffix}", timings, "target tokens/s")
        shares = timings.speedups("minrisk", "matmul")
        yield Row.of(f"matmul_share{suffix}", shares, "minrisk's rate over matmul's, above")
    timings = contest(peers.field(workload.training(LSTM, "float32")))
    yield _over_fastest("train_lstm", timings, "target tokens/s")


def decoding(workload: Workload, peers: Peers) -> Iterator[Row]:
    for measure, beam in SEARCHES:
        yield _over_fastest(measure, contest(peers.field(workload.decoding(beam))), "sentences/s")


def runtime(workload: Workload, peers: Peers) -> Iterator[Row]:
    """CTranslate2 gets each way to use the cores, and its fastest in float32 counts."""
    ways = {
        f"ctranslate2-{workers}x{tokens}": {"workers": workers, "batch_tokens": tokens}
        for workers in {1, workload.threads}
        for tokens in RUNTIME_BATCHES
    }
    int8 = {"precision": "int8", "workers": workload.threads, "batch_tokens": RUNTIME_BATCHES[1]}
    for measure, beam in SEARCHES:
        task = workload.whole_file(beam)
        field = {
            name: Contestant("ctranslate2", task | way, peers.python("eole"))
            for name, way in (ways | {"ctranslate2-int8": int8}).items()
        }
        timings = contest({"minrisk": Contestant("minrisk", task), **field}, patience=20)
        ratios = timings.speedups("minrisk", max(ways, key=timings.rate))
        yield Row.of(f"{measure}_vs_ctranslate2", ratios, timings.rates("sentences/s"))
